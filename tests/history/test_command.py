import json

from typer.testing import CliRunner

from benchgate.cli import app
from benchgate.errors import InputError


def history(lab, *arguments):
    return CliRunner().invoke(app, ["history", "--store", lab.store.url, *arguments])


def test_a_change_is_shown_with_its_size_range_and_cause(lab):
    for commit in range(8):
        lab.night(commit, 0.002 if commit > 3 else 0.001)
    lab.run(8, 1.0, dirty=True)
    text = history(lab).stdout
    span = f"{lab.hash(3)[:12]}..{lab.hash(4)[:12]}"
    assert f"2.000×  1.00 ms → 2.00 ms  in {span}: confirmed in the code" in text
    assert lab.told[0].bisect in text
    assert "Left out: 1 run of uncommitted edits" in text


def test_filters_choose_series_and_are_plain_text(lab):
    lab.run(1, 1.0)
    lab.run(1, 2.0, branch="dev")
    for wanted in (["-k", "SOFT"], ["-k", "max(n=8"], ["--id", lab.case.id[:4]]):
        (series,) = json.loads(history(lab, *wanted, "--branch", "dev", "--json").stdout)["series"]
        assert (series["values"], series["commits"]) == ([2], [lab.hash(1)])
    for wanted in (["-k", ".* #"], ["--id", lab.case.id[1:]], ["--metric", "x"], ["--suite", "x"]):
        assert isinstance(history(lab, *wanted).exception, InputError)
    assert "0 series" in history(lab, "--changed").stdout
