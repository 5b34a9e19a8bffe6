import json
import sys
from dataclasses import dataclass, field
from pathlib import Path
from types import SimpleNamespace
from typing import Any, Literal

import pytest

from benchgate.errors import InputError
from benchgate.kinds import KINDS


@dataclass(frozen=True)
class Options:
    argv: tuple[str, ...] = ()
    params: dict[str, list[Any]] = field(default_factory=dict)
    sizes: list[int | float | str] = field(default_factory=list)
    inputs: list[Path] | None = None
    device: Literal["cpu", "cuda"] = "cpu"
    warm: bool = True
    compile: bool | str = False
    threads: int = 1

    def __post_init__(self):
        if self.threads < 1:
            raise ValueError("threads must be positive")


@pytest.fixture
def options(load, monkeypatch):
    monkeypatch.setitem(sys.modules, "sample_kind.options", SimpleNamespace(Options=Options))
    monkeypatch.setitem(KINDS, "sample", "sample_kind")
    return lambda line: load(f"benchmarks:\n  - kind: sample\n    {line}\n").entries[0].options


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("1e-3", 0.001),
        ("1e3", 1000.0),
        ("256", 256),
        ("-1.0", -1.0),
        ("3.1", 3.1),
        ("true", True),
        ("'256'", "256"),
        *((text, text) for text in ["no", "3.10", "695e0514", "69514e5", "0123456", "2024-01-02"]),
        ("1e-400", "1e-400"),
        ("0.0", 0.0),
    ],
)
def test_a_free_value_is_never_silently_another(options, typed, meant):
    assert repr(options(f"params: {{x: [{typed}]}}")["params"]["x"]) == repr([meant])


def test_the_type_of_a_field_decides_what_a_word_means(options):
    assert options("argv: [no, 1e-3, 010, null]")["argv"] == ["no", "1e-3", "010", "null"]
    assert options("warm: no")["warm"] is False
    compiles = [options(f"compile: {word}")["compile"] for word in ("no", "Yes", "'no'", "eager")]
    assert compiles == [False, True, "no", "eager"]
    assert options("sizes: [1, 1e-3, 3.10, true]")["sizes"] == [1, 0.001, "3.10", "true"]


def test_options_are_json_values_with_relative_paths(options):
    given = options("inputs: [ops.py]")
    assert given["inputs"] == ["ops.py"]
    assert json.loads(json.dumps(given)) == given


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("inputs: [ops.py, gone.json]", "3: .*gone.json"),
        ("device: cdua", '3: .*did you mean "cuda"'),
        ("params: {m: 256}", "3: m must be a list"),
        ("argv: [{m}]", "3: argv must be text; quote"),
        ("threads: 0", "2: threads must be positive"),
    ],
)
def test_a_bad_option_names_its_line(options, line, message):
    with pytest.raises(InputError, match=f"^suite.yaml:{message}"):
        options(line)
