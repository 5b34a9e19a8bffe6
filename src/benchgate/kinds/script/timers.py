"""Catching the calls with which a script would take its timings.

The functions themselves are replaced, so a project's wrapper around one is caught too.
"""

import functools
import importlib.abc
import importlib.machinery
import inspect
import itertools
import re
import sys
import traceback
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from types import ModuleType
from typing import Any, Protocol

import torch

from benchgate.authoring import Timed
from benchgate.kinds.snippets import loop_function

_TUNERS = ("/triton/runtime/autotuner.py", "/triton_heuristics.py", "/_dynamo/convert_frame.py")
"""Files that time kernels in order to choose one. They get real timings."""
_PROVIDER = re.compile("provider|impl|backend|kernel|method|library", re.IGNORECASE)
_REFERENCE = re.compile("torch|cublas|eager|baseline|ref|huggingface", re.IGNORECASE)
_UNMEASURED = 1.0
"""The value that a ``perf_report`` is given for a point that was not run."""


@dataclass(frozen=True)
class Timing:
    make: Callable[[], Callable[[], object]]
    """Does any set-up of its own, and returns the callable."""
    subject: object
    """The callable or the statement, by which it is named if it has no label."""
    label: str | None = None
    labels: dict[str, Any] = field(default_factory=dict)
    threads: int = 1
    warm_cache: bool = False
    work: str = ""
    """If not empty, a timing with the same name and ``work``, from the same line, is a repeat."""


class Listener(Protocol):
    def time(self, timing: Timing) -> float:
        """Return the seconds to tell the script."""

    def point(
        self,
        name: str,
        values: Mapping[str, Any],
        run: Callable[[], Any],
        baseline: tuple[Any, ...],
    ) -> Any:
        """Return ``run()`` for a point of a ``perf_report``, or None to leave the point out."""


_numbers: weakref.WeakKeyDictionary[object, int] = weakref.WeakKeyDictionary()
"""A number for each object among timers' globals. ``id()`` would not do, as ids are reused."""
_next_number = itertools.count()
listener: Listener | None = None
"""None while timers are to do their real work."""


@functools.cache
def intercept() -> None:
    """Replace the timers, now or when their modules are imported."""
    patches = {"triton.testing": _patch_triton, "torch.utils.benchmark.utils.timer": _patch_torch}
    sys.meta_path.insert(0, _AfterImport(patches))
    for name in patches.keys() & sys.modules.keys():
        patches[name](sys.modules[name])


class _AfterImport(importlib.abc.MetaPathFinder):
    def __init__(self, patches: Mapping[str, Callable[[Any], None]]) -> None:
        self._patches = patches

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> Any:
        spec = (
            importlib.machinery.PathFinder.find_spec(name, path) if name in self._patches else None
        )
        if spec and spec.loader:
            execute = spec.loader.exec_module

            def exec_module(module: ModuleType) -> None:
                execute(module)
                self._patches[name](module)

            spec.loader.exec_module = exec_module  # type: ignore[method-assign]
        return spec


def _replace(owner: Any, name: str, ours: Callable[[Listener, dict[str, Any], Any], Any]) -> None:
    """Replace a function with a call of ``ours(listener, arguments by name, original)``.

    The original still runs when there is no listener, and when an autotuner is the caller.
    """
    original = getattr(owner, name)
    signature = inspect.signature(original)

    @functools.wraps(original)
    def replaced(*args: Any, **kwargs: Any) -> Any:
        files = (frame.f_code.co_filename for frame, _ in traceback.walk_stack(sys._getframe()))
        if listener is None or any(file.endswith(_TUNERS) for file in files):
            return original(*args, **kwargs)
        given = signature.bind(*args, **kwargs)
        given.apply_defaults()
        return ours(listener, given.arguments, original)

    setattr(owner, name, replaced)


def _patch_triton(testing: Any) -> None:
    for name in [name for name in vars(testing) if name.startswith("do_bench")]:
        _replace(testing, name, _do_bench)
    _replace(testing.Mark, "run", _perf_report)


def _do_bench(listener: Listener, given: dict[str, Any], original: Any) -> float | list[float]:
    function, tensors = given["fn"], given.get("grad_to_none")

    def without_gradients() -> Callable[[], object]:
        for tensor in tensors or ():
            tensor.grad = None
        return function  # type: ignore[no-any-return]

    call = function if tensors is None else Timed(without_gradients)
    warm = "cudagraph" in original.__name__
    milliseconds = 1000 * listener.time(Timing(lambda: call, function, warm_cache=warm))
    if (quantiles := given.get("quantiles")) is not None:
        return [milliseconds] * len(quantiles) if len(quantiles) != 1 else milliseconds
    return [milliseconds] if given.get("return_mode") == "all" else milliseconds


def _perf_report(listener: Listener, given: dict[str, Any], original: Any) -> Any:
    """Run each point. Show and save nothing, as the script's numbers are not measurements."""
    mark, results = given["self"], []
    passed = {k: v for k, v in given["kwargs"].items() if k not in ("diff_col", "save_precision")}
    for bench in (
        mark.benchmarks if isinstance(mark.benchmarks, list | tuple) else [mark.benchmarks]
    ):
        for values in _points(bench):
            values |= passed
            run = functools.partial(mark.fn, **values)
            result = listener.point(
                bench.plot_name or mark.fn.__name__, values, run, _baseline(bench)
            )
            results.append(_UNMEASURED if result is None else result)
    if not given.get("return_df"):
        return None
    replayed = iter(results)
    return original(type(mark)(lambda **_: next(replayed), mark.benchmarks), return_df=True)


def _baseline(bench: Any) -> tuple[Any, ...]:
    """Return the baseline to rank a report's providers against, or () if it has no providers.

    That is the argument's name, and the first value that looks like a reference such as "torch", or
    else the first value.
    """
    lines = [line for line in bench.line_vals if isinstance(line, str)]
    if not (lines[1:] and _PROVIDER.search(bench.line_arg)):
        return ()
    return bench.line_arg, min(lines, key=lambda line: not _REFERENCE.search(line))


def _points(bench: Any) -> Iterator[dict[str, Any]]:
    for x, line in itertools.product(bench.x_vals, bench.line_vals):
        values = x if isinstance(x, list | tuple) else [x] * len(bench.x_names)
        yield dict(zip(bench.x_names, values, strict=True)) | {bench.line_arg: line} | bench.args


def _patch_torch(module: Any) -> None:
    for name in ("timeit", "blocked_autorange", "adaptive_autorange"):
        _replace(module.Timer, name, _timer)


def _timer(listener: Listener, given: dict[str, Any], original: Any) -> Any:
    from torch.utils.benchmark import Language, Measurement

    timer = given["self"]
    if timer._language != Language.PYTHON:
        return original(**given)
    task = timer._task_spec
    labels = {key: getattr(task, key) for key in ("sub_label", "description", "env")}
    named = [item for item in timer._globals.items() if not item[0].startswith("__")]
    work = repr([task.setup, task.stmt, *(_outline(value) for _, value in named)])
    timing = Timing(
        functools.partial(_statement, task.setup, task.stmt, timer._globals),
        task.stmt,
        task.label,
        {key: str(value) for key, value in labels.items() if value is not None},
        task.num_threads,
        work=vars(timer).setdefault("_benchgate_work", work),
    )
    return Measurement(number_per_run=1, raw_times=[listener.time(timing)], task_spec=task)


def _statement(setup: str, statement: str, names: dict[str, Any]) -> Callable[[], object]:
    made: dict[str, Any] = {}
    exec(compile(loop_function(setup, statement, "<timed>"), "<timed>", "exec"), names, made)
    next(frame := made["benchgate_frame"]())
    return functools.partial(frame.send, (None,))


def _outline(value: object) -> object:
    """Return the traits of a timer's global that affect the cost, such as a tensor's shape."""
    if isinstance(value, torch.Tensor):
        if value.layout != torch.strided or value.is_nested:
            return next(_next_number)  # Its cost depends on its contents, so it is taken to be new.
        return value.shape, value.stride(), value.dtype, value.device, value.requires_grad
    if isinstance(value, int | float | str | ModuleType):
        return value
    try:
        return _numbers.setdefault(value, next(_next_number))
    except TypeError:  # It has no hash or no weak reference, and is taken to be new.
        return next(_next_number)
