import pytest
import torch

from benchgate.errors import InputError
from benchgate.harness.serving.failures import describe


@pytest.mark.parametrize(
    "error",
    [
        torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB"),
        RuntimeError("CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`"),
        RuntimeError("The following operation failed in TorchScript.\nHIP out of memory"),
        RuntimeError("std::bad_alloc"),
        OSError(12, "Cannot allocate memory"),
    ],
    ids=["cuda", "cublas", "later line", "c++", "libc"],
)
def test_each_librarys_way_of_running_out_of_memory_is_called_that(error):
    assert describe(error).startswith(f"ran out of memory: {type(error).__name__}: ")


@pytest.mark.parametrize(
    "text",
    [
        "CUDA error: an illegal memory access was encountered",
        "module 'mylib' has no attribute 'OutOfMemoryError'",
        "No module named 'mylib.bad_allocator'",
    ],
)
def test_another_error_about_memory_is_not_running_out_of_it(text):
    error = RuntimeError(text)
    assert describe(error) == f"RuntimeError: {error}"


def test_what_the_user_wrote_wrongly_is_said_without_a_type():
    assert describe(InputError("ops.py has no benchmark")) == "ops.py has no benchmark"
