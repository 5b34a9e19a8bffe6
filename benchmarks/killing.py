"""The ``benchgate`` command, sent a signal just before the n-th operation of one stage.

    python killing.py COUNTS STAGE N SIGNAL ARGUMENT...

Late stages last milliseconds, which no timer would hit. If the command gets to its end, each
stage's number of operations is written to the file COUNTS.
"""

import atexit
import json
import os
import sys
import threading
from collections import Counter
from pathlib import Path

from benchgate.cli import main

STAGES = {
    "resolve": "resolve",
    "_try_the_store": "resolve",
    "prepare_sides": "resolve",
    "capture": "capture",
    "expand": "expand",
    "execute": "execute",
    "consolidate": "consolidate",
    "upload": "upload",
    "merge": "merge",
    "write_file": "report",
    "post_verdict": "report",
    "spool": "scribe",
    "deliver_spool": "scribe",
}
"""By the name of a function of benchgate. The outermost on the stack counts."""
OPERATIONS = {
    *("open", "os.rename", "os.remove", "os.mkdir", "os.truncate", "os.utime", "fcntl.flock"),
    *("subprocess.Popen", "os.killpg", "socket.connect", "socket.sendmsg", "http.client.send"),
}
LIBRARIES = (sys.prefix, sys.base_prefix)


def current_stage():
    # The main thread's, since uploads go through a pool.
    frame, stage = sys._current_frames().get(threading.main_thread().ident), None
    while frame:
        module = frame.f_globals.get("__name__", "")
        if module.startswith("importlib."):
            return None
        if module.startswith("benchgate."):
            stage = STAGES.get(frame.f_code.co_name, stage)
        frame = frame.f_back
    return stage


def watch(event, details):
    if event not in OPERATIONS or (event == "open" and str(details[0]).startswith(LIBRARIES)):
        return
    if stage := current_stage():
        counts[stage] += 1
        if (stage, counts[stage]) == (wanted, int(number)):
            os.kill(os.getpid(), int(signal))


counts = Counter()
path, wanted, number, signal = sys.argv[1:5]
del sys.argv[1:5]
atexit.register(lambda: Path(path).write_text(json.dumps(counts)))
sys.addaudithook(watch)
main()
