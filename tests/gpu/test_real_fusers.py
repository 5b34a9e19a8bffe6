import json
import subprocess
import sys

import pytest

pytestmark = pytest.mark.gpu

GRAPH = """
graph(%x : Float(2048, 2048, strides=[1, 2048], requires_grad=0, device=cpu),
      %y : Float(2048, 2048, strides=[1, 2048], requires_grad=0, device=cpu)):
  %a : Tensor = aten::mul(%x, %y)
  %b : Tensor = aten::sigmoid(%a)
  %c : Tensor = aten::mul(%b, %x)
  return (%c)
"""
SUITE = """
rounds: 1
benchmarks: [{kind: fuser, path: gate.ir, device: cuda, fusers: [fuser1, fuser2, fuser3, inductor]}]
"""


def test_a_cpu_graph_is_fused_on_the_gpu_by_each_fuser_that_is_not_skipped(tmp_path):
    (tmp_path / "gate.ir").write_text(GRAPH)
    (tmp_path / "suite.yaml").write_text(SUITE)
    argv = ["run", tmp_path / "suite.yaml", "--store", tmp_path / "store", "--json"]
    done = subprocess.run(
        [sys.executable, "-m", "benchgate", *argv], capture_output=True, text=True, timeout=150
    )
    assert done.returncode == 0, done.stdout + done.stderr
    cases = {case["params"]["fuser"]: case for case in json.loads(done.stdout)["cases"]}
    measured = {fuser: case for fuser, case in cases.items() if case["status"] == "ok"}
    assert {"fuser1", "inductor"} <= measured.keys()
    assert cases["fuser2"]["status"] == cases["fuser3"]["status"] == "skipped"
    times = {fuser: case["metrics"]["device_time"]["value"] for fuser, case in measured.items()}
    assert all(case["details"]["fused"] for case in measured.values())
    assert min(times.values()) > 0
