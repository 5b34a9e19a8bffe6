import hashlib
import json
from datetime import UTC, datetime

import pytest

from benchgate.errors import InputError
from benchgate.kinds.grouped import export as instruction_counts
from benchgate.records.case import Case
from benchgate.records.metric import ALLOCATOR_INSTRUCTIONS, INSTRUCTIONS, TIME
from benchgate.records.result import Measurement, Result, Sample
from benchgate.records.run import Attempt, Run, RunInfo, Shard

EAGER = {"runtime": "Eager", "autograd": "Forward", "language": "Python", "threads": 1}
ADD = Case("grouped", "ops", r"a\/b/Case:  0", EAGER)
EXPLICIT = Case("grouped", "ops", "é", {"language": "C++", "threads": 2}, threads=2)
KEYS = [
    '{"label": ["a/b", "Case:  0"], "autolabels": {"runtime": "Eager", "autograd": "Forward", '
    '"language": "Python"}, "num_threads": 1}',
    '{"label": ["\\u00e9"], "autolabels": {"runtime": "", "autograd": "", "language": "C++"}, '
    '"num_threads": 2}',
]


def measured(metric, *values):
    return Measurement(metric, "", values[0], samples=tuple(Sample(0, v, 10) for v in values))


def shard(*results, target="local", end=20):
    positions, finished = {ADD.id: 0, EXPLICIT.id: 1}, datetime.fromtimestamp(end, UTC)
    return Shard(Attempt(target), {}, results, positions=positions, finished_at=finished)


def export(*shards):
    info = RunInfo("r1", "suite", datetime.fromtimestamp(10, UTC))
    return json.loads(instruction_counts.export(Run(info, shards)))


def test_keys_come_in_expansion_order_across_shards_and_failures_keep_theirs():
    measurements = (
        measured(TIME, 1e-6, 2e-6),
        measured(INSTRUCTIONS, 1000.25, 1001),
        measured(ALLOCATOR_INSTRUCTIONS, 100, 0),
    )
    document = export(
        shard(Result(EXPLICIT, "failed"), Result(Case("function", "ops", "f"), "ok"), end=30),
        shard(Result(ADD, "ok", "base"), Result(ADD, "ok", measurements=measurements)),
    )
    assert list(document["values"]) == KEYS
    assert document == {
        "version": -1,
        "md5": hashlib.md5("".join(KEYS).encode()).hexdigest(),
        "start_time": 10,
        "end_time": 30,
        "values": {
            KEYS[0]: {"times": [1e-6, 2e-6], "counts": [110_025, 100_100]},
            KEYS[1]: {"times": [], "counts": []},
        },
    }


def test_hardware_counts_have_no_allocator_part():
    result = Result(ADD, "ok", measurements=(measured(INSTRUCTIONS, 7),))
    assert export(shard(result))["values"][KEYS[0]]["counts"] == [700]


def test_only_the_standard_suite_is_version_zero(monkeypatch):
    run = shard(Result(ADD, "ok"))
    monkeypatch.setattr(instruction_counts, "_STANDARD_SUITE", export(run)["md5"])
    assert export(run)["version"] == 0


def test_two_machines_numbers_are_never_put_under_one_key():
    with pytest.raises(InputError, match="more than once"):
        export(shard(Result(ADD, "ok"), target="a"), shard(Result(ADD, "ok"), target="b"))


def test_a_run_with_no_grouped_case_is_refused():
    with pytest.raises(InputError, match='no cases of kind "grouped"'):
        export(shard(Result(Case("function", "ops", "f"), "ok")))
