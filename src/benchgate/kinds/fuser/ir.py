"""TorchScript IR as text: what is checked and rewritten before torch parses it."""

import itertools
import re

from benchgate.errors import InputError
from benchgate.records.limits import MAX_GRAPH_CHARACTERS, MAX_GRAPH_DEPTH

_STRING = r""""(?:[^"\\\n]|\\.)*+"?|'(?:[^'\\\n]|\\.)*+'?"""
_STRING_OR_COMMENT = re.compile(f"({_STRING})|#.*")
# Each of these also matches a whole string, with no group, so that nothing is found inside one.
_DEVICE = re.compile(
    r'(\bdevice *= *|\bDevice *= *prim::Constant\[value=(?="))("?)([a-z]+)(?::[0-9]+)?\b\2|'
    + _STRING
)
_GRAD = re.compile(r"(\brequires_grad *= *)1\b|" + _STRING)
_CONSTANT = re.compile(
    r"(\bvalue\s*=\s*)(<|\{(?:-?[0-9]++(?:\.[0-9]*+)?(?:[eE][-+]?[0-9]++)?\})?)|" + _STRING
)
_BRACKETS = {"(": 1, "[": 1, ")": -1, "]": -1}


def tidy(text: str) -> str:
    """Drop comments and blank lines. Comments hold paths, which differ between checkouts."""
    if len(text) > MAX_GRAPH_CHARACTERS:
        return text
    text = text.encode(errors="replace").decode().replace("\r", "\n")
    lines = _STRING_OR_COMMENT.sub(r"\1", text).split("\n")
    kept = [line.rstrip().expandtabs(2) for line in lines if line.strip()]
    return "\n".join(kept) + "\n"


def check(text: str) -> None:
    """Refuse, in tidied text, what torch's parser would drop in silence or crash on."""
    if len(text) > MAX_GRAPH_CHARACTERS:
        raise InputError(f"it has more than {MAX_GRAPH_CHARACTERS:,} characters")
    code = without_strings(text)
    if not code.strip():
        raise InputError("it is empty")
    lines = code.splitlines()
    if not re.match(r"\s*graph\s*\(", lines[0]):
        raise InputError(
            f'it must be UTF-8 text that begins with "graph(", not with {lines[0].strip()[:40]!r}'
        )
    nested_blocks = len({len(line) - len(line.lstrip()) for line in lines})
    brackets = max(itertools.accumulate(_BRACKETS.get(character, 0) for character in code))
    suffixes = re.findall(r"(?:\[\]|\?)+", "".join(code.split()))
    if max(nested_blocks, brackets, *map(len, suffixes)) > MAX_GRAPH_DEPTH:
        raise InputError(f"it is nested more than {MAX_GRAPH_DEPTH} deep")
    end = re.search(r"^ *+return *\([^()]*\)", code, re.MULTILINE)
    if not end:
        raise InputError('it has no "return (...)" line; was it cut short?')
    rest = code[end.end() :].strip()
    if rest.startswith("with "):
        raise InputError("it is fused already; give the graph as it was before optimization")
    if rest:
        raise InputError(
            f"{rest.splitlines()[0][:40]!r} follows its return; give one graph a file or an item"
        )


def without_strings(text: str) -> str:
    return _STRING_OR_COMMENT.sub("", text)


def device_of(text: str) -> str:
    return "cuda" if any(found[3] == "cuda" for found in _DEVICE.finditer(text)) else "cpu"


def on_device(text: str, device: str) -> str:
    """Rewrite tensor types and device constants, whichever accelerator they name.

    On a GPU, what such a graph keeps on the CPU, such as a scalar, stays there.
    """
    moved = {found[3] for found in _DEVICE.finditer(text)} - {"cpu", None} or {"cpu"}
    target = "cuda:0" if device == "cuda" else device
    return _DEVICE.sub(
        lambda found: f"{found[1]}{found[2]}{target}{found[2]}" if found[3] in moved else found[0],
        text,
    )


def without_grad(text: str) -> str:
    return _GRAD.sub(lambda found: f"{found[1]}0" if found[1] else found[0], text)


def elided_constants(text: str) -> list[bool]:
    """Return for each tensor constant whether it is ``<Tensor>``, and not a value like ``{2}``."""
    return [found[2] == "<" for found in _CONSTANT.finditer(text) if found[1]]


def elide_constants(text: str) -> str:
    return _CONSTANT.sub(
        lambda found: f"{found[1]}<Tensor>" if (found[2] or "").endswith("}") else found[0], text
    )
