"""The real pytest collects and runs a project's tests, and the engine times their callables."""

import json
import subprocess
import sys

import pytest

CONFTEST = """
    import pytest

    def pytest_addoption(parser):
        parser.addoption("--sizes", default="1")

    def pytest_generate_tests(metafunc):
        if "size" in metafunc.fixturenames:
            metafunc.parametrize("size", [*map(int, metafunc.config.getoption("sizes").split(","))])

    def pytest_benchmark_update_json(config, benchmarks, output_json):
        pass

    @pytest.fixture
    def journal(request):
        yield (notes := [])
        assert notes == ["done"], "the teardown saw no end"
"""

TESTS = """
    import time

    import pytest
    from helpers import spin

    @pytest.mark.benchmark(group="sums")
    def test_sum(benchmark, size, journal):
        assert benchmark(sum, range(size), start=10) == 10 + sum(range(size))
        benchmark.extra_info["rate"] = benchmark.stats.stats.mean > 0
        journal.append("done")

    class TestCalls:
        @pytest.mark.parametrize("call", [lambda: 1, lambda: 2], ids=["one", "two"])
        def test_objects(self, codspeed_benchmark, call):
            codspeed_benchmark(call)

    def test_pedantic(benchmark):
        ended = []

        def setup():
            spin(2e-3)
            return ([3],), {}

        def pop(items):
            spin(2e-4)
            return items.pop()

        assert benchmark.pedantic(pop, setup=setup, teardown=ended.append, rounds=5) == 3
        assert ended and not any(ended)

    def test_once(benchmark):
        assert benchmark.pedantic([7].pop) == 7

    @pytest.mark.benchmark
    def test_whole():
        spin(1e-3)

    def test_wrong(benchmark):
        assert benchmark(int) == 1

    def test_unused(benchmark):
        pass

    @pytest.mark.skipif(True, reason="not today")
    def test_skipped(benchmark):
        benchmark(int)

    @pytest.mark.xfail(reason="known")
    def test_expected(benchmark):
        raise ValueError

    def test_plain():
        raise ValueError
"""

HELPERS = """
    import time

    def spin(seconds):
        end = time.perf_counter() + seconds
        while time.perf_counter() < end:
            pass
"""


@pytest.fixture(scope="module")
def tests(shared_project):
    project = shared_project
    options = "--strict-markers --benchmark-skip --benchmark-sort mean --benchmark-min-rounds=1"
    project.write(
        "pytest.ini", f"[pytest]\naddopts = {options}\nrequired_plugins = pytest-benchmark"
    )
    project.write("conftest.py", CONFTEST)
    project.write("perf/helpers.py", HELPERS)
    project.write("perf/test_ops.py", TESTS)
    project.write("perf/test_absent.py", "import pytest\npytest.importorskip('absent')")
    project.write("suite.yaml", "benchmarks: [{kind: pytest, path: perf, args: ['--sizes=2,3']}]")
    return project


@pytest.fixture(scope="module")
def cases(tests):
    done = tests.run("run", "suite.yaml", "--rounds", "1", "--json")
    assert done.returncode == 3
    return done.json["cases"]


def named(cases, name):
    return next(case for case in cases if case["name"] == name)


def test_each_test_that_benchmarks_is_a_case_with_its_parameters_or_else_its_id(cases):
    assert [(case["name"], case["params"]) for case in cases][:5] == [
        ("test_sum", {"size": 2}),
        ("test_sum", {"size": 3}),
        ("TestCalls.test_objects", {"id": "one"}),
        ("TestCalls.test_objects", {"id": "two"}),
        ("test_pedantic", {}),
    ]
    assert "test_plain" not in {case["name"] for case in cases}
    assert [case["status"] for case in cases[:7]] == ["ok"] * 7


def test_what_a_test_says_of_itself_afterwards_is_kept(cases):
    details = named(cases, "test_sum")["details"]
    assert (details["group"], details["extra_info"]) == ("sums", {"rate": True})


def test_setup_is_not_timed_and_a_marked_test_is_timed_whole(cases):
    assert 2e-4 <= named(cases, "test_pedantic")["metrics"]["time"]["value"] < 2e-3
    assert named(cases, "test_whole")["metrics"]["time"]["value"] >= 1e-3


@pytest.mark.parametrize(
    ("name", "status", "words"),
    [
        ("test_wrong", "failed", "assert benchmark(int) == 1"),
        ("test_unused", "skipped", "did not call the benchmark fixture"),
        ("test_skipped", "skipped", "not today"),
        ("test_expected", "skipped", "expected to fail: known"),
    ],
)
def test_a_test_that_does_not_pass_gives_its_reason(cases, name, status, words):
    assert named(cases, name)["status"] == status
    assert words in named(cases, name)["reason"]


def test_a_file_that_cannot_be_collected_is_bad_input(project):
    project.write("test_broken.py", "import absent")
    done = project.run("list", "pytest:.")
    assert done.returncode == 2
    assert "test_broken.py" in done.stderr
    assert "absent" in done.stderr


def test_compare_reads_what_the_real_plugin_saves(project):
    project.write("test_a.py", "def test_sum(benchmark): benchmark(sum, range(10))")
    flags = ["--benchmark-json=real.json", "--benchmark-max-time=0.01"]
    command = [sys.executable, "-m", "pytest", *flags]
    subprocess.run(command, cwd=project.folder, env=project.environ, check=True)
    report = json.loads((project.folder / "real.json").read_text())
    for side, seconds in (("base", 1.0), ("head", 2.0)):
        for number in range(3):
            report["benchmarks"][0]["stats"]["median"] = seconds + number / 100
            project.write(f"{side}/{number}.json", json.dumps(report))
    (row,) = project.run("compare", "base", "head", "--json").json["comparisons"]
    assert (row["name"], row["verdict"]) == ("test_sum", "regressed")
    single = project.run("compare", "base/0.json", "head/0.json", "--json").json
    assert [(row["ratio"], row["verdict"]) for row in single["comparisons"]] == [
        (2, "inconclusive")
    ]
    assert any("one process" in warning for warning in single["warnings"])
