import pytest

OPS = """
    import torch
    from benchgate import benchmark

    print("printed at import")

    @benchmark(params={"n": [1, 2, 2], "dtype": [torch.float16]})
    def add(n, dtype): ...

    @benchmark
    def mul(): ...
"""
SUITE = """
    benchmarks:
      - {kind: function, path: ops.py}
      - {kind: function, path: ./ops.py}
      - {kind: function, path: a/more.py}
      - {kind: function, path: b/more.py}
"""


@pytest.fixture(scope="module")
def listed(shared_project):
    shared_project.write("ops.py", OPS)
    for folder in "ab":
        shared_project.write(
            f"{folder}/more.py", "import benchgate\n@benchgate.benchmark\ndef f(): 0"
        )
    shared_project.write("suite.yaml", SUITE)
    return shared_project.run("list", "suite.yaml", "--json").json["cases"]


def test_duplicates_are_listed_once_and_like_named_files_are_told_apart(listed):
    assert [case["token"] for case in listed] == [
        "ops::add(n=1, dtype='torch.float16')",
        "ops::add(n=2, dtype='torch.float16')",
        "ops::mul()",
        "a/more::f()",
        "b/more::f()",
    ]


def test_listing_leaves_no_run_behind(shared_project, listed):
    assert not list(shared_project.folder.glob(".benchgate/runs/*"))


def test_ids_and_tokens_select_the_same_case_in_another_folder(project, listed):
    project.write("elsewhere/ops.py", OPS)
    first, second, mul = listed[:3]
    selection = ["-k", "add", "--id", second["id"][:8], "--id", mul["id"]]
    selection += ["--token", first["token"], "--token", second["token"]]
    assert project.run("list", "elsewhere/ops.py", *selection, "--json").json["cases"] == [second]


def test_awkward_text_is_listed_a_line_a_case_by_tokens_that_select_it(project):
    values = r"""["[red]a", "=1+1", "it's", "../a", "a\nb", "é"]"""
    entry = f'{{kind: command, name: "<b>\\n\\e", argv: [a], params: {{m: {values}}}}}'
    project.write("suite.yaml", f"benchmarks: [{entry}]")
    lines = project.run("list", "suite.yaml").stdout.splitlines()
    tokens = [f"--token={line.split('  ')[1]}" for line in lines[:-1]]
    cases = project.run("list", "suite.yaml", *tokens, "--json").json["cases"]
    assert [f"{case['id']}  {case['token']}" for case in cases] == lines[:5]
    assert [case["params"]["m"] for case in cases] == ["[red]a", "=1+1", "it's", "../a", "a\nb"]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("\ndef broken(:", "(bad.py, line 2)"),
        ("import sys\nsys.exit(0)", "SystemExit: 0 (bad.py:2)"),
        ("import os\nos.abort()", "SIGABRT"),
        (
            "import benchgate\n@benchgate.benchmark(params={'n': [1]})\ndef f(m): ...",
            "params do not fit f: missing a required argument: 'm' (bad.py:2)",
        ),
    ],
    ids=["syntax error", "exit", "crash", "wrong params"],
)
def test_a_file_that_cannot_be_loaded_is_bad_input(project, source, message):
    (project.folder / "bad.py").write_text(source)
    done = project.run("list", "bad.py", "--json")
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr
    assert not list(project.folder.glob(".benchgate/runs/*/run.json"))
