"""Running a Python snippet."""

import ast
import io
import itertools
import linecache
import sys
import time
from collections.abc import Generator
from types import ModuleType

import torch

from benchgate.authoring import skip
from benchgate.kinds.grouped.snippet import MODEL_PATH, Snippet

# The function that a snippet runs in. As a generator, it runs the setup once and keeps its
# variables as the statement's locals.
_FRAME = """
def benchgate_frame():
    benchgate_turns = yield
    while True:
        for benchgate_turn in benchgate_turns:
            pass
        benchgate_turns = yield {result}
"""


class PythonLoop:
    def __init__(self, snippet: Snippet, model_path: str) -> None:
        module, path = _module("snippet", f"{snippet.setup}\n{snippet.stmt}\n")
        vars(module)[MODEL_PATH] = model_path
        exec(compile(_function(snippet, path), path, "exec", dont_inherit=True), vars(module))
        self._frame: Generator[object, object, None] = module.benchgate_frame()
        next(self._frame)

    def run(self, calls: int) -> object:
        return self._frame.send(itertools.repeat(None, calls))

    def seconds(self, calls: int) -> float:
        send, turns = self._frame.send, itertools.repeat(None, calls)
        start = time.perf_counter()
        send(turns)
        return time.perf_counter() - start


def save_scripted(source: str, destination: str) -> None:
    module, path = _module("model", source)
    exec(compile(source, path, "exec", dont_inherit=True), vars(module))
    try:
        torch.jit.script(module.model).save(destination)
    except Exception as error:
        if sys.version_info >= (3, 14):
            skip(f"torch does not support TorchScript on this Python, and it raised: {error}")
        raise


def _module(name: str, source: str) -> tuple[ModuleType, str]:
    """Return an empty module, and a made-up path where TorchScript can read ``source``."""
    path = f"benchgate-generated/{name}.py"
    # With no time of change, the entry is never checked against a file.
    linecache.cache[path] = (len(source), None, io.StringIO(source).readlines(), path)
    module = ModuleType(f"benchgate_{name}")
    vars(module).update(__file__=path, torch=torch)
    sys.modules[module.__name__] = module
    return module, path


def _function(snippet: Snippet, path: str) -> ast.Module:
    """Put the setup and the statement into ``_FRAME``.

    It joins syntax trees, because indenting text would change multi-line strings and line numbers.
    """
    offset = "\n" * (snippet.setup.count("\n") + 1)
    setup, stmt = ast.parse(snippet.setup, path), ast.parse(offset + snippet.stmt, path)
    for part in (setup, stmt):
        # Compile each alone, to refuse a break, return or yield: it would leave our loop early.
        compile(part, path, "exec", dont_inherit=True)
    # Yield the result only if the statement names it. In PyTorch, a wrong name goes unnoticed.
    named = {node.id for node in ast.walk(stmt) if isinstance(node, ast.Name)}
    tree = ast.parse(_FRAME.format(result=snippet.result if snippet.result in named else None))
    function = next(node for node in tree.body if isinstance(node, ast.FunctionDef))
    loop = next(node for node in ast.walk(tree) if isinstance(node, ast.For))
    loop.body = stmt.body or loop.body
    function.body[:0] = setup.body
    return tree
