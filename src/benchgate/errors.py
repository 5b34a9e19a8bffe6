"""The two ways that a command can go wrong, and the exit codes."""

from enum import IntEnum


class ExitCode(IntEnum):
    """A command exits with the highest that applies."""

    OK = 0
    GATE_FAILED = 1
    BAD_INPUT = 2
    CASE_FAILED = 3
    INFRASTRUCTURE = 4


class BenchgateError(Exception):
    """Shown to the user as it is: says what was wrong, where, and what to do."""

    exit_code: ExitCode


class InputError(BenchgateError):
    """Something that the user wrote or asked for cannot be used."""

    exit_code = ExitCode.BAD_INPUT


class InfrastructureError(BenchgateError):
    """A store, an endpoint, a checkout or a build failed; finished results are kept."""

    exit_code = ExitCode.INFRASTRUCTURE
