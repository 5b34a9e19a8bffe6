"""Code that a case reaches by other ways than an import is the side's own, or is named."""

import json
import shutil
import subprocess
import sys
import sysconfig

import pytest

SLEEP = "import time; time.sleep({})"
EXTENSION = """
    #include <Python.h>
    static PyModuleDef module = {{PyModuleDef_HEAD_INIT, "{name}"}};
    PyMODINIT_FUNC PyInit_{name}(void) {{ return PyModule_Create(&module); }}
    int passes = {passes};
"""
CASES = """
    import ctypes
    import importlib
    import os
    import subprocess
    import sys
    import time
    from pathlib import Path

    from benchgate import benchmark

    ROOT = Path(__file__).parents[1]
    COMMANDS = {
        "-c": lambda: subprocess.check_call([sys.executable, "-c", "import pkg"], cwd="/"),
        "env": lambda: subprocess.check_call([sys.executable, "-m", "pkg"], cwd="/", env={}),
        "cwd": lambda: subprocess.check_call([sys.executable, "script.py"], cwd=ROOT),
        "path": lambda: subprocess.check_call([sys.executable, ROOT / "script.py"]),
        "console": lambda: subprocess.check_call("tool", shell=True),
        "isolated": lambda: subprocess.check_call([sys.executable, "-I", "-c", "pass"]),
    }

    @benchmark(params={"how": list(COMMANDS)})
    def child(how):
        return COMMANDS[how]

    @benchmark
    def variable():
        return lambda: time.sleep(float(os.environ["SECONDS_A_CALL"]))

    @benchmark(params={"name": ["fast", "_renamed", "deep", "untouched"]})
    def installed(name):
        importlib.import_module(name)
        return lambda: time.sleep(0.001)

    @benchmark
    def cached_build():
        ctypes.CDLL(str(Path.home() / ".cache/kernel.so"))
        return lambda: time.sleep(0.001)

    @benchmark(params={"folder": ["head's", "own"]})
    def data(folder):
        file = ROOT / "found.txt" if folder == "head's" else Path("own.txt")
        seconds = float(file.read_text())
        return lambda: time.sleep(seconds)
"""


def compile_extension(source, library):
    library.parent.mkdir(parents=True, exist_ok=True)
    include = f"-I{sysconfig.get_path('include')}"
    subprocess.run(["gcc", "-shared", "-fPIC", include, source, "-o", library], check=True)


@pytest.fixture(scope="module")
def done(shared_project):
    project, scratch = shared_project, shared_project.folder.parent
    project.write("benchmarks/cases.py", CASES)
    project.write("src/pkg/__main__.py", "")
    project.write("a/b/c/d/untouched/__init__.py", "")
    for head in (0, 1):
        seconds = 0.001 + 0.003 * head
        suite = "threshold: 30%\nbenchmarks: [{path: benchmarks/cases.py}]\n"
        project.write("suite.yaml", f"{suite}env: {{SECONDS_A_CALL: {seconds}}}")
        for name in ("src/pkg/__init__.py", "script.py"):
            project.write(name, SLEEP.format(0.08 * head))
        for name in ("found.txt", "own.txt", "a/b/c/d/deep/__init__.py", "tests/test_a.py", "a.md"):
            project.write(name, str(seconds))
        for file, name in {"fast.c": "fast", "native/kernel.c": "_renamed"}.items():
            project.write(file, EXTENSION.format(name=name, passes=head))
        project.commit()

    site = scratch / "site"
    compile_extension(project.folder / "fast.c", site / "fast.so")
    compile_extension(project.folder / "native/kernel.c", site / "_renamed.so")
    compile_extension(project.folder / "native/kernel.c", scratch / "home/.cache/kernel.so")
    for name in ("deep", "untouched"):
        shutil.copytree(project.folder / "a/b/c/d" / name, site / name)
    origin = json.dumps({"url": (project.folder / "native").as_uri(), "dir_info": {}})
    project.write(site / "native-1.dist-info/direct_url.json", origin)
    project.write(site / "native-1.dist-info/RECORD", "_renamed.so,,")
    project.write(scratch / "bin/tool", f"#!{sys.executable}\nimport pkg").chmod(0o755)
    project.environ |= {
        "HOME": str(scratch / "home"),
        "PYTHONPATH": f"{project.folder / 'src'}:{site}",
        "PATH": f"{scratch / 'bin'}:{project.environ['PATH']}",
    }
    return project.run("pr", "suite.yaml", "--base", "HEAD~", "--budget", "3", "--json").json


def row(done, name, *params):
    rows = done["comparisons"]
    (found,) = (r for r in rows if (r["name"], *r["params"].values()) == (name, *params))
    return found


@pytest.mark.parametrize("how", ["-c", "env", "cwd", "path", "console"])
def test_a_child_interpreter_runs_its_own_side(done, how):
    assert row(done, "child", how)["verdict"] == "regressed"


def test_a_child_interpreter_that_ignores_the_path_is_never_unchanged(done):
    found = row(done, "child", "isolated")
    assert (found["verdict"], found["reason"][:24]) == ("inconclusive", "it starts Python with -I")


def test_each_side_gets_its_own_env(done):
    assert row(done, "variable")["verdict"] == "regressed"
    assert any("SECONDS_A_CALL" in warning for warning in done["warnings"])


@pytest.mark.parametrize(
    ("name", "source"), [("fast", "fast.c"), ("_renamed", "kernel.c"), ("deep", '"a/b/c/d"')]
)
def test_an_installed_copy_of_changed_code_fails_and_is_named(done, name, source):
    found = row(done, "installed", name)
    assert found["verdict"] == "failed"
    assert f"site/{name}" in found["reason"]
    assert source in found["reason"]


def test_an_installed_copy_of_code_that_did_not_change_is_measured(done):
    assert row(done, "installed", "untouched")["rounds"]


def test_a_build_that_both_sides_take_from_one_cache_is_never_unchanged(done):
    found = row(done, "cached_build")
    assert found["verdict"] == "inconclusive"
    assert "both sides loaded" in found["reason"]


def test_changed_files_that_no_case_used_are_listed_without_docs_and_tests(done):
    assert row(done, "data", "own")["verdict"] == "regressed"
    unused = "a/b/c/d/deep/__init__.py, fast.c, found.txt, native/kernel.c"
    assert f"No case used these changed files on both sides: {unused}." in done["warnings"]


@pytest.mark.parametrize("method", ["spawn", "forkserver"])
def test_workers_that_do_not_fork_can_use_what_the_benchmark_file_defines(project, method):
    cases = f"""
        from torch.utils.data import DataLoader, Dataset
        from benchgate import benchmark

        class Rows(Dataset):
            __len__, __getitem__ = lambda self: 4, lambda self, index: index

        @benchmark(threads=2)
        def load():
            options = dict(multiprocessing_context="{method}", persistent_workers=True)
            loader = DataLoader(Rows(), num_workers=1, **options)
            return lambda: list(loader)
    """
    project.write("benchmarks/cases.py", cases)
    (case,) = project.run("run", "benchmarks/cases.py", "--rounds", "1", "--json").json["cases"]
    assert (case["status"], case["reason"]) == ("ok", "")
