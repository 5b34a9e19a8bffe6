"""One comparison whose cases each grow in another way, and what it says of lines and counts."""

import json

import pandas as pd
import pytest

BASE = """
import copy
import time

import torch


def moved(x):
    time.sleep(0.002)
    return x


def edited(x):
    x = moved(x)
    return x + 1


def copied(table):
    return {key: copy.deepcopy(value) for key, value in table.items()}


def guarded(table, overrides):
    if not overrides:
        return table
    return copied(table) | overrides


def spun():
    total = 0
    for n in range(2000):
        total += n


def synced(x):
    return x.sum()


def held(x):
    return x.sum()


def scale(x, step):
    return x * 2
"""
HEAD = """
import copy
import time

import torch


def edited(x):
    x = moved(x)  # Only a comment is new.
    time.sleep(0.001)
    return x + 1


def copied(table):
    return {key: copy.deepcopy(value) for key, value in table.items()}


def guarded(table, overrides):
    if overrides is None:
        return table
    return copied(table) | overrides


def spun():
    total = 0
    for n in range(6000):
        total += n


def synced(x):
    return x.sum().cpu()


def held(x):
    scratch = torch.ones(1 << 22)
    return x.sum() + scratch[0] - 1


def scale(x, step):
    print(end="")
    return x * 2 if step else x


def moved(x):
    time.sleep(0.002)
    return x
"""
BENCHMARKS = """
import itertools
import random

import lib
import torch
from benchgate import benchmark

x = torch.ones(8)

@benchmark(threshold=0.1)
def edited():
    return lambda: lib.edited(x)

@benchmark(threshold=0.1)
def guarded():
    table = {n: [n] for n in range(100)}
    return lambda: lib.guarded(table, {})

@benchmark(threshold=0.1)
def spun():
    return lib.spun

@benchmark(threshold=0.9)
def synced():
    return lambda: lib.synced(x)

@benchmark(threshold=0.9)
def held():
    return lambda: lib.held(x)

@benchmark(threshold=0.9)
def varying():
    return lambda: [x.neg().cpu() for _ in range(random.randrange(1, 9))][0]

@benchmark(threshold=0.9)
def compiled():
    function, steps = torch.compile(lib.scale, backend="eager"), itertools.cycle("abcdefghijkl")
    return lambda: function(x, next(steps))
"""


@pytest.fixture(scope="module")
def done(shared_project):
    project = shared_project
    project.write("lib.py", BASE)
    project.write("bench.py", BENCHMARKS)
    base = project.commit()
    project.git("remote", "add", "origin", "git@github.com:o/r.git")
    project.write("lib.py", HEAD)
    head = project.commit()
    reports = ["--markdown", "out.md", "--html", "out.html", "--json"]
    done = project.run("pr", "bench.py", "--base", base, "--gate", "host_syncs", *reports)
    done.head = head
    return done


def number(text):
    return HEAD.lstrip("\n").splitlines().index(text) + 1


def row(done, name, metric):
    rows = [*done.json["comparisons"], *done.json["reported"]]
    return next(c for c in rows if (c["name"], c["metric"]) == (name, metric))


def explanation(done, name):
    return next(e for e in done.json["explanations"] if e["id"] == row(done, name, "time")["id"])


def first_line(done, name, metric):
    return next(m for m in explanation(done, name)["metrics"] if m["metric"] == metric)["lines"][0]


def test_the_new_line_comes_first_and_moved_code_is_not_blamed(done):
    first, *others = explanation(done, "edited")["lines"]
    assert (first["file"], first["line"]) == ("lib.py", number("    time.sleep(0.001)"))
    assert (first["function"], first["changed"], first["base_seconds"]) == ("edited", True, 0)
    assert all(each["head_seconds"] < 1.5 * each["base_seconds"] + 2e-4 for each in others)


def test_old_code_that_now_runs_is_charged_to_the_changed_branch(done):
    first = explanation(done, "guarded")["lines"][0]
    assert (first["source"], first["within"]) == ("if overrides is None:", "copied")
    assert first["head_seconds"] > row(done, "guarded", "time")["head"] / 2


def test_a_tight_loop_is_not_lost_in_the_tracers_own_cost(done):
    assert explanation(done, "spun")["lines"][0]["source"] == "for n in range(6000):"


def test_a_first_sync_fails_its_gate_and_is_tied_to_its_line(done):
    found = row(done, "synced", "host_syncs")
    assert (found["verdict"], found["base"], found["head"]) == ("regressed", 0, 1)
    assert found in done.json["comparisons"]
    assert first_line(done, "synced", "host_syncs")["source"] == "return x.sum().cpu()"


@pytest.mark.parametrize("metric", ["peak_memory", "allocated_bytes"])
def test_memory_is_tied_to_its_line(done, metric):
    line = first_line(done, "held", metric)
    assert (line["line"], line["head"]) == (number("    scratch = torch.ones(1 << 22)"), 1 << 24)


def test_a_count_that_varies_says_so_and_is_not_gated(done):
    found = row(done, "varying", "host_syncs")
    assert found in done.json["reported"]
    assert found["verdict"] == "inconclusive"
    assert "host_syncs is not gated: on head, it varies" in found["warnings"][0]


def test_a_graph_break_comes_with_its_line_and_dynamos_reason(done):
    line = first_line(done, "compiled", "graph_breaks")
    assert line["source"] == 'print(end="")'
    assert "builtin" in line["within"]
    assert row(done, "compiled", "recompiles")["verdict"] == "regressed"


def test_the_recompile_limit_is_said_beside_the_verdict(done):
    assert "recompile limit on head," in row(done, "compiled", "time")["reason"]
    assert "recompile limit" not in row(done, "edited", "time")["reason"]


def test_every_report_shows_the_source_and_links_to_the_commit(done, shared_project):
    link = f"https://github.com/o/r/blob/{done.head}/lib.py#L{number('    time.sleep(0.001)')}"
    pages = [(shared_project.folder / name).read_text() for name in ("out.md", "out.html")]
    assert all("time.sleep(0.001)" in text for text in (done.stderr, *pages))
    assert all(link in page for page in pages)
    assert 'class="hot changed"' in pages[1]


def test_both_profiles_are_exported_from_the_store_for_speedscope(done, shared_project):
    file = json.loads(shared_project.run("export", "latest", "--format", "speedscope").stdout)
    sleep = f"edited:{number('    time.sleep(0.001)')}"
    seconds = {
        profile["name"]: sum(
            weight
            for stack, weight in zip(profile["samples"], profile["weights"], strict=True)
            if file["shared"]["frames"][stack[-1]]["name"] == sleep
        )
        for profile in file["profiles"]
    }
    assert seconds["edited on local, base"] == 0 < seconds["edited on local, head"]


def test_a_plain_run_stores_the_counts_and_leaves_out_one_that_varies(done, shared_project):
    run = shared_project.run("run", "bench.py", "-k", "held", "-k", "varying", "--json").json
    rows = pd.read_parquet(shared_project.folder / ".benchgate/store/results")
    rows = rows[rows.run_id == run["run_id"]].set_index(["name", "metric"])
    assert rows.loc["held", "operator_calls"].value == 5
    assert ("varying", "host_syncs") not in rows.index
    assert "host_syncs is left out: it varies" in " ".join(run["cases"][1]["warnings"])
