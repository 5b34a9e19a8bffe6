"""A trial: the measuring of one case on each side, whether it is timed or counted."""

import abc
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from benchgate.execution.processes.child import CaseError
from benchgate.execution.processes.supervisor import Supervisor
from benchgate.records.case import Case
from benchgate.records.comparison import Verdict
from benchgate.records.environment import Environment
from benchgate.records.reasons import Reason, code_of
from benchgate.records.result import Result, Side


@dataclass(eq=False)
class Trial(abc.ABC):
    """A side that skips or fails gets an entry in ``errors``, and is measured no further."""

    supervisor: Supervisor
    case: Case
    environments: Mapping[Side, Environment]
    base_case: Case | None
    """The case as base's own suite has it, if it does."""

    def __post_init__(self) -> None:
        self.cases = dict.fromkeys(self.environments, self.case)
        """What each side runs. All begin with head's version, so that they do the same work."""
        self.errors = {
            side: CaseError(side, "skipped", reason)
            for side, environment in self.environments.items()
            if (reason := self.case.lacks(environment.labels))
        }
        self.files: dict[Side, list[str]] = {}
        """The project's files that each side used."""
        self.lines: dict[str, list[int]] | None = None
        """The lines of changed files that head's calls ran; None if they cannot be traced."""
        self.warnings: list[str] = []
        self._fallback = ""
        """The warning that base runs its own version of the case, if it does."""

    @property
    def sides(self) -> list[Side]:
        """The sides that can still be measured."""
        return [side for side in self.environments if side not in self.errors]

    @property
    def count_threshold(self) -> float:
        job, suite = self.supervisor.workspace.job, self.supervisor.suite
        return self.case.threshold or job.threshold or suite.count_threshold

    @abc.abstractmethod
    def result(self, side: Side) -> Result: ...

    def log(self, side: Side, heading: str = "") -> Path:
        """Return the side's log, after adding any heading for the process that will write next."""
        log = self.supervisor.workspace.log(self.case.id, side)
        if heading:
            with log.open("a", encoding="utf-8") as file:
                print(f"# {self.case.token}: {heading}", file=file)
        return log

    def blame_unusable_gpu(self) -> list[Side]:
        """Fail the sides that skipped as torch cannot use a card that is there, and return them."""
        sides = [
            side
            for side, error in self.errors.items()
            if code_of(error.reason) is Reason.GPU_UNUSABLE and self.environments[side].gpus
        ]
        for side in sides:
            self.errors[side].status = "failed"
        return sides

    def fall_back(self) -> bool:
        """Switch base to its own version of the case if head's failed there, and say if it did.

        Head's file may import one name that base lacks. Without this, every case in that file
        would be called new, and none compared.
        """
        error, own = self.errors.get("base"), self.base_case
        if not error or not own or self._fallback or "head" in self.errors:
            return False
        if error.status != "failed" or error.wrong_code or error.out_of_memory:
            return False
        if not (warning := self._fallback_warning(own, error)):
            return False
        del self.errors["base"]
        self.cases["base"] = replace(own, counted=self.case.counted)
        self._fallback = warning
        return True

    def all_warnings(self) -> list[str]:
        """Return ``warnings``, and the one about falling back if that let base be measured."""
        return [*self.warnings, self._fallback] if self._fell_back() else self.warnings

    def edit_warnings(self) -> list[str]:
        """Return a warning if head edited the benchmark, and base ran the edited one."""
        edited = self.base_case and self.base_case.source != self.case.source
        if edited and not self._fell_back():
            return ["the benchmark itself was edited, and both sides ran head's version"]
        return []

    def _fell_back(self) -> bool:
        """Return whether base runs its own version of the case, and has not failed in it."""
        return bool(self._fallback) and "base" not in self.errors

    def _fallback_warning(self, own: Case, error: CaseError) -> str | None:
        """Return what to warn of if base runs ``own``, or None if that would be no comparison."""
        if own.source != self.case.source:
            return None
        return f"base ran its own benchmark file, as head's gave {error.reason}"


def missing_side_verdict(errors: Mapping[Side, CaseError], base_ran: bool) -> tuple[Verdict, str]:
    """Return the verdict on a case that a side gave no result for, and its reason.

    ``base_ran`` says that base got through the case at least once, so that it is not new.
    """
    base, head = errors.get("base"), errors.get("head")
    if head and head.status == "skipped":
        return "skipped", head.reason if base else Reason.ONLY_HEAD_SKIPS(why=head.reason)
    if head:
        return "failed", head.reason
    assert base is not None
    if base.wrong_code:
        return "failed", Reason.WRONG_CODE_ON_BASE(why=base.reason)
    if base.status == "skipped":
        return "skipped", Reason.ONLY_BASE_SKIPS(why=base.reason)
    disk_full = code_of(base.reason) is Reason.DISK_FULL
    if base.status == "timeout" or base.out_of_memory or disk_full or base_ran:
        return "inconclusive", Reason.BASE_UNFINISHED(why=base.reason)
    return "new", Reason.BASE_CANNOT_RUN(why=base.reason)
