"""A kind from an outside package has its options read as the built-in kinds do."""

import json
import sys

import pytest

from benchgate.errors import InputError
from benchgate.plugins import registered_kinds

PACKAGE = """
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from benchgate.errors import InputError
from benchgate.plugins import Kind

@dataclass(frozen=True)
class Server:
    port: int
    host: str = "localhost"

    def __post_init__(self):
        if self.port == 0:
            raise InputError("choose a port")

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
    server: Literal["none"] | Server = "none"
    hidden: int = field(default=0, metadata={"key": False})

    def __post_init__(self):
        if self.threads < 1:
            raise ValueError("threads must be positive")

KIND = Kind(Options, cases="sample_kind")
"""


@pytest.fixture
def options(load, monkeypatch, tmp_path):
    (tmp_path / "sample_kind.py").write_text(PACKAGE)
    (info := tmp_path / "sample_kind-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: sample-kind\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[benchgate.kinds]\nsample = sample_kind:KIND\n")
    monkeypatch.syspath_prepend(tmp_path)
    registered_kinds.cache_clear()
    yield lambda line: load(f"benchmarks:\n  - kind: sample\n    {line}\n").entries[0].options
    registered_kinds.cache_clear()
    sys.modules.pop("sample_kind", None)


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


def test_a_nested_dataclass_is_read_like_the_options_themselves(options):
    assert options("server: {port: 80, host: 1.10}")["server"] == {"port": 80, "host": "1.10"}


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
        ("threads: 010", '3: threads must be a whole number with no leading zero, not "010"'),
        ("treads:", '3: unknown key "treads"; did you mean "threads"'),
        ("hidden: 1", '3: unknown key "hidden"'),
        ("inputs:\n    - ops.py\n    - gone.json", '5: inputs "gone.json": No such file'),
        ("server: nnoe", '3: unknown server "nnoe"; did you mean "none"'),
        ("server: {host: a}", '3: server needs "port"'),
        ("server: {port: 0}", "3: choose a port"),
        ("server:\n      port: 1\n      hots: a", '5: unknown key "hots"; did you mean "host"'),
        ("params: &a\n      port: []\n    server: {<<: *a}", "4: port must be a whole number"),
    ],
)
def test_a_bad_option_names_its_line(options, line, message):
    with pytest.raises(InputError, match=f"^suite.yaml:{message}"):
        options(line)
