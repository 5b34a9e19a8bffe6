import gzip
import json
import os
import shutil

import pytest
from fixtures.kinds import workload_of

from benchgate.errors import InputError
from benchgate.kinds.trace import cases, inputs


def opened(traces, content):
    path = traces.write("given.json", content)
    return inputs.open_trace(path, inputs.digest_of(path))


@pytest.mark.parametrize(
    "save",
    [
        lambda text: gzip.compress(text.encode()),
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: text.encode().replace(b"aten", b"\xff"),
        lambda text: json.dumps(json.loads(text)["traceEvents"]).encode(),
    ],
    ids=["gzip", "bom", "utf-16", "stray byte", "bare list"],
)
def test_backends_get_plain_json_however_the_trace_was_saved(traces, save):
    trace = opened(traces, save((traces.folder / "trace.json").read_text()))
    assert len(json.loads(trace.path.read_text(encoding="utf-8"))["traceEvents"]) == 4
    assert trace.answers.names == ["fill", "b_gemm"]


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_file_cut_anywhere_is_called_truncated(traces, pack):
    whole = pack((traces.folder / "trace.json").read_bytes())
    for size in range(2, len(whole), 3):
        with pytest.raises(InputError, match=r"given\.json is truncated"):
            opened(traces, whole[:size])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("name,ts\n", "is not a trace: it is neither JSON"),
        ('{"results": []}', 'has no list "traceEvents"'),
        ("[]", 'has no list "traceEvents"'),
        ("[1]", "event 1 is not an object"),
        ('[{"user": 1}]', 'event 1 has no "ph"'),
        ('[{"cat": "kernel", "name": "k", "ts": 1}]', 'kernel with no "dur"'),
        ('[{"cat": "kernel", "name": "k", "ts": 1, "dur": 1e308}]', '"dur", which must be'),
        ('[{"ph": "X", "ts": NaN}]', '"ts", which must be a number'),
        ('{"traceEvents":\n [inf, 1, 2, 3]}', "not valid JSON .* line 2"),
        ('[{"name": "load "a" now", "ph": "X"}]', "has a quote inside a name .* line 1"),
        pytest.param("[" * 100_000, "too deeply nested", id="deep"),
    ],
)
def test_what_is_no_trace_is_refused_with_the_cause(traces, content, message):
    with pytest.raises(InputError, match=message):
        opened(traces, content)


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_trace_past_the_limit_is_refused(traces, monkeypatch, pack):
    monkeypatch.setattr(inputs, "MAX_TRACE_BYTES", 1000)
    with pytest.raises(InputError, match="over the limit of 1,000 bytes"):
        opened(traces, pack(b" " * 1001))


def test_prebuild_gets_past_a_bad_input_and_leaves_nothing_to_unzip(traces):
    traces.write("bad.json", "{")
    listed = traces.cases(inputs=["bad.json", "trace.json"], backends=["pandas"])
    cases.prebuild(listed)
    (traces.folder / "trace.json").unlink()
    workload_of(cases, listed[-1])


def test_a_file_that_changes_during_a_run_is_not_cached_as_the_old_one(traces):
    case = traces.case("load", "pandas")
    traces.trace("trace.json", [])
    with pytest.raises(InputError, match="changed during the run"):
        workload_of(cases, case)


def test_a_bare_name_is_found_in_the_data_folder_and_keeps_its_ids(traces):
    moved = traces.write("data/torchbench_traces/trace.json", "")
    before = traces.cases()
    shutil.move(traces.folder / "trace.json", moved)
    assert [c.id for c in traces.cases(inputs=["trace"], data_dir="data")] == [c.id for c in before]


def test_every_input_has_its_own_cases_even_under_one_stem(traces):
    traces.trace("other/trace.json", [])
    assert len({case.id for case in traces.cases(inputs=["trace.json", "other/trace.json"])}) == 16


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"inputs": ["gone"]}, r'"gone" is not a file at .*torchbench_traces/gone\.json'),
        ({"inputs": []}, "inputs is empty"),
        ({"backends": ["DuckDB"]}, 'did you mean "duckdb"'),
        ({"backends": ["gone.py"]}, 'no backend "gone.py"'),
        ({"tasks": ["group_kernel"]}, 'unknown task "group_kernel"; did you mean "group_kernels"'),
        ({"threads": 0}, "threads must be"),
    ],
)
def test_a_wrong_option_is_named(traces, options, message):
    with pytest.raises(InputError, match=message):
        traces.cases(**options)


def test_opening_a_trace_keeps_it_from_being_pruned_as_unused(traces):
    files = list(opened(traces, '[{"ph": "X"}]').path.parent.iterdir())
    for file in files:
        os.utime(file, (0, 0))
    opened(traces, '[{"ph": "X"}]')
    assert [file.stat().st_mtime > 0 for file in files] == [True, True]
