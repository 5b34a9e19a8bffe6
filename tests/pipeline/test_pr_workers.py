"""A slowdown in a DataLoader's workers is found while something else uses the machine."""

import subprocess
import sys

LIBRARY = """
    import time

    class Rows:
        def __len__(self):
            return 8

        def __getitem__(self, index):
            end = time.perf_counter() + {seconds}
            while time.perf_counter() < end:
                pass
            return index
"""
CASES = """
    from torch.utils.data import DataLoader
    from benchgate import benchmark

    import lib

    @benchmark(threads=2)
    def load():
        loader = DataLoader(lib.Rows(), 4, num_workers=2, persistent_workers=True)
        return lambda: list(loader)
"""
NEIGHBOUR = "import time\nwhile True: sum(range(3_000_000)), time.sleep(0.1)"


def test_workers_that_are_30_percent_slower_fail_the_gate_on_a_busy_machine(project):
    project.write("benchmarks/cases.py", CASES)
    project.write("lib.py", LIBRARY.format(seconds=0.02))
    project.commit()
    project.write("lib.py", LIBRARY.format(seconds=0.026))
    with subprocess.Popen([sys.executable, "-c", NEIGHBOUR]) as neighbour:
        try:
            done = project.run("pr", "benchmarks/cases.py", "--base", "main", "--json")
        finally:
            neighbour.kill()
    assert [row["verdict"] for row in done.json["comparisons"]] == ["regressed"]
    assert done.returncode == 1
