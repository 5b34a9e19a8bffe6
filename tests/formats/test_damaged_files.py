"""Whatever happens to a file that another program wrote, it gives a result or a clear error."""

import contextlib
import gzip
import json
import math

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from benchgate.analysis.unpaired import compare_unpaired
from benchgate.errors import InputError
from benchgate.formats.pyperf import read_pyperf
from benchgate.harness import cache
from benchgate.kinds.command import rocprof
from benchgate.kinds.command.documents import ResultError
from benchgate.kinds.command.exports.run_folder import read_run_folder
from benchgate.kinds.command.mapping import Mapped
from benchgate.kinds.command.result_file import read_result_file
from benchgate.kinds.command.results import read_results
from benchgate.kinds.trace.inputs import digest_of, open_trace

RESULT = {
    "resultType": "GEMM",
    "problem": {"M": 2, "N": 2, "K": 2, "name": "a", "types": {"type_A": "half"}},
    "benchmark": {"kernelExecute": [5, 7], "kernelGenerate": 3, "checked": True, "correct": True},
    "stats": {"rate": 4},
}
ROW = {"run_name": "a", "real_time": 2, "cpu_time": 1, "time_unit": "us", "stats": {"rate": 4}}
GOOGLE = {"context": {}, "benchmarks": [ROW, ROW | {"run_name": "b", "aggregate_name": "mean"}]}
COUNTERS = [{"id": {"handle": n}, "name": name} for n, name in enumerate(["TCC_HIT", "TCC_MISS"])]
LAUNCH = {"records": [{"counter_id": {"handle": n}, "value": 3} for n in (0, 1)]}
PROFILE = {"counters": COUNTERS, "callback_records": {"counter_collection": [LAUNCH]}}
RUNS = [{"values": [1, 2], "metadata": {"loops": 2}}, {"values": [3]}]
METADATA = {"name": "a", "unit": "second", "timer": "t", "cpu_model_name": "x", "cpu_count": 2}
PYPERF = {"version": "1.0", "metadata": METADATA, "benchmarks": [{"runs": RUNS}]}
KERNEL = {"ph": "X", "cat": "kernel", "name": "gemm", "ts": 1, "dur": 2, "pid": 0, "args": {}}

VALUES = [None, True, 0, -1, 5e-324, 1e99, 1e308, 10**400, math.nan, "", "1e3", "²", "\ud800", "\0"]
VALUES += [[], {}, [[1]], [None], {"a": 1}, [{}]]
BYTES = [b"", b"\xff", b"\n---\n", b"&a ", b"*a", b"<<: ", b"!!int ", *map(str.encode, '"[{:,0\n')]


def _replaced(draw, value):
    if not (isinstance(value, dict | list) and value and draw(st.integers(0, 7)) < 7):
        return draw(st.sampled_from(VALUES))
    key = draw(st.sampled_from(list(value) if isinstance(value, dict) else range(len(value))))
    (changed := value.copy())[key] = _replaced(draw, value[key])
    return changed


@st.composite
def damaged(draw, document):
    for _ in range(draw(st.integers(0, 2))):
        document = _replaced(draw, document)
    data = draw(st.sampled_from([json.dumps, json.dumps, yaml.safe_dump]))(document).encode()
    data = draw(st.sampled_from([bytes, bytes, bytes, gzip.compress]))(data)
    if draw(st.booleans()):
        start, length = draw(st.integers(0, len(data))), draw(st.sampled_from([0, 1, 9, 9999]))
        data = data[:start] + draw(st.sampled_from(BYTES)) + data[start + length :]
    return data


def result(path):
    documents = read_result_file(path)
    json.dumps(documents, allow_nan=False, ensure_ascii=False).encode()
    return [r.value for r in read_results(documents, {"rate": Mapped("stats.rate", "TB/s")})]


def compared(shards):
    comparisons, _ = compare_unpaired(shards, shards)
    assert not {"regressed", "improved"} & {comparison.verdict for comparison in comparisons}
    "".join(comparison.case.token for comparison in comparisons).encode()
    return [m.value for shard in shards for r in shard.results for m in r.measurements]


def trace(path):
    return [total for _, total, *_ in open_trace(path, digest_of(path)).answers.groups]


READERS = {
    "result": ([RESULT, RESULT], result),
    "google": (GOOGLE, result),
    "folder": ([RESULT, GOOGLE], lambda path: compared(read_run_folder(path.parent))),
    "pyperf": (PYPERF, lambda path: compared(read_pyperf(path))),
    "trace": ({"traceEvents": [KERNEL, KERNEL]}, trace),
    "rocprof": (
        {"rocprofiler-sdk-tool": [PROFILE]},
        lambda path: rocprof.read_counters(path.with_name("p")).values(),
    ),
}


@pytest.mark.parametrize("name", READERS)
def test_a_damaged_file_gives_usable_numbers_or_a_clear_error(tmp_path, monkeypatch, name):
    monkeypatch.setenv(cache.VARIABLE, str(tmp_path / "cache"))
    document, read = READERS[name]
    path = tmp_path / ("p_results.json" if name == "rocprof" else "gemm-000000.yaml")
    path.write_text(json.dumps(document))
    assert read(path)

    @settings(derandomize=True, deadline=None, max_examples=100)
    @given(damaged(document))
    def check(data):
        path.write_bytes(data)
        with contextlib.suppress(InputError, ResultError):
            assert all(0 <= value < math.inf for value in read(path))

    check()
