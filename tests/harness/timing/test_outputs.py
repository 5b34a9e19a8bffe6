import numpy
import pytest
import torch

from benchgate.execution.trials.differences import values_differ
from benchgate.harness.timing.outputs import summarize

X = torch.linspace(-1, 2, 10_000)


@pytest.mark.parametrize(
    ("base", "head"),
    [
        (X, X * 1.01),
        (X, X.flip(0)),
        (X, X.double()),
        (X, X.reshape(100, 100)),
        (X, X.log()),
        ({"loss": [1.0]}, {"loss": [1.1]}),
        (numpy.arange(3), numpy.arange(1, 4)),
        ("yes", "no"),
    ],
)
def test_a_different_result_is_noticed(base, head):
    assert values_differ(summarize(base), summarize(head))


@pytest.mark.parametrize(
    ("base", "head"), [(X, X * 3 / 3), (X.log(), X.log()), (X[:0], X[:0]), (object(), object())]
)
def test_rounding_and_identity_are_no_difference(base, head):
    assert not values_differ(summarize(base), summarize(head))


@pytest.mark.parametrize(
    "value", [X.to("meta"), X.to_sparse(), numpy.zeros(2, ">f4"), numpy.add, numpy.dtype("f4")]
)
def test_an_unusual_result_has_no_summary_and_does_not_fail_the_case(value):
    assert summarize(value) is None


def test_a_view_that_is_larger_than_memory_is_summarized_like_its_copy_would_be():
    assert summarize(torch.ones(1).expand(2**20, 2**20))
    view = torch.arange(90_000.0).view(300, 300).T
    assert summarize(view) == summarize(view.contiguous())
