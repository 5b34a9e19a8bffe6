"""A secret reaches a benchmark only if its user hands it over, and is never kept."""

import pandas as pd

SECRET = "hf_not_a_real_token"
CASES = """
    import os
    import time

    from benchgate import benchmark

    print("at import", os.environ.get("HF_TOKEN"))
    time.sleep(0.2)  # Slow enough for a side server, which has a log of its own.

    import json

    @benchmark
    def leaks():
        print("in set-up", os.environ.get("HF_TOKEN"))
        raise ValueError(f"got {os.environ.get('HF_TOKEN')} and {os.environ.get('GITHUB_TOKEN')}")
"""
SUITE = """
    pass_env: [HF_TOKEN, GITHUB_TOKEN]
    build: [sh, -c, "echo $HF_TOKEN"]
    benchmarks:
      - path: cases.py
      - {kind: command, name: client, argv: [sh, -c, "echo $HF_TOKEN; exit 1"]}
"""


def test_a_handed_secret_arrives_and_is_masked_wherever_it_was_printed(project):
    project.write("cases.py", CASES)
    project.write("suite.yaml", SUITE)
    project.commit()
    env = {"HF_TOKEN": SECRET, "GITHUB_TOKEN": "other", "BENCHGATE_PASS_SECRETS": "HF_TOKEN"}
    done = project.run("pr", "suite.yaml", "--base", "main", "--json", env=env)
    function, command = (each["reason"] for each in done.json["comparisons"])
    assert f"got {'*' * len(SECRET)} and None" in function
    assert "*" * len(SECRET) in command
    assert "GITHUB_TOKEN looks like a secret" in done.stderr
    assert "HF_TOKEN looks like a secret" not in done.stderr

    home = project.folder / ".benchgate"
    files = [path for path in home.rglob("*") if path.is_file()]
    assert [path for path in files if SECRET.encode() in path.read_bytes()] == []
    stored = pd.read_parquet(home / "store" / "results").to_csv()
    assert SECRET not in stored + done.stdout + done.stderr
