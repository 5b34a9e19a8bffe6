"""Reads a suite or a settings file, has pydantic validate it, and names the line of an error."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml
from pydantic import TypeAdapter, ValidationError

from benchgate.errors import InputError
from benchgate.records.limits import MAX_SUITE_BYTES, MAX_SUITE_VALUES, MAX_VALUE_LENGTH, read_file
from benchgate.suite import yaml_builder
from benchgate.suite.schema import UnknownKeyError
from benchgate.suite.values import BadValueError, found, is_null
from benchgate.suite.yaml_builder import Builder, RefusedError, YamlDict, YamlList

_ADVICE_FOR_PASTED_TEXT = {
    "\t": "indent with spaces, not tabs",
    "\xa0": "replace the no-break space on this line, or the one above, by a plain one",
    "```": "remove the lines of backticks",
}
"""Causes of a syntax error that the parser does not name."""
_NOT_A_LIST = ("list_type", "tuple_type", "set_type", "frozen_set_type", "sequence_str")
"""Codes of pydantic's errors."""


@dataclass(frozen=True)
class Node:
    """A value of a document, and where it was written."""

    value: Any
    name: str
    """What messages call the value: its key, or for an item of a list, the list's key."""
    source: str
    """The file's name, or the flag that gave the value."""
    line: int | None = None

    @property
    def where(self) -> str:
        return f"{self.source}:{self.line}" if self.line else self.source

    def error(self, message: str) -> InputError:
        return InputError(f"{self.where}: {message}")

    def at(self, *steps: str | int) -> "Node":
        """Follow keys and indexes. A step that is not in the document is passed over."""
        value, name, line = self.value, self.name, self.line
        for step in steps:
            if isinstance(value, YamlDict) and isinstance(step, str) and step in value:
                value, name, line = value[step], step, value.lines[step]
            elif isinstance(value, YamlList) and isinstance(step, int) and step < len(value):
                value, line = value[step], value.lines[step]
        return Node(value, name, self.source, line)

    def validate(self, validator: TypeAdapter[Any], folder: Path = Path()) -> Any:
        """Return the validated value, or refuse its first fault. Paths start from ``folder``."""
        try:
            return validator.validate_python(self.value, context=folder)
        except ValidationError as error:
            first = error.errors()[0]
        if first["type"] == "missing":
            *steps, key = first["loc"]
            node = self.at(*steps)
            raise node.error(f'{node.name} needs "{key}"; add it')
        node, cause = self.at(*first["loc"]), first.get("ctx", {}).get("error")
        name = node.name
        if isinstance(cause, UnknownKeyError):
            raise node.at(cause.key).error(str(cause))
        if isinstance(cause, BadValueError):
            raise node.error(f"{name} {cause}")
        if cause is not None:
            raise node.error(str(cause))
        if first["type"] == "dict_type":
            raise node.error(f"{name} must be a mapping, as in {{key: value}}{found(node.value)}")
        if first["type"] in _NOT_A_LIST:
            raise node.error(f"{name} must be a list, as in [a, b]{found(node.value)}")
        raise node.error(f"{name}: {first['msg']}")


def read_document(path: Path, shown_as: str, name: str) -> Node:
    return parse_document(read_file(path, shown_as, MAX_SUITE_BYTES), shown_as, name)


def parse_document(data: bytes, shown_as: str, name: str) -> Node:
    """Return a file's only document, which messages call ``name``. If empty, its value is None."""

    def refuse_repeat(mapping: YamlDict, key: str, value: Any, line: int) -> None:
        first = f"{shown_as}:{mapping.lines[key]}"
        raise RefusedError(line, f'repeated key "{key}", first at {first}; keep one')

    builder = Builder(MAX_SUITE_VALUES, MAX_SUITE_BYTES, _check_event, refuse_repeat)
    document = Node(None, name, shown_as, 1)
    try:
        for value, line in builder.documents(data):
            if is_null(value):
                continue
            if document.value is not None:
                raise RefusedError(line, 'a second YAML document; remove the "---" before it')
            document = Node(value, name, shown_as, line)
    except RefusedError as error:
        raise InputError(f"{shown_as}:{error.line}: {error}") from None
    except yaml.MarkedYAMLError as error:
        raise InputError(_describe_syntax_error(error, data, shown_as)) from None
    except yaml.reader.ReaderError as error:
        line = data.count(b"\n", 0, error.position) + 1
        raise InputError(f"{shown_as}:{line}: {error.reason}; save it as UTF-8 text") from None
    return document


def _check_event(event: Any) -> None:
    line, text = yaml_builder.line_of(event), getattr(event, "value", "")
    if (tag := event.tag) not in (None, yaml_builder.TEXT_TAG):
        raise RefusedError(line, f'the tag "{tag}" is not supported; remove it or quote the text')
    if len(text) > MAX_VALUE_LENGTH:
        raise RefusedError(line, f"a value may hold at most {MAX_VALUE_LENGTH:,} characters")
    if "\0" in text:
        raise RefusedError(line, "a value holds a NUL character; remove it")


def _describe_syntax_error(error: yaml.MarkedYAMLError, data: bytes, shown_as: str) -> str:
    line = error.problem_mark.line + 1 if error.problem_mark else 1
    if "nesting depth" in str(error.problem):  # libyaml reads ahead, and meets its own limit first.
        return f"{shown_as}:{line}: {yaml_builder.TOO_DEEP}"
    context = ""
    if error.context and error.context_mark:
        context = f" ({error.context} from line {error.context_mark.line + 1})"
    near = b"\n".join(data.splitlines()[max(0, line - 2) : line])
    advice = next(
        (advice for text, advice in _ADVICE_FOR_PASTED_TEXT.items() if text.encode() in near),
        'check the indentation, and quote text that holds ": ", brackets or braces',
    )
    return f"{shown_as}:{line}: not valid YAML: {error.problem}{context}; {advice}"
