"""``flatten``: nested definitions under tuple labels."""

from collections.abc import Iterator, Mapping
from typing import Any

from benchgate.kinds.grouped.api import AutoLabels, GroupedBenchmark, TimerArgs
from benchgate.kinds.grouped.labels import Label

Definition = Mapping[Label | str | None, Any]
FlatIntermediateDefinition = dict[Label, GroupedBenchmark | TimerArgs]
FlatDefinition = tuple[tuple[Label, AutoLabels, TimerArgs], ...]

_DEEPEST = 32


def flatten(schema: Definition) -> FlatIntermediateDefinition:
    """Join each definition's keys into its label; the key ``None`` adds nothing."""
    flat: FlatIntermediateDefinition = {}
    for label, definition in _leaves(schema, (), 1):
        if label in flat:
            raise ValueError(f"two definitions have the label {label}; rename one")
        flat[label] = definition
    return flat


def _leaves(
    nested: Definition, outer: Label, depth: int
) -> Iterator[tuple[Label, GroupedBenchmark | TimerArgs]]:
    if depth > _DEEPEST:
        raise ValueError(f"definitions are nested more than {_DEEPEST} deep")
    for key, value in nested.items():
        parts = () if key is None else key if isinstance(key, tuple) else (key,)
        if not all(isinstance(part, str) for part in parts):
            raise TypeError(f"the key {key!r} must be a string, a tuple of strings, or None")
        label = (*outer, *parts)
        if isinstance(value, Mapping):
            yield from _leaves(value, label, depth + 1)
        elif isinstance(value, GroupedBenchmark | TimerArgs):
            yield label, value
        else:
            raise TypeError(
                f"{label} is a {type(value).__name__}; make it with GroupedStmts, GroupedModules, "
                "GroupedVariants or TimerArgs"
            )
