import subprocess
import sys
import time

from benchgate.execution.workspace import logs

MIB = 1 << 20


def test_a_log_within_the_limit_is_untouched(tmp_path):
    log, text = tmp_path / "log", bytes(range(256)) * (MIB // 256)
    with logs.bounded(log):
        log.write_bytes(text)
    assert (log.read_bytes() == text, logs.was_cut(log)) == (True, False)


def test_a_flood_is_taken_off_the_disk_while_its_writer_runs_and_both_ends_stay(tmp_path):
    flood = "import os; os.write(1, b'first' + b'x' * (40 << 20)); input(); os.write(1, b'last')"
    log = tmp_path / "log"
    with (
        logs.bounded(log),
        log.open("ab") as output,
        subprocess.Popen([sys.executable, "-c", flood], stdin=subprocess.PIPE, stdout=output) as w,
    ):
        deadline = time.monotonic() + 60
        while (status := log.stat()).st_size < 40 * MIB or status.st_blocks * 512 > 33 * MIB:
            assert time.monotonic() < deadline
            time.sleep(0.01)
        w.communicate(b"\n")
    start, note, end = log.read_bytes().split(b"\n")
    assert start == b"first".ljust(logs.KEPT_BYTES, b"x")
    assert end == b"last".rjust(logs.KEPT_BYTES, b"x")
    assert b"cut" in note
    assert logs.was_cut(log)


def test_a_log_that_is_cut_again_keeps_its_first_start_and_its_latest_end(tmp_path):
    log = tmp_path / "log"
    for letter in (b"a", b"b", b""):
        with logs.bounded(log), log.open("ab") as output:
            output.write(letter * 2 * MIB)
    start, _, end = log.read_bytes().split(b"\n")
    assert (set(start), set(end)) == (set(b"a"), set(b"b"))


def test_the_last_lines_leave_out_what_an_earlier_process_printed(tmp_path):
    (log := tmp_path / "log").write_bytes(b"earlier\nnow \xff\n\n")
    assert logs.last_lines(log, len("earlier\n")) == ["now \ufffd"]
