from dataclasses import replace

import pytest

from benchgate.records.case import Case
from benchgate.records.metric import TIME
from benchgate.records.result import Measurement, Result
from benchgate.reports.json import run_json


def fused(graph, fuser, seconds=None, *, device="cpu", group="ir", method="wall", **details):
    case = Case("fuser", group, graph, {"fuser": fuser, "device": device})
    if seconds is None:
        return Result(case, "skipped", reason="no LLVM")
    return Result(case, "ok", measurements=(Measurement(TIME, method, seconds),), details=details)


def means(run):
    rows = run_json(run)["speedups"]
    return {(row["device"], row["fuser"]): (row["geometric_mean"], row["covers"]) for row in rows}


def test_the_table_marks_what_did_not_fuse_and_says_what_its_mean_covers(records, shown):
    run = records.run(
        [
            *(fused(graph, "no_fuser", 8e-3, fused=False) for graph in ("a", "b", "c")),
            *(fused(graph, "fuser1") for graph in ("a", "b", "c")),
            fused("a", "fuser3", 2e-3, fused=True),
            fused("b", "fuser3", 8e-3, fused=False),
            fused("c", "fuser3"),
        ]
    )
    for text in shown(run):
        parts = ["Speed-up over no_fuser on cpu", "4.00×", "(not fused) 1.00×", "2.00×"]
        assert sorted(parts, key=text.index) == parts
        assert "fuser3 covers 2 of 3 graphs, 1 of them not fused; it leaves out c." in text
    assert means(run) == {
        ("cpu", "fuser1"): (None, []),
        ("cpu", "fuser3"): (pytest.approx(2), ["a", "b"]),
    }


def test_a_baseline_is_of_the_same_graph_file_device_and_method(records):
    results = [
        fused("a", "no_fuser", 8),
        fused("a", "no_fuser", 3, group="other"),
        fused("a", "inductor", 2),
        fused("a", "inductor", 1, device="cuda"),
        fused("a", "fuser3", 1, method="another"),
    ]
    assert means(records.run(results)) == {
        ("cpu", "inductor"): (pytest.approx(4), ["ir::a()"]),
        ("cpu", "fuser3"): (None, []),
        ("cuda", "inductor"): (None, []),
    }


def test_a_baseline_from_base_or_from_other_hardware_is_not_used(records):
    run = records.run([replace(fused("a", "no_fuser", 8), side="base"), fused("a", "fuser3", 2)])
    shard = run.shards[0]
    other = {"head": replace(shard.environments["head"], fingerprint="other")}
    elsewhere = replace(shard, environments=other, results=(fused("a", "no_fuser", 8),))
    assert means(replace(run, shards=(shard, elsewhere))) == {("cpu", "fuser3"): (None, [])}
