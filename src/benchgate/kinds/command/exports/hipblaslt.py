"""GEMM results in the columns of ``hipblaslt-bench``."""

import csv
import io
from typing import Any

from benchgate.errors import InputError
from benchgate.formats.csv import inert
from benchgate.kinds.command.documents import flatten, gemm_sizes, number
from benchgate.records.run import Run

_COLUMNS = (
    *("transA", "transB", "grouped_gemm", "batch_count", "m", "n", "k", "alpha", "lda"),
    *("stride_a", "beta", "ldb", "stride_b", "ldc", "stride_c", "ldd", "stride_d"),
    *("a_type", "b_type", "c_type", "d_type", "compute_type"),
    *("scaleA", "scaleB", "scaleC", "scaleD", "amaxD"),
    *("activation_type", "bias_vector", "bias_type", "rotating_buffer"),
    *("rocroller-Gflops", "gbs", "us", "macro_tile", "grid_size", "extra_fields"),
)
_FIELDS = {
    **{size.lower(): size for size in "MNK"},
    **{f"trans{matrix}": f"trans_{matrix}" for matrix in "AB"},
    **{f"scale{matrix}": f"scale_{matrix}" for matrix in "ABCD"},
    **{f"{matrix.lower()}_type": f"type_{matrix}" for matrix in "ABCD"},
}
_DEFAULTS = {"batch_count": 1, "compute_type": "f32"}
_ELEMENT_BYTES = {"fp4": 0.5, "fp6": 0.75, "bf6": 0.75, "fp8": 1, "bf8": 1, "half": 2}


def export(run: Run) -> str:
    commands = [r for r in run.results if r.side == "head" and r.case.kind == "command"]
    reported = [flatten(each) for result in commands for each in result.details.get("results", ())]
    if not (rows := [_row(fields) for fields in reported if fields.get("kernelExecute")]):
        raise InputError(f"the run {run.info.id} has no command that reported kernelExecute")
    text = io.StringIO()
    # Keep the default line ending: with any other, a carriage return in a cell is not quoted.
    writer = csv.DictWriter(text, _COLUMNS)
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def _row(fields: dict[str, Any]) -> dict[str, object]:
    row = {c: fields.get(_FIELDS.get(c, c), fields.get(c, _DEFAULTS.get(c))) for c in _COLUMNS}
    nanoseconds = number(fields["kernelExecute"], "kernelExecute")
    row["us"] = nanoseconds / 1000
    if nanoseconds and (sizes := gemm_sizes(fields)):
        m, n, k = sizes
        element = _ELEMENT_BYTES.get(str(row["a_type"]).lower(), 4)
        row["rocroller-Gflops"] = round(2 * m * n * k / nanoseconds, 4)
        row["gbs"] = round((m * k + k * n + m * n) * element / nanoseconds, 4)
    if None not in (tile := [fields.get(f"mac_{size}") for size in "mnk"]):
        row["macro_tile"] = "x".join(map(str, tile))
    return {column: inert(cell) for column, cell in row.items()}
