"""find_changes against asv's step detection and Apache Otava, each with its own defaults.

Otava pins numpy and scipy, so it runs in an interpreter of its own:

    python -m venv /tmp/otava && /tmp/otava/bin/pip install apache-otava
    python benchmarks/against_detectors.py --otava /tmp/otava/bin/python
"""

import argparse
import gzip
import json
import subprocess
import time
from pathlib import Path

import numpy as np
from asv.step_detect import detect_steps
from targets import report

from benchgate.analysis import find_changes

REAL = Path(__file__).resolve().parents[2] / "shared" / "data" / "history"
LENGTH, MARGIN, NEAR, NEAR_IN_REAL = 100, 10, 2, 5
OTAVA = """
import json, sys
from otava.analysis import compute_change_points
found = [compute_change_points(values)[0] for values in json.load(sys.stdin)]
print(json.dumps([[int(change.index) for change in changes] for changes in found]))
"""


def with_outliers(random):
    spikes = random.uniform(5, 20, LENGTH) * (random.uniform(size=LENGTH) < 0.05)
    return random.normal(size=LENGTH) + spikes


# Each has a standard deviation of 1, outliers aside.
NOISES = {
    "Gaussian": lambda random: random.normal(size=LENGTH),
    "heavy-tailed": lambda random: random.standard_t(3, LENGTH) / 3**0.5,
    "with outliers": with_outliers,
}


def series(random, noise, sizes):
    """The values, and the index of each step."""
    while True:
        steps = np.sort(random.integers(MARGIN, LENGTH - MARGIN + 1, len(sizes)))
        if (np.diff(steps) >= MARGIN).all():
            break
    values = 100 + noise(random)
    for step, size in zip(steps, sizes, strict=True):
        values[step:] += size * random.choice([-1, 1])
    return values.tolist(), steps.tolist()


def hits(found, true, near=NEAR):
    """Each change that was found can match one step."""
    left = list(found)
    for step in true:
        if close := [index for index in left if abs(index - step) <= near]:
            left.remove(close[0])
    return len(found) - len(left)


def f1(found, true):
    return 2 * sum(map(hits, found, true)) / (sum(map(len, found)) + sum(map(len, true)))


def real_series():
    for name, times in json.loads((REAL / "expected_timestamps.json").read_text()).items():
        runs = json.loads(gzip.decompress((REAL / f"{name}.gz").read_bytes()))["test_runs"]
        runs.sort(key=lambda run: run[2])
        yield [run[3] for run in runs], np.searchsorted([run[2] for run in runs], times).tolist()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--otava", required=True, help="an interpreter that has apache-otava")
    parser.add_argument("--count", type=int, default=300, help="series of each sort")
    given = parser.parse_args()

    def otava(batch):
        command = [given.otava, "-c", OTAVA]
        return json.loads(subprocess.check_output(command, input=json.dumps(batch), text=True))

    detectors = {
        "benchgate": lambda batch: [[c.index for c in find_changes(one)] for one in batch],
        "asv": lambda batch: [[level[0] for level in detect_steps(one)[1:]] for one in batch],
        "Otava": otava,
    }
    random = np.random.default_rng(2026)
    sorts = {
        "flat": list,
        "3σ": lambda: [3],  # noqa: RUF001
        "mixed": lambda: random.choice([1.5, 2, 3, 5, 10], random.integers(1, 4)),
    }
    labelled = [
        ((sort, name), *series(random, noise, sizes()))
        for sort, sizes in sorts.items()
        for name, noise in NOISES.items()
        for _ in range(given.count)
    ]
    groups, batch, truth = zip(*labelled, strict=True)
    found, seconds = {}, {}
    for name, detect in detectors.items():
        started = time.perf_counter()
        found[name] = detect(batch)
        seconds[name] = time.perf_counter() - started

    def scores(score, wanted):
        chosen = [number for number, group in enumerate(groups) if wanted(group)]
        true = [truth[number] for number in chosen]
        return [score([found[name][number] for number in chosen], true) for name in detectors]

    def shown(figures, style):
        return " / ".join(format(figure, style) for figure in figures) + " "

    flat, single, _ = sorts
    rows = [("", " / ".join(detectors), "", True)]
    for noise in NOISES:
        rates = scores(lambda got, _: np.mean(list(map(bool, got))), (flat, noise).__eq__)
        rows.append((f"Alarms, flat, {noise}", shown(rates, ".1%"), "≤ 1%", rates[0] <= 0.01))
    for noise in NOISES:
        rates = scores(
            lambda got, true: np.mean(list(map(hits, got, true))), (single, noise).__eq__
        )
        what = f"{single} steps found within {NEAR} points, {noise}"
        rows.append((what, shown(rates, ".1%"), "≥ 95%", rates[0] >= 0.95))
    for noise in NOISES:
        own, *peers = figures = scores(f1, lambda group, noise=noise: group[1] == noise)
        rows.append((f"F1, {noise}", shown(figures, ".3f"), "≥ both", own >= max(peers)))
    each = [1000 * total / len(batch) for total in seconds.values()]
    rows.append(("Milliseconds a series", shown(each, ".1f"), "", True))

    if REAL.exists():
        batch, reference = zip(*real_series(), strict=True)
        found = {name: detect(batch) for name, detect in detectors.items()}
        rows.append(("Real series: changes", shown(map(count, found.values()), "d"), "", True))
        for name, other in {"Mozilla's": reference, **found}.items():
            shared = [
                sum(hits(*pair, NEAR_IN_REAL) for pair in zip(own, other, strict=True))
                for own in found.values()
            ]
            what = f"  within {NEAR_IN_REAL} points of {name} ({count(other)})"
            rows.append((what, shown(shared, "d"), "", True))
    else:
        rows.append(("Real series", f"skipped: no {REAL}", "", True))
    report(rows)


def count(changes):
    return sum(map(len, changes))


if __name__ == "__main__":
    main()
