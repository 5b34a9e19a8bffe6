"""A confirmed regression as the flat fields of a scribe entry or an event."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from benchgate.errors import InfrastructureError
from benchgate.history.records import Regression
from benchgate.scribe.spool import Spool, Struct

_COPIED = ("id", "run_id", "paired_run_id", "target", "case_id", "token", "base", "head")


def announcement(regression: Regression) -> dict[str, Any]:
    fields = {name: getattr(regression, name) for name in (*_COPIED, "ratio", "low", "high")}
    fields |= asdict(regression.suite_branch)
    return fields | {"metric": regression.metric.name, "bisect": regression.bisect}


def spool_announcement(regression: Regression, spool: Path) -> None:
    """Add the regression's scribe entry to the spool. Doing it again adds nothing."""
    source = Path(__file__).with_suffix(".thrift").read_text(encoding="utf-8")
    struct = Struct("BenchgateRegression", source)
    entry = {"time": int(regression.found_at.timestamp()), "weight": 1, **announcement(regression)}
    line = struct.line({name: value for name, value in entry.items() if value is not None})
    try:
        Spool(spool).add_run(f"regression-{regression.id}", [struct], [line])
    except OSError as error:
        raise InfrastructureError(
            f"cannot write to the scribe spool {spool}: {error.strerror}; make the folder "
            "writable, and the next night will announce the regression"
        ) from error
