"""Skipping what needs a GPU that is not there, even if it never said so."""

import contextlib
import traceback
from collections.abc import Iterator

import torch

from benchgate.authoring import skip
from benchgate.kinds.compile_time.base import BenchmarkBase, text_of


def declares_gpu(benchmark: BenchmarkBase) -> bool:
    return text_of(benchmark, "device").startswith("cuda")


def require_gpu() -> None:
    if not torch.cuda.is_available():
        skip(f"needs a GPU, and torch {torch.__version__} cannot use one here")


@contextlib.contextmanager
def skipping_without_gpu() -> Iterator[None]:
    """Older scripts name no device, and show that they want one only by asking torch for it."""
    try:
        yield
    except Exception as error:
        if _initialized_cuda(error):
            require_gpu()
        raise


def _initialized_cuda(error: BaseException) -> bool:
    return any(
        (frame.f_globals.get("__name__"), frame.f_code.co_name) == ("torch.cuda", "_lazy_init")
        for frame, _ in traceback.walk_tb(error.__traceback__)
    )
