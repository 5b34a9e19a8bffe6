"""All the code of one case."""

import textwrap
from dataclasses import dataclass

MODEL_PATH = "benchgate_model_path"
"""In a setup, the variable that says where the scripted model was saved."""


@dataclass(frozen=True)
class Snippet:
    stmt: str
    setup: str = ""
    global_setup: str = ""
    script: str = ""
    """Python that defines ``model``, to be scripted and saved before the setup runs."""
    result: str | None = None
    """The variable that the statement leaves its result in."""
    family: str = ""
    """For C++ that is counted, the name of the snippets that it is always built with."""


def dedented(code: str) -> str:
    """Lines then end with a line feed only. ``splitlines`` would also cut a string at U+2028."""
    return textwrap.dedent(code.replace("\r\n", "\n").replace("\r", "\n"))
