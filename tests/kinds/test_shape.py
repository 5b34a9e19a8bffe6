"""What every kind has in common, so that whoever has read one can read the others."""

import ast
import importlib
import inspect
import re
from pathlib import Path

import pytest

from benchgate.errors import InputError
from benchgate.kinds import KINDS, load_kind, load_options
from benchgate.kinds.digests import digest

every_kind = pytest.mark.parametrize("kind", KINDS)
FUNCTIONS = {
    "expand": ["options", "folder"],
    "prepare": ["case"],
    "count": ["case", "counter"],
    "prebuild": ["cases"],
}
DONE_ELSEWHERE = {
    r"\bdifflib\b": "benchgate.errors",
    r"hashlib\.sha256\(": "kinds.digests",
    r"sys\.modules\[(?!module\.__name__)[^]]*\] =": "kinds.aliases",
    r"\brun_file\(|\brunpy\b": "its loading.py",
}


def folder_of(kind):
    return Path(importlib.import_module(KINDS[kind]).__file__).parent


def test_every_package_is_registered():
    packages = folder_of("function").parent.glob("*/__init__.py")
    assert {file.parent for file in packages} == set(map(folder_of, KINDS))


@every_kind
def test_cases_offers_only_what_the_harness_calls(kind):
    module = load_kind(kind)
    offered = {
        name: list(inspect.signature(each).parameters)
        for name, each in vars(module).items()
        if callable(each) and each.__module__ == module.__name__ and not name.startswith("_")
    }
    # The supervisor starts a command itself.
    assert offered.keys() >= ({"expand"} if kind == "command" else {"expand", "prepare"})
    assert offered.items() <= FUNCTIONS.items()


@every_kind
def test_options_are_frozen_and_refuse_with_an_input_error(kind):
    options = load_options(kind)
    assert options.__dataclass_params__.frozen
    nodes = ast.walk(ast.parse(Path(inspect.getfile(options)).read_text()))
    raised = {node.exc.func.id for node in nodes if isinstance(node, ast.Raise)}
    assert raised <= {InputError.__name__}


@every_kind
def test_a_kind_has_no_copy_of_what_is_shared(kind):
    assert (folder_of(kind) / "loading.py").is_file()
    for file in folder_of(kind).rglob("*.py"):
        for pattern, place in DONE_ELSEWHERE.items():
            if place != f"its {file.name}":
                assert not re.search(pattern, file.read_text()), f"{file.name} should use {place}"


def test_the_digest_that_ids_are_made_of_never_changes():
    assert digest("gemm", ["é", 1]) == "011a661f9d7266a0"
