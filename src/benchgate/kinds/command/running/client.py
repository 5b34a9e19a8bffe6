"""One problem's command on one side: running it, and what a run gave."""

import shlex
import shutil
import signal
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchgate.execution.checkouts.variables import may_be_logged
from benchgate.execution.launcher import Launcher
from benchgate.execution.workspace import logs
from benchgate.harness.serving.failures import shortage_in
from benchgate.harness.workload import Reading
from benchgate.kinds.command import rocprof, rrperf
from benchgate.kinds.command.documents import Document, ResultError
from benchgate.kinds.command.mapping import Mapped
from benchgate.kinds.command.options import fill
from benchgate.kinds.command.result_file import read_result_file
from benchgate.kinds.command.results import mapped_keys, mapped_values, read_results
from benchgate.records.metric import TIME
from benchgate.records.reasons import Reason

_NOT_SUPPORTED = 3


@dataclass(frozen=True)
class ClientRun:
    readings: list[Reading]
    documents: list[Document]
    seconds: float


@dataclass(frozen=True)
class Client:
    """A problem's command on one side. Its methods raise ResultError for what ends the problem."""

    launcher: Launcher
    argv: Sequence[str]
    folder: str
    variables: Mapping[str, str]
    output: Path
    log: Path
    timeout: float

    def open_log(self, token: str) -> None:
        variables = (
            f"{name}={shlex.quote(value) if may_be_logged(name, value, rrperf.PASS_ENV) else '***'}"
            for name, value in self.variables.items()
        )
        self._note(
            f"env: {' '.join(sorted(variables))}",
            f"command: {shlex.join(self.argv)}",
            f"token: {token}",
            f"folder: {self.folder}",
        )

    def run(self, mapping: Mapping[str, Mapped]) -> ClientRun:
        seconds = self._launch(self.argv, "the client")
        if self.output.exists():
            documents = read_result_file(self.output, mapped_keys(mapping))
            return ClientRun(read_results(documents, mapping), documents, seconds)
        if any(str(self.output.with_suffix("")) in word for word in self.argv):
            raise ResultError("the result file is missing: the client exited without writing it")
        if any(mapped.is_read for mapped in mapping.values()):
            raise ResultError("metrics are read from a result file; put {output} in argv")
        return ClientRun([Reading(TIME, "whole process", seconds)], [], seconds)

    def profile(self, profiler: str | Mapping[str, Any]) -> list[Reading]:
        """Run it under the profiler, and take only what that counted."""
        output = self.output.with_name("profile") / self.output.stem
        if isinstance(profiler, str):
            argv = [*rocprof.wrapper(output), *self.argv]
        else:
            argv = [*fill(profiler["argv"], {"output": output}), *self.argv]
        self._note(f"profiled: {shlex.join(argv)}")
        self._launch(argv, "the profiled client")
        if isinstance(profiler, str):
            values = rocprof.read_counters(output)
        else:
            mapping = {name: Mapped(**fields) for name, fields in profiler["metrics"].items()}
            if len(documents := read_result_file(output, mapped_keys(mapping))) != 1:
                raise ResultError(f"the profiler's file must hold one result, not {len(documents)}")
            values = mapped_values(documents[0], mapping)
        method = f"counted by {Path(argv[0]).name}"
        return [Reading(metric, method, value) for metric, value in values.items()]

    def _launch(self, argv: Sequence[str], who: str) -> float:
        # Empty the output folder, so that an earlier run's file is not taken for this one's.
        shutil.rmtree(self.output.parent, ignore_errors=True)
        self.output.with_name("profile").mkdir(parents=True, exist_ok=True)
        before = self.log.stat().st_size
        with logs.bounded(self.log):
            ended = self.launcher.run(
                argv, self.folder, self.variables, str(self.log), self.timeout
            )
            lines = logs.last_lines(self.log, before)
        if ended.error:
            advice = "check the path, and that the suite's build makes it"
            raise ResultError(f"{who} could not start: {ended.error}; {advice}")
        if ended.code is None:
            raise ResultError(f"{who} timed out after {self.timeout:g} s", "timeout")
        if ended.code == 0:
            return ended.seconds
        said = f": {lines[-1].strip()[:300]}" if lines else ""
        if ended.code == _NOT_SUPPORTED:
            raise ResultError(f"not supported on this architecture (exit code 3){said}", "skipped")
        if ended.code == -signal.SIGKILL:
            reason = f"{who} was killed by signal SIGKILL, perhaps for lack of memory{said}"
            raise ResultError(Reason.KILLED_BY_KERNEL.tag(reason))
        how = f"exited with code {ended.code}"
        if ended.code < 0:
            name = next((s.name for s in signal.Signals if s == -ended.code), -ended.code)
            how = f"crashed: killed by signal {name}"
        reason, shortage = f"{who} {how}{said}", shortage_in(said)
        raise ResultError(shortage.tag(reason) if shortage else reason)

    def _note(self, *lines: str) -> None:
        with self.log.open("a", encoding="utf-8", errors="backslashreplace") as file:
            file.writelines("# {}\n".format("\\n".join(line.splitlines())) for line in lines)
