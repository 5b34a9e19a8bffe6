"""One run of many kinds of client."""

import csv
import io
import json
import shlex
import subprocess
from pathlib import Path

import pytest
import yaml

from benchgate.kinds.command.exports import hipblaslt
from benchgate.kinds.command.exports.run_folder import read_run_folder
from benchgate.store.location import open_store
from benchgate.store.runs import read_run

SAMPLE = Path(__file__).parents[5] / "shared" / "data" / "command" / "gemm-000000.yaml"
SUITE = """
env: {GREETING: hello}
pass_env: [MINE_*]
benchmarks:
  - kind: command
    name: client
    argv: [sh, client.sh, "{mode}", "{output}"]
    params: {mode: [good, skip, incorrect, missing, malformed, crash, error, killed, loud]}
  - {kind: command, name: hang, argv: [sleep, "300"], timeout: 0.2}
  - {kind: command, name: absent, argv: [./absent]}
  - {kind: command, name: silent, argv: [sleep, "0.05"]}
  - {kind: command, name: elsewhere, argv: ["true"], requires: [TPU]}
  - {kind: command, name: profiled, argv: [sh, client.sh, good, "{output}"], profiler: rocprofv3}
  - kind: command
    name: wrapped
    argv: [sh, client.sh, good, "{output}"]
    profiler:
      argv: [sh, -c, 'echo misses: 7 > "$0"; SLOW=000 exec "$@"', "{output}"]
      metrics: {misses: {unit: lines, better: lower}}
  - kind: command
    name: twice
    argv: [sh, client.sh, good, "{output}"]
    profiler:
      argv: [sh, -c, 'echo "[misses: 7, misses: 9]" > "$0"', "{output}"]
      metrics: {misses: {better: lower}}
  - {kind: command, name: sample, argv: [cp, sample.yaml, "{output}"]}
  - {kind: command, path: scripts/lib/rrperf/rrsuites.py}
  - {kind: command, argv: [./google]}
  - kind: command
    name: ../-it's {a}
    argv: [sh, odd.sh, "{output}", "{text}"]
    params: {text: ["-x ../$(touch ran) {output} 'a' \\"b\\";*"]}
"""
CLIENT = """
echo to stdout; echo to stderr >&2
case $1 in
  good) echo "kernelExecute: [1000$SLOW, 3000$SLOW]" > "$2";;
  skip) exit 3;;
  incorrect) echo "{kernelExecute: [1], checked: true, correct: false}" > "$2";;
  malformed) echo "kernelExecute: [1" > "$2";;
  crash) kill -SEGV $$;;
  error) exit 9;;
  killed) kill -KILL $$;;
  loud) head -c 50000000 /dev/zero; printf '\\nat last\\n'; exit 1;;
esac
"""
ODD = r"""
printf %s "$2" > received
printf %s '{"kernelExecute": 1, "M": "=1+1", "type_A": "x\r=1+1", "mac_m": "@a"}' > "$1"
"""
PROBLEMS = """
from dataclasses import dataclass, field

@dataclass(unsafe_hash=True)
class GEMM:
    M: int = 1024

@dataclass(unsafe_hash=True)
class GEMMRun(GEMM):
    output: object = field(default=None, repr=False)
    group = "gemm"
    id = property(lambda self: f"abc{self.M}")

    def set_output(self, path):
        self.output = path

    def command(self):
        print("not JSON")
        script = f'echo {self.M} >> calls; echo "{{M: {self.M}, kernelExecute: [5]}}" > "$0"'
        return ["sh", "-c", script, self.output]
"""
SUITES = """
from rrperf.problems import GEMMRun

def all():
    yield GEMMRun(M=1)

def all_gfx120X():
    yield from (GEMMRun(M=2), GEMMRun(M=2), GEMMRun(M=3))
"""
GOOGLE = """
#include <benchmark/benchmark.h>
#include <cstdio>
static void fixed(benchmark::State& state) {
  for (auto _ : state) state.SetIterationTime(state.range(0) * 1e-3);
  state.SetBytesProcessed(state.iterations() * 1000);
}
BENCHMARK(fixed)->Name("f<a[1]>(+)")->Arg(2)->Arg(20)->UseManualTime()->Iterations(3)
    ->Unit(benchmark::kMillisecond)->Repetitions(2);
static void broken(benchmark::State& state) { state.SkipWithError("no device"); }
BENCHMARK(broken);
int main(int argc, char** argv) {
  puts("Using device 0");
  benchmark::Initialize(&argc, argv);
  benchmark::RunSpecifiedBenchmarks();
}
"""
CARD = {
    "gpu": 0,
    "asic": {"market_name": "RX 9070", "device_id": "0x7550", "target_graphics_version": "gfx1201"},
    "ifwi": {"part_number": "113-X"},
    "perf_level": "AMDSMI_DEV_PERF_LEVEL_AUTO",
}
RECORDS = [{"counter_id": {"handle": h}, "value": v} for h, v in ((8, 10), (8, 20), (9, 10))]
PROFILE = {
    "counters": [
        {"id": {"handle": 8}, "name": "TCC_HIT"},
        {"id": {"handle": 9}, "name": "TCC_MISS"},
    ],
    "callback_records": {"counter_collection": [{"records": RECORDS}] * 2},
}
ROCPROF = f"""#!/bin/sh
test "$1 $3 $4" = "--pmc=TCC_HIT,TCC_MISS --output-format=json --" || exit 1
echo '{json.dumps({"rocprofiler-sdk-tool": [PROFILE]})}' > "${{2#--output-file=}}_results.json"
shift 4; SLOW=000 exec "$@"
"""


@pytest.fixture(scope="module")
def done(shared_project):
    project = shared_project
    project.write("suite.yaml", SUITE)
    project.write("client.sh", CLIENT)
    project.write("odd.sh", ODD)
    project.write("sample.yaml", SAMPLE.read_text() if SAMPLE.exists() else "")
    project.write("scripts/lib/rrperf/__init__.py", "raise ImportError('no scipy')")
    project.write("scripts/lib/rrperf/problems.py", PROBLEMS)
    project.write("scripts/lib/rrperf/rrsuites.py", SUITES)
    project.write("out/calls", "")
    project.write("bin/rocprofv3", ROCPROF).chmod(0o755)
    project.write("bin/amd-smi", f"#!/bin/sh\necho '{json.dumps([CARD])}'\n").chmod(0o755)
    build = ["c++", project.write("google.cpp", GOOGLE), "-o", "google", "-lbenchmark"]
    subprocess.run(build, cwd=project.folder, check=False)
    project.environ |= {
        "PATH": f"{project.folder / 'bin'}:{project.environ['PATH']}",
        "ROCROLLER_BUILD_DIR": str(project.folder / "out"),
        **dict.fromkeys(("MINE_A", "ROC_B", "ROC_TOKEN", "OTHER"), "x"),
    }
    done = project.run("run", "suite.yaml", "--json")
    assert done.json, done.stderr
    done.cases = {c["params"].get("mode", c["name"]): c for c in done.json["cases"]}
    return done


@pytest.fixture(scope="module")
def folder(shared_project, done):
    assert shared_project.run("export", "latest", "--format", "rrperf", "-o", "f").returncode == 0
    return shared_project.folder / "f"


def values(case):
    return {name: metric["value"] for name, metric in case["metrics"].items()}


@pytest.mark.parametrize(
    ("name", "status", "reason"),
    [
        ("good", "ok", ""),
        ("skip", "skipped", "not supported"),
        ("incorrect", "failed", "incorrect"),
        ("missing", "failed", "missing"),
        ("malformed", "failed", "malformed"),
        ("crash", "failed", "crashed: killed by signal SIGSEGV"),
        ("error", "failed", "exited with code 9: to stderr"),
        ("killed", "failed", "lack of memory"),
        ("loud", "failed", "exited with code 1: at last"),
        ("hang", "timeout", "timed out"),
        ("absent", "failed", "could not start"),
        ("twice", "failed", "must hold one result, not 2"),
        ("elsewhere", "skipped", "needs tpu"),
    ],
)
def test_each_fault_ends_one_problem_and_says_which(done, name, status, reason):
    assert done.cases[name]["status"] == status
    assert reason in (done.cases[name]["reason"] or "")
    assert bool(done.cases[name]["metrics"]) == (status == "ok")
    assert done.returncode == 3


def test_a_failed_problem_carries_its_command(done):
    assert done.cases["error"]["details"]["command"].startswith("sh client.sh error '")


def test_a_client_that_writes_nothing_is_timed_as_a_whole(done):
    assert values(done.cases["silent"])["time"] >= 0.05


def test_a_profiler_gives_counters_and_never_the_time(done):
    assert values(done.cases["profiled"]) == pytest.approx(
        {"time": 2e-6, "TCC_HIT": 60, "TCC_MISS": 20, "l2_hit_rate": 0.75}
    )
    assert values(done.cases["wrapped"]) == pytest.approx({"time": 2e-6, "misses": 7})


def test_the_gpus_default_suite_runs_each_problem_once_in_the_build_folder(shared_project, done):
    assert (shared_project.folder / "out" / "calls").read_text().split() == ["2", "3"]
    assert [c["id"] for c in done.json["cases"] if c["name"] == "GEMMRun"] == ["abc2", "abc3"]


def test_google_benchmark_needs_only_its_argv(shared_project, done):
    if not (shared_project.folder / "google").exists():
        pytest.skip("needs libbenchmark-dev")
    found = [values(case) for name, case in done.cases.items() if name.startswith("f<a[1]>(+)/")]
    assert [each["time"] for each in found] == pytest.approx([0.002, 0.02])
    assert [each["bytes_per_second"] for each in found] == pytest.approx([500_000, 50_000])
    assert done.cases["broken"]["status"] == "failed"
    assert "no device" in done.cases["broken"]["reason"]
    assert "Using device 0" not in done.cases


def test_a_log_has_the_environment_command_token_and_both_streams(folder):
    env, command, token, *rest = (folder / "client-000000.log").read_text().splitlines()
    assert env.startswith("# env: ")
    assert {"GREETING=***", "MINE_A=***", "CUDA_DEVICE_ORDER=PCI_BUS_ID"} <= set(env.split())
    assert "OTHER" not in env
    assert command.startswith("# command: sh client.sh good ")
    assert token == "# token: client::client(mode='good')"
    assert rest[-2:] == ["to stdout", "to stderr"]


def test_rrperf_clients_get_its_variables_but_no_secret(folder):
    env, _, token, *_ = (folder / "gemm-000002.log").read_text().splitlines()
    preset = {"ROCROLLER_ENFORCE_GRAPH_CONSTRAINTS=1", "ROCROLLER_AUDIT_CONTROL_TRACERS=1"}
    assert {"ROC_B=x", *preset} <= set(env.split())
    assert "ROC_TOKEN" not in env
    assert token == "# token: GEMMRun(M=3)"


def test_the_run_folder_describes_the_machine_and_can_be_read_back(folder):
    assert [p.name for p in sorted(folder.glob("gemm*.yaml"))] == [
        "gemm-000000.yaml",
        "gemm-000002.yaml",
    ]
    assert (folder / "git-commit.txt").read_text() == "NO_COMMIT\n"
    assert float((folder / "timestamp.txt").read_text()) > 1.7e9
    tag, text = (folder / "machine-specs.txt").read_text().split("\n", 1)
    specs = yaml.safe_load(text)
    assert (tag, len(specs)) == ("!rrperfMachineSpecs", 13)
    assert (specs["vbios"], specs["gpuid"], specs["perflevel"]) == ("113-X", "0x7550", "auto")
    (shard,) = read_run_folder(folder)
    assert shard.environments["head"].gpus[0].model == "RX 9070"
    assert {2, 3} <= {result.case.params.get("M") for result in shard.results}


@pytest.mark.skipif(not SAMPLE.exists(), reason="needs ../shared")
def test_rocrollers_sample_exports_with_the_right_microseconds_and_rates(shared_project, done):
    run = read_run(open_store(str(shared_project.folder / ".benchgate" / "store")), "latest")
    (row,) = (r for r in csv.DictReader(io.StringIO(hipblaslt.export(run))) if r["m"] == "4096")
    seconds = 123.456e-6
    operations, half_bytes = 2**40, 2 * 2**27 + 2**24
    assert float(row["us"]) == 123.456
    assert float(row["rocroller-Gflops"]) == pytest.approx(operations / seconds / 1e9, abs=5e-5)
    assert float(row["gbs"]) == pytest.approx(half_bytes / 2 / seconds / 1e9, abs=5e-5)
    expected = {"transA": "T", "a_type": "fp4", "scaleB": "Separate", "macro_tile": "256x256x128"}
    assert (
        expected | {"batch_count": "1", "compute_type": "f32", "lda": ""}
    ).items() <= row.items()
    assert len(row) == 37


def test_the_log_of_a_client_that_prints_without_end_is_cut(folder):
    assert (folder / "client-000008.log").stat().st_size < 2 << 20


def test_names_and_parameters_stay_text_in_argv_paths_and_exports(shared_project, done, folder):
    case, text = done.cases["../-it's {a}"], "-x ../$(touch ran) {output} 'a' \"b\";*"
    assert (shared_project.folder / "received").read_text() == text
    assert shlex.split(case["details"]["command"])[-1] == text
    assert (folder / "_-it_s__a_-000000.yaml").exists()
    run = read_run(open_store(str(shared_project.folder / ".benchgate" / "store")), "latest")
    *_, row = csv.DictReader(io.StringIO(hipblaslt.export(run), newline=""))
    assert (row["m"], row["a_type"]) == ("'=1+1", "x\r=1+1")


def test_a_token_runs_a_problem_that_the_suite_lacks(shared_project, done):
    tokens = ["--token", "GEMM(M=512)", "--token", "GEMMRun(3)"]
    cases = shared_project.run("list", "suite.yaml", "--json", *tokens).json["cases"]
    assert [(c["id"], c["params"]) for c in cases] == [("abc3", {"M": 3}), ("abc512", {"M": 512})]


def test_one_problem_in_two_build_folders_is_refused_and_not_run_once(project):
    entries = [f"{{kind: command, argv: [./client], build_dir: {name}}}" for name in "ab"]
    project.write("suite.yaml", f"benchmarks: [{', '.join(entries)}]")
    done = project.run("list", "suite.yaml")
    assert done.returncode == 2
    assert "another build_dir" in done.stderr
