"""How a run ended: what its results call for, where they went, and what failed on the way."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

from benchgate.analysis.gate import exit_code
from benchgate.errors import BenchgateError, ExitCode, InfrastructureError
from benchgate.execution.workspace.disk import write_whole, writing
from benchgate.execution.workspace.folder import Workspace
from benchgate.pipeline.publishing import staged_run
from benchgate.records.run import Run


class FailedStep(NamedTuple):
    message: str
    exit_code: ExitCode


@dataclass
class RunOutcome:
    run: Run
    gate: ExitCode
    """The exit code that the results alone call for."""
    results: str | None = None
    """The location of the run's file in the store, once it is there."""
    scribe: str | None = None
    """A line that says what became of the scribe entries."""
    failed_steps: list[FailedStep] = field(default_factory=list)

    @property
    def exit_code(self) -> ExitCode:
        return max([self.gate, *(step.exit_code for step in self.failed_steps)])

    def note(self, error: BenchgateError) -> None:
        self.failed_steps.append(FailedStep(str(error), error.exit_code))

    @contextmanager
    def noting_errors(self) -> Iterator[None]:
        """Record an error in the block as a failed step, and go on after the block."""
        try:
            yield
        except BenchgateError as error:
            self.note(error)
        except OSError as error:
            self.note(InfrastructureError(str(error)))

    def save(self, workspace: Workspace) -> None:
        """Write all but the run into its folder, for the command that started the flow."""
        fields = [self.gate, self.results, self.scribe, self.failed_steps]
        with writing(workspace.folder):
            write_whole(workspace.outcome, json.dumps(fields).encode())

    @classmethod
    def load(cls, workspace: Workspace) -> "RunOutcome":
        code, results, scribe, saved = json.loads(workspace.outcome.read_bytes())
        failed_steps = [FailedStep(message, ExitCode(number)) for message, number in saved]
        return cls(staged_run(workspace), ExitCode(code), results, scribe, failed_steps)


def gate(workspace: Workspace, run: Run) -> ExitCode:
    """Return the exit code that the run's lost shards, checks, results and verdicts call for."""
    if missing_shards(run):
        return ExitCode.INFRASTRUCTURE
    unmet = ExitCode.GATE_FAILED if any(check.failed for check in run.checks) else ExitCode.OK
    return max(unmet, exit_code(run.results, run.comparisons, workspace.job.strict))


def missing_shards(run: Run) -> str:
    """Return a sentence for each shard that was lost, or "" if none was."""
    return " ".join(
        f"{result.case.name} is missing: {result.reason}".rstrip(".") + "."
        for shard in run.shards
        if shard.expanded is None
        for result in shard.results
    )
