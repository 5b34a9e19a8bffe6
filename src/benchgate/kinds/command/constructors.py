"""Building a problem from a token such as ``GEMM(M=512)``. Only dataclasses are ever called."""

import ast
import dataclasses
import re
from collections.abc import Mapping
from typing import Any

from benchgate.errors import InputError, unknown
from benchgate.kinds.command.fields import default_of

_MAX_LENGTH = 20_000
_MAX_DEPTH = 20

_CALL = re.compile(r"(?:[^(]*::)?\s*((\w+)\s*\(.*)", re.DOTALL)


def construct(token: str, classes: Mapping[str, type]) -> Any:
    """Return the token's problem, or None if it names none of these classes.

    None is not an error, because the token may belong to another entry of the suite.
    """
    match = _CALL.fullmatch(token[: _MAX_LENGTH + 1])
    candidates = [classes.get(match[2]), classes.get(f"{match[2]}Run")] if match else []
    runnable = next((each for each in candidates if hasattr(each, "command")), None)
    if not match or not runnable:
        return None
    if len(token) > _MAX_LENGTH:
        raise InputError(f"a token may hold at most {_MAX_LENGTH:,} characters")
    try:
        call = ast.parse(match[1].strip(), mode="eval").body
        if not isinstance(call, ast.Call) or not isinstance(call.func, ast.Name):
            raise ValueError("it is more than one call")
        problem = _call(runnable, call, classes, 0)
        hash(problem)
    except (SyntaxError, ValueError, TypeError, AttributeError, RecursionError, MemoryError) as e:
        why = e.msg if isinstance(e, SyntaxError) else str(e) or "it is nested too deeply"
        raise InputError(f'--token "{token[:80]}": {why}') from None
    return problem


def _call(cls: type, call: ast.Call, classes: Mapping[str, type], depth: int) -> Any:
    keywords = {}
    for keyword in call.keywords:
        if keyword.arg is None or keyword.arg in keywords:
            raise ValueError("name each argument once")
        keywords[keyword.arg] = _value(keyword.value, classes, depth + 1)
    return _build(cls, [_value(node, classes, depth + 1) for node in call.args], keywords)


def _build(cls: type, arguments: list[Any], keywords: dict[str, Any]) -> Any:
    fields = {field.name: field for field in dataclasses.fields(cls)}
    for name, value in keywords.items():
        if name not in fields:
            raise ValueError(f"{cls.__name__}: {unknown('field', name, fields)}")
        # A case's own token shows a nested dataclass as a mapping.
        field = fields[name]
        for nested in (type(default_of(field)), field.type) if isinstance(value, dict) else ():
            if isinstance(nested, type) and dataclasses.is_dataclass(nested):
                keywords[name] = _build(nested, [], dict(value))
                break
    return cls(*arguments, **keywords)


def _value(node: ast.expr, classes: Mapping[str, type], depth: int) -> Any:
    if depth > _MAX_DEPTH:
        raise ValueError(f"it is nested more than {_MAX_DEPTH} levels deep")
    match node:
        case ast.Constant(str() | int() | float() | None as value):
            return value
        case ast.UnaryOp(ast.USub(), ast.Constant(int() | float() as value)):
            return -value
        case ast.Tuple(items) | ast.List(items):  # A problem is hashable, so it holds no list.
            return tuple(_value(item, classes, depth + 1) for item in items)
        case ast.Dict(keys, items):
            return {
                _value(key or node, classes, depth + 1): _value(item, classes, depth + 1)
                for key, item in zip(keys, items, strict=True)
            }
        case ast.Call(ast.Name(name)) if name in classes:
            return _call(classes[name], node, classes, depth)
    raise ValueError(
        f"{ast.unparse(node)[:60]} is not a number, quoted text, a tuple or one of the suite's "
        "dataclasses"
    )
