"""The runs' pages."""

from collections.abc import Iterable, Iterator

from benchgate.history.records import Failure, History, Origin
from benchgate.history.standing import runs_by_branch
from benchgate.reports.pages import render_page
from benchgate.reports.summary import grouped
from benchgate.reports.text import shortened

_CHUNK_RUNS = 32
_REASON_LIMIT = 2000


def run_data(history: History) -> Iterator[tuple[str, object]]:
    """Yield the name and content of each data file behind the runs' pages."""
    found = grouped(history.regressions, lambda regression: regression.run_id)
    neighbours = {
        run.id: (earlier, later)
        for runs in runs_by_branch(history.runs).values()
        for earlier, run, later in zip([None, *runs], runs, [*runs[1:], None], strict=False)
    }
    chunks = [history.runs[i : i + _CHUNK_RUNS] for i in range(0, len(history.runs), _CHUNK_RUNS)]
    for number, runs in enumerate(chunks):
        pages = [
            render_page(
                "site/run.html.jinja",
                run=run,
                store=history.store,
                earlier=neighbours[run.id][0],
                later=neighbours[run.id][1],
                regressions=found[run.id],
                failures=by_reason(run.failures),
                machines=[(origin, _facts(origin)) for origin in run.origins],
            )
            for run in runs
        ]
        yield f"runs-{number}", pages
    yield "runs", [[run.id for run in runs] for runs in chunks]


def by_reason(failures: Iterable[Failure]) -> list[tuple[str, str, list[Failure]]]:
    """Group failures by status and reason, as one broken import can fail thousands of cases."""
    groups = grouped(failures, lambda f: (f.status, shortened(f.reason, _REASON_LIMIT)))
    return [(status, reason, own) for (status, reason), own in groups.items()]


def _facts(origin: Origin) -> dict[str, str]:
    facts = {
        "CPU": origin.cpu,
        "GPU": origin.gpu,
        "GPU driver": origin.gpu_driver,
        "Python": origin.python,
        "torch": origin.torch,
        "torch commit": origin.torch_commit,
        "CUDA": origin.cuda,
        "ROCm": origin.rocm,
        "Fingerprint": origin.fingerprint,
    }
    return {name: value for name, value in facts.items() if value}
