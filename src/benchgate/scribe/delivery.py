"""Sends what waits in the spool to the configured endpoint."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from benchgate.errors import InfrastructureError
from benchgate.scribe.endpoint import Endpoint, configured_endpoint
from benchgate.scribe.spool import Segment, Spool

if TYPE_CHECKING:
    from benchgate.scribe.encoding import Entry

BATCH_SIZE = 100
SECONDS, PATIENT_SECONDS = 5.0, 60.0
"""How long the endpoint may be silent, in an ordinary and in a patient delivery."""
_REFUSALS, _PATIENT_REFUSALS = 10, 1000
"""How many entries in a row it may refuse before the fault is taken to be its own."""


@dataclass(frozen=True)
class Delivery:
    sent: int
    waiting: int
    rejected: int
    """Entries that this delivery moved to the spool's ``rejected.jsonl``."""
    endpoint_configured: bool


@dataclass(frozen=True)
class _Line:
    segment: Segment
    number: int
    text: bytes
    entry: "Entry | None"
    problem: str = ""


def deliver(spool: Path, patient: bool = False) -> Delivery:
    """Send the spool's entries. With no endpoint, or after a failure, what is unsent stays there.

    ``patient`` waits longer for the endpoint, for callers that no person is waiting on.
    """
    endpoint = configured_endpoint(os.environ)
    entries = Spool(spool)
    try:
        waiting = entries.count_waiting()
        if endpoint is None or not waiting:
            return Delivery(0, waiting, 0, endpoint_configured=endpoint is not None)
        limits = (PATIENT_SECONDS, _PATIENT_REFUSALS) if patient else (SECONDS, _REFUSALS)
        return _drain(entries, endpoint, *limits)
    except OSError as error:
        raise InfrastructureError(
            f"cannot deliver the scribe spool {spool}: {error}; "
            "mend that, then run `benchgate publish`"
        ) from error


def _drain(spool: Spool, endpoint: Endpoint, seconds: float, most_refusals: int) -> Delivery:
    """Send all entries in batches, halving a refused batch until the refused entry is alone.

    That entry is set aside only once a later one is accepted, since a wrong token or format can be
    refused in the same way. Until then, it and the lines after it stay in the spool.
    """
    # thriftpy2 and httpx are slow to import, and most runs have no endpoint.
    from benchgate.scribe.sender import open_sender

    sent = rejected = refusals = 0
    size, problem = BATCH_SIZE, ""
    ahead: list[_Line] = []
    unsettled: list[_Line] = []
    with spool.delivering() as segments, open_sender(endpoint, seconds) as send:
        lines = (line for segment in segments for line in _waiting(spool, segment))
        while refusals < most_refusals and (
            ahead := [*ahead, *islice(lines, BATCH_SIZE - len(ahead))]
        ):
            batch = [line for line in ahead[:size] if line.segment == ahead[0].segment]
            entries = [line.entry for line in batch if line.entry]
            if entries and (failure := send(entries)):
                problem = failure.problem
                if not failure.refused:
                    break
                if len(batch) > 1:
                    size = len(batch) // 2
                    continue
                batch = [replace(batch[0], problem=f"the endpoint {problem}")]
                size, refusals = 1, refusals + 1
            elif entries:
                sent += len(entries)
                size, refusals = min(2 * size, BATCH_SIZE), 0
            unsettled += batch
            del ahead[: len(batch)]
            if not refusals:
                rejected += _settle(spool, unsettled)
                unsettled, problem = [], ""
        for segment in segments:
            if not problem or spool.handled(segment.key) >= segment.entries:
                spool.remove(segment)
    if problem:
        aside = f", {rejected} set aside in {spool.rejected}" if rejected else ""
        advice = "run `benchgate publish` to deliver them later"
        if refusals:
            advice = (
                "check the endpoint, its token and BENCHGATE_SCRIBE_FORMAT, and run `benchgate "
                "publish`, which sets refused entries aside once a later one is accepted"
            )
        raise InfrastructureError(
            f"the scribe endpoint {endpoint.host} {problem}: {sent} entries sent{aside}, "
            f"{spool.count_waiting()} kept in {spool.folder}; {advice}"
        )
    return Delivery(sent, spool.count_waiting(), rejected, endpoint_configured=True)


def _waiting(spool: Spool, segment: Segment) -> Iterator[_Line]:
    from benchgate.scribe.encoding import UnfitEntry, read_entry

    with segment.path.open("rb") as file:
        for number, text in islice(enumerate(file, 1), spool.handled(segment.key), None):
            try:
                yield _Line(segment, number, text, read_entry(text, spool))
            except UnfitEntry as error:
                yield _Line(segment, number, text, None, str(error))


def _settle(spool: Spool, lines: Sequence[_Line]) -> int:
    """Mark the lines as handled, set aside those with a problem, and return how many those are."""
    aside = [line for line in lines if line.problem]
    for line in aside:
        spool.reject(line.text, line.problem)
    for segment, number in {line.segment: line.number for line in lines}.items():
        spool.mark_handled(segment, number)
    return len(aside)
