"""Each side measures its own copy of the code, however a benchmark reaches it."""

import shutil
import site
import sys
import venv

import pytest

WORK = """
    import time

    def work():
        end = time.perf_counter() + {seconds}
        while time.perf_counter() < end:
            pass
"""
FAST, SLOW = WORK.format(seconds=100e-6), WORK.format(seconds=400e-6)

MODULES = [
    "flat/__init__.py",
    "src/lazy/inner.py",
    "python/declared.py",
    "inserted/reached.py",
    "kernels/by_path.py",
    "sub/beside.py",
    "sub/shadowed.py",
    "deep/down/hidden/__init__.py",
    "benchmarks/models.py",
    "benchmarks/sizes.py",
    "template.txt",
]

BENCHMARKS = """
    import ctypes
    import importlib
    import importlib.util
    import sys
    from pathlib import Path

    from benchgate import benchmark

    import benchmarks.sizes

    ROOT = Path(__file__).parent.parent
    sys.path.insert(0, str(ROOT / "inserted"))

    @benchmark(params={"name": ["flat", "declared", "reached", "generated", "hidden", "models"]})
    def imported(name):
        return importlib.import_module(name).work

    @benchmark
    def lazily():
        return lambda: importlib.import_module("lazy.inner").work()

    @benchmark
    def by_path():
        spec = importlib.util.spec_from_file_location("k", ROOT / "kernels/by_path.py")
        spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
        return module.work

    @benchmark
    def native():
        ctypes.CDLL(str(ROOT / "native.so"))
        return lambda: None
"""

BESIDE = """
    import importlib

    from benchgate import benchmark

    @benchmark(params={"name": ["beside", "shadowed"]})
    def sibling(name):
        return importlib.import_module(name).work
"""


@pytest.fixture(scope="module")
def done(shared_project):
    import numpy._core._simd as library

    project, scratch = shared_project, shared_project.folder.parent
    project.write(
        "suite.yaml",
        """
        threshold: 20%
        import_paths: [python]
        build: python make.py
        benchmarks:
          - {kind: function, path: benchmarks/ops.py}
          - {kind: function, path: sub/cases.py}
        """,
    )
    project.write(
        "make.py",
        f"""
        import shutil
        shutil.copy("template.txt", "generated.py")
        shutil.copy({library.__file__!r}, "native.so")
        print("built", file=open({str(scratch / "builds")!r}, "a"))
        """,
    )
    project.write("benchmarks/ops.py", BENCHMARKS)
    project.write("sub/cases.py", BESIDE)
    project.write("src/lazy/__init__.py", "")
    project.write("plugins/logging/__init__.py", "")
    for text in (FAST, SLOW):
        for name in MODULES:
            project.write(name, text)
        project.commit()
    for name in ("flat", "src/lazy", "deep/down/hidden"):
        shutil.copytree(project.folder / name, scratch / "installed" / name.split("/")[-1])
    shutil.copy(project.folder / "sub/shadowed.py", scratch / "installed")
    for name in MODULES:
        project.write(name, "raise SystemExit('the working tree was imported')")
    project.environ["PYTHONPATH"] = f"{scratch / 'installed'}:{project.folder}"
    return project.run("pr", "suite.yaml", "--base", "HEAD~", "--head", "HEAD", "--json")


def row(done, name):
    (found,) = (c for c in done.json["comparisons"] if c["params"].get("name", c["name"]) == name)
    return found


@pytest.mark.parametrize(
    "name", ["flat", "declared", "reached", "generated", "lazily", "by_path", "beside"]
)
def test_each_side_measures_its_own_checkout(done, name):
    assert row(done, name)["verdict"] == "regressed", row(done, name)["reason"]


@pytest.mark.parametrize(("name", "folder"), [("hidden", "deep/down"), ("shadowed", "sub")])
def test_an_installed_copy_fails_the_case_and_is_named(done, name, folder):
    case = row(done, name)
    assert (done.returncode, case["verdict"]) == (3, "failed")
    assert f"installed/{name}" in case["reason"]
    assert f'add "{folder}"' in case["reason"]


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_loading_the_other_sides_native_library_fails_the_case(done):
    assert row(done, "native")["verdict"] == "failed"
    assert "native.so was loaded" in row(done, "native")["reason"]


def test_a_changed_file_among_the_benchmarks_is_heads_on_both_sides_and_named(done):
    assert row(done, "models")["verdict"] in ("unchanged", "inconclusive")
    assert any("benchmarks/models.py changed" in warning for warning in done.json["warnings"])


def test_a_changed_part_of_the_benchmarks_that_base_imports_as_its_own_is_named(done):
    assert any("sizes.py changed, and each side" in warning for warning in done.json["warnings"])


def test_each_commit_is_built_once(done, shared_project):
    again = shared_project.run(
        "pr", "suite.yaml", "--base", "HEAD~", "--head", "HEAD", "-k", "lazily"
    )
    assert again.returncode == 1
    assert (shared_project.folder.parent / "builds").read_text().split() == ["built", "built"]


def make_environments(project, **dependency):
    for name, text in dependency.items():
        venv.create(project.folder / name, symlinks=True)
        (packages,) = (project.folder / name).glob("lib/*/site-packages")
        project.write(packages / "torch.pth", "\n".join(site.getsitepackages()))
        project.write(packages / "dependency.py", text)


def test_a_small_change_between_environments_is_confirmed_in_four_interpreters_a_side(project):
    make_environments(project, old="SIZE = 100", new="SIZE = 110")
    seeds = project.folder.parent / "seeds"
    project.write(
        "ops.py",
        f"""
        import os

        import dependency
        from benchgate import benchmark, record

        @benchmark(threshold=0.5)
        def work():
            with open({str(seeds)!r}, "a") as file:
                print(dependency.SIZE, os.environ["PYTHONHASHSEED"], file=file)
            record("size", dependency.SIZE, unit="B", better="lower", threshold=0.02)
            return lambda: sum(range(1000))
        """,
    )
    sides = ("--base-python", "old", "--head-python", "new")
    done = project.run("pr", "ops.py", *sides, "--gate", "size", "--budget", 0, "--json")
    (size,) = (each for each in done.json["comparisons"] if each["metric"] == "size")
    assert size["verdict"] == "regressed"
    assert len({*seeds.read_text().splitlines()}) == 2 * 4


def test_two_environments_each_use_their_own_version_of_a_library(project):
    make_environments(project, old=FAST, new=SLOW)
    project.write(
        "ops.py",
        """
        import dependency
        from benchgate import benchmark

        @benchmark(threshold=0.2)
        def work():
            return dependency.work
        """,
    )
    done = project.run(
        "pr", "ops.py", "--base-python", "old/bin/python", "--head-python", "new", "--json"
    )
    assert (done.returncode, row(done, "work")["verdict"]) == (1, "regressed")
    assert "old/bin/python" in row(done, "work")["reproduce"]
