"""Cases of several ranks, on gloo."""

from pathlib import Path

import psutil
import pytest

BENCHMARKS = """
import os
import time

import torch
import torch.distributed as dist
from benchgate import benchmark, skip, timed


def noting(name):
    with open(f"{name}.pids", "a") as file:
        print(os.getpid(), file=file)
    dist.barrier()  # Wait until every rank is noted, as the first trouble ends them all.


@benchmark(ranks=2)
def uneven():
    calls, pause = torch.zeros(2), 0.01 * dist.get_rank()

    def call():
        calls[dist.get_rank()] += 1
        time.sleep(pause)

    yield call
    dist.all_reduce(calls)
    assert calls[0] == calls[1] > 0


@benchmark(ranks=[3])
def prepared(ranks):
    assert dist.get_world_size() == ranks
    return timed(lambda x: dist.all_reduce(x), before=lambda: time.sleep(0.1) or torch.ones(4))


@benchmark(ranks=2, params={"how": ["raises", "dies", "hangs", "skips"]}, timeout=3)
def troubled(how):
    noting(how)
    if dist.get_rank() == 1 and how == "skips":
        skip("not here")

    def call():
        if dist.get_rank() == 1:
            {"raises": lambda: 1 / 0, "dies": os.abort, "hangs": lambda: time.sleep(99)}[how]()
        dist.barrier()

    return call


@benchmark(ranks=2)
def unawaited():
    x = torch.ones(2_000_000)
    return lambda: dist.all_reduce(x, async_op=True)


@benchmark(ranks=2, params={"device": ["cuda"]})
def on_gpus(device):
    return lambda: None
"""


@pytest.fixture(scope="module")
def cases(shared_project):
    shared_project.write("bench.py", BENCHMARKS)
    listed = shared_project.run("run", "bench.py", "--rounds", 1, "--json").json["cases"]
    return {case["params"].get("how", case["name"]): case for case in listed}


def test_all_ranks_make_as_many_calls_and_the_slowest_gives_the_time(cases):
    assert (cases["uneven"]["reason"], cases["uneven"]["params"]) == ("", {"ranks": 2})
    assert cases["uneven"]["metrics"]["time"]["value"] >= 0.01


def test_no_ranks_untimed_step_is_in_the_time(cases):
    assert cases["prepared"]["metrics"]["time"]["value"] < 0.1


@pytest.mark.parametrize(
    ("how", "status", "reason"),
    [
        ("raises", "failed", "on rank 1, ZeroDivisionError"),
        ("dies", "failed", "rank 1 died"),
        ("hangs", "timeout", "timed out"),
        ("skips", "skipped", "not here"),
    ],
)
def test_a_ranks_trouble_is_its_cases_and_leaves_no_process(
    cases, shared_project, how, status, reason
):
    assert (cases[how]["status"], reason in cases[how]["reason"]) == (status, True)
    pids = Path(shared_project.folder, f"{how}.pids").read_text().split()
    assert len(pids) >= 2
    assert not [pid for pid in pids if psutil.pid_exists(int(pid))]


def test_a_collective_that_is_only_launched_is_warned_of(cases):
    assert any("Work" in warning for warning in cases["unawaited"]["warnings"])


def test_a_case_on_gpus_needs_one_for_each_rank(cases):
    assert "2gpus" in cases["on_gpus"]["reason"]


def test_a_slowdown_on_one_rank_is_a_regression(project):
    step = "import time, torch.distributed as d\ndef step():\n    time.sleep({})\n    d.barrier()\n"
    project.write("lib.py", step.format("0.002"))
    project.write(
        "bench.py", "import lib, benchgate\n@benchgate.benchmark(ranks=2)\ndef f(): return lib.step"
    )
    project.commit()
    project.write("lib.py", step.format("0.002 + 0.03 * d.get_rank()"))
    done = project.run("pr", "bench.py", "--base", "HEAD", "--threshold", 0.3, "--json")
    assert [row["verdict"] for row in done.json["comparisons"]] == ["regressed"]
