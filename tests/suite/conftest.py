import pytest

from benchgate.suite.loading import load_suite


@pytest.fixture
def load(tmp_path, monkeypatch):
    """Load text or bytes as suite.yaml, beside an ops.py that must never be run."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "ops.py").write_text("raise SystemExit('the control side ran user code')")

    def load(content):
        data = content if isinstance(content, bytes) else content.encode()
        (tmp_path / "suite.yaml").write_bytes(data)
        return load_suite("suite.yaml")

    return load
