import contextlib

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from benchgate.errors import InputError
from benchgate.kinds.fuser.graph import Graph
from benchgate.kinds.fuser.ir import device_of, on_device
from benchgate.records.limits import MAX_GRAPH_CHARACTERS

CUDA = """graph(%x : Float(4, 3, strides=[1, 4], requires_grad=1, device=cuda:1),
      %s : Double(requires_grad=0, device=cpu)):
  %d : Device = prim::Constant[value="cuda:1"]() # /src/model.py:3:8
  %none : NoneType = prim::Constant()
  %y : Tensor = aten::ones_like(%x, %none, %none, %d, %none, %none)
  %z : Float(4, 3, strides=[1, 4], requires_grad=1, device=cuda:1) = aten::mul(%x, %s)
  return (%y, %z)
"""


def inputs_for(*types):
    declared = ", ".join(f"%in{at} : {kind}" for at, kind in enumerate(types))
    return Graph(f"graph({declared}):\n  return (%in0)\n", "cpu").inputs()


def test_a_cuda_graph_runs_on_the_cpu_and_records_no_backward():
    graph = Graph(CUDA, "cpu")
    x, scale = graph.inputs()
    ones, product = graph.unfused()(x, scale)
    assert (device_of(CUDA), ones.device.type, product.requires_grad) == ("cuda", "cpu", False)
    assert torch.equal(product, x * scale)


def test_a_cpu_graph_moves_to_the_gpu_but_a_cuda_graph_keeps_its_cpu_scalars():
    assert on_device(CUDA, "cuda") == CUDA.replace("cuda:1", "cuda:0")
    back = on_device(on_device(CUDA, "cpu"), "cuda:1")
    assert back == CUDA.replace("device=cpu", "device=cuda:1")


@pytest.mark.parametrize("strides", [(1, 4), (0, 1), (10, 2), (1, 1), (3, 1)])
def test_a_non_contiguous_input_is_kept_so(strides):
    (x,) = inputs_for(f"Float(4, 3, strides={list(strides)})")
    assert (x.shape, x.stride()) == ((4, 3), strides)
    assert len(x.unique()) >= 3


def test_inputs_have_the_declared_types_and_are_the_same_every_time():
    types = ("Half(5)", "Long(50)", "Bool(50)", "Double()", "Float(0, 2)", "Half(5)")
    first = inputs_for(*types, "float", "int", "bool")
    torch.manual_seed(123)
    second = inputs_for(*types, "float", "int", "bool")
    half, long, mask, scalar, empty, other_half, real, whole, flag = first
    assert [t.dtype for t in (half, long, mask)] == [torch.half, torch.long, torch.bool]
    assert (scalar.shape, empty.shape) == ((), (0, 2))
    assert [type(value) for value in (real, whole, flag)] == [float, int, bool]
    assert 0.1 <= real <= 100
    assert 1 <= min(whole, long.min()) <= max(whole, long.max()) <= 100
    assert not torch.equal(half, other_half)
    torch.testing.assert_close(first, second, rtol=0, atol=0)


def test_integers_are_valid_indices_in_a_graph_that_indexes(ir):
    graph = Graph(ir("index_select(%x, %one, %i)", inputs="%x : Float(4, 2), %i : Long(99)"), "cpu")
    assert graph.unfused()(*graph.inputs())[0].shape == (4, 99)


def test_an_elided_constant_is_filled_and_a_written_one_is_kept(ir):
    constant = "%{} : Float({}requires_grad=0, device=cpu) = prim::Constant[value={}]()".format
    text = ir(
        constant("a", "", "{2}"), constant("b", "999, strides=[1], ", "<Tensor>"), returns="%a, %b"
    )
    graph = Graph(text, "cpu")
    (two, first), (_, second) = (graph.function()(*graph.inputs()) for _ in range(2))
    assert two == 2
    assert torch.equal(first, second)
    assert 0.8 < first.std() < 1.2


@pytest.mark.parametrize(
    "string",
    ["[value=<", "[value={1}", "device=cuda requires_grad=1", "Half( # aten::index \u2028"],
)
def test_a_string_constant_is_only_text(ir, string):
    text = ir(f'%0 : str = prim::Constant[value="{string}"]()', inputs="%x : Long(9)")
    graph = Graph(text, device_of(text))
    assert graph.function()(*graph.inputs()) == (string,)
    assert (graph.narrow_dtypes, graph.inputs()[0].max() > 1) == ([], True)


@pytest.mark.parametrize("device", ["meta", "mps:0", "xpu"])
def test_a_graph_from_another_device_runs_on_the_one_that_its_case_names(device):
    text = CUDA.replace("cuda:1", device)
    assert on_device(text, device_of(text)) == CUDA.replace("cuda:1", "cpu")


@pytest.mark.parametrize("kind", ["Tensor", "Float(*, 3)", "int[]", "str", "Scalar", "QInt8(2)"])
def test_any_other_input_is_refused_by_name(kind):
    with pytest.raises(InputError, match=r"input 1 \(%in1\) has the type"):
        inputs_for("Float(2)", kind)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        pytest.param("# nothing\n", "it is empty", id="empty"),
        pytest.param("My graph\n" + CUDA, "not with 'My graph'", id="title"),
        pytest.param(CUDA[:200], "cut short", id="cut"),
        pytest.param(CUDA + CUDA, "one graph a file", id="two"),
        pytest.param(CUDA + "with prim::TensorExprGroup_0 = " + CUDA, "fused already", id="fused"),
        pytest.param(CUDA.replace("aten::mul", "my::op"), "no operator my::op", id="operator"),
        pytest.param(CUDA.replace("%x, %s", "%x, %q"), "name 'q'.*aten::mul", id="name"),
        pytest.param(CUDA.replace("(%y, %z)", "()"), "returns nothing", id="no output"),
        pytest.param(
            CUDA.replace('"cuda:1"', "<Tensor>").replace("Device", "Float(2)"),
            "whole type",
            id="constant",
        ),
        pytest.param("graph(%x : " + "(" * 10**5, "more than 100 deep", id="tuples"),
        pytest.param("graph(%x : int" + "[]" * 10**5, "more than 100 deep", id="lists"),
        pytest.param("graph(%x : int" + " [ ]" * 10**5, "more than 100 deep", id="spaced lists"),
        pytest.param(" " * (MAX_GRAPH_CHARACTERS + 1), "more than 4,000,000", id="huge"),
    ],
)
def test_text_that_cannot_be_run_says_why_in_one_line(text, message):
    with pytest.raises(InputError, match=message) as raised:
        Graph(text, "cpu")
    assert "\n" not in str(raised.value)


PIECES = [*'()[]{}<>%:=,.*?#"\\-0 \n\t\0é\ud800', "block0():", "->", "Tensor", "9" * 30, "cuda:"]
edits = st.tuples(st.integers(0, len(CUDA)), st.integers(0, 12), st.sampled_from(["", *PIECES]))


@settings(derandomize=True, deadline=None, max_examples=300, database=None)
@given(st.lists(edits, min_size=1, max_size=3))
def test_damaged_text_is_read_or_refused_and_never_crashes(changes):
    text = CUDA
    for start, length, piece in changes:
        text = text[:start] + piece + text[start + length :]
    with contextlib.suppress(InputError):
        Graph(text, "cpu")
