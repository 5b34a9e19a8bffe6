import pytest

from benchgate.errors import InputError
from benchgate.execution.trials.listing import list_suite
from benchgate.pipeline.resolving import supervise_unrecorded
from benchgate.records.job import Job
from benchgate.suite.loading import load_suite

GRID = "import benchgate\n@benchgate.benchmark(params=dict(n=range({})))\ndef f(n): ..."


@pytest.fixture(scope="module")
def expand(shared_project):
    for name, size in {"one": 1, "many": 2001, "vaster": 700_000}.items():
        shared_project.write(f"sub/{name}.py", GRID.format(size))
    shared_project.write("suite.yaml", "benchmarks: [path: sub/one.py]")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(shared_project.folder)
        with supervise_unrecorded(Job("suite.yaml")) as supervisor:

            def expand(*entries):
                text = "\n- ".join(["benchmarks:", *entries])
                suite = load_suite(shared_project.write("suite.yaml", text))
                return list_suite(supervisor, "head", suite)

            yield expand


def test_files_count_together_against_the_limit_before_any_is_listed(expand, shared_project):
    # Listing its first case would raise.
    shared_project.write(
        "sub/vast.py", GRID.format("600_000), x=(object(),").replace("f(n)", "f(n, x)")
    )
    with pytest.raises(InputError, match=r"suite.yaml:3: .*more than 1,000,000 cases"):
        expand("path: sub/vast.py", "path: sub/vaster.py")


def test_a_file_that_was_first_only_counted_keeps_its_place(expand):
    cases = expand("path: sub/many.py", "path: sub/one.py")
    assert [case.group for case in cases] == ["many"] * 2001 + ["one"]


def test_a_file_listed_again_with_other_metrics_is_refused_instead_of_dropped(expand):
    with pytest.raises(InputError, match=r"suite.yaml:3: an earlier entry has one::f\(n=0\)"):
        expand("path: sub/one.py", "{path: sub/one.py, metrics: [instructions]}")


def test_a_command_with_a_file_s_name_leaves_that_file_s_ids_alone(expand):
    cases = expand("path: sub/one.py", "{kind: command, argv: [one]}")
    assert [case.token for case in cases] == ["one::f(n=0)", "one::one()"]
