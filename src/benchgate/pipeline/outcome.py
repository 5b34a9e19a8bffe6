"""How a run ended: what its results call for, where they went, and what failed on the way."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from benchgate.analysis.gate import exit_code, fails_require_compared
from benchgate.errors import BenchgateError, ExitCode, InfrastructureError, InputError
from benchgate.execution.workspace.folder import Workspace
from benchgate.execution.workspace.journal import write_record
from benchgate.pipeline.publishing import staged_run
from benchgate.records.run import Run


@dataclass
class RunOutcome:
    run: Run
    gate: ExitCode
    """The exit code that the results alone call for."""
    results: str | None = None
    """The location of the run's file in the store, once it is there."""
    scribe: str | None = None
    """A line that says what became of the scribe entries."""
    errors: list[BenchgateError] = field(default_factory=list)
    """The errors of the steps that failed after measuring."""
    lead: str = ""
    """The first lines of the flow run's message. A night puts its review here."""

    @property
    def exit_code(self) -> ExitCode:
        return max([self.gate, *(error.exit_code for error in self.errors)])

    @contextmanager
    def noting_errors(self) -> Iterator[None]:
        """Add an error in the block to ``errors``, and go on after the block."""
        try:
            yield
        except BenchgateError as error:
            self.errors.append(error)
        except OSError as error:
            self.errors.append(InfrastructureError(str(error)))

    def save(self, workspace: Workspace) -> None:
        """Write all but the run into its folder, for the command that started the flow."""
        errors = [(str(error), error.exit_code) for error in self.errors]
        write_record(workspace.outcome, [self.gate, self.results, self.scribe, errors])

    @classmethod
    def load(cls, workspace: Workspace) -> "RunOutcome":
        code, results, scribe, saved = json.loads(workspace.outcome.read_bytes())
        classes = {each.exit_code: each for each in (InputError, InfrastructureError)}
        errors: list[BenchgateError] = [classes[number](message) for message, number in saved]
        return cls(staged_run(workspace), ExitCode(code), results, scribe, errors)


def gate(workspace: Workspace, run: Run) -> ExitCode:
    """Return the exit code that the run's lost shards, checks, results and verdicts call for."""
    if missing_shards(run) or any(r.details.get("infrastructure") for r in run.results):
        return ExitCode.INFRASTRUCTURE
    failed = any(check.failed for check in run.checks) or fails_require_compared(run)
    unmet = ExitCode.GATE_FAILED if failed else ExitCode.OK
    return max(unmet, exit_code(run.results, run.comparisons, workspace.job.strict))


def missing_shards(run: Run) -> str:
    """Return a sentence for each shard that was lost, or "" if none was."""
    return " ".join(
        f"{result.case.name} is missing: {result.reason}".rstrip(".") + "."
        for shard in run.shards
        if shard.expanded is None
        for result in shard.results
    )
