"""The verdict on a case that a side gave no result for."""

import os
from collections.abc import Mapping

from benchgate.execution.processes.child import CaseError
from benchgate.execution.workspace.disk import FULL
from benchgate.records.comparison import Verdict
from benchgate.records.result import Side


def missing_side_verdict(errors: Mapping[Side, CaseError], base_ran: bool) -> tuple[Verdict, str]:
    """``base_ran`` says that base got through the case at least once, so it is not new."""
    base, head = errors.get("base"), errors.get("head")
    if head and head.status == "skipped":
        return "skipped", head.reason if base else f"only head skips it: {head.reason}"
    if head:
        return "failed", head.reason
    assert base is not None
    if base.wrong_code:
        return "failed", f"on base, {base.reason}"
    if base.status == "skipped":
        return "skipped", f"only base skips it: {base.reason}"
    lacked_room = any(os.strerror(number) in base.reason for number in FULL)
    if base.status == "timeout" or base.out_of_memory or lacked_room or base_ran:
        return "inconclusive", f"base did not finish: {base.reason}"
    return "new", f"base cannot run it: {base.reason}"
