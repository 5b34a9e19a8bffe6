"""What Dynamo has done in this process: its graph breaks, its recompiles, and where they were.

These are torch's private tallies. Nothing here imports Dynamo, which takes seconds.
"""

import sys
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

from benchgate.records.metric import GRAPH_BREAKS, RECOMPILES

Place = tuple[list[tuple[str, str, int]], str]
"""A stack of files, functions and lines, and Dynamo's reason."""

_JUMP = "generic_jump"
_MOST_SETTLING_CALLS = 64
_CALM_CALLS = 2

_earlier_compiles: Counter[object] = Counter()


def forget_so_far() -> None:
    """Leave what has been compiled until now out of later counts, as it is another case's."""
    if utils := _utils():
        for category in ("graph_break", "unimplemented"):
            utils.counters[category].clear()
        utils.graph_break_reasons.clear()
        utils.clear_compilation_metrics()
        # This tally numbers Dynamo's compiles, so it cannot be cleared.
        _earlier_compiles.clear()
        _earlier_compiles.update(_compiles())


def counts() -> dict[str, int]:
    tallies = _tallies()
    return {metric.name: tallies[metric.name] for metric in (GRAPH_BREAKS, RECOMPILES)}


def hit_recompile_limit() -> bool:
    return bool(_tallies()["limit"])


def settle(call: Callable[[], object]) -> None:
    """If the case recompiles, call it until it stops, so that its counts do not depend on time."""
    history = [_tallies()[RECOMPILES.name]]
    while history[-1] and len(history) <= _MOST_SETTLING_CALLS:
        if history[-1 - _CALM_CALLS :] == history[-1:] * (1 + _CALM_CALLS):
            return
        call()
        history.append(_tallies()[RECOMPILES.name])


def graph_breaks() -> Iterator[Place]:
    """Yield each break. One that left its whole function uncompiled is at that function."""
    if not (utils := _utils()):
        return
    placed: Counter[str] = Counter()
    for each in utils.graph_break_reasons:
        reason = "Data-dependent branching" if _is_jump(each) else _first_line(each.reason)
        placed[reason] += 1
        yield [(frame.filename, frame.name, frame.lineno) for frame in each.user_stack], reason
    for each in _abandoned():
        yield [(each.co_filename, each.co_name, each.co_firstlineno)], _first_line(each.fail_reason)
    counted = Counter(map(_first_line, utils.counters["graph_break"].elements()))
    yield from (([], reason) for reason in (counted - placed).elements())


def recompiles() -> Iterator[Place]:
    """Yield the function and the failed guard of each recompile that Dynamo still remembers."""
    for each in utils.get_compilation_metrics() if (utils := _utils()) else ():
        if each.recompile_reason and each.co_filename:
            reason = _first_line(each.recompile_reason).partition(": ")[2].partition("  #")[0]
            yield [(each.co_filename, each.co_name, each.co_firstlineno)], reason.strip()


def leave_uncompiled(hook: Callable[..., Any]) -> None:
    """Keep Dynamo from compiling a function that the interpreter calls inside compiled code."""
    if eval_frame := sys.modules.get("torch._dynamo.eval_frame"):
        eval_frame.skip_code(hook.__code__)


def _utils() -> Any:
    return (
        sys.modules["torch._dynamo.utils"] if "torch._dynamo.convert_frame" in sys.modules else None
    )


def _compiles() -> Counter[object]:
    """Return how often each frame was compiled."""
    return Counter(sys.modules["torch._dynamo.convert_frame"].FRAME_COMPILE_COUNTER)


def _abandoned() -> list[Any]:
    """Return the compiles that a break ended, as one in a loop does. They run eagerly."""
    failed = (each for each in _utils().get_compilation_metrics() if each.fail_reason)
    return [e for e in failed if "Unsupported" in e.fail_type and not _is_limit(e.fail_reason)]


def _tallies() -> Counter[str]:
    if not (utils := _utils()):
        return Counter()
    compiles = _compiles()
    if not compiles >= _earlier_compiles:  # Dynamo has been reset.
        _earlier_compiles.clear()
    new_frames = len(compiles) - len(_earlier_compiles)
    # Dynamo's counter leaves out a branch on a tensor, and a function that it gave up.
    uncounted = sum(map(_is_jump, utils.graph_break_reasons)) + len(_abandoned())
    tallies = {
        GRAPH_BREAKS.name: utils.counters["graph_break"].total() + uncounted,
        RECOMPILES.name: compiles.total() - _earlier_compiles.total() - new_frames,
        "limit": sum(map(_is_limit, utils.counters["unimplemented"])),
    }
    return Counter(tallies)


def _is_limit(message: str) -> bool:
    return "recompile limit" in _first_line(message).replace("_", " ")


def _is_jump(graph_break: Any) -> bool:
    return bool(graph_break.reason.startswith(_JUMP))


def _first_line(text: str) -> str:
    return text.strip().partition("\n")[0]
