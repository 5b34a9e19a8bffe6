import json
import subprocess
import sys

import pytest
import torch

pytestmark = pytest.mark.gpu

BENCHMARKS = """
import torch
from benchgate import benchmark

@benchmark(params={"device": ["cuda"]})
def short(device):
    x = torch.randn(1024, device=device)
    return lambda: x.sin()

@benchmark(params={"device": ["cuda"]})
def reads_back(device):
    x = torch.randn(1024, device=device)
    return lambda: x.sum().item()

@benchmark(params={"device": ["cuda"]})
def compiles(device):
    x = torch.randn(2**26, device=device)
    function = torch.compile(lambda x: x.sin() + 1)
    return lambda: function(x)

@benchmark
def compiles_on_the_cpu():
    x, function = torch.ones(8), torch.compile(lambda x: x + 1, backend="eager")
    return lambda: function(x)
"""
RANKS = """
import torch
import torch.distributed as dist
from benchgate import benchmark

@benchmark(ranks={ranks}, params={{"device": ["cuda"]}})
def all_reduce(device):
    x = torch.ones(2**20, device=device)
    dist.all_reduce(x)
    assert (dist.get_backend(), x[0].item()) == ("nccl", {ranks})
    x.zero_()
    return lambda: dist.all_reduce(x)
"""
SUITE = "name: gpu\nrounds: 1\nbenchmarks: [{kind: function, path: bench.py}]\n"


def metrics_by_case(source, tmp_path):
    (tmp_path / "bench.py").write_text(source)
    (tmp_path / "suite.yaml").write_text(SUITE)
    argv = ["run", tmp_path / "suite.yaml", "--store", tmp_path / "store", "--json"]
    done = subprocess.run(
        [sys.executable, "-m", "benchgate", *argv], capture_output=True, text=True, timeout=150
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return {case["name"]: case["metrics"] for case in json.loads(done.stdout)["cases"]}


def test_calls_that_are_short_or_synchronize_or_compile_are_all_measured(tmp_path):
    cases = metrics_by_case(BENCHMARKS, tmp_path)
    assert "device_time" not in cases.pop("compiles_on_the_cpu")
    assert cases.keys() == {"short", "reads_back", "compiles"}
    for metrics in cases.values():
        for name in ("time", "device_time", "peak_device_memory"):
            assert metrics[name]["value"] > 0
    assert cases["reads_back"]["host_syncs"]["value"] == 1


@pytest.mark.skipif(not torch.distributed.is_nccl_available(), reason="this torch has no NCCL")
def test_ranks_form_a_group_on_nccl(tmp_path):
    """With one card, the group has one rank."""
    cases = metrics_by_case(RANKS.format(ranks=min(2, torch.cuda.device_count())), tmp_path)
    assert cases["all_reduce"]["time"]["value"] > 0
