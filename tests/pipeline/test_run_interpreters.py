"""Running in another interpreter, which has torch but nothing of benchgate's."""

import importlib.metadata
import json
import sysconfig
import venv
from pathlib import Path

import pytest
from packaging.requirements import Requirement

PROBE = """
    import importlib.util, json, sys
    from pathlib import Path

    import torch
    from benchgate import benchmark, make_scribe_logger

    @benchmark
    def probe():
        ours = ["pydantic", "yaml", "pyarrow", "psutil", "typer", "prefect", "boto3", "thriftpy2"]
        Path(__file__).with_name("seen.json").write_text(json.dumps({
            "prefix": sys.prefix,
            "leaked": [name for name in ours if importlib.util.find_spec(name)],
            "role": Path("/proc/self/cmdline").read_text().split("\\0")[3],
        }))
        make_scribe_logger("Step", "struct StepLogEntry { 1: optional i64 time; }")()
        x = torch.ones(8)
        return lambda: x + x
"""


def top_level_entries(name, seen):
    """Those of a distribution and of all that it needs."""
    if name in seen:
        return set()
    seen.add(name)
    distribution = importlib.metadata.distribution(name)
    entries = {distribution.locate_file(file.parts[0]) for file in distribution.files}
    for needed in map(Requirement, distribution.requires or ()):
        if needed.marker is None or needed.marker.evaluate({"extra": ""}):
            entries |= top_level_entries(needed.name, seen)
    return {entry for entry in entries if entry.name not in ("..", "__pycache__")}


@pytest.fixture
def bare_venv(tmp_path):
    venv.create(tmp_path / "other venv", symlinks=True)
    return tmp_path / "other venv"


@pytest.fixture
def torch_venv(bare_venv, tmp_path):
    (links := tmp_path / "links").mkdir()
    for entry in top_level_entries("torch", set()):
        (links / entry.name).symlink_to(entry)
    packages = Path(sysconfig.get_path("purelib", "venv", {"base": bare_venv}))
    (packages / "torch.pth").write_text(f"{links}\n")
    return bare_venv


@pytest.mark.parametrize(("spawn", "role"), [("false", "fork_server"), ("true", "child")])
def test_another_interpreter_runs_the_case_and_gets_none_of_our_packages(
    project, torch_venv, spawn, role
):
    project.write("probe.py", PROBE)
    project.write("suite.yaml", f"spawn: {spawn}\nbenchmarks: [{{kind: function, path: probe.py}}]")
    done = project.run(
        "run", "suite.yaml", "--rounds", 1, "--python", torch_venv / "bin/python", "--json"
    )
    assert done.returncode == 0, done.stderr
    assert [case["status"] for case in done.json["cases"]] == ["ok"]
    seen = json.loads((project.folder / "seen.json").read_text())
    assert seen == {"prefix": str(torch_venv), "leaked": [], "role": role}
    (stored,) = (project.folder / ".benchgate/store").rglob("environment.json")
    software = json.loads(stored.read_text())["head"]["software"]
    assert software["executable"] == str(torch_venv / "bin/python")
    assert "torch" in software["packages"]
    assert "pydantic" not in software["packages"]


def test_an_interpreter_without_torch_is_bad_input(project, bare_venv):
    done = project.run("run", "--python", bare_venv / "bin/python")
    assert done.returncode == 2
    assert "No module named 'torch'" in done.stderr
