"""A first session: ``init``, what it advises, ``doctor`` and ``compare``."""

import shlex

import pytest

SUITE = "benchmarks/suite.yaml"


@pytest.fixture(scope="module")
def advice(shared_project):
    shared_project.commit()
    lines = shared_project.run("init").stdout.partition("Next:\n")[2].splitlines()
    return {words[1]: words[1:] for words in map(shlex.split, lines)}


@pytest.fixture(scope="module")
def diagnosis(advice, shared_project):
    return shared_project.run("doctor", SUITE, "-k", "matmul", "--budget", 1, "--json")


def test_doctor_gives_a_cases_noise_and_the_change_it_can_detect(diagnosis):
    (cpu,) = (case for case in diagnosis.json["cases"] if case["params"]["device"] == "cpu")
    assert diagnosis.returncode == 0
    assert cpu["noise"] > 0
    assert cpu["detectable"] > 0.02
    assert isinstance(diagnosis.json["sources"], list)


def test_doctor_exits_3_when_a_case_fails_and_stores_nothing(project):
    project.write("ops.py", "import benchgate\n@benchgate.benchmark\ndef broken(): 1 / 0")
    done = project.run("doctor", "ops.py")
    assert done.returncode == 3
    assert "ZeroDivisionError" in done.stdout
    assert not list(project.folder.rglob("*.parquet"))


def test_the_advised_pr_passes_and_says_that_no_project_code_ran(advice, shared_project):
    done = shared_project.run(*advice["pr"], "-k", "matmul", "--threshold", 0.3, "--json")
    assert done.returncode == 0
    assert any("No case imported anything" in warning for warning in done.json["warnings"])


def test_the_advised_listing_runs(advice, shared_project):
    assert "softmax" in shared_project.run(*advice["list"]).stdout


def test_two_advised_runs_can_be_compared(advice, shared_project):
    runs = [shared_project.run(*advice["run"], "-k", "softmax", "--json") for _ in range(2)]
    done = shared_project.run("compare", *(run.json["run_id"] for run in runs), "--json")
    assert [c["name"] for c in done.json["comparisons"] if c["ratio"]] == ["softmax", "softmax"]
    assert any("interleaved" in warning for warning in done.json["warnings"])
