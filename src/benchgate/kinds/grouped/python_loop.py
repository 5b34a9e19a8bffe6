"""Running a Python snippet."""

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
from benchgate.kinds.snippets import loop_function


class PythonLoop:
    def __init__(self, snippet: Snippet, model_path: str) -> None:
        module, path = _module("snippet", f"{snippet.setup}\n{snippet.stmt}\n")
        vars(module)[MODEL_PATH] = model_path
        tree = loop_function(snippet.setup, snippet.stmt, path, snippet.result)
        exec(compile(tree, path, "exec", dont_inherit=True), vars(module))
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
