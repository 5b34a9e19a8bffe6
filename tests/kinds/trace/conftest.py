import json
import sys
import textwrap

import pytest
from fixtures.kinds import workload_of

from benchgate.harness import cache
from benchgate.harness.timing import timed_call
from benchgate.harness.workload import Plan
from benchgate.kinds.trace import Options, cases


class Traces:
    """A folder of traces and backends, whose cases are measured in this process."""

    def __init__(self, folder):
        self.folder = folder
        self.trace("trace.json", [("b_gemm", 5, 1.5), ("fill", 1, 2), ("b_gemm", 3, 2.5)])

    def write(self, name, content):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(textwrap.dedent(content).encode() if isinstance(content, str) else content)
        return path

    def trace(self, name, kernels, category="kernel"):
        events = [{"ph": "X", "cat": "cpu_op", "name": "aten::gemm", "ts": 0, "dur": 9, "pid": ""}]
        events += [
            {"ph": "X", "cat": category, "name": kernel, "ts": ts, "dur": dur, "pid": 0}
            for kernel, ts, dur in kernels
        ]
        return self.write(name, json.dumps({"traceEvents": events}, indent=1))

    def backend(self, body, name="mine.py"):
        head = "import time\nfrom .common import TraceAnalysis\nclass Mine(TraceAnalysis):\n"
        self.write(name, head + textwrap.indent(textwrap.dedent(body), "    "))

    def cases(self, **options):
        return list(cases.expand(Options(**{"inputs": ["trace.json"]} | options), self.folder))

    def case(self, task, backend, **options):
        return next(case for case in self.cases(backends=[backend], **options) if case.name == task)

    def measure(self, task, backend, **options):
        """Give the plan, and one round's readings by metric."""
        case = self.case(task, backend, **options)
        plan = workload_of(cases, case).pilot([])
        workload = workload_of(cases, case)
        workload.warm(Plan(**vars(plan)))
        return plan, {r.metric.name: r for r in (*workload.sample(1), *workload.finish())}


@pytest.fixture
def traces(tmp_path, monkeypatch):
    # DuckDB takes brackets in a path for a pattern.
    folder = tmp_path / "it's [1]"
    folder.mkdir()
    monkeypatch.chdir(folder)
    monkeypatch.setenv(cache.VARIABLE, str(folder / "cache"))
    monkeypatch.setattr(sys, "path", [str(folder), *sys.path])
    monkeypatch.setattr(sys, "meta_path", list(sys.meta_path))
    monkeypatch.setattr(timed_call, "pin", lambda cores: None)  # It would pin pytest.
    monkeypatch.setattr(timed_call, "_PILOT_SECONDS", 0.02)
    monkeypatch.setattr(timed_call, "_LONGEST_PILOT_SECONDS", 0.05)
    known = set(sys.modules)
    yield Traces(folder)
    for name in set(sys.modules) - known:
        if name.startswith(("perfetto", "traced_project", "engine")):
            del sys.modules[name]
