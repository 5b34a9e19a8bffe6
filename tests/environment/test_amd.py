import json

import pytest

from benchgate.environment import amd
from benchgate.environment.amd import read_amd_gpus
from benchgate.records.environment import Gpu


def static(index, size):
    asic = {
        "market_name": "AMD Instinct MI300X",
        "asic_serial": f"0xABCDEF000000000{index}",
        "target_graphics_version": "gfx942",
    }
    return {"gpu": index, "asic": asic, "driver": {"version": "6.10.5"}, "vram": {"size": size}}


def reading(value, unit):
    return {"value": value, "unit": unit}


STATIC = {"gpu_data": [static(index, reading(196592, "MB")) for index in range(3)]}


@pytest.fixture
def amd_smi(tmp_path):
    """An amd-smi that prints the given answers, and fails for any other command."""

    def install(script='cat "$0.$1"', **answers):
        tool = tmp_path / "amd-smi"
        tool.write_text(f"#!/bin/sh\n{script}\n")
        tool.chmod(0o755)
        for command, answer in answers.items():
            (tmp_path / f"amd-smi.{command}").write_text(json.dumps(answer))
        return {"BENCHGATE_AMD_SMI": str(tool)}

    return install


def test_a_card_is_described_with_its_other_users(amd_smi):
    clock = {
        "gfx_0": {"clk": reading(132, "MHz"), "max_clk": reading(2100, "MHz")},
        "mem_0": {"clk": reading(900, "MHz")},
    }
    environ = amd_smi(
        static=STATIC,
        metric=[{"gpu": 0, "clock": clock, "mem_usage": {"used_vram": reading(283, "MB")}}],
        process=[
            {"gpu": 0, "process_list": [{"process_info": {"pid": 2**22 + 1}}]},
            {"gpu": 1, "process_list": [{"process_info": "No running processes detected"}]},
        ],
    )
    gpus = read_amd_gpus(environ)
    assert gpus[0] == Gpu(
        "amd", 0, "AMD Instinct MI300X", "GPU-abcdef0000000000", "gfx942", "6.10.5",
        196592 * 2**20, 283 * 2**20, 132, 2100, 900, 1,
    )  # fmt: skip
    assert [gpu.other_processes for gpu in gpus] == [1, 0, None]


def test_older_output_is_read_past_its_warnings(amd_smi):
    script = 'echo "[WARNING] not in the render group"; cat "$0.$1"'
    metric = [{"gpu": 0, "clock": "N/A", "mem_usage": {"used_vram": reading("N/A", "MB")}}]
    [gpu] = read_amd_gpus(amd_smi(script, static=[static(0, "65520 MB")], metric=metric))
    assert (gpu.memory_bytes, gpu.memory_used_bytes, gpu.clock_mhz) == (65520 * 2**20, None, None)


@pytest.mark.parametrize(
    ("variables", "indices"),
    [
        ({}, [1, 2, 0]),
        ({"HIP_VISIBLE_DEVICES": "2", "CUDA_VISIBLE_DEVICES": "0"}, [0]),
        ({"CUDA_VISIBLE_DEVICES": "0"}, [1]),
        ({"ROCR_VISIBLE_DEVICES": "2,1", "HIP_VISIBLE_DEVICES": "1"}, [2]),
        ({"ROCR_VISIBLE_DEVICES": "GPU-ABCDEF0000000002"}, [2]),
    ],
)
def test_only_visible_cards_are_listed_in_hips_order(amd_smi, variables, indices):
    listing = [{"gpu": index, "hip_id": hip} for index, hip in enumerate([2, 0, 1])]
    environ = amd_smi(static=STATIC, list=listing) | variables
    assert [gpu.index for gpu in read_amd_gpus(environ)] == indices


@pytest.mark.parametrize(
    "script", ["exit 1", "echo '[{'", "echo '{\"error\": 1}'", "echo '[1]'", "exec sleep 600"]
)
def test_a_broken_tool_means_no_cards(amd_smi, monkeypatch, script):
    monkeypatch.setattr(amd, "TIMEOUT_SECONDS", 0.3)
    assert read_amd_gpus(amd_smi(script)) == []


def test_amd_smi_is_found_in_rocms_own_folder(tmp_path):
    (tool := tmp_path / "bin" / "amd-smi").parent.mkdir()
    tool.write_text(f"#!/bin/sh\necho '{json.dumps(STATIC)}'")
    tool.chmod(0o755)
    assert len(read_amd_gpus({"ROCM_PATH": str(tmp_path)})) == 3
