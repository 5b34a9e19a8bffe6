import json
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import pytest
import typer
from typer.testing import CliRunner

from benchgate.cli.compare import compare
from benchgate.errors import InputError
from benchgate.formats.pyperf import read_pyperf
from benchgate.records.run import RunInfo
from benchgate.store.consolidate import consolidate
from benchgate.store.location import open_store
from benchgate.store.runs import merge, upload

SHARED = Path(__file__).parents[3] / "shared" / "data" / "pyperf"


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def invoke(*arguments):
    app = typer.Typer()
    app.command()(compare)
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def outcome(*arguments):
    result = invoke(*arguments, "--json")
    return result.exit_code, [c["verdict"] for c in json.loads(result.stdout)["comparisons"]]


def pyperf(name, seconds, processes=5, cpu="Xeon"):
    runs = [{"values": [seconds * (1 + i / 1000)]} for i in range(processes)]
    metadata = {"name": "sort", "cpu_model_name": cpu}
    path = Path(f"{name}.json")
    path.write_text(
        json.dumps({"version": "1.0", "metadata": metadata, "benchmarks": [{"runs": runs}]})
    )
    return path


def stored(run_id, seconds, status="ok"):
    (shard,) = read_pyperf(pyperf(run_id, seconds))
    shard = replace(shard, results=(replace(shard.results[0], status=status),))
    info, store = RunInfo(run_id, "suite", datetime.now(UTC)), open_store("store")
    consolidate(info, shard, Path(run_id))
    upload(store, info, shard.attempt, Path(run_id))
    merge(store, info, [shard.attempt])
    return run_id


def test_a_regression_fails_the_gate_and_is_reported_with_the_warning():
    result = invoke(pyperf("a", 1), pyperf("b", 1.1), "--markdown", "out/report.md")
    assert result.exit_code == 1
    for report in (result.stdout, Path("out/report.md").read_text()):
        assert "regressed" in report
        assert "interleaved" in report


def test_the_threshold_can_be_raised():
    assert outcome(pyperf("a", 1), pyperf("b", 1.1), "--threshold", 0.2) == (0, ["unchanged"])


def test_inconclusive_passes_unless_strict():
    sides = pyperf("a", 1, processes=1), pyperf("b", 2, processes=1)
    assert outcome(*sides) == (0, ["inconclusive"])
    assert outcome(*sides, "--strict") == (1, ["inconclusive"])


def test_other_hardware_needs_force():
    sides = pyperf("a", 1), pyperf("b", 1, cpu="EPYC")
    with pytest.raises(InputError, match=r"Xeon.*EPYC"):
        invoke(*sides)
    assert "EPYC" in invoke(*sides, "--force").stdout


def test_stored_runs_need_a_larger_change_than_files_do():
    base, slightly, twice = stored("1", 1), stored("2", 1.05), stored("3", 2)
    assert outcome("1.json", "2.json") == (1, ["regressed"])
    assert outcome(base, slightly, "--store", "store") == (0, ["inconclusive"])
    assert outcome(base, "latest", "--store", "store") == (1, ["regressed"])
    assert outcome(twice, base, "--store", "store") == (0, ["improved"])


def test_only_a_failure_on_head_exits_3():
    good, broken = stored("1", 1), stored("2", 1, "failed")
    assert outcome(good, broken, "--store", "store") == (3, ["failed"])
    assert outcome(broken, good, "--store", "store") == (0, ["new"])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["absent.json"], "absent.json: No such file"),
        (["absent", "--store", "store"], 'no run "absent"'),
        (["a.json", "--markdown", "a.json/report.md"], "cannot write"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(InputError, match=message):
        invoke(pyperf("a", 1), *arguments)


@pytest.mark.skipif(not SHARED.is_dir(), reason="pyperf's sample files are not in ../shared")
def test_pyperfs_samples_show_their_known_speed_ups():
    result = invoke(SHARED / "mult_list_py36.json", SHARED / "mult_list_py38.json", "--json")
    found = {c["name"]: c["verdict"] for c in json.loads(result.stdout)["comparisons"]}
    assert found == {"[1]*1000": "unchanged", "[1,2]*1000": "improved", "[1,2,3]*1000": "improved"}
