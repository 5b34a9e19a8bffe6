from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchgate.environment.hardware import derive_labels, fingerprint
from benchgate.records.environment import Gpu


def test_the_same_hardware_keeps_its_history(host, h100):
    other = replace(h100, index=1, model="NVIDIA T400", architecture=None, memory_bytes=None)
    renamed = replace(host, hostname="bench-2", kernel="6.9", clock_mhz=800.0, load=7.0)
    moved = replace(h100, index=5, uuid="GPU-bb", driver="570", clock_mhz=1, memory_used_bytes=9)
    assert fingerprint(renamed, [other, moved]) == fingerprint(host, [h100, other])


@settings(derandomize=True, deadline=None)
@given(st.sampled_from([8, 12, 16, 24, 40, 48, 80, 96, 141, 192, 512, 768]), st.floats(0.955, 1))
def test_memory_that_the_system_reserves_does_not_matter(host, gibibytes, reported):
    fitted = replace(host, memory_bytes=gibibytes * 2**30)
    less = replace(host, memory_bytes=int(fitted.memory_bytes * reported))
    assert fingerprint(less, []) == fingerprint(fitted, [])


@pytest.mark.parametrize(
    "change",
    [{"cpu": "Xeon"}, {"logical_cores": 32}, {"memory_bytes": 2**37}, {"architecture": "aarch64"}],
)
def test_another_host_is_another_history(host, change):
    assert fingerprint(replace(host, **change), []) != fingerprint(host, [])


def test_other_gpus_are_another_history(host, h100):
    pcie, small = replace(h100, model="NVIDIA H100 PCIe"), replace(h100, memory_bytes=40 * 2**30)
    choices = [[], [h100], [h100, h100], [pcie], [small]]
    assert len({fingerprint(host, gpus) for gpus in choices}) == len(choices)


def test_labels_name_the_cpu_and_each_kind_of_gpu_once(host, h100):
    assert derive_labels(host, []) == ("cpu", "x86_64")
    assert derive_labels(host, [h100, h100])[2:] == ("gpu", "cuda", "h100", "sm_90", "2gpus")
    mi300x = Gpu("amd", 0, "AMD Instinct MI300X OAM", architecture="gfx942")
    assert derive_labels(host, [mi300x])[2:] == ("gpu", "rocm", "mi300x", "gfx942")


@pytest.mark.parametrize(
    ("model", "labels"),
    [
        ("NVIDIA A100-SXM4-40GB", ("a100",)),
        ("Tesla T4", ("t4",)),
        ("NVIDIA L40S", ("l40s",)),
        ("NVIDIA GH200 480GB", ("gh200",)),
        ("NVIDIA GeForce RTX 3080 Ti", ("rtx3080ti",)),
        ("NVIDIA RTX A6000", ("rtxa6000",)),
        ("NVIDIA RTX 6000 Ada Generation", ("rtx6000ada",)),
        ("Radeon RX 7900 XTX", ("rx7900xtx",)),
        ("Aqua Vanjaram [Instinct MI300X]", ("mi300x",)),
        ("AMD Radeon Graphics", ()),
        ("0x74a1", ()),
    ],
)
def test_a_model_has_its_usual_short_name(host, h100, model, labels):
    assert derive_labels(host, [replace(h100, model=model)])[4:-1] == labels
