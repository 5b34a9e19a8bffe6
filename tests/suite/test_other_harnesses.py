"""``KIND:PATH``, and finding the files that need it."""

from pathlib import Path

import pytest

from benchgate.errors import InputError
from benchgate.execution.checkouts.sides import suite_argument
from benchgate.fleet.settings import check_suite
from benchgate.suite.discovery import find_entries
from benchgate.suite.loading import check_gates, load_suite, read_placement

FILES = {
    "benchmarks/ops/add_test.py": "def test_add(\n    device, benchmark\n): ...",
    "tests/test_speed.py": "@pytest.mark.benchmark\ndef test_all(): ...",
    "tests/test_plain.py": "def test_benchmark_names(): ...",
    "kernels/bench.py": "import triton\nprint(triton.testing.do_bench(f))",
    "kernels/helpers.py": "def median(f):\n    return do_bench(f)",
    "asv/asv.conf.json": "{}",
    "asv/benchmarks/__init__.py": "",
    "asv/benchmarks/io.py": "def time_read(): ...",
    "lib/__init__.py": "def time_since(start): ...",
    "env/pyvenv.cfg": "",
    "env/lib/test_theirs.py": "def test_add(benchmark): ...",
}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    for name, text in FILES.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.chdir(tmp_path)


def test_a_projects_own_benchmarks_are_found_and_nothing_else():
    assert {f"{kind}:{path}" for kind, path in find_entries(Path())} == {
        "pytest:benchmarks",
        "pytest:tests/test_speed.py",
        "script:kernels/bench.py",
        "asv:asv/benchmarks",
    }


def test_init_writes_a_suite_of_them_and_no_starter():
    from benchgate.cli.init import init

    init(Path())
    kinds = [entry.kind for entry in load_suite("benchmarks/suite.yaml").entries]
    assert sorted(kinds) == ["asv", "pytest", "pytest", "script"]
    assert not Path("benchmarks/ops.py").exists()


@pytest.mark.parametrize(
    ("typed", "form"),
    [
        ("kernels/bench.py", "script:kernels/bench.py"),
        ("tests/test_speed.py", "pytest:tests/test_speed.py"),
        ("benchmarks", "pytest:benchmarks"),
        ("asv/benchmarks/io.py", "asv:asv/benchmarks"),
    ],
)
def test_given_as_a_suite_the_error_names_the_form(typed, form):
    with pytest.raises(InputError, match=f"give {form} as the suite"):
        load_suite(typed)


@pytest.mark.parametrize("typed", ["pytest:benchmarks/ops", "PyTest: ./benchmarks/ops/"])
def test_a_shorthand_survives_being_stored_and_printed(typed):
    suite = load_suite(typed)
    assert (suite.name, suite.entries[0].options["path"]) == ("ops", "ops")
    assert load_suite(str(suite.path)) == suite
    assert suite_argument(suite.path) == "pytest:benchmarks/ops"


def test_a_deployment_takes_a_shorthand_inside_its_checkout():
    suite = check_suite("pytest:not/here/", "repository")
    assert read_placement(Path(suite), suite) == ("here", {})
    assert check_suite(suite, "repository") == suite
    with pytest.raises(InputError, match="leaves the checkout"):
        check_suite("pytest:../other", "repository")


@pytest.mark.parametrize(
    ("typed", "words"), [("pytest:absent", "no such file"), ("asv:kernels", "__init__.py")]
)
def test_a_shorthand_for_the_wrong_thing_is_refused(typed, words):
    with pytest.raises(InputError, match=words):
        load_suite(typed)


def test_any_name_can_be_gated_only_where_a_file_may_record():
    Path("ops.py").write_text("from benchgate import benchmark, record")
    check_gates(["accuracy"], load_suite("ops.py").entries)
    Path("ops.py").write_text("from benchgate import benchmark")
    with pytest.raises(InputError, match="unknown metric"):
        check_gates(["accuracy"], load_suite("ops.py").entries)
