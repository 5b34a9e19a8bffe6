"""A compile-time benchmark: its steps, and what it says about itself."""

import abc
import inspect
from typing import Any

from benchgate.records.metric import COMPILE_INSTRUCTIONS, WORK_INSTRUCTIONS


class Benchmark(abc.ABC):
    """The part of ``BenchmarkBase`` that a script overrides, and that measuring reads."""

    # These are class attributes, because older scripts never call the constructor.
    _category = _device = _backend = _mode = ""
    _dynamic: bool | None = None
    _num_iterations = 5
    _enable_instruction_count = _enable_compile_time_instruction_count = False

    def __init__(
        self,
        category: str = "",
        device: str = "",
        backend: str = "",
        mode: str = "",
        dynamic: bool | None = None,
    ) -> None:
        # With no arguments, change nothing: such a script has set these attributes itself.
        if category or device or backend or mode or dynamic is not None:
            self._category, self._device, self._backend = category, device, backend
            self._mode, self._dynamic = mode, dynamic

    def name(self) -> str:
        return ""

    def description(self) -> str:
        return ""

    def category(self) -> str:
        return self._category

    def device(self) -> str:
        return self._device

    def backend(self) -> str:
        return self._backend

    def mode(self) -> str:
        return self._mode

    def is_dynamic(self) -> bool | None:
        return self._dynamic

    def _prepare_once(self) -> None:  # noqa: B027
        """Runs before the first iteration, and is not measured."""

    @abc.abstractmethod
    def _prepare(self) -> None:
        """Runs before each iteration, and is not measured."""

    @abc.abstractmethod
    def _work(self) -> None:
        """What is measured."""


def name_of(benchmark: Benchmark) -> str:
    return text_of(benchmark, "name") or type(benchmark).__name__


def enabled_metrics(benchmark: Benchmark) -> list[str]:
    enabled = {
        WORK_INSTRUCTIONS.name: benchmark._enable_instruction_count,
        COMPILE_INSTRUCTIONS.name: benchmark._enable_compile_time_instruction_count,
    }
    return [name for name, wanted in enabled.items() if wanted]


def describe(benchmark: Benchmark) -> dict[str, Any]:
    """Return what a benchmark says about itself, for its result's details."""
    texts = ("category", "device", "backend", "mode", "description")
    dynamic = _read(benchmark, "is_dynamic")
    return {
        **{accessor: text_of(benchmark, accessor) for accessor in texts},
        "is_dynamic": None if dynamic is None else bool(dynamic),
    }


def text_of(benchmark: Benchmark, accessor: str) -> str:
    """Return an accessor's value as text. For a function, such as a backend, that is its name."""
    value = _read(benchmark, accessor)
    return "" if value is None else str(getattr(value, "__name__", value))


def _read(benchmark: Benchmark, accessor: str) -> object:
    """Call an accessor; or return it as it is, since older scripts replace it with its value."""
    value = getattr(benchmark, accessor)
    is_accessor = accessor not in vars(benchmark) and inspect.isroutine(value)
    return value() if is_accessor else value
