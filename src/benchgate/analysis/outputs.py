"""Whether two sides computed the same thing."""

from typing import Any


def outputs_differ(base: list[Any] | None, head: list[Any] | None) -> bool:
    """Compare two ``[description, tolerance, numbers]`` lists; the first number sets the scale."""
    if base is None or head is None:
        return False
    if [leaf[0] for leaf in base] != [leaf[0] for leaf in head]:
        return True
    return any(
        abs(first - second) > tolerance * max(ours[0], theirs[0])
        for (_, tolerance, ours), (_, _, theirs) in zip(base, head, strict=True)
        for first, second in zip(ours, theirs, strict=True)
    )
