"""Which trial measures a case."""

from collections.abc import Mapping

from benchgate.execution.processes.supervisor import Supervisor
from benchgate.execution.trials.python_trial import PythonTrial
from benchgate.execution.trials.trial import Trial
from benchgate.kinds.command.running.trial import ClientTrial
from benchgate.records.case import Case
from benchgate.records.environment import Environment
from benchgate.records.result import Side


def open_trial(
    supervisor: Supervisor, case: Case, environments: Mapping[Side, Environment]
) -> Trial:
    return (ClientTrial if case.kind == "command" else PythonTrial)(supervisor, case, environments)
