import pytest

from benchgate.environment.capture import capture_environment
from benchgate.records.environment import Software

SOFTWARE = Software("/usr/bin/python3", "3.12.1")


def test_a_machine_without_tools_still_has_an_environment(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    environment = capture_environment(SOFTWARE, None)
    assert (environment.gpus, environment.revision) == ((), None)
    assert environment.software == SOFTWARE
    assert environment.labels[0] == "cpu"
    assert environment.host.memory_bytes > 0
    assert environment.fingerprint == capture_environment(SOFTWARE, None).fingerprint


def test_ci_variables_are_recorded_without_the_secrets_beside_them(monkeypatch):
    monkeypatch.setenv("GITHUB_RUN_ID", "42")
    for name in ("GITHUB_TOKEN", "CI_JOB_TOKEN", "CI_REPOSITORY_URL", "BUILDKITE_AGENT_TOKEN"):
        monkeypatch.setenv(name, "hunter2")
    environment = capture_environment(SOFTWARE, None)
    assert environment.ci["GITHUB_RUN_ID"] == "42"
    assert "hunter2" not in repr(environment)


@pytest.mark.gpu
def test_real_gpus_are_those_that_torch_sees(monkeypatch):
    gpus = capture_environment(SOFTWARE, None).gpus
    if not gpus:
        pytest.skip("no GPU")
    monkeypatch.setenv("CUDA_DEVICE_ORDER", "PCI_BUS_ID")
    torch = pytest.importorskip("torch")
    if not torch.cuda.is_available():
        pytest.skip("this build of torch cannot use the GPU")
    assert len(gpus) == torch.cuda.device_count()
    for position, gpu in enumerate(gpus):
        seen = torch.cuda.get_device_properties(position)
        assert gpu.memory_bytes == pytest.approx(seen.total_memory, rel=0.1)
        if gpu.vendor == "nvidia":
            assert gpu.architecture == f"sm_{seen.major}{seen.minor}"
            assert gpu.uuid.endswith(str(seen.uuid))
