"""Letting ``gc.collect()`` cost a case what it would cost a user.

Imports and set-up are frozen, or a fork's first full collection would walk, and so copy, all of
torch. But that walk takes a fifth of a second, and a case that asks for it must pay for it.
"""

import gc


def thaw_on_request() -> None:
    if _thaw_if_asked not in gc.callbacks:
        gc.callbacks.append(_thaw_if_asked)


def collect_unfrozen() -> None:
    """Collect without thawing anything."""
    callbacks, gc.callbacks[:] = gc.callbacks[:], []
    gc.collect()
    gc.callbacks[:] = callbacks


def _thaw_if_asked(phase: str, details: dict[str, int]) -> None:
    # The collector starts by itself only once the youngest generation is past its threshold.
    if phase == "start" and details["generation"] == 2 and not _is_due():
        gc.unfreeze()


def _is_due() -> bool:
    return gc.isenabled() and gc.get_count()[0] > gc.get_threshold()[0]
