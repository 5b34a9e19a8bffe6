"""One comparison of two commits whose clients and problems differ."""

from pathlib import Path

import pytest

import benchgate.configs

SHIPPED = Path(benchgate.configs.__file__).parent / "benchmarks"
SUITE = """
budget: 20
build: [sh, -c, "mkdir -p build && cp client.sh build/client && chmod +x build/client"]
benchmarks:
  - {kind: command, path: gemm.py, suite: one}
  - {kind: command, path: scripts/lib/rrperf/rrsuites.py, backcast: {legacy: 5}}
  - {kind: command, name: option, argv: [build/client, "{output}", OPTION]}
  - {kind: command, name: absolute, argv: ["TREE/build/client", "{output}"]}
  - {kind: command, name: python, argv: [python, -Sm, lib, "{output}"], build_dir: build}
  - {kind: command, name: linked, argv: [./link, "{output}"]}
  - {kind: command, name: script, argv: [sh, -c, 'true;"TREE/build/client" "$0"', "{output}"]}
  - {kind: command, name: outside, argv: ["true"], build_dir: /}
  - kind: command
    name: rate
    argv: [build/client, "{output}"]
    metrics: {time: {field: steady, unit: ms}, rate: {unit: GB/s, gate: true}}
  - kind: command
    name: only
    argv: [cp, rate.yaml, "{output}"]
    metrics: {z: {unit: B/s}, a: {unit: B}}
  - kind: command
    name: asked
    argv: [cp, rate.yaml, "{output}"]
    metrics: {time: {field: a, unit: ms}, speed: {field: z, unit: B/s}}
"""
CLIENT = """#!/bin/sh
case $2 in REFUSED) exit 2;; esac
echo "{kernelExecute: [TIME], steady: 1, rate: RATE, agprCount: $((100 - RATE))}" > "$1"
"""
PROBLEMS = """
from dataclasses import dataclass, field

@dataclass(unsafe_hash=True)
class Problem:
    output: object = field(default=None, repr=False)
    group = "kernels"
    id = property(lambda self: repr(self).encode().hex()[-24:] + type(self).__name__)

    def set_output(self, path):
        self.output = path

    def command(self):
        return ["./client", self.output, self.option]
"""


def classes(**bodies):
    return PROBLEMS + "".join(
        f"\n@dataclass(unsafe_hash=True)\nclass {name}(Problem):\n    {body}\n"
        for name, body in bodies.items()
    )


def write_side(project, option, refused, time, rate, **bodies):
    suite = SUITE.replace("OPTION", option).replace("TREE", str(project.folder))
    project.write("suite.yaml", suite)
    client = CLIENT.replace("REFUSED", refused).replace("TIME", time).replace("RATE", rate)
    project.write("client.sh", client)
    project.write("rate.yaml", f"{{vgprCount: 1, a: 1, z: {rate}}}")
    project.write("lib.py", f"import sys; open(sys.argv[1], 'w').write('kernelExecute: {time}')")
    project.write("scripts/lib/rrperf/problems.py", classes(**bodies))
    problems = ", ".join(f"problems.{name}()" for name in bodies)
    suites = f"from rrperf import problems\ndef all():\n    yield from [{problems}]\n"
    project.write("scripts/lib/rrperf/rrsuites.py", suites)


def replaced(text, old, new):
    assert old in text
    return text.replace(old, new)


@pytest.fixture(scope="module")
def done(shared_project):
    project = shared_project
    source = (SHIPPED / "gemm.cpp").read_text()
    problems = (SHIPPED / "gemm.py").read_text() + "\ndef one():\n    yield GEMMRun(64, 64, 64)\n"
    project.write(".gitignore", "build\n")
    project.write("build/client", "#!/bin/sh\nexit 1\n").chmod(0o755)
    (project.folder / "link").symlink_to(project.folder / "build" / "client")

    older = replaced(replaced(source, '{"mac_k", "64"},', ""), 'count("mac_k")', "64")
    project.write("gemm.cpp", older)
    project.write("gemm.py", replaced(problems, "    mac_k: int = 64\n", ""))
    old = "legacy: int = 5; option = property(lambda self: f'old{self.legacy}')"
    bodies = {"Ruled": old, "Stuck": "gone: int = 0; option = 'old5'", "Dropped": "option = 'old5'"}
    write_side(project, "old5", "new", "1000", "100", **bodies)
    project.commit()

    slower = "    for (int again = 0; again < 8; again++) gemm.multiply();\n    time ="
    project.write("gemm.cpp", replaced(source, "    gemm.multiply();\n    time =", slower))
    project.write("gemm.py", problems)
    bodies = dict.fromkeys(("Ruled", "Stuck", "Added"), "option: str = 'new'")
    write_side(project, "new", "old*", "2000", "50", **bodies)
    project.commit()

    done = project.run("pr", "suite.yaml", "--base", "HEAD~1", "--gate", "speed", "--json")
    assert done.json, done.stderr
    done.found = {(c["name"], c["metric"]): c for c in done.json["comparisons"]}
    assert len(done.found) == len(done.json["comparisons"]), "a problem is listed twice"
    return done


def test_a_slowdown_is_caught_though_bases_gemm_client_lacks_an_option(done):
    assert done.found["GEMMRun", "time"]["verdict"] == "regressed"
    assert done.found["GEMMRun", "time"]["ratio"] > 3


@pytest.mark.parametrize("name", ["Ruled", "option", "absolute", "python"])
def test_each_side_runs_the_client_built_in_its_own_checkout(done, name):
    assert done.found[name, "time"]["verdict"] == "regressed"
    assert done.found[name, "time"]["ratio"] == pytest.approx(2)


def test_a_class_that_only_one_side_has_is_new_or_removed(done):
    assert done.found["Added", "time"]["verdict"] == "new"
    assert done.found["Dropped", "time"]["verdict"] == "removed"


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("Stuck", '"gone"'),
        ("linked", "not this side's own"),
        ("script", "not this side's own"),
        ("outside", "in neither checkout"),
    ],
)
def test_what_cannot_be_compared_fails_and_says_why(done, name, reason):
    assert done.found[name, "time"]["verdict"] == "failed"
    assert reason in done.found[name, "time"]["reason"]
    assert done.returncode == 3


def test_a_mapped_rate_that_falls_is_a_gated_regression(done):
    rate = done.found["rate", "rate"]
    assert rate["verdict"] == "regressed"
    assert rate["ratio"] == pytest.approx(0.5)
    assert done.found["rate", "time"]["verdict"] == "unchanged"


def test_a_client_that_reports_only_a_rate_is_gated_on_it(done):
    assert [metric for name, metric in done.found if name == "only"] == ["z"]
    assert done.found["only", "z"]["verdict"] == "regressed"


def test_a_mapped_metric_can_be_gated_from_the_command_line(done):
    assert done.found["asked", "speed"]["verdict"] == "regressed"


def test_a_count_that_rises_from_zero_has_no_ratio(done):
    counts = [c for c in done.json["reported"] if c["metric"] == "agprCount"]
    assert {(c["verdict"], c["ratio"]) for c in counts} == {("regressed", None)}
