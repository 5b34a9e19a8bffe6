import pytest

from benchgate.errors import InputError
from benchgate.kinds.command.template import fill
from benchgate.suite.loading import load_suite


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("name: x", 'either "argv" or "path"'),
        ("argv: [a], path: s.yaml", 'either "argv" or "path"'),
        ("argv: a b", "must be a list"),
        ('argv: [a, "{m}"], params: {n: [1]}', 'params has no "m"'),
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


def test_a_value_stays_text_inside_its_argument():
    values = {"a": "{b} ; x", "b": [1, True]}
    argv = ["-x={a}", "{b}", "{{a}}", '{"k": {"j": 1}}']
    assert fill(argv, values) == ["-x={b} ; x", "1,true", "{a}", '{"k": {"j": 1}}']
