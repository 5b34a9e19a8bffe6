"""TorchScript IR as text: what is checked and rewritten before torch parses it."""

import itertools
import re

MAX_CHARACTERS = 4_000_000
MAX_DEPTH = 100

_STRING_OR_COMMENT = re.compile(r'("(?:[^"\\\n]|\\.)*+"?)|#.*')
_DEVICE = re.compile(
    r'(\bdevice *= *|\bDevice *= *prim::Constant\[value=")(cpu|cuda)(?::[0-9]+)?\b'
)
_BRACKETS = {"(": 1, "[": 1, ")": -1, "]": -1}


def tidy(text: str) -> str:
    """Drop comments and blank lines. Comments hold paths, which differ between checkouts."""
    if len(text) > MAX_CHARACTERS:
        return text
    lines = _STRING_OR_COMMENT.sub(r"\1", text.encode(errors="replace").decode()).splitlines()
    kept = [line.rstrip().expandtabs(2) for line in lines if line.strip()]
    return "\n".join(kept) + "\n"


def check(text: str) -> None:
    """Refuse, in tidied text, what torch's parser would drop in silence or crash on."""
    if len(text) > MAX_CHARACTERS:
        raise ValueError(f"it has more than {MAX_CHARACTERS:,} characters")
    code = _STRING_OR_COMMENT.sub("", text)
    if not code.strip():
        raise ValueError("it is empty")
    lines = code.splitlines()
    if not re.match(r"\s*graph\s*\(", lines[0]):
        raise ValueError(
            f'it must be UTF-8 text that begins with "graph(", not with {lines[0].strip()[:40]!r}'
        )
    nested_blocks = len({len(line) - len(line.lstrip()) for line in lines})
    brackets = max(itertools.accumulate(_BRACKETS.get(character, 0) for character in code))
    if max(nested_blocks, brackets, *map(len, re.findall(r"(?:\[\]|\?)+", code))) > MAX_DEPTH:
        raise ValueError(f"it is nested more than {MAX_DEPTH} deep")
    end = re.search(r"^ *+return *\([^()]*\)", code, re.MULTILINE)
    if not end:
        raise ValueError('it has no "return (...)" line; was it cut short?')
    rest = code[end.end() :].strip()
    if rest.startswith("with "):
        raise ValueError("it is fused already; give the graph as it was before optimization")
    if rest:
        raise ValueError(
            f"{rest.splitlines()[0][:40]!r} follows its return; give one graph a file or an item"
        )


def device_of(text: str) -> str:
    return "cuda" if any(kind == "cuda" for _, kind in _DEVICE.findall(text)) else "cpu"


def on_device(text: str, device: str) -> str:
    """Rewrite tensor types and device constants.

    What a CUDA graph keeps on the CPU, such as a scalar, stays there.
    """
    source = device_of(text)
    target = "cuda:0" if device == "cuda" else device
    return _DEVICE.sub(lambda found: found[1] + target if found[2] == source else found[0], text)
