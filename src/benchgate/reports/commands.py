"""The commands that reports offer for a stored run."""

from benchgate.reports.text import command_line

PLACEHOLDER_REASON = "say why here"


def accept_command(run_id: str, store: str, *filters: str) -> str:
    return _about_run("accept", run_id, store, *filters, "--reason", PLACEHOLDER_REASON)


def export_command(run_id: str, store: str, format: str, suffix: str) -> str:
    return _about_run("export", run_id, store, "--format", format, "-o", f"{run_id}.{suffix}")


def _about_run(command: str, run_id: str, store: str, *options: str) -> str:
    return command_line(["benchgate", command, run_id, *options, *["--store", store] * bool(store)])
