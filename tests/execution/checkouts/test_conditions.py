from dataclasses import replace

import pytest

from benchgate.errors import InputError
from benchgate.execution.checkouts.conditions import conditions
from benchgate.execution.workspace.journal import Journal
from benchgate.harness.side_code import Code
from benchgate.records.case import Case
from benchgate.records.environment import Environment, Host, Revision, Software
from benchgate.records.result import Result
from benchgate.records.suite import Entry, Suite

HERE = Environment(
    Host("one", "Linux", "6.1", "x86_64"),
    Software("python", "3.12.1", "2.11.0", packages={"timm": "1.0"}),
    "f00d",
    revision=Revision("abc", 1, dirty=True),
)
UNTRACKED = ("bench/suite.yaml", "bench/ops.py", "bench/beside.py", "flat.py", "mylib/deep/a.py")


@pytest.fixture
def resume(project):
    """Opens the journal of a run that finished one case, in a working tree with edits."""
    project.write("kernel.cu", "committed")
    project.commit()
    for name in ("kernel.cu", "mylib/__init__.py", *UNTRACKED):
        project.write(name, "as it was measured")
    entry = Entry("function", {"path": "ops.py"}, "")
    suite = Suite("suite", project.folder / "bench/suite.yaml", (entry,))
    code = Code(str(project.folder), [], packages={"flat": ".", "mylib": "."})

    def opened(environment=HERE):
        return Journal(project.folder / "journal", conditions(environment, suite, code))

    opened().add(Result(Case("function", "ops", "add"), "ok"))
    return opened


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"fingerprint": "beef"}, "hardware"),
        ({"software": replace(HERE.software, python="3.13.0")}, "Python"),
        ({"software": replace(HERE.software, torch="2.12.0")}, "torch"),
        ({"software": replace(HERE.software, packages={"timm": "1.1"})}, "package timm"),
        ({"revision": Revision("def", 2, dirty=True)}, "commit"),
        ({"revision": Revision("abc", 1)}, "with edits"),
    ],
)
def test_a_run_cannot_go_on_in_another_environment(resume, change, named):
    with pytest.raises(InputError, match=named):
        resume(replace(HERE, **change))


@pytest.mark.parametrize(
    ("name", "named"),
    [("kernel.cu", "uncommitted edits"), *((name, name.split("/deep")[0]) for name in UNTRACKED)],
)
def test_a_run_cannot_go_on_once_its_suite_or_code_is_edited(project, resume, name, named):
    project.write(name, "another")
    with pytest.raises(InputError, match=f"{named} was"):
        resume()


def test_what_the_run_cannot_have_used_does_not_stop_it(project, resume):
    project.write("bench/scratch.py", "")
    project.write("kernel.cu", "as it was measured")
    software = replace(HERE.software, packages={"timm": "1.0", "ipython": "9"})
    resume(replace(HERE, host=replace(HERE.host, hostname="two", load=3.0), software=software))


def test_a_data_folder_named_like_a_module_is_not_read(project, resume):
    project.write("flat/download.py", "")
    entry = Entry("function", {"path": "ops.py"}, "")
    suite = Suite("suite", project.folder / "bench/suite.yaml", (entry,))
    found = conditions(HERE, suite, Code(str(project.folder), [], packages={"flat": "."}))
    assert f"the digest of {project.folder / 'flat.py'}" in found
    assert f"the digest of {project.folder / 'flat'}" not in found
