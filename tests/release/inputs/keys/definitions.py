"""Uses every name and keyword of the ``core`` package that PyTorch's definitions import."""

from core import api, types
from core.utils import flatten, parse_stmts
from torch.utils.benchmark import Language

ALIASES = types.Label, types.Definition, types.FlatIntermediateDefinition, types.FlatDefinition
MODES = (
    (api.RuntimeMode.EAGER, api.AutogradMode.FORWARD),
    (api.RuntimeMode.JIT, api.AutogradMode.FORWARD_BACKWARD),
    (api.RuntimeMode.EXPLICIT, api.AutogradMode.EXPLICIT),
)
LABELS = [api.AutoLabels(runtime=r, autograd=a, language=Language.CPP).as_dict for r, a in MODES]
TABLE = """
    Python                                   | C++
    ---------------------------------------- | ----------------------------------------
    # @add                                   | // @add
    1 + 1                                    | 1 + 1;
    2 + 2                                    |
"""

setup = api.GroupedSetup(py_setup="x = torch.ones(1)", cpp_setup="int x;", global_setup="int z;")
shared = {"setup": setup, "signature": "f(x) -> y", "num_threads": 1}
py_block, cpp_block = parse_stmts(TABLE)

BENCHMARKS = flatten(
    {
        "statements": api.GroupedStmts(
            py_stmt="y = x", cpp_stmt="auto y = x;", torchscript=True, autograd=True, **shared
        ),
        ("a/b", "c\\d"): api.GroupedModules(
            py_model_setup="model = torch.nn.ReLU()",
            cpp_model_setup="auto model = torch::nn::ReLU();",
            torchscript=False,
            autograd=False,
            **shared,
        ),
        None: api.GroupedVariants(py_block=py_block, cpp_block=cpp_block, num_threads=(1, 2)),
        "explicit": api.TimerArgs(
            stmt="x;", setup="int x;", global_setup="", num_threads=2, language=Language.CPP
        ),
        "by class": {
            "statements": api.GroupedBenchmark.init_from_stmts("1"),
            "model": api.GroupedBenchmark.init_from_model("model = int", signature="f() -> y"),
            "variants": api.GroupedBenchmark.init_from_variants("# @one\n1"),
        },
    }
)
