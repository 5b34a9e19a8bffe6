"""Whole runs on a GPU that is really the CPU."""

import json
from pathlib import Path

import pytest

SIMULATED = {"PYTHONPATH": str(Path(__file__).parents[2] / "benchmarks" / "simulated_gpu")}
BENCHMARKS = """
import os

import torch
from benchgate import benchmark

@benchmark(params={"device": ["cuda"]}, bytes=1e9, threshold=0.5)
def add(device):
    with open(os.environ["NOTES"], "a") as file:
        print(os.environ["TORCHINDUCTOR_CACHE_DIR"], file=file)
    x = torch.ones(1000, device=device)
    return lambda: x + 1
"""


@pytest.fixture
def run(project, tmp_path):
    project.write("bench.py", BENCHMARKS)
    project.write(
        "suite.yaml", f"env: {{NOTES: {tmp_path}/notes}}\nbenchmarks: [{{path: bench.py}}]"
    )
    project.commit()
    return lambda *words, **more: project.run(*words, "suite.yaml", "--json", env=SIMULATED | more)


def test_throughput_follows_device_time_and_a_rate_past_the_peak_is_flagged(run, project):
    done = run("run", "--rounds", 1, CUDA_LAUNCH_BLOCKING="1")
    (case,) = done.json["cases"]
    metrics = {name: found["value"] for name, found in case["metrics"].items()}
    assert metrics["bytes_per_second"] == pytest.approx(1e9 / metrics["device_time"])
    assert case["details"]["share_of_peak_bandwidth"] == metrics["bytes_per_second"] / 16e6
    assert "of what the card's memory can do" in case["warnings"][-1]
    assert "% of peak)" in done.stderr
    (stored,) = project.folder.glob(".benchgate/store/**/environment.json")
    assert json.loads(stored.read_text())["head"]["variables"]["CUDA_LAUNCH_BLOCKING"] == "1"


def test_each_side_and_fork_server_autotunes_for_itself(run, tmp_path):
    rows = run("pr", "--base", "HEAD", "--budget", 0).json["comparisons"]
    assert {row["metric"] for row in rows} == {"time", "device_time"}
    caches = {Path(line).name for line in (tmp_path / "notes").read_text().splitlines()}
    assert caches >= {"base-0", "base-1", "head-0", "head-1"}


def test_the_card_is_held_open_between_rounds(run, tmp_path):
    run("run", "--rounds", 2, TORCH_SIMULATED_NVML_LOG=str(tmp_path / "notes"))
    events = (tmp_path / "notes").read_text().splitlines()
    set_ups = [at for at, event in enumerate(events) if not event.startswith("nvml")]
    before = events[: set_ups[0]]
    assert before.count("nvmlInit") > before.count("nvmlShutdown")
    assert (len(set_ups) >= 3, "nvmlShutdown" in events[set_ups[0] : set_ups[-1]]) == (True, False)
    assert events.count("nvmlInit") == events.count("nvmlShutdown")


def test_a_card_that_torch_cannot_use_is_an_infrastructure_failure(run):
    done = run("run", TORCH_SIMULATED_GPU="unusable")
    assert (done.returncode, done.json["cases"][0]["status"]) == (4, "failed")


def test_a_gpu_is_ranked_against_a_cpu_by_wall_time(run, project):
    ranked = '["cpu", "cuda"]}, baseline={"device": "cpu"}'
    source = BENCHMARKS.replace('["cuda"]}', ranked).replace(
        'os.environ["TORCHINDUCTOR_CACHE_DIR"]', "0"
    )
    project.write("bench.py", source)
    _, on_gpu = run("run", "--rounds", 1).json["cases"]
    assert on_gpu["speedup"]["metric"] == "time"
