import pytest

HEAVY = {"torch", "prefect", "boto3", "thriftpy2", "pandas", "pyarrow", "scipy", "numpy"}


@pytest.mark.parametrize("command", [[], ["run"]])
def test_help_imports_nothing_heavy(project, command):
    done = project.run(*command, "--help", env={"PYTHONPROFILEIMPORTTIME": "1"})
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert done.returncode == 0
    assert "Usage: benchgate" in done.stdout
    assert "typer" in imported
    assert not imported & HEAVY
