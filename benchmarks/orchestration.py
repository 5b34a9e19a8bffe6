"""What the fleet adds to a run: `bench/adhoc` on one agent, less `benchgate run` of the same suite.

The cases are runs of `true`, so that the time of measuring them hardly varies between the two.
"""

import statistics
import sys
import tempfile
import time
from pathlib import Path

from targets import report

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from fixtures.fleet import Fleet
from fixtures.project import Project

SIZES = (10, 1000)
REPEATS = 5
SUITE = """
rounds: 1
benchmarks:
  - {{kind: command, name: nothing, argv: ["true", "{{n}}"], params: {{n: {values}}}}}
"""


def seconds(action, *arguments):
    start = time.perf_counter()
    action(*arguments)
    return time.perf_counter() - start


def main():
    with tempfile.TemporaryDirectory() as folder:
        project = Project(Path(folder, "project"))
        for size in SIZES:
            project.write(f"{size}.yaml", SUITE.format(values=list(range(size))))
        project.commit()

        def directly(suite):
            assert project.run("run", suite).returncode == 0

        def deployed(suite):
            run = fleet.ended(fleet.submit("bench/adhoc", parameters={"suite": suite}))
            assert run["state_type"] == "COMPLETED", run["state"]["message"]

        fleet = Fleet(project)
        added = {size: [] for size in SIZES}
        try:
            fleet.up("--repository", ".")
            for _ in range(REPEATS):
                for size in SIZES:
                    ours, bare = (seconds(way, f"{size}.yaml") for way in (deployed, directly))
                    print(f"{size} cases: {ours:.1f} s deployed, {bare:.1f} s directly")
                    added[size].append(ours - bare)
        finally:
            fleet.stop()
    few, many = (statistics.median(added[size]) for size in SIZES)
    # Where in their cycles the workers' polls fall varies from run to run, whatever its size.
    jitter = max(added[SIZES[0]]) - min(added[SIZES[0]])
    report(
        [
            ("Added to 10 cases", f"{few:.1f} s", "under 30 s", few < 30),
            ("Added to 1,000 cases", f"{many:.1f} s", "under 30 s", many < 30),
            ("Range at 10 cases", f"{jitter:.1f} s", "", True),
            (
                "1,000 cases over 10",
                f"{many / few:.2f}×",
                "within that range",
                many <= few + jitter,
            ),
        ]
    )


if __name__ == "__main__":
    main()
