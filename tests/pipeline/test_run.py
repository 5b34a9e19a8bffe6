"""One real run of a suite that holds every way in which a case can go, and misbehave."""

import json
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import psutil
import pytest

SECRET = "never-to-be-seen-4f1c"

CASES = """
    import ctypes, json, os, random, subprocess, sys, time
    from pathlib import Path

    import numpy, torch
    from benchgate import benchmark, make_scribe_logger, skip

    print("printed at import")

    def note(name, value=None):
        with open(Path(__file__).with_name(name + ".notes"), "a") as file:
            print(json.dumps(value), file=file)

    def on_a_fake_clock(seconds_at):
        now = [0.0]
        time.perf_counter = lambda: now[0]
        time.perf_counter_ns = lambda: round(now[0] * 1e9)
        def call():
            now[0] += seconds_at(now[0])
        return call

    @benchmark
    def segfault():
        return lambda: ctypes.string_at(0)

    @benchmark(timeout=2)
    def hang():
        for own_session in (False, True):
            note("hang", subprocess.Popen(["sleep", "120"], start_new_session=own_session).pid)
        note("hang", os.getpid())
        return lambda: time.sleep(120)

    @benchmark
    def raises():
        sys.stderr.close()
        raise RuntimeError("\\nout of luck")

    @benchmark
    def raises_undecodable():
        raise OSError(os.fsdecode(b"no file \\xff"))

    @benchmark
    def exits():
        sys.exit(0)

    @benchmark
    def exits_hard():
        return lambda: os._exit(0)

    @benchmark
    def no_callable():
        return torch.ones(2)

    @benchmark
    def skips():
        try:
            skip("not today")
        except Exception:
            return lambda: None

    @benchmark(params={"device": ["cuda"]})
    def on_gpu(device):
        raise AssertionError

    @benchmark
    def good():
        print("printed in set-up")
        os.write(2, b"written to descriptor 2")
        print(dict(os.environ))
        note("inputs", [torch.rand(2).tolist(), random.random(), numpy.random.rand()])
        note("daemon", subprocess.Popen(["sleep", "120"], start_new_session=True).pid)
        x = torch.ones(8)
        return lambda: x + x

    @benchmark(threads=[1, 4])
    def threaded(threads):
        seen = set()
        def call():
            if (now := (torch.get_num_threads(), len(os.sched_getaffinity(0)))) not in seen:
                seen.add(now)
                note(f"threads{threads}", [os.getpid(), *now])
        return call

    @benchmark(params={"n": [500]}, flops=lambda n: 2 * n, bytes=4000, items=1)
    def slow_at_first(n):
        return on_a_fake_clock(lambda now: 0.0013 if now < 0.15 else 0.001)

    @benchmark
    def allocates():
        return lambda: torch.ones(64 << 20, dtype=torch.uint8)

    @torch.no_grad()
    @benchmark(params={"dtype": [torch.bfloat16]})
    def decorated(dtype):
        assert not torch.is_grad_enabled() and dtype is torch.bfloat16
        return on_a_fake_clock(lambda now: 0.001)

    @benchmark
    def logs():
        make_scribe_logger("Step", "struct StepLogEntry { 1: optional string note; }")(note="hi!")
        return on_a_fake_clock(lambda now: 0.001)
"""


@pytest.fixture(scope="module")
def run(shared_project):
    shared_project.write("cases.py", CASES)
    shared_project.write("absent.py", "import benchgate\nbenchgate.skip('no such library')\n")
    shared_project.write(
        "suite.yaml",
        """
        name: mixed
        pass_env: [MINE_*]
        benchmarks:
          - {kind: function, path: cases.py}
          - {kind: function, path: absent.py}
        """,
    )
    names = ("GITHUB_TOKEN", "MINE_TOKEN", "TORCH_HUB_PASSWORD", "UNRELATED")
    variables = dict.fromkeys(names, SECRET) | {"MINE_SIZE": "large", "CUDA_VISIBLE_DEVICES": ""}
    done = shared_project.run("run", "suite.yaml", "--rounds", 2, "--json", env=variables)
    assert done.json, done.stderr
    folder = shared_project.folder
    cases = {case["name"]: case for case in done.json["cases"]}
    logs = folder / ".benchgate/runs" / done.json["run_id"] / "attempt/logs"
    return SimpleNamespace(
        done=done,
        folder=folder,
        cases=cases,
        log=lambda name: (logs / f"{cases[name]['id']}.head.log").read_text(),
        notes=lambda name: [
            json.loads(line) for line in (folder / f"{name}.notes").read_text().splitlines()
        ],
    )


@pytest.mark.parametrize(
    ("name", "status", "reason"),
    [
        ("segfault", "failed", "SIGSEGV"),
        ("hang", "timeout", "timed out after 2 s"),
        ("raises", "failed", "RuntimeError: out of luck (cases.py:"),
        ("raises_undecodable", "failed", "OSError: no file"),
        ("exits", "failed", "SystemExit"),
        ("exits_hard", "failed", "exited with code 0"),
        ("no_callable", "failed", "must return the callable to time"),
        ("skips", "skipped", "not today"),
        ("absent", "skipped", "no such library"),
        ("on_gpu", "skipped", "needs a GPU"),
    ],
)
def test_a_case_that_cannot_be_measured_says_why_and_has_no_number(run, name, status, reason):
    case = run.cases[name]
    assert (case["status"], case["metrics"]) == (status, {})
    assert reason in case["reason"]


def test_failures_give_exit_code_3_and_cost_no_other_case(run):
    assert run.done.returncode == 3
    assert run.cases["good"]["status"] == "ok"
    assert run.cases["good"]["metrics"]["time"]["unit"] == "s"
    assert 0 < run.cases["good"]["metrics"]["time"]["value"] < 0.01


def test_only_a_timeout_is_retried_and_only_once(run):
    tries = {name: run.log(name).count(": pilot") for name in ("hang", "segfault", "raises")}
    assert tries == {"hang": 2, "segfault": 1, "raises": 1}


def test_no_process_outlives_its_case_even_in_a_session_of_its_own(run):
    assert [pid for pid in run.notes("hang") + run.notes("daemon") if psutil.pid_exists(pid)] == []


def test_each_case_has_a_log_of_its_own_output(run):
    assert "printed in set-up" in run.log("good")
    assert "written to descriptor 2" in run.log("good")
    assert "Traceback" in run.log("raises")
    assert "printed in set-up" not in run.log("raises")
    assert "cases.py" in run.log("segfault")
    assert "printed" not in run.done.stdout + run.done.stderr


def test_every_process_gets_the_same_random_inputs(run):
    first, *others = run.notes("inputs")
    assert len(others) >= 2
    assert all(other == first for other in others)
    # Forks of one parent would agree unseeded too, but not with another run or interpreter.
    assert [*first[0], *first[1:]] == pytest.approx([0.4963, 0.7682, 0.8444, 0.5488], abs=1e-4)


@pytest.mark.parametrize("threads", [1, 4])
def test_a_case_ends_up_with_its_own_threads_on_as_many_cores(run, threads):
    last = {pid: (count, cores) for pid, count, cores in run.notes(f"threads{threads}")}
    available = len(psutil.Process().cpu_affinity())
    assert set(last.values()) == {(threads, min(threads, available))}


def test_warm_up_waits_out_a_slow_start(run):
    assert run.cases["slow_at_first"]["metrics"]["time"]["value"] == pytest.approx(0.001)


def test_throughput_is_the_declared_amount_over_the_time(run):
    metrics = run.cases["slow_at_first"]["metrics"]
    rates = [metrics[f"{name}_per_second"]["value"] for name in ("flops", "bytes", "items")]
    assert rates == pytest.approx([1e6, 4e6, 1e3])


def test_peak_memory_sees_what_a_call_allocates_and_frees(run):
    mebibytes = {
        name: run.cases[name]["metrics"]["peak_memory"]["value"] / 2**20
        for name in ("allocates", "slow_at_first")
    }
    assert 56 < mebibytes["allocates"] < 80
    assert mebibytes["slow_at_first"] < 8


def test_a_decorator_above_benchmark_takes_effect(run):
    case = run.cases["decorated"]
    assert (case["status"], case["params"]) == ("ok", {"dtype": "torch.bfloat16"})


def test_a_benchmark_can_log_to_the_scribe_spool(run):
    spooled = (run.folder / ".benchgate/scribe").rglob("*.jsonl")
    assert run.cases["logs"]["status"] == "ok"
    assert any("hi!" in path.read_text() for path in spooled)


def test_secrets_reach_no_benchmark_log_or_stored_file(run):
    assert "'MINE_SIZE': 'large'" in run.log("good")
    assert SECRET not in run.done.stdout + run.done.stderr
    files = filter(Path.is_file, run.folder.rglob("*"))
    assert [path for path in files if SECRET.encode() in path.read_bytes()] == []


def test_the_store_has_every_case_with_its_status(run):
    stored = pd.read_parquet(run.folder / ".benchgate/store/results")
    assert set(zip(stored.case_id, stored.status, strict=True)) == {
        (case["id"], case["status"]) for case in run.done.json["cases"]
    }
