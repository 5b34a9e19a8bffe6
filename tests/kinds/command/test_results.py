import json

import pytest

from benchgate.kinds.command import google, rocprof
from benchgate.kinds.command.documents import ResultError, flatten
from benchgate.kinds.command.mapping import Mapped
from benchgate.kinds.command.result_file import read_result_file
from benchgate.kinds.command.results import mapped_keys, read_results
from benchgate.records.limits import MAX_RESULT_BYTES


@pytest.fixture
def read(tmp_path):
    def read(content, **mapping):
        path = tmp_path / "result.yaml"
        path.write_bytes((content if isinstance(content, str) else json.dumps(content)).encode())
        documents = read_result_file(path, mapped_keys(mapping))
        return {r.metric.name: r.value for r in read_results(documents, mapping)}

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
        "kernelExecute: [001000, 003000]",
        "kernelExecute: [!!float 1e3, !!int '3000']\nchecked: !!bool 'false'\ncorrect: false",
        '{"kernelExecute": ["1000", "3e3"], "checked": "no", "correct": "no"}',
        '{"M": 8, "kernelExecute": 1000}\r\n\r\n{"M": "8.0", "kernelExecute": 3000}\r\n',
        "types: {a: 1}\ntypes: {a: 2}\nkernelExecute: 2000\nchecked: on\ncorrect: Yes",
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
        ("{kernelExecute: [5], checked: 'yes', correct: 'no'}", "incorrect"),
        ("", "holds no result"),
        ("kernelExecute: 1\nkernelExecute: 9\n", 'key "kernelExecute"'),
        ('{"kernelExecute": 5, "checked": true, "correct": false, "correct": true}', "key"),
        ("---\nkernelExecute:\n- 123", "cut short"),
        ("kernelExecute: 1:30", "not a number"),
        ("kernelExecute: 12 us", "not a number"),
        ("kernelExecute: 0.00012", "check the unit"),
        ("[{kernelExecute: 2000}, {kernelExecute: 0}]", "time is 0"),
        (f"a: &a {'x' * 100_000}\nb: [{'*a,' * 1000}]", "aliases expanded"),
        (
            "a0: &a0 {k: 1}\n"
            + "".join(f"a{n + 1}: &a{n + 1} {{<<: [{f'*a{n},' * 9}]}}\n" for n in range(12)),
            "aliases expanded",
        ),
        ("kernelExecute: [1", "malformed"),
        ("Segmentation fault", "not a mapping"),
        ("kernelExecute: [.nan]", "malformed"),
        ("kernelExecute: [-1]", "malformed"),
        ("kernelExecute: [true]", "malformed"),
        ("kernelExecute: [0]", "time is 0"),
        ("elapsed: 3", "under metrics: elapsed"),
        ("a: !!python/name:os.getcwd ''", "malformed"),
        ("kernelExecute: !!float fast", "malformed"),
        ("[" * 100_000, "nested more than 32"),
        ("- " * 100_000, "nested more than 32"),
        ("&a [*a]", "malformed"),
    ],
    ids=lambda text: text[:24],
)
def test_a_bad_result_says_what_is_wrong(read, content, message):
    with pytest.raises(ResultError, match=message):
        read(content)


def test_a_result_file_is_read_up_to_its_size_limit(read):
    largest = '{"kernelExecute": 2000}'.ljust(MAX_RESULT_BYTES)
    assert read(largest) == {"time": pytest.approx(2e-6)}
    with pytest.raises(ResultError, match="over 16 MiB"):
        read(largest + " ")


def test_a_mapped_field_that_is_written_twice_is_refused(read):
    with pytest.raises(ResultError, match='key "ms"'):
        read("ms: 1\nms: 2\n", time=Mapped("ms", "ms"))


def test_the_first_metric_is_the_time_or_else_the_first_that_is_mapped(read):
    result, rate = {"ms": 1, "rate": 2, "vgprCount": 3}, Mapped(unit="B/s")
    assert [*read(result, rate=rate)] == ["rate", "vgprCount"]
    assert [*read(result, rate=rate, time=Mapped("ms", "ms"))] == ["time", "rate", "vgprCount"]


def test_results_known_by_position_are_not_comparable_once_one_is_added():
    def methods(*sizes):
        return {r.method for r in read_results([{"M": m, "kernelExecute": m} for m in sizes], {})}

    assert methods(2, 3).isdisjoint(methods(1, 2, 3))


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


def test_googles_mapped_fields_take_its_own_unit_and_the_median(read):
    rows = [{"real_time": 1, "cpu_time": value, "peak": value} for value in (1, 2, 9)]
    found = read(report(*rows), time=Mapped("cpu_time", "ns"), peak=Mapped(unit="B"))
    assert (found["time"], found["peak"]) == (pytest.approx(2e-6), 2)


def test_a_google_counter_may_have_the_name_of_one_of_its_fields(read):
    text = json.dumps(report({"threads": 1, "real_time": 2, "counter": 77}))
    assert read(text.replace("counter", "threads")) == {"time": pytest.approx(2e-6)}


def test_a_google_program_that_lists_nothing_is_never_timed_as_a_whole(tmp_path):
    for script in ("true", "false", "exec yes $(seq 9)"):
        argv = ["sh", "-c", script, "--benchmark_filter=typo"]
        ((_, command),) = google.split(argv, str(tmp_path), "out.json", "all")
        assert "--benchmark_out=out.json" in command


def test_a_flag_that_only_looks_like_googles_does_not_start_the_program(tmp_path):
    argv = ["sh", "-c", "touch started", "--benchmark_iters=3"]
    assert google.split(argv, str(tmp_path), "out.json", "all") == [("all", argv)]
    assert not (tmp_path / "started").exists()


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
