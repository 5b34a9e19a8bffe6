import json

import pytest

from benchgate.kinds.command import rocprof
from benchgate.kinds.command.documents import ResultError, flatten
from benchgate.kinds.command.mapping import Mapped
from benchgate.kinds.command.results import read_results
from benchgate.suite.result_file import read_result_file


@pytest.fixture
def read(tmp_path):
    def read(content, **mapping):
        path = tmp_path / "result.yaml"
        path.write_bytes((content if isinstance(content, str) else json.dumps(content)).encode())
        return {r.metric.name: r.value for r in read_results(read_result_file(path), mapping)}

    return read


@pytest.mark.parametrize(
    "content",
    [
        "M: 8\nkernelExecute: [1000, 3000]\n",
        "\ufeffM: 8\r\nkernelExecute:\r\n- 1e+03\r\n- 3e3\r\n",
        "---\nproblem: {M: 8}\nbenchmark: {kernelExecute: [1000, 3000]}\n...\n",
        "problem: {kernelExecute: [5]}\nbenchmark: {kernelExecute: [2000]}\n",
        "---\n{M: 8, kernelExecute: [1000]}\n---\n---\n{M: 8, kernelExecute: [3000]}\n",
        "- {M: 8, kernelExecute: [1000], rnorm: 1}\n- {M: 8, kernelExecute: [3000], rnorm: 2}\n",
        '{\n\t"kernelExecute": [1000, 3000]\n}',
        "{kernelExecute: [2000], checked: false, correct: false, kernelGenerate: 0}",
        "{resultType: GEMM, kernelExecute: 2000, when: 2025-01-01}",
    ],
)
def test_every_shape_of_result_gives_the_mean_time_in_seconds(read, content):
    assert read(content) == {"time": pytest.approx(2e-6)}


def test_later_sections_win_and_types_are_flattened():
    document = {"a": 0, "solution": {"a": 2, "types": {"t": 2}}, "problem": {"types": {"t": 1}}}
    assert flatten(document) == {"a": 2, "t": 2}


def test_different_results_in_one_file_are_not_averaged(read):
    results = [{"M": 1, "kernelExecute": [1e9]}, {"M": 2, "kernelExecute": [3e9]}]
    assert read(results) == {"time": 4, "time[1]": 1, "time[2]": 3}


def test_phases_registers_and_throughput_are_metrics(read):
    result = {"M": 10, "N": 20, "K": 5, "kernelExecute": [4], "kernelGenerate": 2e9, "agprCount": 0}
    assert read(result) == pytest.approx(
        {"time": 4e-9, "flops_per_second": 500e9, "kernelGenerate": 2, "agprCount": 0}
    )


def test_code_generation_is_the_time_of_a_client_that_runs_no_kernel(read):
    assert read({"resultType": "CodeGen", "kernelExecute": [], "kernelGenerate": 5e9})["time"] == 5


def test_mapped_fields_are_converted_to_base_units(read):
    mapping = {"time": Mapped("stats.ms", "ms"), "rate": Mapped(unit="GB/s")}
    assert read({"stats": {"ms": [1, 3]}, "rate": 2}, **mapping) == {"time": 0.002, "rate": 2e9}
    assert mapping["rate"].metric("rate").better == "higher"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("{kernelExecute: [5], checked: true, correct: false}", "incorrect"),
        ("- {kernelExecute: [5]}\n- {M: 1, checked: 1, correct: 0}", "incorrect"),
        ("", "holds no result"),
        ("kernelExecute: [1", "malformed"),
        ("Segmentation fault", "not a mapping"),
        ("kernelExecute: [.nan]", "malformed"),
        ("kernelExecute: [-1]", "malformed"),
        ("kernelExecute: [true]", "malformed"),
        ("kernelExecute: [0]", "time is 0"),
        ("elapsed: 3", "under metrics: elapsed"),
        ("a: !!python/name:os.getcwd ''", "malformed"),
        ("checked: !!bool maybe", "malformed"),
        ("[" * 100_000, "nested more than 32"),
        ("- " * 100_000, "nested more than 32"),
        ("&a [*a]", "nested more than 32"),
    ],
    ids=lambda text: text[:24],
)
def test_a_bad_result_says_what_is_wrong(read, content, message):
    with pytest.raises(ResultError, match=message):
        read(content)


def report(*rows):
    return {
        "context": {},
        "benchmarks": [{"run_name": "copy", "time_unit": "us"} | r for r in rows],
    }


def test_google_aggregates_are_used_only_where_repetitions_are_not_written(read):
    repetitions = [{"real_time": value} for value in (1, 2, 9)]
    aggregates = [
        {"aggregate_name": name, "real_time": value}
        for name, value in {"mean": 4, "median": 2, "stddev": 4.4, "cv": 1.1}.items()
    ]
    complexity = {"run_name": "family", "aggregate_name": "BigO", "real_coefficient": 7}
    for rows in (repetitions + aggregates, aggregates):
        assert read(report(*rows, complexity)) == {"time": pytest.approx(2e-6)}


@pytest.mark.parametrize(("flag", "status"), [("error_occurred", "failed"), ("skipped", "skipped")])
def test_a_google_benchmark_that_did_not_run_has_no_time(read, flag, status):
    with pytest.raises(ResultError) as raised:
        read(report({flag: True, "real_time": 0}))
    assert raised.value.status == status


@pytest.mark.parametrize(
    ("content", "message"),
    [(None, "did not write"), ("{}", "malformed"), ('{"rocprofiler-sdk-tool": []}', "no L2")],
)
def test_missing_counters_are_never_read_as_zero(tmp_path, content, message):
    if content:
        (tmp_path / "p_results.json").write_text(content)
    with pytest.raises(ResultError, match=message):
        rocprof.read_counters(tmp_path / "p")
