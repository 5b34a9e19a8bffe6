"""Statistics and verdicts. Pure: no I/O and no clock."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from benchgate.analysis.changes import find_changes

__all__ = ["find_changes"]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    # Every run imports this package, and few need to wait for numpy and scipy.
    from benchgate.analysis.changes import find_changes

    return find_changes
