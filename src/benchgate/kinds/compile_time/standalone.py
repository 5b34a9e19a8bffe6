"""``collect_all`` in a script that is run by itself."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NoReturn

from benchgate.authoring import Skipped, skip
from benchgate.harness import counting, devices
from benchgate.harness.counting.calls import UncountableError
from benchgate.kinds.compile_time.benchmark import Benchmark, enabled_metrics, name_of
from benchgate.kinds.compile_time.dashboards import LOGGER
from benchgate.kinds.compile_time.gpu import labels_needed, skipping_without_gpu
from benchgate.scribe.logger import make_scribe_logger

_RESTARTED = "BENCHGATE_RESTARTED_PID"
_CLEAN_UP = "import shutil, sys; sys.stdin.read(); shutil.rmtree(sys.argv[1])"


def collect(benchmark: Benchmark, first_folder: Path) -> dict[str, int]:
    """Count a benchmark's enabled metrics, and log them to scribe. A skipped one has no counts."""
    try:
        if labels_needed(benchmark):
            devices.require_gpu()
        with skipping_without_gpu():
            counts = _count(benchmark, first_folder)
    except Skipped as skipped:
        print(f"benchgate: {name_of(benchmark)} skipped: {skipped}", file=sys.stderr)
        return {}
    log = make_scribe_logger(LOGGER.name, LOGGER.source)
    for count in counts.values():
        log(name=name_of(benchmark), instruction_count=count)
    return counts


def _count(benchmark: Benchmark, first_folder: Path) -> dict[str, int]:
    metrics = enabled_metrics(benchmark)
    if not metrics:
        benchmark._prepare_once()
        return {}
    counter = counting.current_counter() or _restart(benchmark, first_folder)
    # Imported only now, because it imports Dynamo, which takes seconds.
    from benchgate.kinds.compile_time.measuring import count_iterations

    print(f"benchgate: counting {name_of(benchmark)} with {counter.source}", file=sys.stderr)
    try:
        counts = count_iterations(benchmark, metrics, benchmark._num_iterations, counter)
    except UncountableError as error:
        skip(str(error))
    return {metric: round(count.instructions) for metric, count in counts.items()}


def _restart(benchmark: Benchmark, first_folder: Path) -> NoReturn:
    """Replace this process with the same command under callgrind, which cannot attach to it."""
    if not _is_script() or os.environ.get(_RESTARTED) == str(os.getpid()):
        raise UncountableError(
            "there are no hardware counters, and only a script can be started again under "
            "callgrind; run it as `python script.py`, or name it in a suite"
        )
    try:
        launch = counting.find_launch(_folder_until_exit())
    except UncountableError as error:
        sys.exit(f"benchgate: cannot count {name_of(benchmark)}: {error}")
    print("benchgate: starting the script again under callgrind", file=sys.stderr, flush=True)
    sys.stdout.flush()
    os.chdir(first_folder)
    command = [*launch.wrapper, launch.python, *sys.orig_argv[1:]]
    os.execve(command[0], command, launch.variables | {_RESTARTED: str(os.getpid())})


def _is_script() -> bool:
    """Return whether ``__main__`` is a benchmark script. A notebook or pytest must not restart."""
    main = vars(sys.modules["__main__"])
    if sys.argv[0] != "-c" and not Path(main.get("__file__", "")).is_file():
        return False
    return any(isinstance(v, type) and issubclass(v, Benchmark) for v in main.values())


def _folder_until_exit() -> str:
    """Make a folder for callgrind, and start a process that deletes it when this one exits.

    Python cannot delete it itself, because callgrind writes there after Python has shut down.
    """
    folder = tempfile.mkdtemp(prefix="benchgate-")
    closed_at_exit, kept_open = os.pipe()
    os.set_inheritable(kept_open, True)
    subprocess.Popen(
        [sys.executable, "-I", "-S", "-c", _CLEAN_UP, folder],
        stdin=closed_at_exit,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    os.close(closed_at_exit)
    return folder
