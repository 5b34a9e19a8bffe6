import json
import os
from pathlib import Path

import pytest
from fixtures.kinds import workload_of

import benchgate.configs
from benchgate.authoring import Skipped
from benchgate.errors import InputError
from benchgate.kinds.fuser import Options, cases, torchscript
from benchgate.kinds.fuser.checking import Reference, WrongOutputError
from benchgate.kinds.fuser.graph import Compiled, Graph
from benchgate.kinds.fuser.loading import read_graphs
from benchgate.suite.loading import load_suite


@pytest.fixture
def expand(tmp_path):
    def expand(graphs, **options):
        for name, text in graphs.items():
            (tmp_path / f"{name}.ir").write_text(text)
        return list(cases.expand(Options(Path(), **options), tmp_path))

    return expand


def test_a_graph_runs_where_it_was_written_for_unless_a_device_is_given(expand, ir):
    graphs = {"a": ir("relu(%x)"), "b": ir("relu(%x)", inputs="%x : Float(2, device=cuda:0)")}
    found = expand(graphs, fusers=["nvfuser"])
    assert [(case.kind, case.name, case.params, case.requires) for case in found] == [
        ("fuser", "a", {"fuser": "nvfuser", "device": "cpu"}, ()),
        ("fuser", "b", {"fuser": "nvfuser", "device": "cuda"}, ("gpu",)),
    ]
    both = expand(graphs, fusers=["fuser3"], device=["cpu", "cuda:1"])
    assert [case.params["device"] for case in both] == ["cpu", "cuda:1"] * 2


def test_graphs_are_chosen_by_exact_name(expand, ir, tmp_path):
    expand({"gelu": ir("relu(%x)"), "gelu-2": ir("relu(%x)")})
    chosen = cases.expand(Options(Path(), graphs=["gelu"]), tmp_path)
    assert {case.name for case in chosen} == {"gelu"}
    with pytest.raises(InputError, match='unknown graph "gel"; did you mean "gelu"'):
        list(cases.expand(Options(Path(), graphs=["gel"]), tmp_path))


def test_a_comment_does_not_change_a_graph_but_an_operator_does(expand, ir):
    texts = [ir("relu(%x) # /a/model.py:1"), ir("relu(%x) # /b/model.py:2"), ir("sin(%x)")]
    first, second, third = (expand({"a": text})[0].source for text in texts)
    assert first == second != third


def test_a_bad_graph_is_bad_input_only_if_there_is_no_good_one(expand, ir):
    message = r'the graph "bad" in .*: input 0 \(%x\) has the type Tensor'
    with pytest.raises(InputError, match=message):
        expand({"bad": ir("relu(%x)", inputs="%x : Tensor")})
    bad, _ = expand({"good": ir("relu(%x)")}, fusers=["no_fuser"])
    with pytest.raises(InputError, match=message):
        workload_of(cases, bad)


@pytest.mark.parametrize(
    "options", [{"device": "gpu"}, {"device": []}, {"fusers": []}, {"graphs": []}, {"threads": 0}]
)
def test_options_that_make_no_sense_are_refused(options):
    with pytest.raises(InputError, match=next(iter(options))):
        Options(Path(), **options)


def test_a_graph_that_fails_by_itself_is_not_blamed_on_the_fuser(expand, ir):
    text = ir("mul(%x, %y)", inputs="%x : Float(2), %y : Float(3)")
    with pytest.raises(InputError, match="fails even without a fuser: The size of tensor a"):
        workload_of(cases, *expand({"a": text}, fusers=["no_fuser"]))


@pytest.mark.parametrize("where", ["gaps", "repeats", "{2}", "<Tensor>"])
def test_tensors_that_cannot_fit_are_skipped_before_they_are_made(expand, ir, monkeypatch, where):
    monkeypatch.setattr(os, "sysconf", {"SC_PHYS_PAGES": 2**10, "SC_PAGE_SIZE": 2**12}.get)
    large = f"Float({2**19}, strides=[1], requires_grad=0, device=cpu)"
    text = {
        "gaps": ir("relu(%x)", inputs=f"%x : Float(2, strides=[{10**15}])"),
        "repeats": ir("relu(%x)", inputs=f"%x : Float({10**15}, strides=[0])"),
    }.get(where, ir(f"%0 : {large} = prim::Constant[value={where}]()"))
    with pytest.raises(Skipped, match="too much for this machine"):
        workload_of(cases, *expand({"a": text}, fusers=["no_fuser"]))


def test_a_fuser_with_a_wrong_output_is_never_timed(expand, ir, monkeypatch):
    faulty = Compiled(lambda x, y: (x,), fused=True)
    monkeypatch.setattr(torchscript, "compile_graph", lambda *_, **__: faulty)
    workload = workload_of(cases, *expand({"a": ir("relu(%x)")}, fusers=["no_fuser"]))
    with pytest.raises(WrongOutputError, match="output 0 differs from the unfused run"):
        workload.pilot(sorted(os.sched_getaffinity(0)))
    workload._settings.close()


@pytest.mark.slow
def test_every_shipped_graph_runs_and_gives_finite_values(monkeypatch):
    monkeypatch.setattr("sys.argv", [])
    monkeypatch.syspath_prepend("")
    (entry,) = load_suite("fuser").entries
    graphs = read_graphs(Path(benchgate.configs.__file__).parent / entry.options["path"])
    assert len(graphs) >= 5
    for text in graphs.values():
        assert not list(Reference(Graph(text, "cpu")).warnings())


def test_a_run_says_what_was_fused_and_exports_milliseconds(project, ir):
    cuda = "%x : Float(32, 32, strides=[1, 32], device=cuda:0)"
    graphs = [
        ("chain", ir("mul(%x, %x)", "relu(%0)", inputs=cuda)),
        ("lone", ir("sin(%x)", inputs=cuda)),
    ]
    project.write("ir.py", f"ir_list = {graphs!r}")
    entry = "{kind: fuser, path: ir.py, device: cpu, fusers: [no_fuser, fuser2, fuser3]}"
    project.write("suite.yaml", f"name: fusers\nrounds: 1\nbenchmarks: [{entry}]")
    done = project.run("run", "suite.yaml", "--json")
    assert done.returncode == 0, done.stderr
    found = {f"{case['params']['fuser']}:{case['name']}": case for case in done.json["cases"]}
    skipped = [found.pop(f"fuser2:{name}") for name, _ in graphs]
    assert all(case["status"] == "skipped" and not case["metrics"] for case in skipped)
    assert {key: case["details"]["fused"] for key, case in found.items()} == {
        "no_fuser:chain": False,
        "fuser3:chain": True,
        "no_fuser:lone": False,
        "fuser3:lone": False,
    }
    assert any("fused nothing" in warning for warning in found["fuser3:lone"]["warnings"])
    exported = project.run("export", done.json["run_id"], "--format", "userbenchmark")
    assert json.loads(exported.stdout)["metrics"] == pytest.approx(
        {key: case["metrics"]["time"]["value"] * 1000 for key, case in found.items()}
    )


def test_a_pull_request_that_makes_a_generated_graph_slower_is_a_regression(project, ir):
    def model(size):
        text = ir("mul(%x, %x)", "relu(%0)", inputs=f"%x : Float({size}, 512)")
        project.write("model.py", f"GRAPH = {text!r}")

    project.write("benchmarks/ir.py", "import model\nir_list = [('chain', model.GRAPH)]")
    entry = "{kind: fuser, path: benchmarks/ir.py, fusers: [fuser2, fuser3]}"
    project.write("suite.yaml", f"name: fusers\nbenchmarks: [{entry}]")
    model(8)
    base = project.commit()
    model(2048)
    project.commit()
    done = project.run("pr", "suite.yaml", "--base", base, "--json")
    verdicts = {
        each["params"]["fuser"]: each["verdict"]
        for each in done.json["comparisons"]
        if each["metric"] == "time"
    }
    assert (done.returncode, verdicts) == (1, {"fuser2": "skipped", "fuser3": "regressed"})
