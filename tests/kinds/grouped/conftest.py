import sys
import textwrap
from pathlib import Path

import pytest
import torch

from benchgate.harness import cache, imports
from benchgate.kinds.grouped import Options, cases

_IMPORTS = """\
from core.api import *
from core.utils import flatten, parse_stmts
from torch.utils.benchmark import Language
"""


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    """The current folder. What a case's own process would take with it is put back afterwards."""
    folder = tmp_path / "a $checkout, #1"
    folder.mkdir()
    monkeypatch.chdir(folder)
    monkeypatch.setenv(cache.VARIABLE, str(tmp_path / "the cache"))
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(sys, "argv", list(sys.argv))
    monkeypatch.setattr(imports, "_noted", set())
    with torch.random.fork_rng(devices=[]):
        yield folder
    for name, module in list(sys.modules.items()):
        if str(tmp_path) in repr(module):
            del sys.modules[name]


@pytest.fixture
def expand(checkout):
    """Give the cases of ``BENCHMARKS = <text>``."""

    def expand(text, **options):
        source = f"{_IMPORTS}BENCHMARKS = {textwrap.dedent(text).strip()}\n"
        (checkout / "ops.py").write_text(source)
        return list(cases.expand(Options(Path("ops.py"), **options), checkout))

    return expand
