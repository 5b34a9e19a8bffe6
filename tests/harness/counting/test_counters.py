"""Choosing a counter, and counting calls with it. The processor's counters are faked."""

import gc
import itertools
import os
import shutil
import subprocess
import sys
import threading

import pytest
import torch

from benchgate.harness import counting
from benchgate.harness.counting.calls import UncountableError


class Processor:
    """Stands in for torch's wrapper around perf_event_open."""

    def __init__(self):
        self.retired = 0

    def work(self, instructions):
        self.retired += instructions

    def start(self):
        return self.retired

    def end(self, handle):
        return self.retired - handle or 1


@pytest.fixture
def processor(monkeypatch):
    monkeypatch.delenv(counting.CHOICE, raising=False)
    monkeypatch.delenv("BENCHGATE_CACHE", raising=False)
    monkeypatch.setattr(torch._C, "_instruction_counter", fake := Processor())
    yield fake
    gc.unfreeze()


@pytest.mark.parametrize(("handle", "count"), [(-1, 2**64 - 1), (3, 2**64 - 1), (3, 0)])
def test_counters_that_fail_without_raising_are_not_used(processor, handle, count):
    processor.start, processor.end = lambda: handle, lambda _: count
    assert counting.current_counter() is None


def test_the_real_probe_prints_nothing(capfd, monkeypatch):
    monkeypatch.delenv(counting.CHOICE, raising=False)
    counting.current_counter()
    os.write(2, b"later")
    assert capfd.readouterr() == ("", "later")


@pytest.mark.skipif(not shutil.which("valgrind"), reason="no valgrind")
def test_under_callgrind_inductor_does_not_build_for_the_real_processor(monkeypatch, tmp_path):
    monkeypatch.delenv("BENCHGATE_CACHE", raising=False)
    monkeypatch.setenv(counting.CHOICE, "callgrind")
    monkeypatch.setenv("TORCHINDUCTOR_CPP_MARCH", "native")
    assert counting.find_launch(str(tmp_path)).variables["TORCHINDUCTOR_CPP_MARCH"] == ""


def test_working_counters_need_no_valgrind(processor, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", "")
    launch = counting.find_launch(str(tmp_path))
    assert (launch.wrapper, launch.variables["PYTHONHASHSEED"]) == ([], "0")


def test_with_no_valgrind_or_no_compiler_it_says_what_to_install(processor, monkeypatch, tmp_path):
    monkeypatch.setenv(counting.CHOICE, "callgrind")
    if shutil.which("valgrind"):
        for compiler, advice in [("no-such-cc", "apt install"), ("false", "valgrind-devel")]:
            monkeypatch.setenv("CC", compiler)
            with pytest.raises(UncountableError, match=advice):
                counting.find_launch(str(tmp_path))
    monkeypatch.setenv("PATH", "")
    with pytest.raises(UncountableError, match="apt install valgrind"):
        counting.find_launch(str(tmp_path))


def test_stretches_add_up_until_they_are_taken(processor):
    counter = counting.current_counter()
    for instructions in (30, 12):
        counter.start()
        processor.work(instructions)
        counter.stop()
        processor.work(1000)
    assert [counter.take().instructions for _ in range(2)] == [42, 0]


@pytest.mark.parametrize(("size", "calls"), [(500, 100), (5_000_000, 10), (10**9, 1)])
def test_a_larger_call_is_made_fewer_times(processor, size, calls):
    count = counting.current_counter().count_calls(lambda: processor.work(size))
    assert (count.instructions, count.block_calls) == (size, calls)


def test_early_costs_are_left_out_and_one_paid_every_hundredth_call_counts(processor):
    numbers = itertools.count()

    def call():
        number = next(numbers)
        processor.work(100 + 9000 * (number < 20) + 5000 * (number % 100 == 50))

    assert counting.current_counter().count_calls(call).instructions == 150


def in_a_thread():
    thread = threading.Thread(target=sum, args=[range(2_000_000)])
    thread.start()
    thread.join()


def in_a_process():
    subprocess.run([sys.executable, "-S", "-c", ""], check=True)


@pytest.mark.parametrize("call", [in_a_thread, in_a_process])
def test_work_that_the_calling_thread_hands_on_gives_no_count(processor, call):
    counter = counting.current_counter()
    counter.block_calls = 1
    with pytest.raises(UncountableError, match="other threads or processes"):
        counter.count_calls(call)


def test_a_loop_is_counted_without_the_cost_of_entering_it(processor):
    count = counting.current_counter().count_loop(lambda calls: processor.work(1303 + 5 * calls))
    assert count.instructions == 5
