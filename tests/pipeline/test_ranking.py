"""Implementations against a baseline, in one real run."""

import pytest

BENCHMARKS = """
import time

import torch
from benchgate import benchmark, timed


@benchmark(params={"impl": ["slow", "quick"], "ms": [2]}, baseline={"impl": "slow"})
def waiting(impl, ms):
    def call():
        end = time.perf_counter() + ms / (1000 if impl == "slow" else 4000)
        while time.perf_counter() < end:
            pass
        return 1.0

    return call


def one_wrong(x):
    y = x * 2
    y[765_432] += 1
    return y


def make(impl, x):
    if impl == "constant":
        answer = torch.randn(len(x), generator=torch.Generator().manual_seed(0)) * 2
        return lambda: answer.clone()
    if impl == "cached":
        cache = []
        return lambda: (cache or cache.append(x * 2) or cache)[0].clone()
    if impl == "precomputed":
        answer = x * 2
        return lambda: answer
    function = {"torch": lambda x: x * 2, "half": lambda x: x.half() * 2, "one_wrong": one_wrong}
    function = function[impl]
    return lambda: function(x)


IMPLS = ["torch", "half", "one_wrong", "constant", "cached", "precomputed"]


@benchmark(params={"impl": IMPLS}, baseline={"impl": "torch"})
def double(impl):
    return make(impl, torch.randn(1_000_000))


@benchmark(
    params={"impl": ["torch", "half"]}, baseline={"impl": "torch"}, tolerance={torch.float16: 1e-6}
)
def strict(impl):
    return make(impl, torch.randn(100))


@benchmark(
    params={"impl": ["torch", "one"]}, baseline={"impl": "torch"}, tolerance={torch.float32: 1e999}
)
def unchecked(impl):
    return lambda: torch.full((4,), float(impl == "one"))


def ranked(*impls, **options):
    return benchmark(params={"impl": ["torch", *impls]}, baseline={"impl": "torch"}, **options)


@ranked("wrong")
def gradient(impl):
    x, function = torch.randn(8, requires_grad=True), torch.sin if impl == "torch" else torch.exp
    return lambda: function(x).sum().backward()


@ranked("wrong", "right")
def written(impl):
    x = torch.randn(8)
    out = torch.full([8], 0.0 if impl == "torch" else 1.0)
    count = 1 if impl == "wrong" else 8

    def call():
        out[:count] = x[:count].sin()

    return call


@ranked("wrong")
def prepared(impl):
    def call(y):
        y.neg_() if impl == "torch" else y.abs_()

    return timed(call, before=torch.randn(8).clone)


@ranked("wrong", "right")
def keyed(impl):
    x = torch.randn(8)
    keys = {"torch": ["low", "high"], "wrong": ["high", "low"], "right": ["high", "low"]}[impl]
    return lambda: dict(zip(keys, x.aminmax()[:: -1 if impl == "right" else 1]))


@ranked("right")
def in_place(impl):
    x = torch.randn(8)
    return x.neg if impl == "torch" else x.neg_


@ranked("right", tolerance=(0, 1))
def rounded(impl):
    x, function = torch.randn(99) * 9, torch.floor if impl == "torch" else torch.round
    return lambda: function(x).to(torch.int8)
"""


@pytest.fixture(scope="module")
def done(shared_project):
    shared_project.write("bench.py", BENCHMARKS)
    done = shared_project.run("run", "bench.py", "--rounds", 2, "--html", "out.html", "--json")
    done.cases = {(case["name"], case["params"]["impl"]): case for case in done.json["cases"]}
    return done


def test_a_speed_up_has_an_interval_and_the_baselines_is_one(done):
    found = done.cases["waiting", "quick"]["speedup"]
    assert found["low"] <= found["value"] <= found["high"]
    assert found["value"] == pytest.approx(4, rel=0.25)
    assert done.cases["waiting", "slow"]["speedup"] == {"value": 1, "low": 1, "high": 1}


def test_one_wrong_element_in_a_million_fails_its_case_alone(done):
    case = done.cases["double", "one_wrong"]
    assert (done.returncode, case["status"], "speedup" in case) == (3, "failed", False)
    assert "1 of 1,000,000 elements are wrong, the worst at [765432]" in case["reason"]


@pytest.mark.parametrize("impl", ["constant", "cached", "precomputed"])
def test_an_answer_that_does_not_follow_its_inputs_fails(done, impl):
    assert "its output differs from that of impl='torch'" in done.cases["double", impl]["reason"]


def test_what_a_call_writes_and_a_dict_s_keys_count_as_its_output(done):
    judged = {
        key: case["status"] for key, case in done.cases.items() if key[1] in ("wrong", "right")
    }
    assert judged == {key: "ok" if key[1] == "right" else "failed" for key in judged}
    assert len(judged) == 8
    assert all("output differs" in done.cases[key]["reason"] for key in judged if key[1] == "wrong")


def test_the_coarser_dtype_sets_the_tolerance_unless_the_case_does(done):
    assert [done.cases[name, "half"]["status"] for name in ("double", "strict")] == ["ok", "failed"]
    assert done.cases["unchecked", "one"]["status"] == "ok"


def test_reports_have_the_table_the_mean_and_the_plot(done, shared_project):
    assert "Speed-up over slow" in done.stderr
    assert "geometric mean" in done.stderr
    assert 'class="ranking"' in (shared_project.folder / "out.html").read_text()


def test_a_comparison_ranks_and_checks_head_even_without_the_baseline(done, shared_project):
    shared_project.commit()
    tokens = ["--token", "bench::double(impl='one_wrong')", "--budget", 0, "--json"]
    (row,) = shared_project.run("pr", "bench.py", "--base", "HEAD", *tokens).json["comparisons"]
    assert (row["verdict"], "1 of 1,000,000" in row["reason"]) == ("failed", True)
