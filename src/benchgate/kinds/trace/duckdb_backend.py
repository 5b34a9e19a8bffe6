"""The built-in backend ``duckdb``."""

import glob
from argparse import Namespace
from pathlib import Path
from typing import Any

from benchgate.kinds.trace.analysis import TraceAnalysis
from benchgate.kinds.trace.tasks import FIRST_KERNELS, KERNEL_CATEGORIES

_LEAST_OBJECT_BYTES = 1 << 24
# Load into a table, as a view would parse the file in every task. Ids may be numbers or text.
_LOAD = """
    CREATE OR REPLACE TABLE events AS
    SELECT unnest(traceEvents, recursive := true)
    FROM read_json(
        $path, format = 'unstructured', maximum_object_size = $size, hive_partitioning = false,
        columns = {traceEvents: 'STRUCT(
            ph VARCHAR, cat VARCHAR, name VARCHAR, pid VARCHAR, tid VARCHAR, ts DOUBLE, dur DOUBLE
        )[]'}
    )
"""
_KERNELS = f"events WHERE cat IN {KERNEL_CATEGORIES}"


class DuckDBAnalysis(TraceAnalysis):
    name = "duckdb"

    def __init__(self, args: Namespace) -> None:
        # Imported only now: a fork server preloads our modules, and must start no thread.
        import duckdb

        super().__init__(args)
        self._gemm_names = list(args.gemm_names)
        self._database = duckdb.connect(
            config={
                # By default it takes one for each of the machine's cores, not the case's.
                "threads": args.threads,
                "autoinstall_known_extensions": False,
                "autoload_known_extensions": False,
                "temp_directory": "",
            }
        )
        self._database.execute("SET enable_progress_bar = false")
        # Run a query with parameters now. The first imports pandas, which must not be timed.
        self._rows("SELECT ?, ?, ?", ["", 1, [""]])

    def load(self, input_file_path: str) -> None:
        # Set the limit just above the file's size: it is one object, and buffers grow to the limit.
        size = max(_LEAST_OBJECT_BYTES, Path(input_file_path).stat().st_size + 1024)
        self._database.execute(_LOAD, {"path": glob.escape(input_file_path), "size": size})

    def search_gemm_kernels(self) -> list[str]:
        found = " OR ".join(["contains(name, ?)"] * len(self._gemm_names))
        query = f"SELECT name FROM {_KERNELS} AND ({found}) GROUP BY name ORDER BY min(ts), name"
        return [name for (name,) in self._rows(query, self._gemm_names)]

    def select_kernels(self) -> list[tuple[Any, ...]]:
        return self._rows(
            f"SELECT ts, dur, name FROM {_KERNELS} ORDER BY ts, name, dur LIMIT {FIRST_KERNELS}"
        )

    def group_kernels(self) -> list[tuple[Any, ...]]:
        return self._rows(
            f"SELECT name, sum(dur), avg(dur), count(*) AS calls FROM {_KERNELS} "
            "GROUP BY name ORDER BY calls DESC, name"
        )

    def _rows(self, query: str, parameters: list[Any] | None = None) -> list[tuple[Any, ...]]:
        return self._database.execute(query, parameters).fetchall()
