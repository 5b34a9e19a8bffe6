"""Files of pytest-benchmark, asv and torch's Timer, run by a real server and agent."""

import pandas as pd
import pytest
from fixtures.fleet import Fleet
from fixtures.project import Project

FILES = {
    "benchmarks/test_w.py": "from lib import work\ndef test_work(benchmark): benchmark(work)",
    "asv_suite/__init__.py": "import lib\ndef time_work(): lib.work()",
    "timings.py": """
        from torch.utils.benchmark import Timer
        Timer("work()", "from lib import work", label="timer").blocked_autorange()
    """,
    "suite.yaml": """
        rounds: 2
        threshold: 30%
        benchmarks:
          - {kind: pytest, path: benchmarks}
          - {kind: asv, path: asv_suite}
          - {kind: script, path: timings.py}
    """,
}


@pytest.mark.slow
def test_each_harness_s_slowdown_is_found_by_the_pr_deployment(project, tmp_path):
    origin = Project(tmp_path / "origin")
    for name, text in FILES.items():
        origin.write(name, text)
    for size in (2000, 8000):
        origin.write("lib.py", f"def work(): return sum(range({size}))")
        origin.commit()
    fleet = Fleet(project)
    try:
        fleet.up("--repository", origin.folder, "--suite", "suite.yaml")
        _, flow_run = fleet.watch("bench/pr")
    finally:
        fleet.stop()

    assert flow_run["state_type"] == "FAILED"
    results = pd.read_parquet(project.folder / ".benchgate/store/results")
    rows = results.query("metric == 'time' and side == 'head'")
    verdicts = dict(zip(rows["kind"], rows["verdict"], strict=True))
    assert verdicts == dict.fromkeys(("pytest", "asv", "script"), "regressed")
