"""What cannot be compared never passes for what was."""

import pytest

BENCHMARKS = """
    import time

    import mylib
    from benchgate import benchmark

    @benchmark(timeout=2)
    def hangs_on_base():
        time.sleep(0 if mylib.HEAD else 600)
        return lambda: None

    @benchmark
    def broken_by_head():
        assert not mylib.HEAD, "head broke it"
        return lambda: None
"""


@pytest.fixture
def changed(project):
    project.write("ops.py", BENCHMARKS)
    for head in (False, True):
        project.write("mylib.py", f"HEAD = {head}")
        project.commit()
    return project


def verdicts(done):
    return {comparison["name"]: comparison["verdict"] for comparison in done.json["comparisons"]}


def test_a_timeout_on_base_is_inconclusive_and_fails_when_strict(changed):
    done = changed.run("pr", "ops.py", "--base", "HEAD~", "-k", "hangs", "--json", "--strict")
    assert (done.returncode, verdicts(done)) == (1, {"hangs_on_base": "inconclusive"})


def test_a_case_that_head_breaks_fails_here_and_on_github(changed, github):
    done = changed.run(
        *("pr", "ops.py", "--base", "HEAD~", "-k", "broken", "--json"),
        *("--github-pr", github.pull_request),
        env={
            "GITHUB_API_URL": github.api_url,
            "GITHUB_TOKEN": github.token,
            "GITHUB_REPOSITORY": github.repository,
            "no_proxy": "127.0.0.1",
        },
    )
    assert (done.returncode, verdicts(done)) == (3, {"broken_by_head": "failed"})
    (comment,), (status,) = github.comments, github.statuses
    assert "head broke it" in comment["body"]
    assert status["sha"] == changed.git("rev-parse", "HEAD")
    assert status["state"] != "success"


def test_a_base_that_will_not_check_out_exits_4(changed):
    done = changed.run("pr", "ops.py", "--base", "mian")
    assert done.returncode == 4
    assert '"mian" is not a commit' in done.stderr


def test_a_base_that_will_not_build_exits_4(changed):
    changed.write("make.py", "")
    changed.write(
        "suite.yaml", "build: python make.py\nbenchmarks: [{kind: function, path: ops.py}]"
    )
    done = changed.run("pr", "suite.yaml", "--base", "HEAD")
    assert done.returncode == 4
    assert "make.py" in done.stderr


@pytest.mark.parametrize("name", ["suite.yaml", "ops.py"])
def test_a_broken_suite_on_base_is_warned_of_and_heads_cases_still_run(changed, name):
    changed.write("suite.yaml", "benchmarks: [{kind: function, path: ops.py}]")
    mended = (changed.folder / name).read_text()
    changed.write(name, "[not valid")
    changed.write("mylib.py", "HEAD = False")
    changed.commit()
    changed.write(name, mended)
    changed.write("mylib.py", "HEAD = True")
    done = changed.run("pr", "suite.yaml", "--base", "HEAD", "-k", "broken", "--json")
    assert verdicts(done) == {"broken_by_head": "failed"}
    assert any("Removed cases are not listed" in warning for warning in done.json["warnings"])


@pytest.mark.parametrize("arguments", [[], ["--head", "HEAD"], ["--base", "HEAD"]])
def test_nothing_to_compare_with_is_bad_input(project, arguments):
    done = project.run("pr", *arguments)
    assert done.returncode == 2
    assert "--base" in done.stderr


def test_an_import_that_base_lacks_does_not_hide_a_files_other_cases(project):
    benchmarks = """
        from benchgate import benchmark
        from mylib import {names}

        @benchmark
        def old():
            return work
    """
    project.write("mylib.py", "def work(): return sum(range(1000))")
    project.write("ops.py", benchmarks.format(names="work"))
    project.commit()
    project.write("mylib.py", "def work(): return sum(range(4000))\ndef added(): pass")
    project.write("ops.py", benchmarks.format(names="added, work"))
    done = project.run("pr", "ops.py", "--base", "HEAD", "--json")
    (comparison,) = done.json["comparisons"]
    assert (done.returncode, comparison["verdict"]) == (1, "regressed")
    assert "base ran its own benchmark file" in " ".join(comparison["warnings"])


def test_a_head_whose_library_does_not_import_fails_every_case(project):
    project.write("mylib.py", "def work(): pass")
    project.write(
        "ops.py", "import benchgate, mylib\n@benchgate.benchmark\ndef f(): return mylib.work"
    )
    project.commit()
    project.write("mylib.py", "raise RuntimeError('broken')")
    done = project.run("pr", "ops.py", "--base", "HEAD", "--json")
    (comparison,) = done.json["comparisons"]
    assert (done.returncode, comparison["verdict"]) == (3, "failed")
    assert "broken" in comparison["reason"]


def test_a_head_that_fails_in_one_round_only_is_failed(project, tmp_path):
    """The slow import and set-up give it a side server and long rounds, which are not to blame."""
    project.write("mylib.py", "def make(): return lambda: None")
    project.write(
        "ops.py", "import benchgate, mylib\n@benchgate.benchmark\ndef f(): return mylib.make()"
    )
    project.commit()
    flaky = f"""
        import os, pathlib, sys, time, traceback

        time.sleep(0.2)

        def make():
            time.sleep(0.5)
            once = pathlib.Path({str(tmp_path / "failed once")!r})

            def work():
                callers = (f.f_code.co_name for f, _ in traceback.walk_stack(sys._getframe()))
                if "take_turns" in callers and not once.exists():
                    once.touch()
                    os.abort()

            return work
    """
    project.write("mylib.py", flaky)
    done = project.run("pr", "ops.py", "--base", "HEAD", "--json")
    (comparison,) = done.json["comparisons"]
    assert (done.returncode, comparison["verdict"]) == (3, "failed")
    assert "SIGABRT" in comparison["reason"]
