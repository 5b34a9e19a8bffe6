"""The built-in backend ``pandas``."""

import gc
import json
from argparse import Namespace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from benchgate.kinds.trace.analysis import TraceAnalysis
from benchgate.kinds.trace.tasks import FIRST_KERNELS, KERNEL_CATEGORIES

if TYPE_CHECKING:
    from pandas import DataFrame

# Process and thread ids mix numbers and text.
_COLUMNS = {"ph": "string", "cat": "string", "name": "string", "pid": "string", "tid": "string"}
_COLUMNS |= {"ts": "float64", "dur": "float64"}


class PandasAnalysis(TraceAnalysis):
    name = "pandas"

    def __init__(self, args: Namespace) -> None:
        # Imported only now: a fork server preloads our modules, and other cases would inherit it.
        import pandas

        super().__init__(args)
        self._pandas = pandas
        self._gemm_names = args.gemm_names
        # Make a frame now. The first imports more of the library, which must not be timed.
        self._events = self._frame([{"ph": "M", "pid": 0}])

    def load(self, input_file_path: str) -> None:
        # Pause the collector: JSON has no cycles, and it would walk the growing heap many times.
        gc.disable()
        try:
            self._events = self._frame(
                json.loads(Path(input_file_path).read_bytes())["traceEvents"]
            )
        finally:
            gc.enable()

    def search_gemm_kernels(self) -> list[str]:
        starts = self._kernels().groupby("name", as_index=False).agg(ts=("ts", "min"))
        found = self._pandas.Series(False, starts.index)
        for part in self._gemm_names:
            found |= starts["name"].str.contains(part, regex=False)
        return list(starts[found].sort_values(["ts", "name"])["name"])

    def select_kernels(self) -> list[tuple[Any, ...]]:
        first = self._kernels().nsmallest(FIRST_KERNELS, "ts", keep="all")
        return _rows(first.sort_values(["ts", "name", "dur"]).head(FIRST_KERNELS))

    def group_kernels(self) -> list[tuple[Any, ...]]:
        groups = self._kernels().groupby("name")["dur"].agg(["sum", "mean", "count"])
        return _rows(groups.reset_index().sort_values(["count", "name"], ascending=[False, True]))

    def _frame(self, events: list[dict[str, Any]]) -> "DataFrame":
        return self._pandas.DataFrame(events, columns=list(_COLUMNS), dtype=object).astype(_COLUMNS)

    def _kernels(self) -> "DataFrame":
        return self._events.loc[self._events["cat"].isin(KERNEL_CATEGORIES), ["ts", "dur", "name"]]


def _rows(frame: "DataFrame") -> list[tuple[Any, ...]]:
    return list(frame.itertuples(index=False, name=None))
