import sys
import textwrap
import types

import pytest

from benchgate.harness.workload import Count
from benchgate.kinds.compile_time import Options, cases

HEADER = """
import contextlib, gc, os, sys
import torch
from benchmark_base import BenchmarkBase
from meter import meter

class Plain(BenchmarkBase):
    def __init__(self, name="plain", **about):
        self._name = name
        super().__init__(**about)
    def name(self): return self._name
    def _prepare(self): pass
    def _work(self): meter.spend(1)

def collect(benchmark):
    benchmark.enable_instruction_count().collect_all().append_results(sys.argv[1])
"""


class Meter:
    """Stands for absent hardware: a script says what it spends, and notes what it sees."""

    source = "meter"

    def __init__(self):
        self.running, self.total, self.seen = False, 0, []

    def spend(self, amount):
        self.total += amount * self.running

    def arm(self):
        pass

    def start(self):
        assert not self.running
        self.running = True

    def stop(self):
        self.running = False

    def take(self, calls=1):
        total, self.total = self.total, 0
        return Count(total)


@pytest.fixture
def meter(monkeypatch, tmp_path):
    module = types.ModuleType("meter")
    module.meter = Meter()
    monkeypatch.setitem(sys.modules, "meter", module)
    monkeypatch.setitem(sys.modules, "benchmark_base", None)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(sys, "argv", list(sys.argv))
    monkeypatch.setattr("torch.cuda.is_available", lambda: False)
    monkeypatch.chdir(tmp_path)
    return module.meter


@pytest.fixture
def expand(meter, tmp_path):
    def expand(text, **options):
        (tmp_path / "script.py").write_text(HEADER + textwrap.dedent(text))
        return cases.expand(Options("script.py", **options), tmp_path)

    return expand
