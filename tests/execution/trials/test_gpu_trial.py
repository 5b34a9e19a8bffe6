"""Which cards a GPU case locks, and which cores it gets, on a made-up machine with two cards."""

from types import SimpleNamespace

import pytest

from benchgate.execution.processes import gpu_lock
from benchgate.execution.trials.python_trial import PythonTrial
from benchgate.harness.workload import Plan
from benchgate.records.case import Case
from benchgate.records.environment import Gpu

GPUS = tuple(
    Gpu("nvidia", at, "H100", f"GPU-{at}", cores=tuple(range(8 * at, 8 * at + 8))) for at in (0, 1)
)


def trial(device, ranks=0):
    case = Case("function", "ops", "add", {"device": device}, requires=("gpu",), ranks=ranks)
    suite = SimpleNamespace(threshold=0.02)
    supervisor = SimpleNamespace(cores=list(range(16)), suite=suite, compares=False)
    machine = SimpleNamespace(gpus=GPUS, labels=("gpu",))
    return PythonTrial(supervisor, case, {"head": machine}, None)


@pytest.mark.parametrize(
    ("piloted", "ranks", "locked"),
    [(False, 0, ["GPU-0", "GPU-1"]), (True, 0, ["GPU-1"]), (True, 2, ["GPU-0", "GPU-1"])],
)
def test_a_round_locks_only_the_card_that_its_pilot_used(
    piloted, ranks, locked, tmp_path, monkeypatch
):
    monkeypatch.setattr(gpu_lock, "LOCK_FOLDER", tmp_path)
    on_second = trial("cuda:1", ranks)
    if piloted:
        on_second.plans["head"] = Plan(1e-3, gpu=True, gpus=[1])
    with on_second._gpus_locked():
        assert sorted(path.stem for path in tmp_path.iterdir()) == locked


@pytest.mark.parametrize(("device", "cores"), [("cuda", [0, 1, 2, 3]), ("cuda:1", [8, 9, 10, 11])])
def test_a_case_gets_the_cores_of_its_card_s_numa_node(device, cores):
    assert trial(device).pilot_cores(0) == cores
