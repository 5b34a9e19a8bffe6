import functools
import itertools

import pytest

from benchgate import authoring, benchmark, skip


@pytest.fixture(autouse=True)
def definitions(monkeypatch):
    monkeypatch.setattr(authoring.decorator, "definitions", [])
    return authoring.decorator.definitions


def set_up(size=1):
    return lambda: size


def test_a_benchmark_stays_a_plain_function(definitions):
    assert benchmark(set_up) is benchmark()(set_up) is set_up
    assert [(found.grid, found.threads) for found in definitions] == [({}, 1)] * 2


@pytest.mark.parametrize(
    ("given", "values"), [("cpu", ["cpu"]), (3, [3]), (range(2), [0, 1]), (iter([4]), [4])]
)
def test_a_parameter_takes_one_value_or_any_iterable(definitions, given, values):
    benchmark(params={"size": given})(set_up)
    assert list(definitions[0].grid["size"]) == values


def test_a_file_s_benchmarks_count_together_against_the_limit():
    half = benchmark(params={"size": range(500_000)})
    half(half(set_up))
    with pytest.raises(ValueError, match="the file has more than 1,000,000 cases"):
        benchmark(set_up)


def test_several_thread_counts_are_a_parameter_that_the_function_need_not_take(definitions):
    benchmark(threads=[1, 4])(set_up)
    assert definitions[0].grid == {"threads": [1, 4]}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"params": [1, 2]}, "params must map each name"),
        ({"params": {"size": []}}, "has no values"),
        ({"params": {"size": range(10**99)}}, "more than 1,000,000 cases"),
        ({"params": dict.fromkeys("abc", range(1000))}, "'c', there are more than 1,000,000"),
        ({"params": {1: [1]}}, "name must be text"),
        ({"params": {"size": itertools.count()}}, "more than 1,000,000 cases"),
        ({"params": {"sise": [1]}}, "did you mean 'size'"),
        ({"threads": 0}, "threads must be"),
        ({"threads": [1, 2.5]}, "threads must be"),
        ({"threads": 10**6}, "threads must be"),
        ({"timeout": 1e300}, "timeout must be"),
        ({"threshold": "2%"}, "must be a fraction"),
        ({"metrics": []}, "metrics is empty"),
        ({"timeout": 0}, "timeout must be"),
        ({"warmup": float("nan")}, "warmup must be"),
        ({"metrics": ["time", "cycles"]}, "not 'cycles'"),
        ({"threshold": 5}, "must be a fraction"),
    ],
)
def test_a_bad_setting_is_refused_where_it_is_written(settings, message):
    with pytest.raises((TypeError, ValueError), match=message):
        benchmark(**settings)(set_up)


@pytest.mark.parametrize(
    ("target", "message"),
    [
        ({"size": [1]}, "keywords only"),
        (functools.partial(set_up, 2), "a function with a name"),
        (lambda size: None, "missing a required argument: 'size'"),
    ],
)
def test_what_cannot_be_a_benchmark_is_refused(target, message):
    with pytest.raises(TypeError, match=message):
        benchmark(target)


def test_a_skip_is_not_an_exception_that_benchmarks_catch():
    with pytest.raises(authoring.Skipped, match="why") as raised:
        skip("why")
    assert not isinstance(raised.value, Exception)


def test_a_method_is_refused_as_a_method():
    with pytest.raises(TypeError, match="forward is a method; put @benchmark on a function"):

        class Suite:
            @benchmark
            def forward(self): ...


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        (lambda items: items, [2, 1]),
        (lambda *items: items, ([2, 1],)),
        (lambda items=None: items, None),
        (lambda: "nothing", "nothing"),
        (max, 2),
    ],
)
def test_a_timed_call_gets_what_came_before_only_if_it_needs_an_argument(call, expected):
    assert authoring.timed(call, before=lambda: [2, 1])() == expected


def test_an_operator_without_a_signature_gets_it_only_if_it_refuses_to_go_without():
    import torch

    x = torch.tensor([2.0, 1.0])
    assert authoring.timed(torch.sort, before=x.clone)().values.tolist() == [1, 2]
    assert authoring.timed(x.sum, before=lambda: x.fill_(4))() == 8


@pytest.mark.parametrize(
    ("name", "value", "settings", "words"),
    [
        ("time", 1, {}, "not one of benchgate's"),
        ("a\nb", 1, {}, "must be text"),
        ("loss", float("nan"), {}, "finite number"),
        ("loss", "1", {}, "finite number"),
        ("loss", 1, {"better": "up"}, '"lower" or "higher"'),
        ("loss", 1, {"threshold": 2}, "a fraction"),
    ],
)
def test_a_bad_record_is_refused(name, value, settings, words):
    with pytest.raises(ValueError, match=words):
        authoring.record(name, value, **settings)
