"""Tensors so small that the time goes to the framework, not to arithmetic."""

from core.api import GroupedModules, GroupedSetup, GroupedStmts, GroupedVariants
from core.utils import flatten, parse_stmts

OPERATORS = """
    Python                                   | C++
    ---------------------------------------- | ----------------------------------------
    # @Setup                                 | // @Setup
    rows = torch.rand(3, 8)                  | auto rows = torch::rand({3, 8});
                                             |
    # @allocate                              | // @allocate
    torch.empty_like(rows)                   | torch::empty_like(rows);
                                             |
    # @view                                  | // @view
    rows.narrow(1, 2, 4)                     | rows.narrow(1, 2, 4);
                                             |
    # @in place                              | // @in place
    rows.neg_()                              | rows.neg_();
"""

GATE = GroupedSetup(
    """
    x = torch.rand(8)
    weight = torch.rand(8, requires_grad=True)
    """,
    """
    auto x = torch::rand({8});
    auto weight = torch::rand({8}, torch::requires_grad());
    """,
)

BENCHMARKS = flatten(
    {
        "operator": GroupedVariants(*parse_stmts(OPERATORS)),
        "gate": GroupedStmts(
            "loss = (x * weight.tanh()).mean()",
            "auto loss = (x * weight.tanh()).mean();",
            GATE,
            signature="f(x, weight) -> loss",
            torchscript=True,
            autograd=True,
        ),
        "embedding": GroupedModules(
            "model = torch.nn.Embedding(32, 8)",
            "auto model = torch::nn::Embedding(32, 8);",
            GroupedSetup("tokens = torch.arange(4)", "auto tokens = torch::arange(4);"),
            signature="f(tokens) -> vectors",
        ),
    }
)
