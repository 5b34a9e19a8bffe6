"""What no one machine can show: two sources, a GPU, and an allocator that moves by itself."""

from pathlib import Path
from types import SimpleNamespace

from benchgate.execution.trials.count_trial import CountTrial
from benchgate.records.case import Case
from benchgate.records.job import Job
from benchgate.records.suite import Suite

MACHINES = dict.fromkeys(["base", "head"], SimpleNamespace(labels=("cpu", "gpu")))


def trial_of(case, job=None, **settings):
    suite = Suite("suite", Path("suite.yaml"), (), **settings)
    workspace = SimpleNamespace(job=job or Job())
    supervisor = SimpleNamespace(suite=suite, workspace=workspace, compares=True)
    return CountTrial(supervisor, case, MACHINES, None, {})


def compare(base, head, **settings):
    case = Case("function", "ops", "add", timed=False, counted=("instructions",))
    trial = trial_of(case, **settings)
    for side, (source, instructions, allocator) in 2 * [("base", base), ("head", head)]:
        counts = {"instructions": {"instructions": instructions, "allocator": allocator}}
        trial.add(side, {"source": source, "counts": counts, "files": []})
    return list(trial.comparisons())


def test_counts_from_different_sources_have_no_ratio():
    (only,) = compare(("hardware counters", 1000, None), ("callgrind", 2000, 100))
    assert (only.verdict, only.ratio) == ("inconclusive", None)


def test_the_allocator_gets_a_verdict_only_if_it_is_gated():
    sides = ("callgrind", 1000, 100), ("callgrind", 1000, 114)
    assert [(c.verdict, c.gated) for c in compare(*sides)] == [
        ("unchanged", True),
        ("inconclusive", False),
    ]
    assert compare(*sides, gated_metrics=("allocator_instructions",))[1].verdict == "regressed"


def test_a_threshold_for_noisy_times_does_not_loosen_counts():
    sides = ("callgrind", 1000, None), ("callgrind", 1010, None)
    assert compare(*sides, threshold=0.1)[0].verdict == "regressed"
    assert compare(*sides, count_threshold=0.1)[0].verdict == "unchanged"
    assert compare(*sides, job=Job(threshold=0.1))[0].verdict == "unchanged"


def test_a_count_of_nothing_is_a_failure_and_not_an_improvement():
    (only,) = compare(("callgrind", 1000, None), ("callgrind", 0, None))
    assert (only.verdict, only.reason) == ("failed", "nothing was counted for instructions")


def test_a_call_on_a_gpu_is_not_counted_but_its_compilation_is():
    def errors(metric):
        case = Case("function", "ops", "add", requires=("gpu",), counted=(metric,))
        return trial_of(case).errors

    assert "GPU" in errors("instructions")["head"].reason
    assert not errors("compile_time_instruction_count")
