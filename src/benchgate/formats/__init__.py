"""Other tools' files, in and out."""

import importlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import cast

from benchgate.errors import InputError
from benchgate.records.run import Run


@dataclass(frozen=True)
class Export:
    module: str
    """Its ``export`` writes the file."""
    names_targets: bool
    """Whether a reader of the file can tell which target measured what."""


EXPORTS = {
    "csv": Export("benchgate.formats.csv", names_targets=True),
    "instruction-counts": Export("benchgate.kinds.grouped.export", names_targets=False),
    "oss-v3": Export("benchgate.formats.oss_v3", names_targets=True),
    "compile-time": Export("benchgate.kinds.compile_time.export", names_targets=False),
    "userbenchmark": Export("benchgate.kinds.fuser.export", names_targets=True),
    "hipblaslt": Export("benchgate.kinds.command.exports.hipblaslt", names_targets=False),
}
"""The formats of one file."""


def load_export(name: str) -> Callable[[Run], str]:
    def export(run: Run) -> str:
        targets = dict.fromkeys(shard.attempt.target for shard in run.shards)
        if len(targets) > 1 and not EXPORTS[name].names_targets:
            raise InputError(
                f"the run {run.info.id} has the targets {', '.join(targets)}, and {name} would "
                "mix their numbers; choose one with --target"
            )
        return cast(str, importlib.import_module(EXPORTS[name].module).export(run))

    return export
