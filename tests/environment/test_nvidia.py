import os
from types import SimpleNamespace

import pynvml
import pytest

from benchgate.environment.nvidia import locked_clocks, read_nvidia_gpus
from benchgate.records.environment import Gpu

UUIDS = {0: "GPU-aa11", 1: "GPU-aa22", 2: "GPU-bb33", "first": "MIG-01", "second": "MIG-02"}


def refuse(*_):
    raise pynvml.NVMLError(pynvml.NVML_ERROR_NOT_SUPPORTED)


@pytest.fixture
def nvml(monkeypatch):
    """Three cards; returns a function that changes how the driver answers."""

    def answer(**queries):
        for name, query in queries.items():
            monkeypatch.setattr(pynvml, f"nvml{name}", query)

    clocks = {pynvml.NVML_CLOCK_SM: 345, pynvml.NVML_CLOCK_MEM: 2619}
    users = [SimpleNamespace(pid=os.getpid()), SimpleNamespace(pid=os.getpid() + 1)]
    answer(
        Init=lambda: None,
        Shutdown=lambda: None,
        SystemGetDriverVersion=lambda: "550.54",
        DeviceGetCount=lambda: 3,
        DeviceGetHandleByIndex=lambda index: index,
        DeviceGetName=lambda handle: "H100" if isinstance(handle, int) else "H100 MIG 1g.10gb",
        DeviceGetUUID=UUIDS.get,
        DeviceGetCudaComputeCapability=lambda _: (9, 0),
        DeviceGetMemoryInfo=lambda _: SimpleNamespace(total=80, used=3),
        DeviceGetClockInfo=lambda _, clock: clocks[clock],
        DeviceGetMaxClockInfo=lambda *_: 1980,
        DeviceGetComputeRunningProcesses=lambda _: users,
        DeviceGetCpuAffinity=refuse,
        DeviceGetMaxMigDeviceCount=lambda _: 7,
        DeviceGetMigDeviceHandleByIndex=refuse,
    )
    return answer


def test_a_card_is_described_with_its_other_users(nvml):
    expected = Gpu("nvidia", 0, "H100", "GPU-aa11", "sm_90", "550.54", 80, 3, 345, 1980, 2619, 1)
    assert read_nvidia_gpus({})[0] == expected


@pytest.mark.parametrize(
    ("setting", "indices"),
    [
        ("2,0", [2, 0]),
        (" 1 , GPU-bb33", [1, 2]),
        ("GPU-aa2", [1]),
        ("GPU-aa", []),
        ("0,7,1", [0]),
        ("1,-1,0", [1]),
        ("", []),
    ],
)
def test_only_visible_cards_are_listed_in_torchs_order(nvml, setting, indices):
    assert [gpu.index for gpu in read_nvidia_gpus({"CUDA_VISIBLE_DEVICES": setting})] == indices


def test_an_unsupported_query_costs_only_its_field(nvml):
    nvml(DeviceGetComputeRunningProcesses=refuse, DeviceGetMemoryInfo=refuse)
    gpu = read_nvidia_gpus({})[0]
    assert (gpu.other_processes, gpu.memory_bytes, gpu.architecture) == (None, None, "sm_90")


def test_a_forbidden_card_takes_no_number(nvml):
    nvml(DeviceGetHandleByIndex=lambda index: index or refuse())
    assert [gpu.index for gpu in read_nvidia_gpus({"CUDA_VISIBLE_DEVICES": "0"})] == [1]


def test_a_broken_driver_means_no_cards(nvml):
    nvml(Init=refuse)
    assert read_nvidia_gpus({}) == []


def test_a_mig_partition_does_not_pass_for_the_whole_card(nvml):
    partitions = {(1, 0): "first", (1, 3): "second"}
    nvml(DeviceGetMigDeviceHandleByIndex=lambda *slot: partitions.get(slot) or refuse())
    [named] = read_nvidia_gpus({"CUDA_VISIBLE_DEVICES": "MIG-02"})
    assert (named.index, named.model, named.uuid) == (1, "H100 MIG 1g.10gb", "MIG-02")
    assert read_nvidia_gpus({"CUDA_VISIBLE_DEVICES": "1"})[0].uuid == "MIG-01"


def test_a_card_knows_the_cores_of_its_numa_node(nvml):
    nvml(DeviceGetCpuAffinity=lambda *_: [0b1100, 0b1])
    assert read_nvidia_gpus({})[0].cores == (2, 3, 64)


def test_the_driver_is_held_while_clocks_are_locked_and_they_are_restored_after_an_error(nvml):
    gpus, done = read_nvidia_gpus({})[:1], []
    nvml(
        DeviceGetHandleByUUID=str,
        DeviceSetGpuLockedClocks=lambda *given: done.append(given),
        DeviceResetGpuLockedClocks=lambda _: done.append("reset"),
        Shutdown=lambda: done.append("shutdown"),
    )
    with pytest.raises(KeyboardInterrupt), locked_clocks(gpus, 1200):
        raise KeyboardInterrupt
    assert done == [("GPU-aa11", 1200, 1200), "reset", "shutdown"]
