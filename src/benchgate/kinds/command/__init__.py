"""``kind: command``: external benchmark programs. The code calls such a program a client."""

from collections.abc import Iterator, Mapping
from typing import Any

from benchgate.kinds.command import google, results, rocprof, rrperf
from benchgate.kinds.command.options import Options
from benchgate.plugins import Export, Kind, RunFolder

_FOLDERS = f"{__name__}.exports.run_folder"


def _metrics(options: Mapping[str, Any]) -> Iterator[str]:
    yield from (*options["metrics"], *results.NAMES)
    if profiler := options["profiler"]:
        yield from profiler["metrics"] if isinstance(profiler, dict) else rocprof.NAMES


KIND = Kind(
    Options,
    cases=f"{__name__}.cases",
    runner=f"{__name__}.running.runner:CommandRunner",
    metrics=_metrics,
    exports={
        "hipblaslt": Export(f"{__name__}.exports.hipblaslt:export"),
        "rrperf": Export(f"{_FOLDERS}:run_folder", names_targets=True, is_folder=True),
    },
    run_folder=RunFolder(
        f"{_FOLDERS}:read_run_folder", rrperf.RESULT_SUFFIXES, google.is_report_file
    ),
)
