"""A definition's signature: ``f(a, b) -> c``."""

import keyword
import re
from dataclasses import dataclass

from benchgate.kinds.grouped.errors import DefinitionError

_SIGNATURE = re.compile(r"f\s*\(([^()]*)\)\s*->(.*)", re.DOTALL)


@dataclass(frozen=True)
class Signature:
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
