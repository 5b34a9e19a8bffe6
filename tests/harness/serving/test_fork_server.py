import os
import sys
from pathlib import Path

import pytest

from benchgate.execution.processes.child import Child
from benchgate.execution.processes.fork_server import ForkServer
from benchgate.harness.serving import temporary

# What a GPU build of torch does when it asks the driver, which it does unless told to ask NVML.
ASKS_THE_DRIVER = """
import os, torch

def poison():
    torch.cuda._is_in_bad_fork = lambda: True

if os.environ.get("PYTORCH_NVML_BASED_CUDA_CHECK") != "1" or __name__ == "insistent":
    os.register_at_fork(after_in_child=poison)
"""


@pytest.mark.slow
def test_a_fork_server_forks_only_while_its_imports_have_left_the_gpu_usable(tmp_path):
    for name in ("asking", "insistent"):
        (tmp_path / f"{name}.py").write_text(ASKS_THE_DRIVER)
    server = ForkServer(sys.executable, {"PYTHONPATH": str(tmp_path)}, [], tmp_path / "log")

    def role_after(module):
        server.preload([module])
        child = Child(server, "head", tmp_path / "log", 120, spawn=False)
        child.ask("pin", cores=sorted(os.sched_getaffinity(0)))
        arguments = Path(f"/proc/{child.pid}/cmdline").read_text().split("\0")
        variables = Path(f"/proc/{child.pid}/environ").read_text()
        child.close()
        assert "NVML" not in variables
        return arguments[3]

    try:
        assert [role_after("asking"), role_after("insistent")] == ["fork_server", "child"]
    finally:
        server.close()


def test_clang_gets_no_link_to_the_lasting_headers_as_it_would_record_its_path(
    tmp_path, monkeypatch
):
    monkeypatch.setattr("tempfile.tempdir", None)
    for compiler, links in (("g++", 1), ("/usr/bin/clang++-14", 0)):
        monkeypatch.setattr(os, "environ", {"CXX": compiler})
        (folder := tmp_path / str(links)).mkdir()
        temporary.enter(str(folder))
        assert len(list(folder.iterdir())) == links
        assert Path(os.environ["TORCHINDUCTOR_CACHE_DIR"]).parent == tmp_path
