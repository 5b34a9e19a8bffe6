"""Finds out whether a benchmark needs a GPU, and skips it if there is none."""

import contextlib
import dataclasses
import traceback
from collections.abc import Iterator

from benchgate.harness import devices
from benchgate.kinds.compile_time.benchmark import Benchmark, text_of
from benchgate.records.case import Case


def labels_needed(benchmark: Benchmark) -> tuple[str, ...]:
    return devices.labels_needed(_params(benchmark))


def select_device(case: Case, benchmark: Benchmark) -> None:
    devices.select(dataclasses.replace(case, params=_params(benchmark)))


@contextlib.contextmanager
def skipping_without_gpu() -> Iterator[None]:
    """Turn a failure to start CUDA into a skip. Older scripts use it without naming a device."""
    try:
        yield
    except Exception as error:
        frames = (frame for frame, _ in traceback.walk_tb(error.__traceback__))
        called = {(frame.f_globals.get("__name__"), frame.f_code.co_name) for frame in frames}
        if ("torch.cuda", "_lazy_init") in called:
            devices.require_gpu()
        raise


def _params(benchmark: Benchmark) -> dict[str, str]:
    return {"device": text_of(benchmark, "device")}
