import pytest
import torch

from benchgate.kinds.fuser.checking import Reference, WrongOutputError
from benchgate.kinds.fuser.graph import Graph

DROPOUT = (
    "%p : float = prim::Constant[value=0.1]()",
    "%train : bool = prim::Constant[value=1]()",
    "dropout(%x, %p, %train)",
    "relu(%y)",
)


@pytest.fixture
def reference(ir):
    def make(*steps, kind="Float", returns=None):
        inputs = f"%x : {kind}(128, 128), %y : {kind}(128, 128)"
        return Reference(Graph(ir(*steps, inputs=inputs, returns=returns), "cpu"))

    return make


def last_changed(tensor, by):
    tensor[-1, -1] += by
    return tensor


@pytest.mark.parametrize(
    ("wrong", "message"),
    [
        (lambda x, y: last_changed(x * y, 0.01), r"in 1 of 16,384 values: at \[127, 127\]"),
        (lambda x, y: last_changed(x * y, torch.nan), "it is nan"),
        (lambda x, y: x * y * 1.001, "output 0 differs"),
        (lambda x, y: (x * y).t(), "output 0 differs"),
        (lambda x, y: (x * y).double(), "is torch.float64"),
        (lambda x, y: (x * y)[:1], r"\[1, 128\]"),
        (lambda x, y: (x * y, x), "another number of outputs"),
        (lambda x, y: x.mul_(y), "input 0 differs"),
    ],
)
def test_a_wrong_output_is_caught(reference, wrong, message):
    with pytest.raises(WrongOutputError, match=message):
        reference("mul(%x, %y)").check(wrong)


@pytest.mark.parametrize(
    ("kind", "passes", "fails"),
    [("Double", 1e-11, 1e-7), ("Float", 1e-5, 1e-3), ("Half", 2e-3, 5e-2), ("BFloat16", 1e-2, 0.3)],
)
def test_the_tolerance_suits_the_dtype(reference, kind, passes, fails):
    product = reference("mul(%x, %y)", kind=kind)
    product.check(lambda x, y: x * y * (1 + passes))
    with pytest.raises(WrongOutputError):
        product.check(lambda x, y: x * y * (1 + fails))


def test_integers_must_be_equal(reference):
    with pytest.raises(WrongOutputError):
        reference("mul(%x, %y)", kind="Long").check(lambda x, y: last_changed(x * y, 1))


def test_nan_must_be_in_the_same_places_and_is_warned_of(reference):
    logarithm = reference("log(%x)")
    logarithm.check(lambda x, y: x.log())
    assert "are NaN or infinite" in next(logarithm.warnings())
    with pytest.raises(WrongOutputError):
        logarithm.check(lambda x, y: x.abs().log())


def test_a_few_huge_values_do_not_hide_errors_in_the_rest(reference):
    steps = ("%n : int = prim::Constant[value=20]()", "mul(%x, %n)", "exp(%1)")
    with pytest.raises(WrongOutputError):
        reference(*steps).check(lambda x, y: (x * 20).exp() + 1)


def test_rounding_differently_near_a_pole_or_a_threshold_is_not_wrong(reference):
    def fused(x, y):
        total = x.float() * y.float() + x.float()
        return total.reciprocal().half(), total > y

    steps = ("mul(%x, %y)", "add(%0, %x, %one)", "reciprocal(%1)", "gt(%1, %y)")
    reference(*steps, kind="Half", returns="%2, %3").check(fused)
    reference(*steps[:3]).check(lambda x, y: (x * (y + 1)).reciprocal())


def test_a_random_output_is_judged_by_its_distribution_and_the_others_by_value(reference):
    random = reference(*DROPOUT, returns="%2, %3")
    random.check(lambda x, y: (x * (torch.rand_like(x) > 0.1) / 0.9, y.relu()))
    for wrong in (lambda x: x, lambda x: x * (torch.rand_like(x) > 0.1), lambda x: x * torch.nan):
        with pytest.raises(WrongOutputError, match="output 0 is random, and not distributed"):
            random.check(lambda x, y, wrong=wrong: (wrong(x), y.relu()))
    with pytest.raises(WrongOutputError, match="output 1 differs"):
        random.check(lambda x, y: (torch.dropout(x, 0.1, True), y.relu().flip(0)))


def test_a_graph_that_writes_to_its_inputs_is_checked_on_fresh_ones_and_warned_of(reference):
    in_place = reference("mul_(%x, %y)")
    in_place.check(lambda x, y: x.mul_(y))
    assert list(in_place.warnings()) == [
        "it writes to its inputs, so each call sees what the one before left"
    ]
    assert not list(reference("mul(%x, %y)").warnings())
