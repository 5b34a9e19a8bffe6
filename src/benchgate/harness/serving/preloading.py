"""Importing torch's modules in a fork server, and noticing when its children must not inherit them.

Many read environment variables on import. If a benchmark sets ``TORCHINDUCTOR_FREEZING`` and then
imports Inductor, a copy that the server imported earlier would ignore it.
"""

import builtins
import contextlib
import importlib
import os
import sys
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any
from unittest import mock

import torch  # noqa: F401  What it imports belongs in _first_modules.

from benchgate.harness.serving import fork_safety
from benchgate.harness.side_code import Code, is_within, own_copy

AUTOMATIC_VARIABLES = (
    *("TORCHINDUCTOR_CACHE_DIR", "_TORCHINDUCTOR_", "TRITON_CACHE", "PYTEST_"),
    *("RANK", "LOCAL_RANK", "WORLD_SIZE", "GLOO_SOCKET", "NCCL_SOCKET"),
)
"""Torch sets these by itself when it compiles, pytest for each test, and benchgate for ranks."""
_OUR_PATHS = ("TMPDIR", "PATH")
_PATCHES_TORCH = "torch.testing._internal"
"""Importing it locks torch's backend flags and wraps TorchScript calls, for the whole process."""
_CPU_PROBE = "benchgate.harness.serving.cpu_probe"

_first_variables, _first_modules = dict(os.environ), {*sys.modules}
_variables_read: set[str] = set()


def preload(modules: Collection[str]) -> None:
    def noting(method: str) -> contextlib.AbstractContextManager[object]:
        original = getattr(type(os.environ), method)

        def read(environ: object, key: str, *more: object, **options: object) -> object:
            _variables_read.add(key)
            return original(environ, key, *more, **options)

        return mock.patch.object(type(os.environ), method, read)

    # Subscripts are not noted, as a copy for a subprocess would count as reading every variable.
    with fork_safety.sparing_the_driver(), noting("get"), noting("__contains__"):
        for name in modules:
            # A child that needs the module imports it again, and reports any error as its own.
            with contextlib.suppress(Exception):
                importlib.import_module(name)


def missed_any(variables: Mapping[str, str | None]) -> bool:
    """Return whether a preloaded module read one of these variables, and got another value."""
    return any(os.environ.get(name) != variables[name] for name in _variables_read & {*variables})


def changed_variables(code: Code) -> dict[str, str | None]:
    """Return the variables that user code has set, or deleted, since the first server started."""
    names = {name for name, _ in os.environ.items() ^ _first_variables.items()}
    names -= {*code.variables, *_OUR_PATHS}
    return {n: os.environ.get(n) for n in names if not n.startswith(AUTOMATIC_VARIABLES)}


def configures_torch(variables: Iterable[str]) -> bool:
    """Guess from their names, for where ``missed_any`` cannot tell until modules are preloaded."""
    return any("TORCH" in name for name in variables)


def loaded(code: Code) -> list[str]:
    """Return this process's modules that any fork server may import, as no side has its own."""
    wanted = {"torch", "benchgate", *code.libraries}
    names = [n for n in [*sys.modules] if n.partition(".")[0] in wanted and n not in _first_modules]
    names = [name for name in names if not name.startswith(_PATCHES_TORCH)]
    isa = sys.modules.get("torch._inductor.cpu_vec_isa")
    with contextlib.suppress(AttributeError):  # Inductor is not imported, or works another way.
        names += [_CPU_PROBE] * isa.valid_vec_isa_list.cache_info().currsize  # type: ignore[union-attr]
    return names


@contextlib.contextmanager
def noting_dependents(code: Code) -> Iterator[set[str]]:
    """Yield a set that gets each installed module that imports the project, as torch does Triton.

    A fork server that imported such a module would give it another copy of the project, or none.
    """
    dependents, original = set(), builtins.__import__

    def noting(
        name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
    ) -> Any:
        if not level and name.partition(".")[0] in code.packages:
            file = sys._getframe(1).f_code.co_filename
            ours = is_within(file, [code.root, *code.shared]) or own_copy(code, file)
            if not ours or "site-packages" in file:
                dependents.add(file)
        return original(name, globals, locals, fromlist, level)

    with mock.patch.object(builtins, "__import__", noting):
        yield dependents
