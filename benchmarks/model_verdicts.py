"""`benchgate pr` on `transformers`: its time, false alarms, and the slowdowns that it finds."""

import argparse
import compileall
import io
import itertools
import statistics
import subprocess
import tarfile
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

from subject import MODEL_CASES, models
from targets import report

THREADED = ("two_threads", "data_loader")
ALARMS = ("regressed", "improved")
PLANTS = [(0.05, "spin"), (0.03, "spin"), (0.05, "sleep"), (0.03, "spin"), (0.05, "misses")]
PLANTS += [(0.03, "spin")]
TIMED_PLANT = {"vit_inference": (0.05, "spin"), "training_step": (0.05, "spin")}


def extract(ref, folder):
    """Return the `src` folder of benchgate as it was at a commit."""
    archive = subprocess.check_output(["git", "archive", ref], cwd=Path(__file__).parents[1])
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(folder, filter="data")
    compileall.compile_dir(folder, quiet=2)
    return folder / "src"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--identical", type=int, default=30, help="runs with nothing planted")
    parser.add_argument("--planted", type=int, default=12, help="runs with every case planted")
    parser.add_argument("--against", metavar="REF", help="time this commit of benchgate too")
    options = parser.parse_args()
    trials, seconds, alarmed, figures = defaultdict(list), [], 0, []
    with tempfile.TemporaryDirectory() as name:
        repository = models(Path(name, "project"))

        def compare(title, planted, source=None):
            # Base plants nothing of the same sort, so that both sides have the same set-up.
            base = repository.commit({case: (0.0, how) for case, (_, how) in planted.items()})
            rows, took = repository.pr(base, repository.commit(planted), source)
            print(f"{title}: {took:.1f} s", flush=True)
            for case in MODEL_CASES:
                row = rows[case]
                found = "{ratio:.3f} ({low:.3f} to {high:.3f}), {rounds} rounds".format(**row)
                plant = planted.get(case, "")
                print(f"  {case:<16}{row['base']:6.3f} s  {found}, {row['verdict']} {plant}")
            return rows, took

        compare("filling Inductor's cache", {})
        if options.against:
            source = extract(options.against, Path(name, "earlier"))
            ours = [compare("this version", TIMED_PLANT)[1]]
            theirs = compare(options.against, TIMED_PLANT, source)[1]
            ours.append(compare("this version", TIMED_PLANT)[1])
            ratio = statistics.mean(ours) / theirs
            figure = f"{ratio:.2f}× of {theirs:.0f} s"
            figures.append((f"time over {options.against}", figure, "0.33×", ratio <= 1 / 3))
        for identical, run in itertools.zip_longest(
            *map(range, (options.identical, options.planted))
        ):
            if identical is not None:
                rows, took = compare(f"identical {identical + 1}", {})
                seconds.append(took)
                alarmed += any(row["verdict"] in ALARMS for row in rows.values())
                trials[0.0, "nothing"] += rows.values()
            if run is not None:
                plants = {
                    case: PLANTS[(i + run) % len(PLANTS)] for i, case in enumerate(MODEL_CASES)
                }
                for case, row in compare(f"planted {run + 1}", plants)[0].items():
                    trials[plants[case]].append(row)

    if seconds:
        figure = f"{alarmed} of {len(seconds)}"
        figures.append(
            ("identical runs with an alarm", figure, "1 in 30", 30 * alarmed <= len(seconds))
        )
        figures.append(("their median time", f"{statistics.median(seconds):.0f} s", "", True))
    report([*figures, *rates(trials)])


def rates(trials):
    """Yield the share of right verdicts, and of intervals that cover the truth, for each plant."""
    targets = {0.0: 0.9, 0.03: 0.8, 0.05: 0.95}
    right, count = Counter(), Counter()
    for (share, how), rows in trials.items():
        covered = sum(row["low"] <= 1 + share <= row["high"] for row in rows)
        figure = f"{covered} of {len(rows)}"
        yield f"{share:.0%} of {how}: covered", figure, "90%", covered >= 0.9 * len(rows)
        for row in rows:
            key = share, row["name"] in THREADED
            count[key] += 1
            right[key] += row["verdict"] == ("regressed" if share else "unchanged")
    for (share, threaded), total in sorted(count.items()):
        hits, verdict = right[share, threaded], "found" if share else "unchanged"
        what = f"{share:.0%}, {'threads or workers' if threaded else 'one thread'}: {verdict}"
        target = "" if threaded and not share else f"{targets[share]:.0%}"
        yield what, f"{hits} of {total}", target, hits >= targets[share] * total


if __name__ == "__main__":
    main()
