"""Whether a killed run loses or doubles a result, leaves a process, or is ever seen by half.

Each point is an operation of one stage (see killing.py) of `run` or `pr`, with a folder or MinIO as
the store. The run is then recovered as the manual says. One recovery in three is killed too.
"""

import argparse
import contextlib
import csv
import itertools
import json
import os
import random
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import boto3
import pandas as pd
import psutil
import pyarrow.fs
from targets import report

import benchgate
from benchgate.cli.export import export
from benchgate.errors import InputError

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from fixtures.minio import TOOLS, Minio
from fixtures.project import Project
from fixtures.scribe_endpoint import ScribeEndpoint

STAGES = ("resolve", "capture", "expand", "execute")
STAGES += ("consolidate", "upload", "merge", "report", "scribe")
COMMANDS = {
    "run": ["run", "steps.py", "--rounds", "1"],
    "pr": ["pr", "steps.py", "--base", "HEAD", "--budget", "0", "--threshold", "0.5"],
}
REPORTS = ["--markdown", "out/report.md"]
SETTINGS = list(itertools.product(COMMANDS, ("folder", "s3")))
CASES = 3
SECONDS_TO_END = 30
"""A parent that is importing torch sees that it is alone only afterwards."""
SUITE = f"""
    import os, subprocess
    from benchgate import benchmark

    @benchmark(params={{"n": list(range({CASES}))}})
    def step(n):
        with open(os.environ["TORCH_SET_UPS"], "a") as file:
            print(n, file=file)
        subprocess.Popen(["sleep", "120"], start_new_session=True)
        return lambda: None
"""


@dataclass(frozen=True)
class Kill:
    stage: str = "never"
    operation: int = 0
    signal: int = signal.SIGKILL


class Attempts:
    """One project, with a store and a scribe endpoint of its own, and the commands run in it."""

    def __init__(self, folder, mode, store, endpoint):
        self.mode, self.endpoint = mode, endpoint
        self.store = f"s3://killed/{folder.name}" if store == "s3" else str(folder / "store")
        self.project = Project(folder / "project")
        self.project.write("steps.py", SUITE)
        self.project.commit()
        self.set_ups, self.counts = folder / "set-ups", folder / "counts.json"
        self.project.environ |= {k: v for k, v in os.environ.items() if k.startswith("AWS_")}
        self.project.environ |= endpoint.environ
        self.project.environ |= {"BENCHGATE_STORE": self.store, "TORCH_SET_UPS": str(self.set_ups)}
        self.printed, self.kills, self.finished, self.journaled = "", [], set(), {}

    def command(self, arguments, kill):
        """Run it, check what a reader sees straight afterwards, and say if the kill was reached."""
        self.set_ups.write_text("")
        launcher = [sys.executable, "-P", Path(__file__).with_name("killing.py"), self.counts]
        done = subprocess.run(
            [*launcher, kill.stage, str(kill.operation), str(int(kill.signal)), *arguments],
            cwd=self.project.folder,
            env=self.project.environ,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            check=False,
        )
        self.printed += done.stdout
        killed = done.returncode in (-kill.signal, 128 + kill.signal)
        self.kills += [kill] * killed
        self.stored()
        self.check_that_no_process_is_left()
        assert killed or done.returncode == 0, f"exit {done.returncode}:\n{done.stdout}"
        assert "Traceback" not in done.stdout, done.stdout
        if self.mode == "run":
            self.note_what_finished()
        return killed

    def start(self, kill):
        return self.command([*COMMANDS[self.mode], *REPORTS], kill)

    def recover(self, kill, by_publish):
        if self.mode == "pr" or by_publish:
            if self.command(["publish"], kill):
                return True
            if self.stored():
                return False
        if self.mode == "pr":
            assert "95% interval" not in self.printed, "verdicts were shown, and then lost"
        elif run_id := re.search(r"^Run (\S+)", self.printed, re.MULTILINE):
            return self.command(["run", "--resume", run_id[1], *REPORTS], kill)
        return self.start(kill)

    def note_what_finished(self):
        begun = set(map(int, self.set_ups.read_text().split()))
        assert not begun & self.finished, f"finished cases were measured again: {begun}"
        self.finished |= set(range(max(begun, default=0)))
        for journal in self.project.folder.glob(".benchgate/runs/*/journal.jsonl"):
            for result in map(json.loads, journal.read_text().split("\n")[1:-1]):
                for found in result["measurements"]:
                    key = (result["case"]["id"], "head", found["metric"]["name"])
                    self.journaled.setdefault(key, found["value"])

    def check_that_no_process_is_left(self):
        deadline = time.monotonic() + SECONDS_TO_END
        while left := [
            process
            for process in psutil.process_iter(["cwd", "cmdline"])
            if Path(process.info["cwd"] or "/").is_relative_to(self.project.folder)
        ]:
            if time.monotonic() > deadline:
                for process in left:
                    process.kill()
                raise AssertionError(f"left running: {[each.info['cmdline'] for each in left]}")
            time.sleep(0.1)

    def stored(self):
        """Give the values in the store, which every reader must see whole or not at all."""
        loaded = rows(benchgate.load(self.store).to_dict("records"))
        for reader in (self.read_by_pandas, self.exported):
            seen = rows(reader())
            assert seen == loaded, f"{reader.__name__} gave {seen}, and load {loaded}"
        timed = Counter(side for _, side, metric, _ in loaded.elements() if metric == "time")
        whole = dict.fromkeys(["head", "base"] if self.mode == "pr" else ["head"], CASES)
        assert not loaded or timed == whole, f"not one whole run: {loaded}"
        return loaded

    def read_by_pandas(self):
        path, system = f"{self.store.removeprefix('s3://')}/results", None
        if self.store.startswith("s3://"):
            system = pyarrow.fs.S3FileSystem(
                access_key=os.environ["AWS_ACCESS_KEY_ID"],
                secret_key=os.environ["AWS_SECRET_ACCESS_KEY"],
                region=os.environ["AWS_DEFAULT_REGION"],
                endpoint_override=os.environ["AWS_ENDPOINT_URL"],
            )
        try:
            return pd.read_parquet(path, filesystem=system).to_dict("records")
        except FileNotFoundError:
            return []

    def exported(self):
        output = self.counts.with_name("export.csv")
        try:
            export("latest", format="csv", output=output, store=self.store)
        except InputError:  # The store has no run.
            return []
        return list(csv.DictReader(output.read_text(encoding="utf-8-sig").splitlines()))

    def check_the_end(self):
        """Give how many entries the scribe endpoint got twice."""
        stored = self.stored()
        assert stored, "the run is not in the store"
        assert all((*key, value) in stored for key, value in self.journaled.items()), "values moved"
        logged = rows(self.endpoint.entries())
        assert logged.keys() == stored.keys(), "the scribe endpoint and the store differ"
        # A batch is sent again only if the kill came before its answer was recorded.
        most = 1 + sum(kill.stage == "scribe" for kill in self.kills)
        assert max(logged.values()) <= most, "the scribe endpoint got a result twice"
        return logged.total() - len(logged)


def rows(records):
    return Counter((r["case_id"], r["side"], r["metric"], float(r["value"])) for r in records)


@contextlib.contextmanager
def attempts(root, mode, store):
    endpoint = ScribeEndpoint()
    threading.Thread(target=endpoint.server.serve_forever, args=(0.05,), daemon=True).start()
    try:
        yield Attempts(Path(tempfile.mkdtemp(dir=root)).resolve(), mode, store, endpoint)
    finally:
        endpoint.server.shutdown()
        endpoint.server.server_close()


def count_operations(root, setting):
    with attempts(root, *setting) as tried:
        tried.start(Kill())
        tried.check_the_end()
        return json.loads(tried.counts.read_text())


def try_point(root, operations, seed, index, number):
    """Give the kills that landed, the entries that were sent twice, and what went wrong."""
    chance = random.Random(f"{seed} {index}")
    turn, place = divmod(index, len(STAGES))
    stage, setting = STAGES[place], SETTINGS[(turn + place) % len(SETTINGS)]
    counts = operations[setting]
    operation, again = chance.randint(1, counts[stage]), Kill()
    if (turn + place) % 3 == 0:
        later = chance.choice([name for name in STAGES[max(place, 3) :] if name != "report"])
        again = Kill(later, chance.randint(1, max(1, counts[later] // 2)), number)
    while True:
        with attempts(root, *setting) as tried:
            try:
                if not tried.start(Kill(stage, operation, number)):
                    assert operation > 1, f"{stage} was never reached"
                    operation //= 2  # This time the stage took fewer operations.
                    continue
                if tried.recover(again, by_publish=chance.random() < 0.5):
                    tried.recover(Kill(), by_publish=chance.random() < 0.5)
                repeated, fault = tried.check_the_end(), None
            except AssertionError as error:
                repeated, fault = 0, str(error)
        where = ", then ".join(f"{kill.stage} {kill.operation}" for kill in tried.kills)
        print(f"{number.name} {' '.join(setting)}, {where}: {fault or 'ok'}", file=sys.stderr)
        return tried.kills, repeated, fault


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--points", type=int, default=50, help="for SIGKILL")
    parser.add_argument("--gentle", type=int, default=9, help="more, for Ctrl-C and SIGTERM")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=2)
    options = parser.parse_args()
    # A shell starts background jobs with Ctrl-C ignored, and children inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    gentle = itertools.islice(itertools.cycle([signal.SIGINT, signal.SIGTERM]), options.gentle)
    signals = [*[signal.SIGKILL] * options.points, *gentle]
    with contextlib.ExitStack() as stack:
        root = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        minio = Minio(shutil.which("minio") or TOOLS / "minio", root)
        stack.callback(minio.stop)
        minio.start()
        os.environ.pop("AWS_PROFILE", None)
        os.environ.update(minio.environ)
        boto3.Session().client("s3").create_bucket(Bucket="killed")
        pool = stack.enter_context(ThreadPoolExecutor(options.jobs))
        counted = pool.map(lambda setting: count_operations(root, setting), SETTINGS)
        operations = dict(zip(SETTINGS, counted, strict=True))
        outcomes = list(
            pool.map(lambda at: try_point(root, operations, options.seed, *at), enumerate(signals))
        )
    first = Counter(k[0].stage for k, _, _ in outcomes if k and k[0].signal == signal.SIGKILL)
    faults = sum(fault is not None for _, _, fault in outcomes)
    figures = {f"SIGKILL in {stage}": first[stage] for stage in STAGES} | {
        "Ctrl-C or SIGTERM": options.gentle,
        "recoveries that were killed too": sum(len(kills) > 1 for kills, _, _ in outcomes),
        "points after which a scribe batch was sent again": sum(r > 0 for _, r, _ in outcomes),
    }
    lines = [(what, str(figure), None, True) for what, figure in figures.items()]
    report([*lines, ("points with a fault", f"{faults} of {len(outcomes)}", "0", not faults)])


if __name__ == "__main__":
    main()
