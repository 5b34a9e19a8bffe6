"""The suite's `preload`: parents import a library, so that rounds do not."""

import pytest

from benchgate.errors import InputError
from benchgate.pipeline.resolving import supervise_unrecorded
from benchgate.records.job import Job
from benchgate.suite.loading import load_suite

# With a narrow threshold, noise can look like a clear change, which gets rounds past the budget.
FOUR_ROUNDS = ("--base", "HEAD", "--budget", 0, "--threshold", 0.9, "--json")
COUNTS_IMPORTS = """
    with open(__file__ + ".imports", "a") as file:
        file.write("x")
"""
BENCHMARKS = """
    from benchgate import benchmark

    @benchmark
    def first():
        import heavy.model, light
        return lambda: None

    @benchmark
    def second():
        import mine, plugins
        return lambda: None
"""


def test_rounds_reuse_a_preloaded_library_but_never_an_installed_copy_of_the_project(project):
    project.write("../site/heavy/__init__.py", "")
    heavy = project.write("../site/heavy/model.py", COUNTS_IMPORTS)
    light = project.write("../site/light.py", COUNTS_IMPORTS)
    project.write("../site/plugins.py", "import mine")
    project.write("../site/mine.py", "")
    project.write("mine.py", "")
    project.write("ops.py", BENCHMARKS)
    project.write("suite.yaml", "preload: heavy, plugins\nbenchmarks: [{path: ops.py}]")
    site = {"PYTHONPATH": str(light.resolve().parent)}
    first, second = project.run("run", "suite.yaml", "--rounds", 4, "--json", env=site).json[
        "cases"
    ]

    assert first["status"] == "ok"
    pilots = len(light.with_suffix(".py.imports").read_text()) - 4
    assert pilots >= 1
    assert heavy.with_suffix(".py.imports").read_text() == "xx"  # The first pilot, and the parent.
    assert second["status"] == "failed"
    assert f"mine was imported from {site['PYTHONPATH']}" in second["reason"]


def test_the_code_under_test_cannot_be_preloaded(project, monkeypatch):
    monkeypatch.chdir(project.folder)
    project.write("src/mine/__init__.py", "")
    project.write("ops.py", BENCHMARKS)
    project.write("suite.yaml", "preload: [mine]\nbenchmarks: [{path: ops.py}]")
    with (
        pytest.raises(InputError, match="code under test"),
        supervise_unrecorded(Job("suite.yaml")),
    ):
        pass


def test_a_distributions_name_is_refused(project):
    project.write("ops.py", "")
    suite = project.write("suite.yaml", "preload: scikit-learn\nbenchmarks: [{path: ops.py}]")
    with pytest.raises(InputError, match=r"suite.yaml:1: .*scikit-learn"):
        load_suite(suite)


@pytest.mark.parametrize("imports_the_project", [False, True])
def test_side_servers_inherit_what_a_conftest_imports_unless_that_imports_the_project(
    project, imports_the_project
):
    source = "import os\nPID = os.getpid()\n" + "import mine" * imports_the_project
    site = project.write("../site/heavy.py", source).resolve().parent
    project.write("../site/mine.py", "")
    project.write("mine.py", "import os, time\ntime.sleep(0.15)\nPID = os.getpid()")
    project.write("conftest.py", "import heavy, mine, os\nos.environ['UNRELATED'] = '1'")
    test = f"""
        import heavy, mine

        def test_it(benchmark):
            assert (heavy.PID == mine.PID) == {imports_the_project}
            benchmark(int)
    """
    project.write("test_ops.py", test)
    project.write("suite.yaml", "preload: [heavy]\nbenchmarks: [{kind: pytest, path: test_ops.py}]")
    project.commit()
    done = project.run("pr", "suite.yaml", *FOUR_ROUNDS, env={"PYTHONPATH": str(site)}).json
    assert [row["rounds"] for row in done["comparisons"]] == [4]


def test_one_file_s_import_of_torch_s_test_helpers_does_not_reach_other_cases(project):
    # Modules of this package lock torch's flags, but they need packages that torch does not.
    helper = "torch.testing._internal.data.network1"
    project.write("test_ops.py", f"import {helper}\ndef test_it(benchmark): benchmark(int)")
    case = f"""
        import sys
        from benchgate import benchmark

        @benchmark
        def other():
            assert "{helper}" not in sys.modules
            return int
    """
    project.write("ops.py", case)
    project.write("suite.yaml", "benchmarks: [{kind: pytest, path: test_ops.py}, {path: ops.py}]")
    project.commit()
    done = project.run("pr", "suite.yaml", *FOUR_ROUNDS).json
    assert [row["rounds"] for row in done["comparisons"]] == [4, 4]
