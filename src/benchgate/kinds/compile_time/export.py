"""A run's counts, as the results file of PyTorch's ``pr_time_benchmarks``."""

from benchgate.analysis.expectations import counts_of
from benchgate.errors import InputError
from benchgate.records.expectation import csv_row
from benchgate.records.run import Run


def export(run: Run) -> str:
    counts: dict[tuple[str, str], int] = {}
    for result in run.results:
        for (name, metric), value in counts_of(result).items() if result.side == "head" else ():
            if (name, metric) in counts:
                raise InputError(
                    f"the run {run.info.id} has several cases named {name}, from different files "
                    "or thread counts, and this format cannot tell them apart; rename one, or run "
                    "them one at a time"
                )
            counts[name, metric] = value
    if not counts:
        raise InputError(
            f"the run {run.info.id} has no instruction counts, which are all that this format "
            "holds; use --format csv to see what it has, and why cases were skipped"
        )
    return "".join(csv_row((*key, value)) for key, value in counts.items())
