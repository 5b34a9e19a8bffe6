import re

import pytest

OPS = """
    import torch
    from benchgate import benchmark, skip

    @benchmark(params={"n": [8, 16]})
    def add(n):
        if n == 16:
            skip("too large")
        x = torch.ones(n)
        return lambda: x + x
"""


@pytest.fixture(scope="module")
def done(shared_project):
    shared_project.write("ops.py", OPS)
    arguments = ["--rounds", 2, "--store", "my store", "--markdown", "out/report.md"]
    return shared_project.run("run", "ops.py", *arguments, env={"PYTHONPROFILEIMPORTTIME": "1"})


def test_a_skipped_value_costs_neither_the_other_nor_the_exit_code(done):
    assert done.returncode == 0
    assert re.search(r"add\(n=8\) +[\d.]+ [nµm]s", done.stdout)
    assert "too large" in done.stdout


def test_a_run_says_where_its_results_went(shared_project, done):
    (results,) = (shared_project.folder / "my store/results").iterdir()
    assert str(results) in done.stdout
    assert "add" in (shared_project.folder / "out/report.md").read_text()


@pytest.mark.parametrize("module", ["prefect", "boto3", "thriftpy2", "torch", "scipy"])
def test_a_local_run_does_not_import_what_it_does_not_use(done, module):
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "pyarrow" in imported
    assert module not in imported


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["ops.py", "-k", "sub"], "matches no case"),
        (["missing.py"], "missing.py"),
        (["ops.py", "--python", "no/such/python"], "no interpreter"),
        (["--resume", "1999"], "there is no run"),
        (["smoke", "--resume", "latest"], "not of smoke"),
        (["--resume", "latest", "--rounds", 3], "keeps its selection"),
    ],
)
def test_bad_input_exits_2_and_stores_nothing(shared_project, done, arguments, message):
    refused = shared_project.run("run", *arguments, "--json")
    assert (refused.returncode, refused.stdout) == (2, "")
    assert message in refused.stderr
    assert not list(shared_project.folder.glob(".benchgate/store/results/*"))
