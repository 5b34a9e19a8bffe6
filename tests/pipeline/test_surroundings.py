"""Checkouts and machines as people have them: CI clones, ignored data, and odd folders."""

READS_DATA = """
    from pathlib import Path

    from benchgate import benchmark

    @benchmark(params={"name": ["data/big.bin", "weights/small/model.bin", "private.bin"]})
    def reads(name):
        return Path(name).read_bytes
"""


def test_a_ci_clone_with_ignored_data_is_compared_and_not_written_to(project, tmp_path):
    project.write("cases.py", READS_DATA)
    suite = "threshold: 50%\ndata: [data, weights/small, typo]\nbenchmarks: [{path: cases.py}]"
    project.write("suite.yaml", suite)
    project.write(".gitignore", "data/*.bin\nweights/\nprivate.bin")
    for name in ("data/README", "data/big.bin", "weights/small/model.bin", "private.bin"):
        project.write(name, "bytes")
    project.git("update-ref", "refs/remotes/origin/trunk", project.commit())
    before = sorted(project.folder.rglob("*"))

    env = {"BENCHGATE_HOME": str(tmp_path / "elsewhere")}
    done = project.run("pr", "suite.yaml", "--base", "trunk", "--json", env=env)
    unlisted, *linked = (c for c in done.json["comparisons"] if c["metric"] == "time")
    assert [c["verdict"] for c in linked] == ["unchanged", "unchanged"]
    assert unlisted["verdict"] == "failed"
    assert "list it or its folder under the suite's data" in unlisted["reason"]
    assert 'data "typo" has no ignored files' in done.stderr
    assert sorted(project.folder.rglob("*")) == before
    assert len([*tmp_path.glob("elsewhere/.benchgate/store/results/*.parquet")]) == 1


def test_a_data_loader_works_under_a_temporary_folder_too_long_for_a_socket(project, tmp_path):
    cases = """
        import torch
        from benchgate import benchmark

        @benchmark(timeout=20)
        def loads():
            loader = torch.utils.data.DataLoader(torch.ones(8, 4), 4, num_workers=1)
            return lambda: list(loader)
    """
    project.write("cases.py", cases)
    (folder := tmp_path / ("long" * 30)).mkdir()
    done = project.run("run", "cases.py", "--rounds", 1, "--json", env={"TMPDIR": str(folder)})
    assert done.json["cases"][0]["status"] == "ok"
