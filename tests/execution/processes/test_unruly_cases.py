"""Cases that exhaust memory, flood their logs or litter, alone and on either side."""

import json
import os
import platform
import resource
from pathlib import Path
from types import SimpleNamespace

import pytest
from torch._inductor.runtime.cache_dir_utils import default_cache_dir

LIBRARY = """
    import resource

    HEAD = {head}

    def limit_memory():
        size = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (size + (48 << 20),) * 2)
"""

CASES = """
    import ctypes, json, os, resource, signal, subprocess, sys, tempfile, time
    from pathlib import Path

    import torch
    from benchgate import benchmark, skip

    import mylib

    hoard = None

    def note(name, value):
        with open(Path(os.environ["NOTES"], name), "a") as file:
            print(json.dumps(value), file=file)

    @benchmark
    def small_objects():
        mylib.limit_memory()
        def call():
            global hoard
            while True:
                hoard = [hoard, {}]
        return call

    @benchmark
    def large_tensor():
        mylib.limit_memory()
        return lambda: torch.ones(1 << 28)

    @benchmark
    def native():
        mylib.limit_memory()
        return lambda: ctypes.CDLL("libstdc++.so.6")._Znwm(ctypes.c_size_t(1 << 30))

    @benchmark
    def killed():
        scores = [Path(f"/proc/{pid}/oom_score_adj") for pid in (os.getpid(), os.getppid())]
        note("scores", [int(score.read_text()) for score in scores])
        tempfile.mkdtemp()
        subprocess.run(["mktemp"], check=True)
        return lambda: os.kill(os.getpid(), signal.SIGKILL)

    @benchmark
    def floods_and_fails():
        print("the start")
        os.write(1, bytes(range(256)) * (1 << 14))
        raise RuntimeError("y" * (4 << 20) + " the end")

    @benchmark
    def floods():
        os.write(1, bytes(2 << 20))
        return lambda: None

    @benchmark
    def long_skip():
        skip("z" * (4 << 20))

    @benchmark
    def closes_its_output():
        os.closerange(0, 3)
        raise RuntimeError("still heard")

    @benchmark
    def closes_everything():
        os.closerange(3, 1024)
        time.sleep(600)

    @benchmark
    def reads_input():
        input()

    @benchmark
    def temporaries():
        inductor = Path(os.environ["TORCHINDUCTOR_CACHE_DIR"])
        default = Path(tempfile.gettempdir(), inductor.name)
        note("inductor", [str(inductor), inductor.samefile(default)])
        x = torch.ones(1 << 18)
        def call():
            return ((x + 1) * (x + 2)).sum()
        for calls in (30, 10):
            before = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
            for _ in range(calls):
                call()
        note("faults", (resource.getrusage(resource.RUSAGE_SELF).ru_minflt - before) / calls)
        return call

    @benchmark(params={"side": ["base", "head"]})
    def exhausts(side):
        if mylib.HEAD == (side == "head"):
            mylib.limit_memory()
            torch.ones(1 << 28)
        return lambda: None

    @benchmark(threshold=0.2)
    def exhausts_in_company():
        # As when only one side fits, and the kernel kills the second to come.
        held = open(os.environ["NOTES"] + "/room", "w")
        try:
            os.lockf(held.fileno(), os.F_TLOCK, 0)
        except OSError:
            os.kill(os.getpid(), signal.SIGKILL)
        return lambda: held and sum(range(8000 if mylib.HEAD else 1000))
"""


@pytest.fixture(scope="module")
def changed(shared_project):
    scratch = shared_project.folder.parent
    (scratch / "tmp").mkdir()
    shared_project.environ["TMPDIR"] = str(scratch / "tmp")
    shared_project.environ.pop("TORCHINDUCTOR_CACHE_DIR", None)
    shared_project.write("cases.py", CASES)
    shared_project.write(
        "suite.yaml",
        f"env: {{NOTES: '{scratch}'}}\nbenchmarks: [{{kind: function, path: cases.py}}]",
    )
    for head in (False, True):
        shared_project.write("mylib.py", LIBRARY.format(head=head))
        shared_project.commit()
    return shared_project


@pytest.fixture(scope="module")
def run(changed):
    unused = changed.write(".benchgate/cache/snippets/unused.so", "")
    os.utime(unused, (0, 0))
    done = changed.run("run", "suite.yaml", "--rounds", 4, "--json")
    assert done.returncode == 3, done.stderr
    scratch = changed.folder.parent
    cases = {case["name"]: case for case in done.json["cases"]}
    logs = changed.folder / ".benchgate/runs" / done.json["run_id"] / "attempt/logs"
    return SimpleNamespace(
        cases=cases,
        unused=unused,
        temporary=scratch / "tmp",
        log=lambda name: (logs / f"{cases[name]['id']}.head.log").read_bytes(),
        notes=lambda name: [*map(json.loads, (scratch / name).read_text().splitlines())],
    )


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("small_objects", "ran out of memory: MemoryError"),
        ("large_tensor", "ran out of memory: RuntimeError"),
        ("native", "ran out of memory: killed by SIGABRT"),
        ("killed", "killed by SIGKILL (Killed), most likely for lack of memory"),
        ("closes_its_output", "RuntimeError: still heard"),
        ("closes_everything", "it closed the descriptor"),
        ("reads_input", "EOFError"),
    ],
)
def test_a_case_fails_alone_and_says_why(run, name, reason):
    assert run.cases[name]["status"] == "failed"
    assert run.cases[name]["reason"].startswith(reason)
    assert run.cases["temporaries"]["status"] == "ok"


def test_the_kernel_would_kill_a_case_before_its_parent(run):
    assert run.notes("scores") == [[1000, int(Path("/proc/self/oom_score_adj").read_text())]]


def test_a_flooded_log_keeps_its_start_and_its_end_and_says_that_it_was_cut(run):
    log = run.log("floods_and_fails")
    assert len(log) < 1.01 * 2**20
    assert log.index(b"the start") < log.index(b"cut the middle") < log.index(b"the end")


def test_a_case_that_floods_its_log_is_measured_with_a_warning(run):
    assert run.cases["floods"]["status"] == "ok"
    assert any("log was cut" in warning for warning in run.cases["floods"]["warnings"])


@pytest.mark.parametrize("name", ["floods_and_fails", "long_skip"])
def test_a_huge_reason_is_shortened(run, name):
    assert 1000 <= len(run.cases[name]["reason"]) < 1050


def test_a_traceback_reaches_the_log_of_a_case_that_closed_its_output(run):
    assert b"Traceback" in run.log("closes_its_output")


def test_no_temporary_file_outlives_its_case_but_inductors_cache_is_shared(run):
    cache = run.temporary / Path(default_cache_dir()).name
    assert list(run.temporary.iterdir()) == [cache]
    assert {tuple(note) for note in run.notes("inductor")} == {(str(cache), True)}


def test_a_run_prunes_the_cache(run):
    assert not run.unused.exists()


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="tunes glibc")
def test_in_no_layout_does_each_call_fault_its_temporaries_in_again(run):
    pages = 2**20 // resource.getpagesize()
    assert max(run.notes("faults")) < pages / 2


@pytest.fixture(scope="module")
def compared(changed):
    done = changed.run("pr", "suite.yaml", "--base", "HEAD~", "-k", "exhausts", "--json")
    times = (c for c in done.json["comparisons"] if c["metric"] == "time")
    return {c["params"].get("side", "both"): c for c in times}


@pytest.mark.parametrize(("side", "verdict"), [("head", "failed"), ("base", "inconclusive")])
def test_a_side_that_exhausts_memory_gives_no_ratio_and_says_so(compared, side, verdict):
    assert (compared[side]["verdict"], compared[side]["ratio"]) == (verdict, None)
    assert "ran out of memory" in compared[side]["reason"]


def test_sides_that_fit_in_memory_only_one_at_a_time_are_still_compared(compared):
    assert compared["both"]["verdict"] == "regressed"
    assert any("whole rounds" in warning for warning in compared["both"]["warnings"])
