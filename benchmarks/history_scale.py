"""The cost of reading a year of nights, from a folder and from MinIO, and of a tenth of one.

Each figure is from a fresh process. Its imports are not timed, but they count towards its memory.
"""

import argparse
import multiprocessing
import os
import shutil
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import boto3
import pandas  # noqa: F401
from stored_year import case, write_year
from targets import report

from benchgate import load
from benchgate.history.reading import read_history
from benchgate.pipeline.nightly import write_site
from benchgate.store.filters import Filter
from benchgate.store.index import update_index
from benchgate.store.location import open_store

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
from fixtures.minio import TOOLS, Minio

GIGABYTE = 1e9


def rows(url):
    assert len(load(url, case_id=case(7).id, metric="time", mode="run"))


def series(url):
    (_,) = read_history(
        open_store(url), Filter({"case_id": [case(7).id], "metric": ["time"]})
    ).series


def index(url):
    update_index(open_store(url))


def night(url):
    write_site(open_store(url))


def timed(work, url):
    started = time.perf_counter()
    work(url)
    # Not getrusage, whose peak a new process inherits from the one that started it.
    status = Path("/proc/self/status").read_text()
    return time.perf_counter() - started, 1024 * int(status.split("VmHWM:")[1].split()[0])


def fresh(work, url):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(timed, work, url).result()


def loading(place, url, limit):
    yield f"{place}: one series with no index", f"{fresh(rows, url)[0]:.2f} s", "", True
    yield f"{place}: indexing every night at once", f"{fresh(index, url)[0]:.0f} s", "", True
    for what, work in (("through load()", rows), ("with its changes", series)):
        seconds, _ = fresh(work, url)
        yield f"{place}: one series {what}", f"{seconds:.2f} s", f"< {limit} s", seconds < limit


def from_minio(source, folder):
    if not (executable := shutil.which("minio") or shutil.which("minio", path=TOOLS)):
        return [("MinIO", "skipped: no minio", "", True)]
    server = Minio(executable, folder)
    server.start()
    try:
        os.environ.pop("AWS_PROFILE", None)
        os.environ.update(server.environ)
        boto3.client("s3").create_bucket(Bucket="year")
        store = open_store("s3://year")
        for top in ("results", "nightly"):
            for name in source.files(top):
                store.write(f"{top}/{name}", source.read(f"{top}/{name}"))
        return list(loading("MinIO", store.url, 5))
    finally:
        server.stop()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nights", type=int, default=365)
    parser.add_argument("--cases", type=int, default=5000)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        whole, tenth = open_store(f"{name}/whole"), open_store(f"{name}/tenth")
        write_year(whole, given.nights, given.cases)
        write_year(tenth, given.nights, given.cases // 10)
        update_index(tenth)
        found = [*loading("Folder", whole.url, 2), *from_minio(whole, Path(name))]
        seconds, memory = fresh(night, whole.url)
        few_seconds, little_memory = fresh(night, tenth.url)
    growth = seconds / few_seconds, memory / little_memory
    found += [
        ("Nightly analysis and site", f"{seconds:.0f} s", "< 120 s", seconds < 120),
        ("  peak memory", f"{memory / GIGABYTE:.2f} GB", "< 2 GB", memory < 2 * GIGABYTE),
        (
            "  time, over that for a tenth of the cases",
            f"{growth[0]:.1f}×",
            "≤ 12×",
            growth[0] <= 12,
        ),
        ("  memory, likewise", f"{growth[1]:.1f}×", "≤ 12×", growth[1] <= 12),
    ]
    report(found)


if __name__ == "__main__":
    main()
