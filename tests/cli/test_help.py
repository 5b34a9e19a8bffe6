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


def test_only_export_s_help_imports_the_kinds_to_list_their_formats(project):
    env = {"PYTHONPROFILEIMPORTTIME": "1"}
    assert "benchgate.kinds" not in project.run("--help", env=env).stderr
    text = " ".join(project.run("export", "--help").stdout.split())
    assert "userbenchmark" in text
    assert "rrperf (a folder, which needs -o)" in text
