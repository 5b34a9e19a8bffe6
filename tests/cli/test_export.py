import csv
import io
import json

import pytest

import benchgate

OPS = """
    from benchgate import benchmark, skip

    @benchmark(params={"text": ['a,"b"']})
    def measured(text):
        return lambda: None

    @benchmark
    def skipped():
        skip("=1+1")
"""


@pytest.fixture(scope="module")
def run(shared_project):
    shared_project.write("ops.py", OPS)
    return shared_project.run("run", "ops.py", "--rounds", 1, "--json").json


def test_csv_has_the_measured_values_and_the_skips(shared_project, run):
    done = shared_project.run("export", run["run_id"], "--format", "csv")
    rows = {(row["name"], row["metric"]): row for row in csv.DictReader(io.StringIO(done.stdout))}
    assert float(rows["measured", "time"]["value"]) == run["cases"][0]["metrics"]["time"]["value"]
    assert json.loads(rows["measured", "time"]["params"]) == {"text": 'a,"b"'}
    assert rows["skipped", ""]["reason"] == "'=1+1"


def test_json_from_the_store_is_what_the_run_printed(shared_project, run):
    assert shared_project.run("export", "latest", "--format", "json", "-o", "a/b").stdout == ""
    assert json.loads((shared_project.folder / "a/b").read_text()) == run


def test_load_finds_the_default_store(shared_project, run, monkeypatch):
    monkeypatch.chdir(shared_project.folder)
    monkeypatch.delenv("BENCHGATE_STORE", raising=False)
    frame = benchgate.load(metric="time")
    assert list(frame.value) == [run["cases"][0]["metrics"]["time"]["value"]]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["latest", "--format", "cvs"], '"csv"'),
        (["1999"], "1999"),
        (["latest", "-o", "ops.py/out.csv"], "cannot write"),
    ],
)
def test_bad_input_exits_2(shared_project, run, arguments, message):
    done = shared_project.run("export", *arguments)
    assert done.returncode == 2
    assert message in done.stderr
