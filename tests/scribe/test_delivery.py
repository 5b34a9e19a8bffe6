import json
import logging
import socket
import subprocess
import sys
import time
import traceback
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from benchgate.errors import InfrastructureError, InputError
from benchgate.scribe import delivery
from benchgate.scribe.delivery import Delivery, deliver
from benchgate.scribe.logger import make_scribe_logger
from benchgate.scribe.spool import Spool


def counts(endpoint):
    return [entry["count"] for entry in endpoint.entries()]


def reasons(spool):
    lines = (spool / "rejected.jsonl").read_text().splitlines()
    return [json.loads(line)["reason"] for line in lines]


def test_without_an_endpoint_entries_wait_and_nothing_heavy_loads(log, spool):
    assert deliver(spool) == Delivery(0, 0, 0, False)
    assert not spool.exists()
    log(count=1)
    assert deliver(spool) == Delivery(0, 1, 0, False)
    script = """
import pathlib, sys, benchgate.scribe.results, benchgate.scribe.delivery as delivery
assert delivery.deliver(pathlib.Path("spool")).waiting == 1
assert not {"httpx", "thriftpy2", "tenacity"} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_entries_go_once_in_order_in_batches_of_a_hundred(log, spool, endpoint):
    for count in range(250):
        log(count=count)
    assert deliver(spool) == Delivery(250, 0, 0, True)
    assert deliver(spool) == Delivery(0, 0, 0, True)
    assert [len(batch) for batch in endpoint.batches()] == [100, 100, 50]
    assert counts(endpoint) == list(range(250))
    assert endpoint.requests[0].query == {"structured": "true", "access_token": endpoint.token}


def test_any_value_survives_the_wire(log, spool, endpoint):
    logged = []

    @settings(derandomize=True, deadline=None, suppress_health_check=[HealthCheck.too_slow])
    @given(
        count=st.integers(-(2**63), 2**63 - 1),
        name=st.text(),
        loss=st.floats(allow_nan=False),
        notes=st.dictionaries(st.integers(-(2**31), 2**31 - 1), st.lists(st.text(), max_size=3)),
    )
    def log_one(**fields):
        log(**fields, blob=b"\xff\x00")
        logged.append(fields | {"blob": "\udcff\x00"})

    log_one()
    deliver(spool)
    assert [{key: entry[key] for key in logged[0]} for entry in endpoint.entries()] == logged


def test_json_lines_are_strict_and_carry_the_token_in_a_header(log, spool, endpoint, monkeypatch):
    monkeypatch.setenv("BENCHGATE_SCRIBE_FORMAT", "jsonl")
    log(count=2**63 - 1, loss=float("nan"), time=5)
    deliver(spool)
    expected = {"logger": "Step", "count": 2**63 - 1, "loss": None, "time": 5, "weight": 1}
    assert endpoint.entries() == [expected]
    assert endpoint.requests[0].query == {}
    assert endpoint.requests[0].headers["Authorization"] == f"Bearer {endpoint.token}"


def test_accepted_batches_are_not_sent_again_after_a_failure(log, spool, endpoint, waits):
    for count in range(150):
        log(count=count)
    endpoint.script = [200, 500, 500, 500, 500]
    with pytest.raises(InfrastructureError, match=r"answered 500.*100 entries sent, 50 kept"):
        deliver(spool)
    log(count=150)
    assert deliver(spool).sent == 51
    assert counts(endpoint) == list(range(151))


@pytest.mark.parametrize("answer", [429, 503, "drop"])
def test_a_passing_fault_is_retried(log, spool, endpoint, waits, answer):
    log(count=1)
    endpoint.script = [answer]
    assert deliver(spool).sent == 1
    assert endpoint.requests[0].status == answer
    assert counts(endpoint) == [1]


def test_an_unanswered_batch_is_kept_for_a_patient_delivery_and_not_repeated(
    log, spool, endpoint, waits, monkeypatch
):
    monkeypatch.setattr(delivery, "SECONDS", 0.5)
    log(count=1)
    endpoint.script = ["hang"]
    with pytest.raises(InfrastructureError, match=r"did not answer.*0 entries sent, 1 kept"):
        deliver(spool)
    endpoint.judge = lambda _: time.sleep(0.7) or 200
    assert deliver(spool, patient=True) == Delivery(1, 0, 0, True)
    assert [request.status for request in endpoint.requests] == ["hang", 200]


def refusing(bad):
    return lambda entries: 400 if any(entry["count"] in bad for entry in entries) else 200


def test_a_batch_that_is_too_large_goes_in_parts(log, spool, endpoint):
    for count in range(150):
        log(count=count)
    endpoint.judge = lambda entries: 413 if len(entries) > 30 else 200
    assert deliver(spool) == Delivery(150, 0, 0, True)
    assert counts(endpoint) == list(range(150))


def test_a_refused_entry_is_set_aside_whole_once_a_later_one_is_accepted(log, spool, endpoint):
    for count in range(120):
        log(count=count)
    log(count="unfit")
    endpoint.judge = refusing({0, 57, 119})
    with pytest.raises(InfrastructureError, match=r"400.*117 entries sent, 2 set aside.*2 kept"):
        deliver(spool)
    log(count=120)
    assert deliver(spool) == Delivery(1, 0, 2, True)
    assert counts(endpoint) == [n for n in range(121) if n not in (0, 57, 119)]
    assert reasons(spool)[:3] == ["the endpoint answered 400 Bad Request"] * 3
    assert not any((spool / "waiting").iterdir())

    aside = map(json.loads, (spool / "rejected.jsonl").read_text().splitlines())
    (spool / "logged.jsonl").write_text("".join(record["line"] + "\n" for record in aside))
    endpoint.judge = None
    deliver(spool)
    assert sorted(counts(endpoint)) == list(range(121))


@pytest.mark.parametrize("accepted", [0, 100])
def test_an_endpoint_that_refuses_everything_costs_no_entry(log, spool, endpoint, accepted):
    for count in range(accepted + 50):
        log(count=count)
    endpoint.judge = refusing(range(accepted, 150))
    with pytest.raises(InfrastructureError, match=f"400.*{accepted} entries sent, 50 kept"):
        deliver(spool)
    assert len(endpoint.requests) < 20
    with pytest.raises(InfrastructureError, match="0 entries sent, 50 kept"):
        deliver(spool, patient=True)
    assert not (spool / "rejected.jsonl").exists()
    log(count=150)
    assert deliver(spool, patient=True) == Delivery(1, 0, 50, True)


def test_retry_after_is_obeyed_up_to_a_limit(log, spool, endpoint, waits):
    log(count=1)
    endpoint.script = [(429, {"Retry-After": "7"}), (429, {"Retry-After": "3600"})]
    with pytest.raises(InfrastructureError, match="429"):
        deliver(spool)
    assert waits == [7]


def test_a_closed_port_fails_after_short_waits(log, spool, endpoint, waits, monkeypatch):
    log(count=1)
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{reserved.getsockname()[1]}"
        monkeypatch.setenv("SCRIBE_GRAPHQL_ENDPOINT", url)
        with pytest.raises(InfrastructureError, match=r"could not be reached.*1 kept"):
            deliver(spool)
    assert 0 < sum(waits) < 2


@pytest.mark.parametrize(("answer", "tries"), [(401, 1), (307, 1), (500, 4), ("drop", 4)])
def test_the_token_reaches_no_log_error_or_file(log, spool, endpoint, waits, caplog, answer, tries):
    caplog.set_level(logging.DEBUG)
    caplog.set_level(logging.DEBUG, "httpx")
    caplog.set_level(logging.DEBUG, "httpcore")
    log(count=1)
    endpoint.script = [answer] * tries
    with pytest.raises(InfrastructureError) as caught:
        deliver(spool)
    assert len(endpoint.requests) == tries
    assert (caught.value.__context__, caught.value.__cause__) == (None, None)
    stored = [path.read_text() for path in spool.rglob("*") if path.is_file()]
    assert deliver(spool).sent == 1
    seen = "".join([caplog.text, *traceback.format_exception(caught.value), *stored])
    assert "secret" in endpoint.token
    assert "secret" not in seen


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("SCRIBE_GRAPHQL_ENDPOINT", "127.0.0.1/logs?access_token=secret"),
        ("SCRIBE_GRAPHQL_ENDPOINT", "http://127.0.0.1:secret/"),
        ("SCRIBE_GRAPHQL_ACCESS_TOKEN", "secret\nsecret"),
        ("BENCHGATE_SCRIBE_FORMAT", "xml"),
    ],
)
def test_a_bad_setting_is_named_without_showing_the_token(
    spool, endpoint, monkeypatch, name, value
):
    monkeypatch.setenv(name, value)
    with pytest.raises(InputError, match=name) as caught:
        deliver(spool)
    assert "secret" not in "".join(traceback.format_exception(caught.value))


def test_unfit_entries_are_set_aside_and_block_nothing(log, spool, endpoint):
    log(count=1)
    log(count=2**64 - 1)
    log(count=1.5)
    log(name=3)
    log(notes={"a": []})
    make_scribe_logger("Needy", "struct NeedyLogEntry { 1: required i64 n }")()
    make_scribe_logger("Broken", "struct BrokenLogEntry { 1: Missing n }")(n=1)
    log(count=2)
    assert deliver(spool) == Delivery(2, 0, 6, True)
    assert counts(endpoint) == [1, 2]
    words = ["count: 18446744073709551615", "count: 1.5", "name: 3", "key 'a'", "required", "parse"]
    for word, reason in zip(words, reasons(spool), strict=True):
        assert word in reason


def test_a_torn_line_costs_only_itself(log, spool, endpoint):
    for count in (1, 2):
        log(count=count)
        with (spool / "logged.jsonl").open("a") as file:
            file.write('{"logger": "Step", "str')
    assert deliver(spool) == Delivery(2, 0, 2, True)
    assert counts(endpoint) == [1, 2]


def test_an_entry_of_a_newer_format_is_refused_by_name_and_kept(log, spool, endpoint):
    log(count=1)
    line = json.loads((spool / "logged.jsonl").read_text())
    assert line["format_version"] == 1
    (spool / "logged.jsonl").write_text(json.dumps(line | {"format_version": 2}) + "\n")
    with pytest.raises(InputError, match=r"spool/waiting has format version 2.*upgrade benchgate"):
        deliver(spool)
    assert (Spool(spool).count_waiting(), endpoint.requests) == (1, [])


def test_each_entry_is_encoded_with_its_own_version_of_the_struct(spool, endpoint):
    for number in (1, 2):
        make_scribe_logger("V", f"struct VLogEntry {{ {number}: i64 n }}")(n=7)
    deliver(spool)
    assert endpoint.entries() == [{"logger": "V", 1: 7}, {"logger": "V", 2: 7}]


def test_concurrent_writers_and_deliverers_lose_and_double_nothing(spool, endpoint):
    script = """
import sys
from benchgate.scribe.logger import make_scribe_logger
log = make_scribe_logger("Step", "struct StepLogEntry { 7: i64 count; 8: string name }")
for count in range(int(sys.argv[1]), 600, 3):
    log(count=count, name="x" * 9000)
"""
    writers = [subprocess.Popen([sys.executable, "-c", script, str(n)]) for n in range(3)]

    def deliver_while_they_write(_):
        while any(writer.poll() is None for writer in writers):
            deliver(spool)
        deliver(spool)

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(deliver_while_they_write, range(2)))
    assert sorted(counts(endpoint)) == list(range(600))
    assert [*(spool / "waiting").iterdir(), *(spool / "handled").iterdir()] == []
