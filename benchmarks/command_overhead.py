"""How long 10,000 problems take to expand, and what benchgate adds to each run of a client.

The problems are as wide as rocRoller's, and the client copies a result of the same size. Its own
time is measured by starting it directly, just before and after.
"""

import contextlib
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import yaml
from targets import report

from benchgate.pipeline.expanding import Expansion, capture, expand
from benchgate.pipeline.measuring import execute
from benchgate.pipeline.resolving import supervise_unrecorded
from benchgate.records.job import Job

PROBLEMS = int(sys.argv[1]) if len(sys.argv) > 1 else 10_000
RUN = min(PROBLEMS, 300)
FIELDS = "\n".join(f"    option_{n}: {'int = 1' if n % 2 else 'str = str(0)'}" for n in range(45))
SUITE = f"""
import dataclasses, hashlib

@dataclasses.dataclass(unsafe_hash=True)
class GEMMRun:
    M: int = 0
{FIELDS}
    output: object = dataclasses.field(default=None, repr=False, compare=False)
    group = "gemm"
    id = property(lambda self: hashlib.sha1(repr(self).encode()).hexdigest())
    run_invariant_token = property(repr)

    def set_output(self, path):
        self.output = path

    def command(self):
        options = [f"--{{name}}={{value}}" for name, value in vars(self).items()]
        return ["sh", "-c", 'cp result.yaml "$0"', str(self.output), *options]

def all():
    for size in range({PROBLEMS}):
        yield GEMMRun(M=size + 1)
"""


def timed(action):
    started = time.perf_counter()
    return action(), time.perf_counter() - started


def bare_seconds(cases):
    commands = [case.spec["commands"]["head"]["argv"] for case in cases]
    return timed(lambda: [subprocess.run(argv, check=True) for argv in commands])[1]


def main():
    result = {
        "problem": {"M": 64, "N": 64, "K": 64},
        "solution": {f"option_{n}": n for n in range(90)},
        "benchmark": {"kernelExecute": [123456], "checked": True, "correct": True},
    }
    Path("result.yaml").write_text(yaml.safe_dump(result))
    Path("problems.py").write_text(SUITE)
    Path("suite.yaml").write_text("benchmarks: [{kind: command, path: problems.py, build_dir: .}]")
    with supervise_unrecorded(Job("suite.yaml")) as supervisor:
        environments = capture(supervisor)
        expansion, expanding = timed(lambda: expand(supervisor))
        assert len(expansion.cases) == PROBLEMS
        cases = expansion.cases[:RUN]
        before = bare_seconds(cases)
        shard, ours = timed(
            lambda: execute(supervisor, environments, Expansion(cases), lambda *_: None)
        )
        bare = (before + bare_seconds(cases)) / 2
        assert [result.status for result in shard.results] == ["ok"] * RUN
    overhead = (ours - bare) / RUN * 1e3
    return [
        (f"expanding {PROBLEMS:,} problems", f"{expanding:.2f} s", "under 5 s", expanding < 5),
        ("the client, started directly", f"{bare / RUN * 1e3:.1f} ms", "", True),
        ("our overhead for a problem", f"{overhead:.1f} ms", "under 20 ms", overhead < 20),
    ]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        rows = main()
    report(rows)
