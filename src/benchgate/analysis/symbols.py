"""Names of C++ functions that a person can read. Torch's run to thousands of characters."""

import re

_ARGUMENTS = re.compile(r"\([^()]*\)(?: const\b)?")
_SCOPES = re.compile(r"::\{lambda#\d+\}(?:::operator\b)?| \[clone [^]]*\]")
_CALLBACK = re.compile(r"void c10::function_ref<[^<>]*>::callback_fn<(.*?) ?>")
"""What every loop of a TensorIterator is called through."""


def short_name(symbol: str) -> str:
    """Overloads and a function's lambdas share a name, so renumbering them moves nothing."""
    name, found = symbol.replace("(anonymous namespace)::", ""), 1
    if name.startswith("("):  # Code that has no symbol.
        return name
    while found:
        name, found = _ARGUMENTS.subn("", name)
    name = _SCOPES.sub("", name)
    return inner[1] if (inner := _CALLBACK.fullmatch(name)) else name
