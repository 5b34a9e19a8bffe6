"""Whether the time and peak memory of loading a trace grow linearly, from 20 MB to 200 MB.

The two sizes alternate, each in fresh processes, since the machine drifts between runs.
"""

import argparse
import contextlib
import tempfile
from pathlib import Path

from targets import report

from benchgate.configs.benchmarks.generate_trace import write_trace
from benchgate.pipeline.expanding import capture, expand
from benchgate.pipeline.measuring import prebuild
from benchgate.pipeline.resolving import supervise_unrecorded
from benchgate.records.job import Job
from benchgate.records.metric import PEAK_MEMORY, TIME
from benchgate.reports.units import quantity

FACTOR = 10
MOST_GROWTH = 13
BACKENDS = ("pandas", "duckdb")
ROUNDS = 3


def measure(suite):
    """Give each load's metrics, by backend and input."""
    with supervise_unrecorded(Job(str(suite))) as supervisor:
        environments = capture(supervisor)
        cases = [case for case in expand(supervisor).cases if case.name == "load"]
        for warning in prebuild(supervisor, cases, lambda *_: None):
            print(warning)
        trials = [supervisor.runner(case.kind).open_trial(case, environments) for case in cases]
        for trial in trials:
            trial.pilot()
        for rounds in range(1, ROUNDS + 1):
            for trial in trials:
                trial.run_alone(rounds)
        results = [trial.result("head") for trial in trials]
    for result in results:
        if result.status != "ok":
            raise SystemExit(f"{result.case.label}: {result.reason}")
    return {
        (r.case.params["backend"], r.case.params["input"]): {
            m.metric: m.value for m in r.measurements
        }
        for r in results
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=float, default=20, help="the smaller trace's size")
    smaller = parser.parse_args().megabytes
    sizes = {"small": smaller, "large": smaller * FACTOR}
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for name, megabytes in sizes.items():
            write_trace(Path(f"{name}.json"), megabytes)
        suite = Path("scale.yaml").absolute()
        suite.write_text("benchmarks: [{kind: trace, inputs: [small.json, large.json]}]")
        values = measure(suite)
    rows = []
    for backend in BACKENDS:
        for metric in (TIME, PEAK_MEMORY):
            for name, megabytes in sizes.items():
                figure = quantity(values[backend, name][metric], metric.unit)
                rows.append((f"{backend}: {metric.name}, {megabytes:g} MB", figure, None, True))
            growth = values[backend, "large"][metric] / values[backend, "small"][metric]
            what = f"{backend}: {metric.name}, for {FACTOR} times the size"
            rows.append((what, f"{growth:.1f}×", f"at most {MOST_GROWTH}×", growth <= MOST_GROWTH))
    report(rows)


if __name__ == "__main__":
    main()
