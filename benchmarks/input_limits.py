"""How soon `benchgate list` refuses input past its limits, and how long 100,000 cases take.

Each figure is the whole command, and the least of several tries. A Python file cannot be judged
before torch is imported, so its refusal is given as the time beyond that of listing one case.
"""

import argparse
import math
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from targets import report

MOST_TO_REFUSE = 2
MOST_TO_LIST = 10


def functions(params, count=1):
    each = "@benchmark(params={})\ndef f{}(**params): ...\n"
    imports = "import itertools\nfrom benchgate import benchmark\n"
    return imports + "".join(each.format(params, number) for number in range(count))


def commands(sizes, count=1):
    params = {f"p{axis}": list(range(size)) for axis, size in enumerate(sizes)}
    entry = f"kind: command, argv: [gemm, '--m={{p0}}', '{{output}}'], params: {params}"
    others = "".join(f"- {{<<: *first, name: n{number}}}\n" for number in range(1, count))
    return f"benchmarks:\n- &first {{{entry}}}\n{others}"


def bomb(level):
    lines = [f"a{n + 1}: &a{n + 1} " + level.format(f"*a{n}, " * 10) for n in range(9)]
    return "\n".join(["a0: &a0 {x: 1}", *lines])


def too_large():
    """Each suite's files, with the one to list first."""
    files = {f"f{n}.py": functions("{'n': range(500_000)}") for n in range(2000)}
    return {
        "YAML, a grid of 10^9": {"s.yaml": commands([1000] * 3)},
        "YAML, 1,000 grids of 10^6": {"s.yaml": commands([10] * 6, 1000)},
        "YAML, an alias bomb": {"s.yaml": bomb("[{}]")},
        "YAML, a merge-key bomb": {"s.yaml": bomb("{{<<: [{}]}}")},
        "YAML, a recursive alias": {"s.yaml": "benchmarks: &a [*a]"},
        "YAML, 10^6 levels": {"s.yaml": "[" * 10**6},
        "YAML, 50 MB": {"s.yaml": "#" * 50_000_000},
        "Python, a grid of 10^9": {"s.py": functions("dict.fromkeys('abc', range(1000))")},
        "Python, range(10**9)": {"s.py": functions("{'n': range(10**9)}")},
        "Python, an endless generator": {"s.py": functions("{'n': itertools.count()}")},
        "Python, 1,000 functions of 10^6": {"s.py": functions("{'n': range(10**6)}", 1000)},
        "Python, 2,000 files of 500,000": {
            "s.yaml": "benchmarks:\n" + "".join(f"- path: {name}\n" for name in files),
            **files,
        },
    }


def large(cases):
    return {
        "functions": {"s.py": functions(f"{{'m': range({cases // 100}), 'n': range(100)}}")},
        "commands": {"s.yaml": commands([cases // 100, 100])},
        "commands, one list": {"s.yaml": commands([cases])},
    }


def cpu_time():
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def seconds(files, arguments, *flags, cases=None):
    """Time a listing that gives this many cases, or else a refusal."""
    clock = cpu_time if arguments.cpu else time.perf_counter
    command = [sys.executable, "-P", "-m", "benchgate", "list", next(iter(files)), *flags]
    least = math.inf
    with tempfile.TemporaryDirectory() as folder:
        for name, text in files.items():
            Path(folder, name).write_text(text)
        for _ in range(arguments.tries):
            start = clock()
            done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
            least = min(least, clock() - start)
    is_refused = done.returncode == 2 and any(w in done.stderr for w in ("more than", "at most"))
    if not (done.stdout.count("::") == cases if cases else is_refused):
        raise SystemExit(f"{command} exited {done.returncode}: {done.stderr[-500:]}")
    return least


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=100_000, help="a multiple of 1,000")
    parser.add_argument("--tries", type=int, default=3)
    parser.add_argument("--cpu", action="store_true", help="use CPU time, on a busy machine")
    arguments = parser.parse_args()
    cases = arguments.cases

    one = seconds({"s.py": functions("{}")}, arguments, cases=1)
    rows = [("list one case", f"{one:.1f} s", None, True)]
    for name, files in too_large().items():
        taken = seconds(files, arguments)
        if name.startswith("Python"):
            name, taken = f"{name} (extra)", max(0, taken - one)
        target = f"under {MOST_TO_REFUSE} s"
        rows.append((f"refuse {name}", f"{taken:.1f} s", target, taken < MOST_TO_REFUSE))
    for name, files in large(cases).items():
        for flags in (["--json"], []):
            taken = seconds(files, arguments, *flags, cases=cases)
            what = " ".join([f"list {cases:,} {name}", *flags])
            figure = f"{taken:.1f} s, {taken / one:.1f}× one case"
            rows.append((what, figure, f"under {MOST_TO_LIST} s", taken < MOST_TO_LIST))
    report(rows)


if __name__ == "__main__":
    main()
