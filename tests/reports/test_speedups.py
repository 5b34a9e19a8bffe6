from dataclasses import replace

import pytest

from benchgate.plugins import Baseline, Kind
from benchgate.records.case import Case
from benchgate.records.metric import TIME
from benchgate.records.result import Measurement, Result, Sample
from benchgate.reports.json import run_json
from benchgate.reports.speedups import speedup_tables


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
        parts = ["Speed-up over no_fuser on cpu", "4.00×", "(not fused) ~1.00×", "2.00×"]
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


def cells(run, fuser):
    (table,) = speedup_tables(run)
    return table.columns[fuser]


def test_a_speed_up_that_drift_could_explain_is_marked(records, shown):
    unsteady = replace(
        fused("c", "fuser3", 1), measurements=(Measurement(TIME, "wall", 1, spread=0.4),)
    )
    baselines = [fused(graph, "no_fuser", 2) for graph in "abc"]
    run = records.run([*baselines, fused("a", "fuser3", 1.8), fused("b", "fuser3", 3), unsteady])
    assert cells(run, "fuser3") == ["~1.11×", "0.67×", "~2.00×", "~1.14×"]
    assert all("was timed by itself" in text for text in shown(run))


def test_any_speed_up_from_a_busy_machine_is_marked(records):
    waited = Measurement(TIME, "wall", 9, samples=(Sample(0, 9, disturbed=True),))
    baseline = replace(fused("a", "no_fuser", 9), measurements=(waited,))
    run = records.run([baseline, fused("a", "fuser3", 1)])
    assert cells(run, "fuser3") == ["~9.00×"] * 2
    assert run_json(run)["speedups"][0]["graphs"]["a"]["noise"] is None


def test_a_large_slowdown_is_not_rounded_to_zero(records):
    run = records.run([fused("a", "no_fuser", 1), fused("a", "fuser3", 400)])
    assert cells(run, "fuser3") == ["0.0025×"] * 2


def test_a_device_on_which_no_fuser_was_measured_has_no_table(records):
    assert not speedup_tables(records.run([fused("a", "no_fuser"), fused("a", "fuser3")]))


def test_any_kind_that_declares_a_baseline_gets_the_table_in_its_own_words(records, monkeypatch):
    kind = Kind(object, "unused", baseline=Baseline("impl", "torch", row="size"))
    monkeypatch.setattr("benchgate.reports.speedups.find_kind", {"sorts": kind}.get)
    results = [
        Result(
            Case(name, "ops", "sort", {"impl": impl, "n": 8}),
            "ok",
            measurements=(Measurement(TIME, "wall", seconds),),
        )
        for name in ("sorts", "uninstalled")
        for impl, seconds in (("torch", 6e-3), ("ours", 2e-3))
    ]
    (table,) = speedup_tables(run := records.run(results))
    assert (table.title, table.heading) == ("Speed-up over torch", "size")
    assert table.columns == {"torch": ["6.00 ms", ""], "ours": ["3.00×", "3.00×"]}
    (row,) = run_json(run)["speedups"]
    assert row["impl"] == "ours"
    assert row["sizes"] == {"sort(n=8)": {"status": "ok", "speedup": 3, "noise": 1.25}}
