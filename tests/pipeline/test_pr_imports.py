"""A project that is slow to import: rounds inherit its imports, unless that would change them."""

from collections import Counter

import pytest

SLOW = """
    import os
    import time

    from version import HEAD

    with open(os.environ["IMPORTS"], "a") as file:
        print(__name__, file=file)
    time.sleep(0.15)

    def work(on_base=2000, on_head=6000):
        return sum(range(on_head if HEAD else on_base))
"""
MODULES = {
    "at_the_top": "",
    "in_set_up": "",
    "configured": """
    SIZE = int(os.environ.get("SIZE", 2000))
    """,
    "with_a_thread": """
    from concurrent.futures import ThreadPoolExecutor

    pool = ThreadPoolExecutor(1)
    pool.submit(int).result()
    """,
    "with_an_operator": """
    import torch

    table = torch.randn(400, 400) @ torch.randn(400, 400)
    """,
    "with_a_file": """
    source = open(__file__, "rb", buffering=0)
    """,
}
FILES = {
    "usual": """
        import at_the_top

        @benchmark
        def header():
            return at_the_top.work

        @benchmark
        def lazy():
            import in_set_up
            return in_set_up.work
    """,
    "settings": """
        import os

        @benchmark
        def configures():
            os.environ["SIZE"] = "6000"
            import configured
            return lambda: configured.work(on_head=configured.SIZE)
    """,
    "thread": """
        import with_a_thread

        @benchmark(timeout=20)
        def thread():
            return lambda: with_a_thread.pool.submit(with_a_thread.work, 2000, 60000).result()
    """,
    "operator": """
        import with_an_operator as library

        @benchmark(threads=2, timeout=20)
        def operator():
            return lambda: (library.table + 1, library.work(2000, 60000))
    """,
    "falls_back": """
        import at_the_top
        # An import that only head can do

        @benchmark
        def falls_back():
            return lambda: at_the_top.work(on_head=2000)
    """,
    "file": """
        import with_a_file

        @benchmark
        def file():
            assert with_a_file.source.read(), "an earlier round moved the file's position"
            return with_a_file.work
    """,
}


@pytest.fixture(scope="module")
def done(shared_project):
    project, log = shared_project, shared_project.folder.parent / "imports"
    for name, more in MODULES.items():
        project.write(f"{name}.py", SLOW + more)
    for name, text in FILES.items():
        project.write(f"benchmarks/{name}.py", f"        from benchgate import benchmark\n{text}")
    entries = ", ".join(f"{{path: benchmarks/{name}.py}}" for name in FILES)
    # Idle OpenMP threads sleep. Spinning ones stall a call for 8 ms while other tests hold a core.
    env = f'{{IMPORTS: "{log}", OMP_WAIT_POLICY: passive}}'
    project.write("suite.yaml", f"threshold: 20%\nenv: {env}\nbenchmarks: [{entries}]")
    project.write("version.py", "HEAD = False")
    project.commit()
    project.write("version.py", "HEAD = True\nNEW = 1")
    edited = project.folder / "benchmarks/falls_back.py"
    edited.write_text(edited.read_text().replace("# An", "from version import NEW  # An"))
    done = project.run("pr", "suite.yaml", "--base", "main", "--json")
    done.rows = {row["name"]: row for row in done.json["comparisons"] if row["metric"] == "time"}
    done.imports = Counter(log.read_text().split())
    return done


@pytest.mark.parametrize("name", ["header", "lazy", "configures", "thread", "operator", "file"])
def test_the_slowdown_is_found_without_a_failure_on_the_way(done, name):
    assert done.rows[name]["verdict"] == "regressed", done.stderr
    assert not any("failed" in warning for warning in done.rows[name]["warnings"])


def test_base_can_have_servers_for_its_own_version_of_a_file(done):
    assert done.rows["falls_back"]["verdict"] == "unchanged"


def test_memory_that_leaves_out_what_set_up_imports_is_not_called_unchanged(done):
    rows = (row for row in done.json["reported"] if row["metric"] == "peak_memory")
    verdicts = {row["name"]: row["verdict"] for row in rows}
    assert (verdicts["header"], verdicts["lazy"]) == ("unchanged", "inconclusive")


def test_cases_share_the_imports_of_their_file(done):
    names = ("header", "lazy", "falls_back")
    children = sum(2 * (1 + done.rows[name]["rounds"]) for name in names)
    assert done.imports["at_the_top"] < children


def test_imports_that_cannot_be_shared_run_in_every_round_and_are_pointed_out(done):
    for name in ("thread", "file"):
        assert done.imports[f"with_a_{name}"] >= 2 * done.rows[name]["rounds"]
    warnings = " ".join(done.json["warnings"])
    assert "because importing started a thread" in warnings
    assert "with_a_file.py open" in warnings
