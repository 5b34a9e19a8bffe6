"""Checking an implementation's whole output against its baseline's, in another process.

The baseline leaves raw bytes in a folder, since a pickle could run code.
"""

import contextlib
import json
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from benchgate.authoring.prepared import ready_to_time
from benchgate.harness.closeness import close, tolerance
from benchgate.harness.seeds import seed_everything
from benchgate.harness.timing.held import held_values
from benchgate.harness.timing.outputs import flatten, summarize

Call = Callable[[], object]
Tensors = Mapping[str, torch.Tensor]

_DEPTH = 6
_RESCALING = 0.75
"""Inputs are changed by a factor, which keeps them sorted, positive, triangular or definite."""


@dataclass(frozen=True)
class _Answer:
    tensors: dict[str, torch.Tensor]
    """By their place in what was returned."""
    returned: bool = True
    """False for the tensors that a call wrote to, if it returned none."""


def input_keys(call: Call) -> list[str]:
    """Return a key for each tensor that a call holds. Equal tensors have equal keys."""
    return [_key(value) for value in held_values(call) if isinstance(value, torch.Tensor)]


def save(call: Call, shared: Sequence[str], folder: Path) -> None:
    answers = _answers(call, shared)
    _write(next(answers), folder / "0")
    with contextlib.suppress(Exception):  # If the baseline refuses changed inputs, so may others.
        _write(next(answers), folder / "1")


def check(
    call: Call, shared: Sequence[str], folder: Path, tolerances: Mapping[str, Any]
) -> dict[str, Any]:
    """Compare a call's answers with those that the baseline saved.

    If they differ, return ``how``, and ``again`` if only the second call's did. Otherwise return
    ``empty``, which says that there was nothing to compare.
    """
    answers, empty = _answers(call, shared), True
    for number in range(2):
        if not (index := folder / f"{number}.json").exists():
            break
        actual, expected = next(answers), _read(index)
        compare = _in_order if actual.returned and expected.returned else _in_any_order
        if how := compare(actual.tensors, expected.tensors, tolerances):
            return {"how": how, "again": bool(number)}
        empty &= not expected.tensors
    return {"empty": empty}


def _answers(call: Call, shared: Sequence[str]) -> Iterator[_Answer]:
    """Yield the first call's answer, and then one after changing the ``shared`` inputs in place.

    The first output is overwritten too, so that returning it again is wrong.
    """
    held = (value for value in held_values(call) if isinstance(value, torch.Tensor))
    inputs = [*{id(t): t for t in held if _is_dense(t) and _key(t) in shared}.values()]
    before = [tensor.detach().to("cpu", copy=True) for tensor in inputs]
    yield (first := _answer(call))
    storages = {each.untyped_storage().data_ptr() for each in inputs}
    with torch.inference_mode():
        for tensor in first.tensors.values() if first.returned else ():
            if _is_dense(tensor) and tensor.untyped_storage().data_ptr() not in storages:
                tensor.untyped_storage().fill_(0x55)  # type: ignore[attr-defined]
        # Start from the first values, which an implementation that works in place has changed.
        for tensor, values in zip(inputs, before, strict=True):
            with contextlib.suppress(RuntimeError):  # An expanded tensor cannot be written.
                scale = tensor.is_floating_point()
                tensor.copy_(_plain(values) * _RESCALING if scale else values)
    yield _answer(call)


def _answer(call: Call) -> _Answer:
    """Make a call. If it returns no tensor or number, its answer is what it wrote."""
    seed_everything()
    ready = ready_to_time(call)
    held = _reachable(ready)  # Kept, so that no new tensor gets the id of one of these.
    before = {id(tensor): _plain(tensor).clone() for tensor in held}
    if returned := dict(_named(ready(), "")):
        return _Answer(returned)

    def is_written(tensor: torch.Tensor) -> bool:
        now, then = _plain(tensor), before.get(id(tensor))
        return then is None or then.shape != now.shape or not close(now, then, 0, 0).all()

    written = filter(is_written, _reachable(ready))
    return _Answer({str(number): tensor for number, tensor in enumerate(written)}, False)


def _reachable(call: Call) -> list[torch.Tensor]:
    """Return the tensors that a call holds, its models' parameters, and the gradients of both."""
    tensors: list[torch.Tensor] = []
    for value in held_values(call):
        if isinstance(value, torch.Tensor | torch.nn.Module):
            tensors += [value] if isinstance(value, torch.Tensor) else value.parameters()
    tensors += [t.grad for t in tensors if t.is_leaf and t.grad is not None]
    return [*{id(t): t for t in tensors if not (t.is_nested or t.is_meta)}.values()]


def _named(value: object, name: str) -> Iterator[tuple[str, torch.Tensor]]:
    if isinstance(value, Mapping) and name.count("/") < _DEPTH:
        for key, item in value.items():
            yield from _named(item, f"{name}/{key!r}")
    elif isinstance(value, list | tuple) and any(isinstance(item, Mapping) for item in value):
        yield from _named(dict(enumerate(value)), name)
    else:
        leaves = (leaf for leaf in flatten(value) if isinstance(leaf, torch.Tensor | int | float))
        yield from ((f"{name}/{n}", torch.as_tensor(leaf)) for n, leaf in enumerate(leaves))


def _key(tensor: torch.Tensor) -> str:
    return json.dumps(summarize(tensor))


def _is_dense(tensor: torch.Tensor) -> bool:
    return tensor.layout == torch.strided and not tensor.is_nested


def _dense(tensor: torch.Tensor) -> torch.Tensor:
    dense = tensor.dequantize() if tensor.is_quantized else tensor.detach().to_dense()
    return dense.resolve_conj().resolve_neg().cpu()


def _plain(tensor: torch.Tensor) -> torch.Tensor:
    """Return a tensor to compute with. Torch can do little with 8-bit floats but convert them."""
    dense = _dense(tensor)
    return dense.bfloat16() if dense.is_floating_point() and dense.dtype.itemsize == 1 else dense


def _write(answer: _Answer, stem: Path) -> None:
    index = []
    for number, (name, tensor) in enumerate(answer.tensors.items()):
        tensor = _dense(tensor)
        if size := tensor.numel():
            file = torch.from_file(f"{stem}.{number}", True, size, dtype=tensor.dtype, device="cpu")
            file.copy_(tensor.flatten())
        index.append([name, _dtype_name(tensor), [*tensor.shape]])
    stem.with_suffix(".json").write_text(json.dumps([answer.returned, index]))


def _read(index: Path) -> _Answer:
    (returned, listed), tensors = json.loads(index.read_text()), {}
    for number, (name, dtype, shape) in enumerate(listed):
        tensor = torch.empty(shape, dtype=getattr(torch, dtype), device="cpu")
        if size := tensor.numel():
            file = str(index.with_suffix(f".{number}"))
            tensor = torch.from_file(file, False, size, dtype=tensor.dtype, device="cpu")
        tensors[name] = tensor.view(shape)
    return _Answer(tensors, returned)


def _in_order(actual: Tensors, expected: Tensors, tolerances: Mapping[str, Any]) -> str | None:
    """Compare what two calls returned: by key if they have the same keys, or else by position."""
    if len(actual) != len(expected):
        return f"it has {len(actual)} tensors or numbers, not {len(expected)}"
    names = expected if actual.keys() == expected.keys() else actual
    for number, (name, theirs) in enumerate(zip(names, expected.values(), strict=True), 1):
        if how := _difference(actual[name], theirs, tolerances):
            return f"in output {number}, " * (len(expected) > 1) + how
    return None


def _in_any_order(actual: Tensors, expected: Tensors, tolerances: Mapping[str, Any]) -> str | None:
    """Find a match for each of the baseline's tensors. The rest may be a workspace."""
    left = dict(actual)
    for theirs in expected.values():
        alike = {
            n: _difference(t, theirs, tolerances)
            for n, t in left.items()
            if t.shape == theirs.shape
        }
        if not alike:
            return f"the baseline wrote a tensor of shape {[*theirs.shape]}, and it wrote none"
        if (match := next((name for name, how in alike.items() if not how), None)) is None:
            return f"in what it wrote, {next(iter(alike.values()))}"
        del left[match]
    return None


def _difference(ours: torch.Tensor, theirs: torch.Tensor, given: Mapping[str, Any]) -> str | None:
    if ours.shape != theirs.shape:
        return f"its shape is {[*ours.shape]}, not {[*theirs.shape]}"
    coarser = max(_dense(ours), theirs, key=lambda tensor: tolerance(tensor.dtype))
    allowed = given.get(_dtype_name(coarser), given.get("", tolerance(coarser.dtype)))
    limits = allowed if isinstance(allowed, list) else [allowed]
    if math.inf in limits:
        return None
    ours, theirs = _plain(ours), _plain(theirs)
    common = torch.promote_types(ours.dtype, theirs.dtype)
    # Integers must be equal, unless the case allows a difference by a pair or by their dtype.
    if not tolerance(common) and (limits[1:] or _dtype_name(coarser) in given):
        common = torch.float64
    ours, theirs = ours.to(common), theirs.to(common)
    if (wrong := ~close(ours, theirs, *limits)).any():
        return f"{_mismatch(ours, theirs, wrong)}; the tolerance is {allowed}"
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
