import json

from benchgate.scribe.checks import SIGNPOST

EXPECTED = "gone,count,500,0.1\n\n\n\nsame,count,1000000,0.10\n\n\n\nslow,count,1000000,0.1\n"


def test_every_row_is_reported_refreshed_and_logged(project, scribe_endpoint):
    scribe_endpoint.define(SIGNPOST.source)
    project.write("expected.csv", EXPECTED)
    project.write("results.csv", "slow,count,1234567\nsame,count,1010000\nnew\x1b,count,5\n")
    env = scribe_endpoint.environ | {"JOB_NAME": "compile"}
    done = project.run("check", "expected.csv", "results.csv", "refreshed.csv", env=env)
    assert done.returncode == 1
    assert done.stdout.splitlines()[:4] == [
        "MISSING RESULT: gone count: expected 500 ±10%",
        "PASS: same count: 1010000 (+1.00%), expected 1000000 ±10%",
        "REGRESSION: slow count: 1234567 (+23.46%), expected 1000000 ±10%",
        r"MISSING REGRESSION TEST: new\x1b count: 5 has no expected value",
    ]
    refreshed = (project.folder / "refreshed.csv").read_text()
    assert refreshed == EXPECTED.replace("slow,count,1000000", "slow,count,1234000")
    entries = scribe_endpoint.entries()
    assert [entry["name"] for entry in entries] == [
        *("fail_missing_result", "pass", "fail_regression", "missing_regression_test")
    ]
    assert (entries[2]["subsystem"], entries[2]["job_name"]) == ("pr_time_benchmarks", "compile")
    assert json.loads(entries[2]["parameters"])["actual_value"] == 1234567


def test_a_result_with_no_expectation_passes(project):
    project.write("expected.csv", "same,count,100,0.1")
    project.write("results.csv", "same,count,110\nnew,count,5\n")
    assert project.run("check", "expected.csv", "results.csv").returncode == 0
