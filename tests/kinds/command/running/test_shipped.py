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


def test_a_copy_of_the_example_passes_a_change_that_leaves_its_client_alone(project):
    shipped = Path(benchgate.configs.__file__).parent
    for name in ("gemm.yaml", "benchmarks/gemm.py", "benchmarks/gemm.cpp"):
        project.write(name, (shipped / name).read_text())
    project.commit()
    project.write("README", "Nothing that runs.")
    done = project.run("pr", "gemm.yaml", "--base", "HEAD", "-k", "M=64", "--budget", "0", "--json")
    (verdict,) = [row for row in done.json["comparisons"] if row["metric"] == "time"]
    assert verdict["ratio"] is not None, verdict["reason"]
