from dataclasses import replace

import pytest

from benchgate.environment.labels import derive_labels
from benchgate.records.environment import Gpu


def test_labels_name_the_cpu_and_each_kind_of_gpu_once(host, h100):
    assert derive_labels(host, []) == ("cpu", "x86_64")
    assert derive_labels(host, [h100, h100])[2:] == ("gpu", "cuda", "h100", "sm_90")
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
