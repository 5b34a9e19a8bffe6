import dataclasses
import enum
import json

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from benchgate.errors import InputError
from benchgate.kinds.parameters import named_values, to_json


@pytest.mark.parametrize(
    ("value", "name"),
    [
        (torch.float16, "torch.float16"),
        (torch.device("cuda:1"), "cuda:1"),
        (torch.Size([2, 3]), [2, 3]),
        (torch.relu, "relu"),
        (torch.nn.GELU, "GELU"),
        (np.int64(3), 3),
        (np.add, "add"),
        (np.sum, "sum"),
        (enum.IntEnum("Mode", "FAST").FAST, "FAST"),
        ({"b", "a"}, ["a", "b"]),
        (float("inf"), "inf"),
        (torch.torch_version.TorchVersion("2.13"), "2.13"),
        (type("Size", (int,), {"__repr__": lambda _: "big"})(3), 3),
    ],
)
def test_a_value_has_a_name_that_is_the_same_in_every_process(value, name):
    assert repr(to_json(value)) == repr(name)


def test_an_object_known_only_by_its_address_is_refused():
    with pytest.raises(InputError, match="no lasting name"):
        to_json(object())


def test_a_value_that_holds_itself_is_refused():
    (endless := []).append(endless)
    with pytest.raises(InputError, match="nested more than 32 deep"):
        to_json(endless)


def test_two_mappings_that_share_an_id_are_refused_instead_of_measured_as_one():
    assert len(named_values("x", [{"a": 1, "b": 2}, {"b": 2, "a": 1}])) == 1
    with pytest.raises(InputError, match="both called"):
        named_values("x", [{"a": lambda: 1, "b": 2}, {"b": 2, "a": lambda: 2}])


def test_two_lambdas_are_refused_instead_of_measured_as_one():
    with pytest.raises(InputError, match="both called '<lambda>'"):
        named_values("op", [lambda: 1, lambda: 2])


def test_two_objects_that_only_print_alike_are_refused_instead_of_measured_as_one():
    sparse, dense = torch.zeros(2000), torch.zeros(2000)
    dense[10:-10] = 1
    with pytest.raises(InputError, match="both called"):
        named_values("x", [sparse, dense])


def test_a_repeated_value_counts_once_but_an_equal_one_of_another_type_is_its_own():
    values = [1, 1, 1.0, True, (2, 3), (2, 3), torch.device("cpu"), torch.device("cpu")]
    names = [repr(name) for name, _ in named_values("n", values)]
    assert names == ["1", "1.0", "True", "[2, 3]", "'cpu'"]


@settings(derandomize=True, deadline=None, max_examples=50)
@given(
    st.recursive(
        st.none() | st.integers() | st.floats() | st.text(),
        lambda inner: st.tuples(inner, inner) | st.dictionaries(st.integers(), inner, max_size=3),
        max_leaves=6,
    )
)
def test_a_name_survives_strict_json(value):
    name = to_json(value)
    assert repr(json.loads(json.dumps(name, allow_nan=False))) == repr(name)


def test_a_dataclass_that_holds_sets_has_one_name_under_any_hash_seed():
    config = dataclasses.make_dataclass("Config", ["tags", "inner"])
    value = config(set("hgfedcba"), [config(frozenset("zyxw"), {8, 1})])
    assert to_json(value) == (
        "Config(tags={'a', 'b', 'c', 'd', 'e', 'f', 'g', 'h'}, "
        "inner=[Config(tags=frozenset({'w', 'x', 'y', 'z'}), inner={8, 1})])"
    )
