"""One run, with torch's real headers and a real counter."""

import json

import pytest

SUITE = """
    rounds: 1
    benchmarks:
      - {kind: grouped, path: timed.py}
      - {kind: grouped, path: counted.py, metrics: [time, instructions]}
"""
TIMED = '''
    from core.api import GroupedModules, GroupedSetup, TimerArgs
    from torch.utils.benchmark import Language

    def cpp(stmt, setup="", **options):
        return TimerArgs(stmt, setup, language=Language.CPP, **options)

    BENCHMARKS = {
        ("linear",): GroupedModules(
            "model = torch.nn.Linear(2, 1)",
            "auto model = torch::nn::Linear(2, 1);",
            GroupedSetup("x = torch.ones(2)", "auto x = torch::ones({2});"),
            signature="f(x) -> y",
            torchscript=True,
            autograd=True,
        ),
        ("guard",): cpp("TORCH_CHECK(torch::ones({1}).is_inference());", "c10::InferenceMode on;"),
        ("threads",): cpp(
            """
            at::parallel_for(0, 2, 1, [](int64_t a, int64_t b) { TORCH_CHECK(b - a == 1); });
            """,
            num_threads=2,
        ),
        ("throws",): cpp("torch::ones({2}) + torch::ones({3});"),
    }
'''
COUNTED = """
    from core.api import GroupedSetup, GroupedStmts

    X = GroupedSetup("x = torch.ones(4)", "auto x = torch::ones({4});")
    BENCHMARKS = {
        ("size",): GroupedStmts(None, "x.sizes()[0];", X),
        ("add",): GroupedStmts("x + x", "x + x;", X),
    }
"""


@pytest.fixture(scope="module")
def run(shared_project):
    for name, text in {"suite.yaml": SUITE, "timed.py": TIMED, "counted.py": COUNTED}.items():
        shared_project.write(name, text)
    return shared_project.run("run", "suite.yaml", "--json")


def named(run, name):
    return [case for case in run.json["cases"] if case["name"] == name]


def test_a_model_runs_in_both_languages_runtimes_and_directions(run):
    assert [(case["status"], case["reason"]) for case in named(run, "linear")] == [("ok", "")] * 8


def test_cpp_keeps_its_guards_and_has_its_threads(run):
    assert [case["status"] for case in named(run, "guard") + named(run, "threads")] == ["ok"] * 2


def test_a_cpp_exception_fails_its_case_with_its_message(run):
    (case,) = named(run, "throws")
    assert (run.returncode, case["status"]) == (3, "failed")
    assert "CppError: The size of tensor a (2) must match" in case["reason"]


def test_a_count_holds_the_statement_and_none_of_the_way_into_cpp(run):
    size, python, cpp = (
        case["metrics"]["instructions"]["value"] for case in named(run, "size") + named(run, "add")
    )
    assert 4 < size < 25
    assert 1000 < cpp < python < 20_000


def test_the_export_has_every_case_in_order(run, shared_project):
    exported = shared_project.run("export", "latest", "--format", "instruction-counts")
    document = json.loads(exported.stdout)
    assert [json.loads(key)["label"] for key in document["values"]] == [
        [case["name"]] for case in run.json["cases"]
    ]
    last = list(document["values"].values())[-1]
    assert last["times"]
    assert last["counts"][0] >= 100 * run.json["cases"][-1]["metrics"]["instructions"]["value"] - 1
    assert document["start_time"] < document["end_time"]
