"""Chains of operators that fusers are built for, as TorchScript IR."""

_ROWS, _WIDTH = 1024, 768
_CONSTANTS = f"""\
  %one : int = prim::Constant[value=1]()
  %last : int = prim::Constant[value=-1]()
  %yes : bool = prim::Constant[value=1]()
  %none : NoneType = prim::Constant()
  %exact : str = prim::Constant[value="none"]()
  %tenth : float = prim::Constant[value=0.1]()
  %epsilon : float = prim::Constant[value=1.0e-05]()
  %width : int[] = prim::Constant[value=[{_WIDTH}]]()"""


def _tensor(*sizes: int, strides: list[int] | None = None) -> str:
    layout = f"strides={strides}, " if strides else ""
    return f"Float({', '.join(map(str, sizes))}, {layout}device=cpu)"


def _chain(*steps: str, **inputs: str) -> str:
    """In each step, ``%_`` stands for the result of the step before."""
    declared = ", ".join(f"%{name} : {kind}" for name, kind in inputs.items())
    lines = [
        f"  %t{index} : Tensor = aten::" + step.replace("%_", f"%t{index - 1}")
        for index, step in enumerate(steps)
    ]
    return "\n".join([f"graph({declared}):", _CONSTANTS, *lines, f"  return (%t{len(steps) - 1})"])


_X, _ROW = _tensor(_ROWS, _WIDTH), _tensor(_WIDTH)

ir_list = [
    ("bias_gelu", _chain("add(%x, %bias, %one)", "gelu(%_, %exact)", x=_X, bias=_ROW)),
    (
        "transposed_gate",
        _chain(
            *("sigmoid(%gate)", "mul(%_, %x)", "add(%_, %x, %one)", "relu(%_)"),
            x=_X,
            gate=_tensor(_ROWS, _WIDTH, strides=[1, _ROWS]),
        ),
    ),
    (
        "linear_relu",
        _chain(
            *("matmul(%x, %weight)", "add(%_, %bias, %one)", "relu(%_)"),
            x=_tensor(128, _WIDTH),
            weight=_tensor(_WIDTH, _WIDTH),
            bias=_ROW,
        ),
    ),
    (
        "masked_softmax",
        _chain(
            *("mul(%scores, %tenth)", "add(%_, %mask, %one)", "softmax(%_, %last, %none)"),
            scores=_tensor(4, 12, 128, 128),
            mask=_tensor(4, 1, 1, 128),
        ),
    ),
    (
        "dropout_add_norm",
        _chain(
            "dropout(%x, %tenth, %yes)",
            "add(%_, %residual, %one)",
            "layer_norm(%_, %width, %weight, %bias, %epsilon, %yes)",
            x=_X,
            residual=_X,
            weight=_ROW,
            bias=_ROW,
        ),
    ),
]
