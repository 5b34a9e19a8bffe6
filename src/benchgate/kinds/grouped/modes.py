"""One definition's code in each runtime, direction and language."""

import itertools
import textwrap
from collections.abc import Iterator

from torch.utils.benchmark.utils.timer import Language

from benchgate.kinds.grouped.api import (
    AutogradMode,
    AutoLabels,
    GroupedBenchmark,
    RuntimeMode,
    TimerArgs,
)
from benchgate.kinds.grouped.parsing import Signature, dedented
from benchgate.kinds.grouped.snippet import MODEL_PATH, Snippet

_WARMUP_CALLS = 3
"""Calls of a model in its setup. TorchScript optimizes only after profiling the first few."""


def snippets(
    definition: GroupedBenchmark | TimerArgs, backend: str | None
) -> Iterator[tuple[AutoLabels, int, Snippet]]:
    """Yield each case's labels, threads and code, in the order that the export's MD5 depends on."""
    if isinstance(definition, TimerArgs):
        labels = AutoLabels(RuntimeMode.EXPLICIT, AutogradMode.EXPLICIT, definition.language)
        setup = "" if definition.setup == "pass" else definition.setup  # The default, even for C++.
        parts = (definition.stmt, setup or "", definition.global_setup or "")
        yield labels, definition.num_threads, Snippet(*map(dedented, parts))
        return
    runtimes = {
        RuntimeMode.EAGER: True,
        RuntimeMode.JIT: definition.torchscript,
        RuntimeMode.COMPILE: backend and definition.signature,
    }
    directions = {AutogradMode.FORWARD: True, AutogradMode.FORWARD_BACKWARD: definition.autograd}
    for runtime, direction, language in itertools.product(
        filter(runtimes.get, runtimes), filter(directions.get, directions), Language
    ):
        backward = direction is AutogradMode.FORWARD_BACKWARD
        if language is Language.PYTHON:
            snippet = _python(definition, runtime, backward, backend)
        else:
            snippet = _cpp(definition, runtime, backward)
        if snippet:
            for threads in definition.num_threads:
                yield AutoLabels(runtime, direction, language), threads, snippet


def _python(
    definition: GroupedBenchmark, runtime: RuntimeMode, backward: bool, backend: str | None
) -> Snippet | None:
    if not definition.py_fwd_stmt:
        return None
    setup, signature = definition.setup.py_setup, definition.signature
    result = signature.result if signature else None
    last = f"{result}.backward()" if backward else None
    if runtime is RuntimeMode.EAGER:
        stmt = _lines(definition.py_fwd_stmt, last)
        return Snippet(stmt, _lines(setup, definition.py_model_setup), result=result)
    assert signature
    model, script = _model(definition, signature), ""
    if runtime is RuntimeMode.JIT:
        stmt, script = _lines(signature.python_call("jit_model"), last), model
        load = f"jit_model = torch.jit.load({MODEL_PATH})"
    else:
        stmt = _lines(signature.python_call("compiled_model"), last)
        load = _lines(model, f"compiled_model = torch.compile(model, backend={backend!r})")
    warmup = f"for benchgate_turn in range({_WARMUP_CALLS}):\n{textwrap.indent(stmt, '    ')}"
    return Snippet(stmt, _lines(setup, load, warmup), script=script, result=result)


def _cpp(definition: GroupedBenchmark, runtime: RuntimeMode, backward: bool) -> Snippet | None:
    if not definition.cpp_fwd_stmt or runtime is RuntimeMode.COMPILE:
        return None
    setup, signature = definition.setup, definition.signature
    result = signature.result if signature else None
    if runtime is RuntimeMode.EAGER:
        stmt = _lines(definition.cpp_fwd_stmt, f"{result}.backward();" if backward else None)
        return Snippet(
            stmt, _lines(setup.cpp_setup, definition.cpp_model_setup), setup.global_setup
        )
    assert signature
    inputs = ", ".join(f"torch::jit::IValue({name})" for name in signature.arguments)
    stmt = _lines(
        f"std::vector<torch::jit::IValue> benchgate_inputs{{{inputs}}};",
        signature.cpp_call("jit_model.forward", ("benchgate_inputs",)),
        f"{result}.toTensor().backward();" if backward else None,
    )
    load = _lines(
        f"auto jit_model = torch::jit::load({MODEL_PATH});",
        f"for (int benchgate_turn = 0; benchgate_turn < {_WARMUP_CALLS}; ++benchgate_turn) {{",
        stmt,
        "}",
    )
    script = _model(definition, signature)
    return Snippet(stmt, _lines(setup.cpp_setup, load), setup.global_setup, script)


def _model(definition: GroupedBenchmark, signature: Signature) -> str:
    if definition.py_model_setup:
        return definition.py_model_setup
    body = _lines(definition.py_fwd_stmt, f"return {signature.result}")
    return f"def model({', '.join(signature.arguments)}):\n{textwrap.indent(body, '    ')}"


def _lines(*parts: str | None) -> str:
    return "\n".join(part.strip("\n") for part in parts if part)
