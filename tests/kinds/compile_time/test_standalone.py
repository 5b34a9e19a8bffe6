"""A script that is run by itself."""

import functools
import json
import os
import shutil
import subprocess
import sys

import pytest
import torch

from benchgate import BenchmarkBase
from benchgate.harness.counting.calls import UncountableError

SCRIPT = """
    import os, sys
    from benchgate import BenchmarkBase

    class Loop(BenchmarkBase):
        def name(self): return f"loop_{self.size}"
        def _prepare(self): pass
        def _work(self):
            for _ in range(self.size): pass

    if __name__ == "__main__":
        os.chdir("out")
        for size in (10_000, 20_000):
            loop = Loop().with_iterations(2).enable_instruction_count()
            loop.size = size
            loop.collect_all().append_results(sys.argv[1])
        sys.exit(7)
"""


@pytest.fixture
def benchmark(meter, monkeypatch, tmp_path):
    monkeypatch.setenv("BENCHGATE_SPOOL", str(tmp_path / "spool"))
    monkeypatch.setattr("benchgate.harness.counting.current_counter", lambda: meter)

    class Sum(BenchmarkBase):
        def name(self):
            return "sum/a,b"

        def description(self):
            return "adds"

        def _prepare(self):
            pass

        def _work(self):
            meter.spend(42)

    return Sum


def run_script(project, **variables):
    project.write("script.py", SCRIPT)
    project.write("out/results.csv", "earlier,instruction_count,1\n")
    return subprocess.run(
        [sys.executable, "script.py", "results.csv"],
        cwd=project.folder,
        env=project.environ | {"BENCHGATE_COUNTER": "callgrind"} | variables,
        capture_output=True,
        text=True,
        timeout=900,
    )


def test_results_are_printed_appended_written_as_v3_and_logged_once(benchmark, tmp_path, capsys):
    summed = benchmark("sums", "cpu", "eager", "inference", True).enable_instruction_count()
    assert summed.collect_all().results == [("sum/a,b", "instruction_count", 42)]
    summed.print()
    summed.append_results(tmp_path / "results.csv")
    summed.append_results("results.csv")
    assert capsys.readouterr().out == '"sum/a,b",instruction_count,42\n'
    assert (tmp_path / "results.csv").read_text() == '"sum/a,b",instruction_count,42\n' * 2
    assert json.loads(next(tmp_path.glob("sum_a,b-*.json")).read_text()) == [
        {
            "benchmark": {
                "name": "pr_time_benchmarks",
                "mode": "inference",
                "extra_info": {"is_dynamic": True, "device": "cpu", "description": "adds"},
            },
            "model": {"name": "sum/a,b", "type": "sums", "backend": "eager"},
            "metric": {"name": "instruction_count", "benchmark_values": [42]},
        }
    ]
    (logged,) = map(json.loads, (tmp_path / "spool/logged.jsonl").read_text().splitlines())
    assert logged["logger"] == "TorchBenchmarkCompileTime"
    assert (logged["entry"]["name"], logged["entry"]["instruction_count"]) == ("sum/a,b", 42)


def test_any_name_gets_a_json_file_of_its_own_beside_the_csv(benchmark, tmp_path):
    names = ["plain é", "../up", ".._up", "/", "a\nb", "a\0b", "é" * 300, "é" * 301, '"<b>']
    (folder := tmp_path / "out").mkdir()
    for name in names:
        benchmark.name = lambda _, name=name: name
        benchmark.results = [(name, "instruction_count", 1)]
        benchmark().append_results(folder / "all.csv")
    found = {json.loads(f.read_text())[0]["model"]["name"]: f.name for f in folder.glob("*.json")}
    assert sorted(found) == sorted(names)
    assert found["plain é"] == "plain é.json"


def test_a_cuda_benchmark_is_skipped_without_a_gpu(benchmark, capsys):
    assert benchmark("sums", "cuda").enable_instruction_count().collect_all().results == []
    assert "skipped: needs a GPU" in capsys.readouterr().err


def test_work_is_counted_on_one_thread_or_not_at_all(benchmark, meter, capsys, request):
    request.addfinalizer(functools.partial(torch.set_num_threads, torch.get_num_threads()))
    torch.set_num_threads(3)
    benchmark._work = lambda _: meter.spend(42 // torch.get_num_threads())
    assert benchmark().enable_instruction_count().collect_all().results[0][2] == 42
    benchmark._prepare_once = lambda _: torch.set_num_threads(2)
    assert benchmark().enable_instruction_count().collect_all().results == []
    assert "skipped: it sets 2 threads" in capsys.readouterr().err
    assert torch.get_num_threads() == 3


def test_a_test_runner_is_never_replaced_by_callgrind(benchmark, monkeypatch):
    monkeypatch.setattr("benchgate.harness.counting.current_counter", lambda: None)
    monkeypatch.setattr(os, "execve", pytest.fail)
    with pytest.raises(UncountableError, match="only a script"):
        benchmark().enable_instruction_count().collect_all()


def test_with_no_counter_it_says_what_to_install_and_records_nothing(project):
    done = run_script(project, PATH="")
    assert done.returncode == 1
    assert "install valgrind" in done.stderr
    assert "Traceback" not in done.stderr
    assert (project.folder / "out/results.csv").read_text() == "earlier,instruction_count,1\n"


@pytest.mark.skipif(not shutil.which("valgrind") and "CI" not in os.environ, reason="no valgrind")
def test_without_hardware_counters_it_counts_under_callgrind(project):
    done = run_script(project)
    assert done.returncode == 7, done.stderr
    rows = [row.split(",") for row in (project.folder / "out/results.csv").read_text().split()]
    assert [row[0] for row in rows] == ["earlier", "loop_10000", "loop_20000"]
    assert int(rows[2][2]) / int(rows[1][2]) == pytest.approx(2, rel=0.03)


def test_a_script_can_set_torch_s_variables_after_importing_the_base_class():
    code = "import sys; from benchgate import BenchmarkBase; assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)
