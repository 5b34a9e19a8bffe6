from pathlib import Path

import pandas as pd

import benchgate.configs


def test_the_gemm_client_runs_through_the_flow_into_the_store(project):
    shipped = Path(benchgate.configs.__file__).parent

    def files():
        return {path for path in shipped.rglob("*") if "__pycache__" not in path.parts}

    before = files()
    done = project.run("run", "gemm", "--prefect", "--rounds", "2")
    assert done.returncode == 0, done.stderr
    rows = pd.read_parquet(project.folder / ".benchgate" / "store" / "results")
    times = rows[rows.metric == "time"]
    assert list(times.status) == ["ok"] * 5
    assert set(times.rounds) == {2}
    assert files() == before
