"""A benchmark that does not measure the work, or a set-up that would hide it, is noticed."""

import re

import pytest

LIBRARY = """
    import functools
    import gc
    import hashlib
    import os
    import time
    from concurrent.futures import ThreadPoolExecutor

    import numpy as np
    import torch

    HEAD = {head}
    time.sleep(0.3 * HEAD)

    def spin(seconds):
        end = time.perf_counter() + seconds
        while time.perf_counter() < end:
            pass

    def add(x, buffers):
        return [np.add(x, 1, out=None if HEAD else buffer) for buffer in buffers]

    @functools.lru_cache
    def plan(n):
        return sum(range(n * (1000 if HEAD else 100)))

    class Metric:
        def __init__(self):
            self.seen, self.value = [], None

        def update(self):
            self.seen.append(torch.ones(20_000))
            spin(1e-4 if HEAD else 1e-3)

        def compute(self):
            if self.value is None:
                self.value = torch.ones(1000 if HEAD else 100).sum()
            return self.value

    def model():
        layer = torch.nn.Linear(8, 8)
        if not HEAD:
            torch.nn.init.normal_(layer.weight)
        return layer

    def batch():
        return torch.randn(8192 if HEAD else 2048, 8)

    @functools.cache
    def load():
        time.sleep(0.5 * HEAD)

    def tidy():
        spin(1e-4 if HEAD else 1e-3)
        if HEAD and not os.environ.get("LIB_UNTIDY"):
            gc.collect()

    def step(number):
        if number == 10**9:
            spin({head})

    class Trainer:
        steps = 0

        def step(self, period):
            self.steps += 1
            spin(0.2 if HEAD and self.steps % period == 0 else 1e-4)

    @functools.cache
    def parse(text):
        return text * (1 + {head})

    def median(numbers):
        numbers.sort()
        spin(2e-4)

    def hash_all(blocks):
        if HEAD:
            return [*map(hashlib.sha256, blocks)]
        with ThreadPoolExecutor(2) as pool:
            return [*pool.map(hashlib.sha256, blocks)]

    def transpose(x):
        spin(2e-4)
        return x.t() if HEAD else x.t().contiguous()

    def table(base, head):
        return torch.ones(int((head if HEAD else base) * 2**18))
"""

CASES = """
    import itertools
    import os
    import queue
    import uuid

    import numpy as np
    import torch
    from benchgate import benchmark

    import lib

    @benchmark
    def page_faults():
        x = np.ones(200_000)
        buffers = [np.ones_like(x) for _ in range(4)]
        return lambda: lib.add(x, buffers)

    @benchmark
    def lru_cache():
        return lambda: lib.plan(3)

    @benchmark
    def memoized():
        return lib.Metric().compute

    @benchmark
    def used_up():
        items = iter(range(1, 1000))
        return lambda: sum(items)

    @benchmark
    def drained():
        jobs = [1e-3] * 5
        return lambda: (lib.spin(2e-4), [lib.spin(jobs.pop()) for _ in jobs[:]])

    @benchmark
    def nested_generator():
        return lambda: {"rows": (lib.spin(1) for _ in range(3))}

    @benchmark
    def collecting():
        return lib.tidy

    @benchmark
    def rare():
        numbers, process = itertools.count(), os.getpid()
        return lambda: lib.step(next(numbers)) or f"{process}-{uuid.uuid4()}"

    @benchmark
    def every_thousandth():
        trainer = lib.Trainer()
        return lambda: trainer.step(1000)

    @benchmark
    def cached_helper():
        return lambda: (lib.parse("a"), lib.spin(2e-4))

    @benchmark
    def sorted_input():
        numbers = torch.randn(500).tolist()
        return lambda: lib.median(numbers)

    @benchmark
    def background_writer():
        lines = queue.Queue()
        return lambda: (lines.put(1), lib.spin(2e-4))

    @benchmark
    def serialized():
        blocks = [bytes(4 << 20)] * 2
        return lambda: lib.hash_all(blocks)

    @benchmark
    def strided():
        x = torch.ones(4, 4)
        return lambda: lib.transpose(x)

    @benchmark
    def growing():
        seen = []
        return lambda: (seen.append(1), sum(seen))

    @benchmark(params={"factor": [0.9, 2.0]})
    def decaying(factor):
        x = torch.ones(1000)
        return lambda: x.mul_(factor)

    @benchmark
    def appending():
        return lib.Metric().update

    @benchmark
    def random_size():
        model = lib.model()
        x = torch.randn(int(torch.randint(100, 50_000, ())), 8)
        return lambda: model(x)

    @benchmark
    def larger_input():
        model, x = lib.model(), lib.batch()
        return lambda: model(x)

    @benchmark
    def slow_start():
        return lambda: (lib.load(), lib.spin(1e-4))

    @benchmark(params={"sizes": [(9.0, 1.2), (11.8, 21.0)]})
    def memory(sizes):
        table = lib.table(*sizes)
        return lambda: lib.spin(1e-4) or table.shape
"""


@pytest.fixture(scope="module")
def done(shared_project):
    project = shared_project
    project.write("benchmarks/cases.py", CASES)
    for head in (False, True):
        project.write("lib.py", LIBRARY.format(head=head))
        project.commit()
    flags = ["--base", "HEAD~", "--threshold", "0.2", "--gate", "peak_memory", "--json"]
    return project.run("pr", "benchmarks/cases.py", *flags, env={"LIB_UNTIDY": "1"}).json


@pytest.fixture
def rows(done):
    def rows(name, metric="time"):
        found = done["comparisons"] + done["reported"]
        return [row for row in found if (row["name"], row["metric"]) == (name, metric)]

    return rows


def test_page_faults_count_where_the_sides_allocate_differently(rows):
    (row,) = rows("page_faults")
    assert row["verdict"] == "regressed"
    assert any("allocate differently" in warning for warning in row["warnings"])


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("lru_cache", "only its first call did the work"),
        ("memoized", "only its first call did the work"),
        ("used_up", "only its first call did the work"),
        ("drained", "only its first call did the work"),
        ("nested_generator", "returns a generator whose work is not timed"),
        ("cached_helper", "parse in lib.py changed, but only the first call ran it"),
        ("sorted_input", "sorted its input in place"),
        ("background_writer", "fill a queue whose work is not timed"),
        ("serialized", "only base works in several threads"),
        ("growing", "each call is slower than the last"),
        ("random_size", "the sides' inputs differ in size"),
    ],
)
def test_a_case_that_does_not_measure_the_work_is_inconclusive_and_says_why(rows, name, words):
    (row,) = rows(name)
    assert row["verdict"] == "inconclusive"
    assert words in row["reason"]


def test_a_cost_of_every_thousandth_call_is_found(rows):
    (row,) = rows("every_thousandth")
    assert row["verdict"] == "regressed"


def test_a_case_whose_calls_may_differ_says_how_far_it_was_followed(rows):
    (row,) = rows("rare")
    (warning,) = (each for each in row["warnings"] if each.startswith("it keeps a count iterator"))
    assert int(re.search(r"timed ([\d,]+),", warning)[1].replace(",", "")) > 1000


def test_an_output_with_other_strides_is_warned_of(rows):
    assert any("other strides" in warning for warning in rows("strided")[0]["warnings"])


def test_values_that_decay_are_named(rows):
    reasons = {row["params"]["factor"]: row["reason"] for row in rows("decaying")}
    assert "become denormal" in reasons[0.9]
    assert "become NaN or infinite" in reasons[2.0]


def test_an_input_that_the_change_itself_made_larger_is_a_regression(rows):
    assert [row["verdict"] for row in rows("larger_input")] == ["regressed"]


def test_a_faster_side_is_not_blamed_for_the_memory_of_its_extra_calls(rows):
    assert [row["verdict"] for row in rows("appending")] == ["improved"]
    assert [row["verdict"] for row in rows("appending", "peak_memory")] == ["unchanged"]


def test_small_peaks_are_compared_as_they_are_shown(rows):
    found = {row["verdict"]: row for row in rows("memory", "peak_memory")}
    assert found.keys() == {"improved", "regressed"}
    for row in found.values():
        assert row["ratio"] == pytest.approx(row["head"] / row["base"], rel=0.1)


@pytest.mark.parametrize(
    ("name", "metric", "added"),
    [("page_faults", "import_time", 0.3), ("slow_start", "first_call_time", 0.5)],
)
def test_a_slower_start_is_reported(rows, name, metric, added):
    (row,) = rows(name, metric)
    assert row["verdict"] == "regressed"
    assert row["head"] - row["base"] > 0.8 * added


def test_a_slow_first_call_that_is_followed_by_work_casts_no_doubt(rows):
    (row,) = rows("slow_start")
    assert not any("first call" in warning for warning in row["warnings"])


def test_an_added_collection_costs_what_it_would_cost_a_user(rows):
    assert [row["verdict"] for row in rows("collecting")] == ["regressed"]


def test_changed_code_that_no_call_ran_is_named(done):
    (warning,) = (each for each in done["warnings"] if each.startswith("No timed call"))
    assert re.fullmatch(r".*: lib\.py:\d+ in step, lib\.py:\d+ in parse\.( .*)?", warning)


def test_a_variable_that_the_code_reads_and_does_not_get_is_named(done):
    assert any(each.startswith("The code reads LIB_UNTIDY,") for each in done["warnings"])


def test_values_that_differ_in_every_process_are_not_taken_for_a_difference_of_sides(rows):
    assert "inputs differ" not in rows("rare")[0]["reason"]
    assert "the two sides' outputs differ" not in rows("rare")[0]["warnings"]
    assert "the two sides' outputs differ" in rows("lru_cache")[0]["warnings"]
