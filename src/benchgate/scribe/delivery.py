"""Sends what waits in the spool to the configured endpoint."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from benchgate.errors import InfrastructureError
from benchgate.scribe.endpoint import Endpoint, configured_endpoint
from benchgate.scribe.spool import Segment, Spool

BATCH_SIZE = 100


@dataclass(frozen=True)
class Delivery:
    sent: int
    waiting: int
    rejected: int
    """Entries that this delivery moved to the spool's ``rejected.jsonl``."""
    endpoint_configured: bool


def deliver(spool: Path) -> Delivery:
    """Without an endpoint, entries stay where they are. A failure keeps all that is unsent."""
    endpoint = configured_endpoint(os.environ)
    entries = Spool(spool)
    try:
        waiting = entries.count_waiting()
        if endpoint is None or not waiting:
            return Delivery(0, waiting, 0, endpoint_configured=endpoint is not None)
        return _drain(entries, endpoint)
    except OSError as error:
        raise InfrastructureError(
            f"cannot deliver the scribe spool {spool}: {error}; "
            "mend that, then run `benchgate publish`"
        ) from error


def _drain(spool: Spool, endpoint: Endpoint) -> Delivery:
    # thriftpy2 and httpx are slow to import, and most runs have no endpoint.
    from benchgate.scribe.encoding import UnfitEntry, read_entry
    from benchgate.scribe.sender import open_sender

    sent = rejected = 0
    with spool.delivering() as segments, open_sender(endpoint) as send:
        for segment in segments:
            for lines, handled in _batches(segment, spool.handled(segment.key)):
                entries, unfit = [], []
                for line in lines:
                    try:
                        entries.append(read_entry(line, spool))
                    except UnfitEntry as error:
                        unfit.append((line, str(error)))
                if entries and (failure := send(entries)):
                    aside = f", {rejected} set aside in {spool.rejected}" if rejected else ""
                    raise InfrastructureError(
                        f"the scribe endpoint {endpoint.host} {failure.problem}: "
                        f"{sent} entries sent{aside}, {spool.count_waiting()} kept in "
                        f"{spool.folder}; run `benchgate publish` to deliver them later"
                    )
                for line, reason in unfit:
                    spool.reject(line, reason)
                spool.mark_handled(segment, handled)
                sent += len(entries)
                rejected += len(unfit)
            spool.remove(segment)
    return Delivery(sent, spool.count_waiting(), rejected, endpoint_configured=True)


def _batches(segment: Segment, handled: int) -> Iterator[tuple[list[bytes], int]]:
    """The lines still to do, each batch with the number of lines up to its end."""
    with segment.path.open("rb") as file:
        remaining = islice(file, handled, None)
        while lines := list(islice(remaining, BATCH_SIZE)):
            handled += len(lines)
            yield lines, handled
