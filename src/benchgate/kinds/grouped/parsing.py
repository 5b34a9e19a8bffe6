"""Parses the text in a definition: labels, tables of two languages, signatures and variants."""

import itertools
import keyword
import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass

from benchgate.errors import InputError

Label = tuple[str, ...]
_WIDTH = 40
_SIGNATURE = re.compile(r"f\s*\(([^()]*)\)\s*->(.*)", re.DOTALL)
_RESERVED = ("SETUP", "GLOBAL_SETUP")


class DefinitionError(InputError, ValueError):
    """A definition cannot be used. It is a ValueError, as in PyTorch, so a file may catch it."""


def name_of(label: Label) -> str:
    """Join a label's parts with slashes. A part's own are escaped, so that names stay distinct."""
    return "/".join(re.sub(r"[\\/]", r"\\\g<0>", part) for part in label)


def label_of(name: str) -> Label:
    """Undo ``name_of``."""
    parts = re.findall(r"((?:\\.|[^\\/])*)/", f"{name}/", re.DOTALL)
    return tuple(re.sub(r"\\([\\/])", r"\1", part) for part in parts)


def dedented(code: str) -> str:
    """Dedent code, and end each line with a line feed. ``splitlines`` would also cut at U+2028."""
    return textwrap.dedent(code.replace("\r\n", "\n").replace("\r", "\n"))


def parse_stmts(stmts: str) -> tuple[str, str]:
    """Split a table of two columns into its Python text and its C++ text."""
    lines = dedented(stmts).strip().split("\n")
    if len(lines) < 3 or not re.fullmatch(r"Python +\| C\+\+\s*", lines[0]):
        raise DefinitionError(
            'a table has the header "Python | C++", a dashed rule, and then its rows'
        )
    if not re.fullmatch(r"-+ \| -+\s*", lines[1]):
        raise DefinitionError(
            f'a table\'s second line must be dashes around " | ", not {lines[1]!r}'
        )
    rows = lines[2:]
    for number, row in enumerate(rows, 3):
        # Split by position, as either language may have a bar of its own.
        if row and row[_WIDTH : _WIDTH + 3] not in (" | ", " |"):
            advice = "; write spaces for its tabs" if "\t" in row else ""
            raise DefinitionError(
                f'line {number} of a table needs {_WIDTH} characters of Python and then " | "'
                f"{advice}: {row!r}"
            )
    python = "\n".join(row[:_WIDTH].rstrip() for row in rows)
    return python, "\n".join(row[_WIDTH + 3 :].rstrip() for row in rows)


@dataclass(frozen=True)
class Signature:
    """A definition's signature, such as ``f(a, b) -> c``."""

    arguments: tuple[str, ...]
    result: str | None

    @classmethod
    def parse(cls, text: str) -> "Signature":
        if not (match := _SIGNATURE.fullmatch(str(text).strip())):
            raise DefinitionError(
                f'the signature {text!r} must read "f(a, b) -> c" or "f(a) -> None"'
            )
        listed, result = match[1].strip(), match[2].strip()
        if "," in result:
            raise DefinitionError(f"the signature {text!r} has several results; name only one")
        arguments = [name.strip() for name in listed.removesuffix(",").split(",")] if listed else []
        for name in arguments if result == "None" else [*arguments, result]:
            if not name.isidentifier() or keyword.iskeyword(name):
                raise DefinitionError(
                    f"in the signature {text!r}, {name!r} is not a variable's name"
                )
        return cls(tuple(arguments), None if result == "None" else result)

    def python_call(self, callee: str) -> str:
        call = f"{callee}({', '.join(self.arguments)})"
        return f"{self.result} = {call}" if self.result else call

    def cpp_call(self, callee: str, arguments: tuple[str, ...]) -> str:
        call = f"{callee}({', '.join(arguments)});"
        return f"auto {self.result} = {call}" if self.result else call


@dataclass(frozen=True)
class Block:
    """One language's half of ``GroupedVariants``: a statement on each line, under labels."""

    setup: str
    global_setup: str
    sections: dict[str, list[str]]
    """Each label's lines. Blank ones stay, as the two languages are paired by position."""

    @classmethod
    def parse(cls, text: str, comment: str) -> "Block":
        """Split dedented text into sections, at comments such as ``# @Label``."""
        sections: dict[str, list[str]] = {}
        label = ""
        for line in text.strip().split("\n"):
            if opening := re.fullmatch(f"{comment} @(.+)", line.strip()):
                reserved = opening[1].upper().replace(" ", "_")
                label = reserved if reserved in _RESERVED else opening[1]
            else:
                is_comment = line.lstrip().startswith(comment)
                sections.setdefault(label, []).append("" if is_comment else line.rstrip())
        setup, global_setup = ("\n".join(sections.pop(name, ())) for name in _RESERVED)
        return cls(setup, global_setup, sections)


def pair_lines(python: Block, cpp: Block) -> Iterator[tuple[Label, str, str]]:
    for label in python.sections | cpp.sections:
        sides = python.sections.get(label, ()), cpp.sections.get(label, ())
        pairs = [pair for pair in itertools.zip_longest(*sides, fillvalue="") if any(pair)]
        for index, (left, right) in enumerate(pairs):
            yield (label,) if len(pairs) == 1 else (label, f"Case: {index:2}"), left, right
