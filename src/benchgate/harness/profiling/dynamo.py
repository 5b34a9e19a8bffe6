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

_before: Counter[str] = Counter()


def forget_so_far() -> None:
    """Leave what has been compiled until now out of later counts, as it is another case's."""
    _before.update(_tallies())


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
    """Yield each break. One that had a whole function left uncompiled has a reason but no stack."""
    if not (utils := _utils()):
        return
    placed: Counter[str] = Counter()
    for each in utils.graph_break_reasons:
        reason = "Data-dependent branching" if _is_jump(each) else _first_line(each.reason)
        placed[reason] += 1
        yield [(frame.filename, frame.name, frame.lineno) for frame in each.user_stack], reason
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


def _tallies() -> Counter[str]:
    if not (utils := _utils()):
        return Counter()
    compiles = sys.modules["torch._dynamo.convert_frame"].FRAME_COMPILE_COUNTER
    refusals = map(_first_line, utils.counters["unimplemented"].elements())
    # Dynamo lists a break at a branch on a tensor, but leaves it out of its counter.
    breaks = utils.counters["graph_break"].total() + sum(map(_is_jump, utils.graph_break_reasons))
    tallies = {
        GRAPH_BREAKS.name: breaks,
        RECOMPILES.name: compiles.total() - len(compiles),
        "limit": sum("recompile limit" in each.replace("_", " ") for each in refusals),
    }
    return Counter(tallies) - _before


def _is_jump(graph_break: Any) -> bool:
    return bool(graph_break.reason.startswith(_JUMP))


def _first_line(text: str) -> str:
    return text.strip().partition("\n")[0]
