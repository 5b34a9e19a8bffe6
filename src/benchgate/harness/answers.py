"""Checking an implementation's whole output against its baseline's, in another process.

The baseline leaves raw bytes in a folder, since a pickle could run code.
"""

import contextlib
import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import torch

from benchgate.harness.closeness import close, tolerance
from benchgate.harness.seeds import seed_everything
from benchgate.harness.timing.held import held_values
from benchgate.harness.timing.outputs import flatten, summarize

Call = Callable[[], object]

_RESCALING = 0.75
"""Inputs are changed by a factor, which keeps them sorted, positive, triangular or definite."""


def inputs_by_key(call: Call) -> dict[str, torch.Tensor]:
    """Return the tensors that a call holds, by a key that is the same for equal tensors."""
    tensors = (value for value in held_values(call) if isinstance(value, torch.Tensor))
    return {json.dumps(summarize(tensor)): tensor for tensor in tensors}


def save(call: Call, shared: Sequence[str], folder: Path) -> None:
    answers = _answers(call, shared)
    _write(next(answers), folder / "0")
    with contextlib.suppress(Exception):  # If the baseline refuses changed inputs, so may others.
        _write(next(answers), folder / "1")


def check(
    call: Call, shared: Sequence[str], folder: Path, tolerances: Mapping[str, Any]
) -> dict[str, Any]:
    """Return ``how`` its answers differ, if they do; whether only ``again``; and if ``empty``."""
    answers, expected = _answers(call, shared), []
    for number in range(2):
        if not (index := folder / f"{number}.json").exists():
            break
        expected = _read(index)
        if how := _difference(next(answers), expected, tolerances):
            return {"how": how, "again": bool(number)}
    return {"empty": not expected}


def _answers(call: Call, shared: Sequence[str]) -> Iterator[list[torch.Tensor]]:
    """Yield the first call's output, and then one after changing the ``shared`` inputs in place.

    The first output is overwritten too, so that returning it again is wrong. A call that returns
    nothing is taken to write to its inputs.
    """
    held = inputs_by_key(call)
    inputs = [held[key] for key in shared if key in held]
    seed_everything()
    yield (first := _tensors(call())) or inputs
    storages = {each.untyped_storage().data_ptr() for each in inputs if _is_dense(each)}
    with torch.inference_mode():
        for tensor in first:
            if _is_dense(tensor) and tensor.untyped_storage().data_ptr() not in storages:
                tensor.untyped_storage().fill_(0x55)  # type: ignore[attr-defined]
        for tensor in inputs:
            if tensor.is_floating_point():
                with contextlib.suppress(RuntimeError):  # An expanded tensor cannot be written.
                    tensor.mul_(_RESCALING)
    seed_everything()
    yield _tensors(call()) or inputs


def _is_dense(tensor: torch.Tensor) -> bool:
    return tensor.layout == torch.strided and not tensor.is_nested


def _tensors(returned: object) -> list[torch.Tensor]:
    leaves = (leaf for leaf in flatten(returned) if isinstance(leaf, torch.Tensor | int | float))
    return [*map(torch.as_tensor, leaves)]


def _plain(tensor: torch.Tensor) -> torch.Tensor:
    dense = tensor.dequantize() if tensor.is_quantized else tensor.detach().to_dense()
    # Torch can do little with 8-bit floats but convert them.
    narrow = dense.is_floating_point() and dense.dtype.itemsize == 1
    return (dense.bfloat16() if narrow else dense).resolve_conj().resolve_neg().cpu()


def _write(tensors: Sequence[torch.Tensor], stem: Path) -> None:
    index = []
    for number, tensor in enumerate(map(_plain, tensors)):
        if size := tensor.numel():
            file = torch.from_file(f"{stem}.{number}", True, size, dtype=tensor.dtype, device="cpu")
            file.copy_(tensor.flatten())
        index.append([_dtype_name(tensor), [*tensor.shape]])
    stem.with_suffix(".json").write_text(json.dumps(index))


def _read(index: Path) -> list[torch.Tensor]:
    tensors = []
    for number, (name, shape) in enumerate(json.loads(index.read_text())):
        tensor = torch.empty(shape, dtype=getattr(torch, name), device="cpu")
        if size := tensor.numel():
            file = str(index.with_suffix(f".{number}"))
            tensor = torch.from_file(file, False, size, dtype=tensor.dtype, device="cpu").view(
                shape
            )
        tensors.append(tensor)
    return tensors


def _difference(
    actual: Sequence[torch.Tensor], expected: Sequence[torch.Tensor], tolerances: Mapping[str, Any]
) -> str | None:
    if len(actual) != len(expected):
        return f"it has {len(actual)} tensors or numbers, not {len(expected)}"
    for number, (ours, theirs) in enumerate(zip(map(_plain, actual), expected, strict=True), 1):
        where = f"in output {number}, " * (len(expected) > 1)
        if ours.shape != theirs.shape:
            return f"{where}its shape is {[*ours.shape]}, not {[*theirs.shape]}"
        coarser = max(ours, theirs, key=lambda tensor: tolerance(tensor.dtype))
        allowed = tolerances.get(_dtype_name(coarser), tolerances.get("", tolerance(coarser.dtype)))
        limits = allowed if isinstance(allowed, list) else [allowed]
        common = torch.promote_types(ours.dtype, theirs.dtype)
        ours, theirs = ours.to(common), theirs.to(common)
        if (wrong := ~close(ours, theirs, *limits)).any():
            return f"{where}{_mismatch(ours, theirs, wrong)}; the tolerance is {allowed}"
    return None


def _mismatch(actual: torch.Tensor, expected: torch.Tensor, wrong: torch.Tensor) -> str:
    wide = torch.complex128 if actual.is_complex() else torch.float64
    errors = (actual[wrong].to(wide) - expected[wrong].to(wide)).abs().nan_to_num(torch.inf)
    worst = tuple(wrong.nonzero()[errors.argmax()].tolist())
    return (
        f"{int(wrong.sum()):,} of {wrong.numel():,} elements are wrong, the worst at {[*worst]}, "
        f"which is {actual[worst].item():.6g} and not {expected[worst].item():.6g}"
    )


def _dtype_name(tensor: torch.Tensor) -> str:
    return str(tensor.dtype).removeprefix("torch.")
