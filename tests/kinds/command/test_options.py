import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchgate.errors import InputError
from benchgate.kinds.command.options import fill, placeholders
from benchgate.suite.loading import load_suite


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("name: x", 'either "argv" or "path"'),
        ("argv: [a], path: s.yaml", 'either "argv" or "path"'),
        ("argv: a b", "must be a list"),
        ('argv: [a, "{m}"], params: {n: [1]}', 'params has no "m"'),
        ('argv: [a, "{m:04d}"], params: {m: [1]}', "{m:04d} in argv would stay"),
        ('argv: [a, "{ output }"]', "{ output } in argv would stay"),
        ('argv: [a, "{a b}"], params: {a b: [1]}', "{a b} in argv would stay"),
        ('argv: [a], metrics: {"t[0]": {unit: ms}}', "cannot name a metric"),
        ("argv: [a], params: {n: []}", "needs a list"),
        ("argv: [a], params: {output: [1]}", "is the result file"),
        ("argv: [a], suite: all", 'goes with "path"'),
        ("argv: [a], site: {side: head}", 'unknown key "site"'),
        ("argv: [a], timeout: 0", "over 0"),
        ("argv: [a], metrics: {time: {field: t}}", "needs a unit"),
        ("argv: [a], metrics: {time: {unit: ms, better: higher}}", "lower is better"),
        ("argv: [a], metrics: {x: {}}", "needs a field or a unit"),
        ("argv: [a], metrics: {rate: {unit: gflops}}", "needs better"),
        (
            'argv: [a], metrics: &m {x: {unit: B}}, profiler: {argv: ["{output}"], metrics: *m}',
            "also the profiler's",
        ),
        ("argv: [a], profiler: perf", "unknown profiler"),
        ("argv: [a], profiler: {argv: [p], metrics: {}}", "needs {output}"),
        ('argv: [a], profiler: {argv: ["{output}"], metrics: {t: {unit: ns}}}', "distorts times"),
        (f"argv: [a], params: {{a: &a {[*range(101)]}, b: *a, c: *a}}", "more than 1,000,000"),
    ],
    ids=lambda text: text[:40],
)
def test_a_bad_entry_is_refused_with_its_line(tmp_path, keys, message):
    (tmp_path / "s.yaml").write_text(f"benchmarks:\n- {{kind: command, {keys}}}\n")
    with pytest.raises(InputError, match=r"s\.yaml:2") as raised:
        load_suite(tmp_path / "s.yaml")
    assert message in str(raised.value)


TEXT = st.lists(st.sampled_from([*"{}{}ab -\\'\"$\n", "{a}", "{{a}}", r"\g<0>"])).map("".join)


@settings(derandomize=True, deadline=None, max_examples=100)
@given(TEXT, TEXT)
def test_any_value_arrives_whole_in_any_template(word, value):
    names = placeholders([word])
    (marked,) = fill([word], dict.fromkeys(names, "@"))
    assert fill([word], dict.fromkeys(names, value)) == [marked.replace("@", value)]


@pytest.mark.parametrize(
    ("entry", "gate", "known"),
    [
        ("kind: command, argv: [a], metrics: {rate: {unit: GB/s}}", "rate", True),
        ("kind: command, argv: [a], metrics: {rate: {unit: GB/s}}", "rates", False),
        ("kind: command, argv: [a]", "vgprCount", True),
        ("kind: command, argv: [a], profiler: rocprofv3", "l2_hit_rate", True),
        ("kind: command, argv: [a]", "first_call_time", False),
        ("kind: trace, inputs: [a]", "first_call_time", True),
        ("kind: trace, inputs: [a]", "events", False),
        ("kind: trace, inputs: [a], backends: [mine.py]", "events", True),
    ],
)
def test_a_gate_may_name_what_the_suites_commands_and_traces_report(tmp_path, entry, gate, known):
    (tmp_path / "s.yaml").write_text(f"gated_metrics: [{gate}]\nbenchmarks: [{{{entry}}}]")
    if known:
        assert load_suite(tmp_path / "s.yaml").gated_metrics == (gate,)
    else:
        with pytest.raises(InputError, match=f'yaml:1: unknown metric "{gate}"'):
            load_suite(tmp_path / "s.yaml")


def test_a_value_stays_text_inside_its_argument():
    values = {"a": "{b} ; x", "b": [1, True]}
    argv = ["-x={a}", "{b}", "{{a}}", '{"k": {"j": 1}}']
    assert fill(argv, values) == ["-x={b} ; x", "1,true", "{a}", '{"k": {"j": 1}}']
