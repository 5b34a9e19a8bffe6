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

# The labels and modes of PyTorch's benchmarks/instruction_counts/definitions/standard.py, in its
# order. The statements are stand-ins, as they are no part of a key.
STANDARD_SUITE = """
def variants(line_counts, python=True):
    def block(comment):
        return "".join(f"{comment} @{label}\\n" + "x;\\n" * n for label, n in line_counts.items())

    return GroupedVariants(block("#") if python else "", block("//"))

def one_each(*labels):
    return dict.fromkeys(labels, 1)

def module(torchscript):
    return GroupedModules("model = f", "model;", signature="f(x) -> y", torchscript=torchscript)

plain = GroupedStmts("x", "x;")
training = GroupedStmts(
    "y = x", "y = x;", signature="f(x) -> y", torchscript=True, autograd=True, num_threads=(1, 2)
)
scripted = "BatchNorm2d GroupNorm LayerNorm Conv1d Conv2d MaxPool2d ReLU Sigmoid Linear"
BENCHMARKS = {
    "Empty": {
        "no allocation": plain,
        "with allocation": plain,
        "overloads": variants({"TensorOptions overload": 3, "Faithful overload": 3}, python=False),
    },
    "Pointwise": {
        "Math": variants({"add": 7, "multiply": 7, "equality": 2}),
        "Data movement": variants(one_each(
            "contiguous (trivial)", "contiguous (non-trivial)", "clone", "copy_", "zero_", "RNG"
        )),
    },
    "Reduction": variants(one_each("max", "sum", "variance")),
    "Indexing": variants({
        "Tensor-Scalar": 3, "Tensor-Scalar (Advanced)": 5,
        "Tensor-Tensor": 3, "Tensor-Tensor (Advanced)": 5,
    }),
    "Metadata and views": variants(one_each(
        "size", "stride", "as_strided", "select", "unsqueeze", "view", "transpose", "reshape"
    )),
    "nn Modules": dict.fromkeys(scripted.split(), module(True)) | {"LSTM": module(False)},
    "training": {"simple": training, "ensemble": training},
    "InferenceMode": variants(one_each("View", "Inplace", "Mixed"), python=False),
}
"""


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


def test_only_the_whole_of_pytorchs_standard_suite_is_version_zero(checkout, expand):
    (checkout / "standard.py").write_text(f"from core.api import *\n{STANDARD_SUITE}")
    cases = expand('__import__("standard").BENCHMARKS')
    results = tuple(Result(case, "ok") for case in cases)
    positions = {case.id: index for index, case in enumerate(cases)}
    whole = export(Shard(Attempt(), {}, results, positions=positions))
    assert len(whole["values"]) == 181
    assert (whole["md5"], whole["version"]) == ("4d55e8abf881ad38bb617a96714c1296", 0)
    assert export(Shard(Attempt(), {}, results[:-1], positions=positions))["version"] == -1


def test_two_machines_numbers_are_never_put_under_one_key():
    with pytest.raises(InputError, match="more than once"):
        export(shard(Result(ADD, "ok"), target="a"), shard(Result(ADD, "ok"), target="b"))


def test_a_run_with_no_grouped_case_is_refused():
    with pytest.raises(InputError, match='no cases of kind "grouped"'):
        export(shard(Result(Case("function", "ops", "f"), "ok")))
