import linecache
import sys
import types
from types import SimpleNamespace

import pytest
import torch
from fixtures.kinds import workload_of

from benchgate.authoring import Skipped
from benchgate.errors import InputError
from benchgate.harness.workload import Plan
from benchgate.kinds.grouped import cases, python_loop
from benchgate.kinds.grouped.python_loop import PythonLoop
from benchgate.kinds.grouped.snippet import Snippet


@pytest.fixture
def seen(checkout, monkeypatch):
    """What snippets put in ``probe.seen``."""
    monkeypatch.setitem(sys.modules, "probe", probe := types.ModuleType("probe"))
    probe.seen = []
    return probe.seen


def test_setup_runs_once_and_its_variables_are_the_statements_locals(checkout):
    loop = PythonLoop(Snippet("x += 1.0", "x = torch.zeros(())", result="x"), "")
    loop.run(3)
    loop.seconds(4)
    assert loop.run(0) == 7


def test_a_string_of_several_lines_is_not_indented(checkout):
    assert PythonLoop(Snippet('y = """a\nb"""', result="y"), "").run(1) == "a\nb"


@pytest.mark.parametrize("stmt", ["break", "return", "yield"])
def test_a_statement_cannot_leave_the_loop(checkout, stmt):
    with pytest.raises(SyntaxError):
        PythonLoop(Snippet(stmt), "")


def test_a_sample_is_the_time_of_one_statement(expand, seen):
    (case,) = expand("""{"a": TimerArgs(
        "    time.sleep(0.002); probe.seen.append(1)", "    import probe, time"
    )}""")
    workload = workload_of(cases, case)
    workload.warm(Plan(0.002))
    seen.clear()
    (reading,) = workload.sample(5)
    assert (len(seen), reading.loops) == (5, 5)
    assert reading.value >= 0.002


def test_every_runtime_calls_the_model_and_only_backward_cases_go_backward(expand, seen):
    found = expand(
        '''{"a": GroupedModules(
            """
                class Twice(torch.nn.Module):
                    def forward(self, a, b):
                        return (2 * a * b).sum()
                model = Twice()
            """,
            setup=GroupedSetup("""
                import probe
                a = b = torch.ones(1, requires_grad=True)
                probe.seen.append(a)
            """),
            signature="f(a,b) -> y", torchscript=True, autograd=True,
        )}''',
        compile="eager",
    )
    gradients = {}
    for case in found:
        loop, _ = cases._set_up(case)
        assert loop.run(1) == 2
        gradient = seen.pop().grad
        gradients[case.params["runtime"], case.params["autograd"]] = gradient and gradient.item()
    assert gradients == {
        ("Eager", "Forward"): None,
        ("Eager", "Forward + Backward"): 4,
        # Three calls come before any that is measured.
        ("TorchScript", "Forward"): None,
        ("TorchScript", "Forward + Backward"): 16,
        ("torch.compile", "Forward"): None,
        ("torch.compile", "Forward + Backward"): 16,
    }


def test_a_scripted_statement_is_torchscript_and_an_eager_one_is_not(expand):
    eager, scripted = expand("""{"a": GroupedStmts(
        "y = torch.jit.is_scripting()", signature="f() -> y", torchscript=True
    )}""")
    assert [cases._set_up(case)[0].run(1) for case in (eager, scripted)] == [False, True]


def test_a_scripted_model_follows_the_code_that_it_imports(expand, checkout):
    _, scripted = expand("""{"a": GroupedModules(
        "from mynet import model", signature="f() -> y", torchscript=True
    )}""")
    for value in (1, 22):
        (checkout / "mynet.py").write_text(f"def model():\n    return {value}\n")
        sys.modules.pop("mynet", None)
        linecache.clearcache()
        assert cases._set_up(scripted)[0].run(1) == value


def test_a_compiled_case_that_captured_nothing_is_skipped(expand):
    _, compiled = expand('{"a": GroupedStmts("y = 1", signature="f() -> y")}', compile="eager")
    torch._dynamo.utils.counters.clear()
    with pytest.raises(Skipped, match="captured no graph"):
        workload_of(cases, compiled)


def test_an_unknown_backend_is_refused_with_the_nearest(expand):
    with pytest.raises(InputError, match='"inducter"; did you mean "inductor"'):
        expand('{"a": GroupedStmts("1")}', compile="inducter")


def test_python_leaves_nothing_in_the_cache_and_an_error_still_shows_its_line(expand, tmp_path):
    _, scripted = expand("""{"a": GroupedStmts(
        "y = x[5]", setup=GroupedSetup("x = torch.ones(1)"), signature="f(x) -> y", torchscript=True
    )}""")
    with pytest.raises(RuntimeError, match=r"y = x\[5\]"):
        workload_of(cases, scripted)
    assert not (tmp_path / "the cache").exists()


@pytest.mark.parametrize(("version", "outcome"), [((3, 14), Skipped), ((3, 13), AttributeError)])
def test_scripting_that_breaks_is_a_skip_only_where_torch_does_not_support_it(
    monkeypatch, tmp_path, version, outcome
):
    monkeypatch.setattr(python_loop, "sys", SimpleNamespace(version_info=version, modules={}))
    with pytest.raises(outcome, match="no attribute 'model'"):
        python_loop.save_scripted("no_model = 1", str(tmp_path / "model.pt"))
