"""How a script becomes cases, and where each is measured."""

import pytest
import torch

from benchgate.authoring import Skipped
from benchgate.errors import InputError
from benchgate.kinds.compile_time import Options, cases
from benchgate.kinds.compile_time.cases import count

WORK, COMPILE = "instruction_count", "compile_time_instruction_count"


def test_each_instance_is_a_case_and_listing_measures_and_writes_nothing(expand, meter, tmp_path):
    (tmp_path / "benchmark_base.py").write_text("raise SystemExit('the copy was imported')")
    found = expand("""
        Plain._prepare_once = Plain._work = lambda self: meter.seen.append("ran")
        if __name__ == "__main__":
            for benchmark in (Plain("a"), Plain("b", device="cuda"), Plain("a"), Plain("")):
                benchmark.enable_instruction_count().collect_all().append_results("own.csv")
                print(f"{benchmark.results[0][2] / 2:,}")
            sys.exit(0)
    """)
    assert [case.label for case in found] == ["a", "b", "a(instance=2)", "Plain"]
    assert [case.needs_gpu for case in found] == [False, True, False, False]
    assert meter.seen == []
    assert not (tmp_path / "own.csv").exists()


def test_metrics_are_those_that_the_script_enables_unless_the_entry_names_some(expand):
    script = """
        collect(Plain("work"))
        Plain("compile").enable_compile_time_instruction_count().collect_all()
        collect(Plain("both").enable_compile_time_instruction_count())
        Plain("neither").collect_all()
    """
    assert [(case.timed, case.counted) for case in expand(script)] == [
        (False, (WORK,)),
        (True, (COMPILE,)),
        (True, (WORK, COMPILE)),
        (True, ()),
    ]
    assert {(c.timed, c.counted) for c in expand(script, metrics=[COMPILE])} == {
        (False, (COMPILE,))
    }


def test_other_iterations_count_as_an_edit_of_the_benchmark(expand):
    assert len({expand("collect(Plain())", iterations=n)[0].source for n in (None, 2, 3)}) == 3


def test_saving_a_script_on_windows_is_no_edit(expand, tmp_path):
    before, script = expand("collect(Plain())"), tmp_path / "script.py"
    script.write_text(script.read_text(), encoding="utf-8-sig", newline="\r\n")
    assert cases.expand(Options("script.py"), tmp_path) == before


def test_a_case_is_measured_inside_what_main_sets_up_and_no_other_runs(expand, meter):
    found = expand("""
        Plain._work = lambda self: meter.seen.append((self.size, torch.is_grad_enabled()))
        try:
            for size in (1, 2, 3):
                with torch.set_grad_enabled(size != 2), contextlib.suppress(Exception):
                    benchmark = Plain().with_iterations(1)
                    benchmark.size = size
                    collect(benchmark)
        finally:
            meter.seen.append("cleaned up")
    """)
    meter.seen.clear()
    count(found[1], meter)
    assert meter.seen == [(2, False), "cleaned up"]


def test_an_error_fails_the_case_even_if_main_would_swallow_it(expand, meter):
    (case,) = expand("""
        Plain._work = lambda self: 1 / 0
        with contextlib.suppress(BaseException):
            collect(Plain())
    """)
    with pytest.raises(ZeroDivisionError):
        count(case, meter)
    assert not meter.running


def test_older_scripts_need_no_constructor_and_may_overwrite_accessors(expand, meter):
    never, bare = expand("""
        class Never(Plain):
            def __init__(self): self._name, self.backend, self.mode = "never", "eager", print
        class Bare(Plain):
            def __init__(self):
                self._device, self._dynamic = "cpu", True
                super().__init__("bare")
        collect(Never())
        collect(Bare())
    """)
    about = count(never, meter)[WORK].details
    assert (about["backend"], about["mode"], about["device"]) == ("eager", "print", "")
    about = count(bare, meter)[WORK].details
    assert (about["device"], about["is_dynamic"], about["iterations"]) == ("cpu", True, 5)


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine with no GPU")
def test_what_asks_for_cuda_without_saying_so_is_skipped(expand, meter):
    hidden, rest = expand("""
        Plain._prepare_once = lambda self: torch.ones(1, device="cuda")
        collect(Plain())
        torch.ones(1).cuda()
    """)
    for case in (hidden, rest):
        with pytest.raises(Skipped, match=r"^needs a GPU"):
            count(case, meter)


def test_a_main_that_breaks_part_way_keeps_its_cases_and_one_that_fails(expand, meter):
    first, rest = expand("collect(Plain()); sys.exit(3)")
    assert count(first, meter)[WORK].instructions == 1
    with pytest.raises(RuntimeError, match=r"script\.py exited with: 3"):
        count(rest, meter)


def test_a_script_that_collects_nothing_is_refused(expand):
    with pytest.raises(InputError, match="must call collect_all"):
        expand("Plain()")


@pytest.mark.parametrize("options", [{"metrics": ()}, {"iterations": 0}])
def test_options_that_would_measure_nothing_are_refused(options):
    with pytest.raises(InputError, match=next(iter(options))):
        Options("script.py", **options)


def test_a_folder_s_scripts_are_listed_apart_and_a_broken_one_costs_only_itself(project):
    script = """
        import sys
        from benchmark_base import BenchmarkBase
        from sibling import taken
        class Benchmark(BenchmarkBase):
            _prepare = _work = print
            def name(self): return f"saw_{len(taken)}"
        taken.append(1)
        Benchmark().collect_all().append_results(sys.argv[1])
    """
    project.write("scripts/a.py", script)
    project.write("scripts/b.py", "import os; os._exit(0)  # BenchmarkBase")
    project.write("scripts/c.py", script)
    project.write("scripts/d.py", "").write_text(script, encoding="utf-16")
    (project.folder / "scripts/e.py").mkdir()
    project.write("scripts/sibling.py", "taken = []; assert __name__ != '__main__'")
    project.write("scripts/benchmark_base.py", "class BenchmarkBase: 1 / 0")
    project.write("suite.yaml", "benchmarks: [{kind: compile_time, path: scripts}]")
    listed = project.run("list", "suite.yaml", "--json").json["cases"]
    assert [case["token"] for case in listed] == [
        "a::saw_1()",
        "b::b.py()",
        "c::saw_1()",
        "d::d.py()",
    ]
