import enum
import sys
from pathlib import Path

import pytest
from fixtures.kinds import workload_of

import benchgate.configs
from benchgate.authoring import Skipped
from benchgate.errors import InputError
from benchgate.kinds.grouped import Options, api, cases
from benchgate.kinds.grouped.parsing import label_of
from benchgate.records.case import Case

EVERYTHING = """
    {("a/b", "c"): GroupedStmts(
        "y = x * x", "auto y = x * x;", GroupedSetup("x = 1", "int x;", "#include <cmath>"),
        signature="f(x) -> y", torchscript=True, autograd=True, num_threads=(4, 1),
    )}
"""


def test_cases_come_by_runtime_then_autograd_then_language_then_threads(expand):
    found = expand(EVERYTHING)
    assert [case.params for case in found] == [
        {"runtime": runtime, "autograd": autograd, "language": language, "threads": threads}
        for runtime in ("Eager", "TorchScript")
        for autograd in ("Forward", "Forward + Backward")
        for language in ("Python", "C++")
        for threads in (4, 1)
    ]
    assert {case.name for case in found} == {r"a\/b/c"}
    assert all(case.threads == case.params["threads"] for case in found)


def test_cpp_keeps_its_global_setup_in_every_runtime(expand):
    built = [case for case in expand(EVERYTHING) if case.prebuild]
    assert [case.params["language"] for case in built] == ["C++"] * 8
    assert {case.spec["snippet"]["global_setup"] for case in built} == {"#include <cmath>"}


def test_torch_compile_only_adds_python_cases_to_definitions_with_a_signature(expand):
    text = EVERYTHING.rstrip() + ' | {"free": GroupedStmts("1")}'
    plain = [case.id for case in expand(text)]
    found = expand(text, compile=True)
    assert [case.id for case in found[:16] + found[20:]] == plain
    assert {
        (c.params["runtime"], c.params["backend"], c.params["language"]) for c in found[16:20]
    } == {("torch.compile", "inductor", "Python")}


def test_a_language_with_no_statement_is_left_out(expand):
    found = expand("""{
        "python": GroupedStmts("y = x", signature="f(x) -> y", torchscript=True),
        "cpp": GroupedModules(None, "auto model = M();", signature="f(a,b) -> None"),
        "explicit": TimerArgs("f();", num_threads=2, language=Language.CPP),
    }""")
    assert [case.params["language"] for case in found] == ["Python", "Python", "C++", "C++"]
    assert found[2].spec["snippet"]["stmt"] == "model->forward(a, b);"
    assert found[3].params == {"language": "C++", "threads": 2}
    assert found[3].spec["snippet"]["setup"] == ""


def test_metrics_say_what_is_timed_and_counted(expand):
    for metrics, expected in {
        ("time",): (True, ()),
        ("instructions",): (False, ("instructions",)),
        ("instructions", "time"): (True, ("instructions",)),
    }.items():
        (case,) = expand('{"a": GroupedStmts("1")}', metrics=metrics)
        assert (case.timed, case.counted) == expected
    with pytest.raises(InputError, match="metrics is empty"):
        Options(Path("ops.py"), metrics=())


def test_a_case_keeps_its_id_but_not_its_source_when_its_code_changes(expand):
    (old,), (new,) = (expand(f'{{"a": GroupedStmts("{stmt}")}}') for stmt in "12")
    assert old.id == new.id
    assert old.source != new.source


@pytest.mark.parametrize(
    ("definition", "message"),
    [
        ('GroupedModules("model = 1")', "needs a signature"),
        ('GroupedStmts("1", torchscript=True)', "need a signature"),
        ('GroupedStmts("1", autograd=True)', "need a signature"),
        ('GroupedStmts("1", signature="f() -> None", autograd=True)', "needs a result"),
        ('GroupedStmts(None, "1;", signature="f() -> y", torchscript=True)', "needs Python"),
        ('GroupedModules("remodel = 1", signature="f() -> y")', "py_model_setup must define"),
        ('GroupedModules(None, "int m;", signature="f() -> y")', "cpp_model_setup must define"),
        ("GroupedStmts()", "needs a statement"),
        ('GroupedStmts("1", setup="x = 1")', "must be a GroupedSetup"),
        ('GroupedStmts("1", num_threads=(1, 0))', "num_threads"),
        ('TimerArgs("1", num_threads=(1, 2))', "num_threads"),
        ('TimerArgs("1", global_setup="import os")', "only C"),
        ('TimerArgs("1", language="cpp")', "Language.CPP"),
        ('GroupedStmts("1", num_threads=10**6)', "from 1 to 1024"),
        ('GroupedStmts("1", num_threads=())', "num_threads"),
        ('TimerArgs("1", setup=GroupedSetup())', "code must be a string, not a GroupedSetup"),
        ('GroupedVariants(["1"])', "code must be a string, not a list"),
        ("{}", "has no definition"),
    ],
)
def test_a_bad_definition_says_what_is_wrong(expand, definition, message):
    with pytest.raises(InputError, match=message):
        expand(f'{{"a": {definition}}}')


def test_a_file_needs_a_dict_of_labelled_definitions(expand):
    with pytest.raises(InputError, match="must set BENCHMARKS"):
        expand("None")
    with pytest.raises(InputError, match="has no label"):
        expand('{None: GroupedStmts("1")}')


def test_a_setup_is_dedented_frozen_and_can_be_an_enum_value():
    setup = api.GroupedSetup("\n  a\n    b", "  c", "  d")
    assert setup == api.GroupedSetup("\na\n  b", "c", "d")
    assert enum.Enum("Setup", {"ONE": setup})(setup).name == "ONE"
    assert len({setup, setup}) == 1
    with pytest.raises(AttributeError):
        setup.py_setup = ""


@pytest.mark.parametrize("package", [True, False])
def test_a_file_imports_its_siblings_and_our_core_only_while_it_loads(checkout, package):
    files = {
        "core/__init__.py": "raise RuntimeError('the copy beside it')",
        "suites/inputs.py": "from core import api\nONE = api.GroupedStmts('1')",
        "suites/all.py": "import core.types as t\nfrom suites.inputs import ONE\n"
        "t.Label, t.Definition, t.FlatDefinition\n"
        "BENCHMARKS: t.FlatIntermediateDefinition = {('a',): ONE}",
    } | ({"suites/__init__.py": ""} if package else {})
    for name, text in files.items():
        (checkout / "deep" / name).parent.mkdir(parents=True, exist_ok=True)
        (checkout / "deep" / name).write_text(text)
    (case,) = cases.expand(Options(Path("deep/suites/all.py")), checkout)
    assert (case.group, case.name) == ("all", "a")
    assert not {"core", "core.api", "core.utils", "core.types"} & sys.modules.keys()


def test_a_file_that_skips_as_a_whole_gives_its_reason(checkout):
    (checkout / "ops.py").write_text("import benchgate\nbenchgate.skip('no wings')")
    with pytest.raises(Skipped, match="no wings"):
        workload_of(cases, Case("grouped", "ops", "ops", path=str(checkout / "ops.py")))


def test_the_shipped_definitions_cover_both_languages_and_runtimes(checkout):
    folder = Path(benchgate.configs.__file__).parent
    found = list(cases.expand(Options(Path("benchmarks/overheads.py")), folder))
    assert len({(case.params["runtime"], case.params["language"]) for case in found}) == 4
    for case in found:
        if case.params["language"] == "Python":
            cases._set_up(case)[0].run(2)


def test_a_label_never_reaches_generated_code(expand):
    label = ('"); abort(); /* <b>\n#error', "../../up", "{0} \\")
    hostile = expand(EVERYTHING.replace('("a/b", "c")', repr(label)), compile=True)
    assert {label_of(case.name) for case in hostile} == {label}
    assert [case.spec for case in hostile] == [c.spec for c in expand(EVERYTHING, compile=True)]
