import json
import shlex
from dataclasses import replace

import pytest
from markdown_it import MarkdownIt

from benchgate.errors import InfrastructureError, InputError
from benchgate.history.review import UNDECIDED_NIGHTS, UNPAIRED_NIGHTS
from benchgate.pipeline.nightly import previous_commit, review_night
from benchgate.records.comparison import Comparison
from benchgate.records.metric import FLOPS, INSTRUCTIONS, TIME
from benchgate.reports.history.review import review_markdown
from benchgate.scribe.encoding import read_entry
from benchgate.scribe.spool import Spool


def still_open(lab):
    return [round(found.ratio, 2) for found in lab.history().regressions if not found.closed]


def test_a_regression_is_announced_once_however_the_night_is_repeated(lab):
    assert lab.base() is None
    lab.night(0)
    lab.night(1, 1.5)
    lab.review(*lab.last)
    lab.review(lab.run(1, 1.5), lab.pair(0, 1, 1.505))
    lab.night(1, 1.5)
    review = lab.night(2, 1.5)
    (found,) = lab.told
    assert review.still_open == (found,)
    assert found.series_id == lab.history().series[0].id
    assert shlex.split(found.bisect) == [
        *("benchgate", "bisect", "my suite.yaml", "--id", lab.case.id, "--metric", "time"),
        *("--base", lab.hash(0)[:12], "--head", lab.hash(1)[:12]),
    ]


def test_a_slower_machine_is_not_announced(lab):
    for commit in range(8):
        lab.night(commit, machine=1 + (commit > 3))
    assert not lab.told


def test_a_failed_announcement_is_made_later_and_reaches_scribe_once(lab):
    def fail(_):
        raise InfrastructureError("down")

    lab.night(0)
    lab.code[1] = 1.5
    with pytest.raises(InfrastructureError):
        review_night(lab.store, "s.yaml", lab.run(1, 1.5), lab.pair(0, 1, 1.5), fail)
    lab.night(2, 1.5)
    lab.night(3, 1.5)
    assert len(lab.told) == 1
    spool = Spool(lab.folder / "spool")
    (line,) = [segment.path.read_bytes() for segment in spool.segments()]
    read_entry(line, spool)
    assert json.loads(line)["entry"]["bisect"] == lab.told[0].bisect


@pytest.mark.parametrize(
    "trouble", [{"paired": False}, {"verdict": "inconclusive", "width": 0.8}, {"verdict": "failed"}]
)
def test_a_night_that_settles_nothing_is_covered_by_the_next(lab, trouble):
    lab.night(0)
    review = lab.night(1, 1.5, **trouble)
    assert review.warnings
    assert (lab.told, lab.base()) == ([], 0)
    lab.night(2, 1.5)
    assert [(found.base, found.head) for found in lab.told] == [(lab.hash(0), lab.hash(2))]
    assert lab.base() == 2


def test_mere_noise_does_not_hold_the_base_back(lab):
    lab.night(0)
    lab.night(1, 1.03, verdict="inconclusive", width=0.08)
    assert lab.base() == 1


def lose_a_shard(lab, commit, code):
    lab.code[commit] = code
    paired = lab.pair(lab.base(), commit, code / lab.code[lab.base()])
    lost = replace(paired.shards[0], environments={}, results=(), comparisons=())
    return lab.review(lab.run(commit, code), replace(paired, shards=(lost, *paired.shards)))


def test_a_lost_shard_is_named_counting_from_one(lab):
    lab.night(0)
    assert "Not compared: shard 1 of local." in lose_a_shard(lab, 1, 1.0).warnings[0]


def test_overlapping_paired_runs_announce_only_what_is_new(lab):
    lab.night(0)
    for commit, code, announced in ((1, 1.5, 1), (2, 1.5, 1), (3, 3.0, 2), (4, 3.0, 2)):
        lose_a_shard(lab, commit, code)
        assert (lab.base(), len(lab.told)) == (0, announced)
    lab.night(5, 1.0)
    assert still_open(lab) == []


@pytest.mark.parametrize(
    ("trouble", "limit"),
    [({"paired": False}, UNPAIRED_NIGHTS), ({"verdict": "inconclusive"}, UNDECIDED_NIGHTS)],
)
def test_a_base_that_never_works_is_given_up_aloud(lab, trouble, limit):
    for commit in range(limit + 1):
        review = lab.night(commit, 1.5**commit, **trouble)
    assert lab.base() == 1
    assert "will not be paired again" in review.warnings[1]


def test_a_regression_closes_when_it_is_wholly_mended_and_can_come_back(lab):
    for commit, code in enumerate((1.0, 2.0, 1.5)):
        lab.night(commit, code)
    assert still_open(lab) == [2.0]
    (closed,) = lab.night(3, 1.0).closed
    assert (closed.closed, closed.closed_by) == ("mended", lab.hash(3))
    lab.night(4, 2.0)
    assert (len(lab.told), still_open(lab)) == (2, [2.0])


def test_a_gain_is_counted_once_and_for_one_regression(lab):
    for commit, code in enumerate((1.0, 2.0, 4.0)):
        lab.night(commit, code)
    lose_a_shard(lab, 3, 2.0)
    lab.night(4, 2.0)
    assert still_open(lab) == [2.0]
    lose_a_shard(lab, 5, 1.4)
    lose_a_shard(lab, 6, 1.4)
    assert still_open(lab) == [2.0]
    lab.night(7, 1.0)
    assert still_open(lab) == []


def test_wide_intervals_do_not_pass_a_small_gain_off_as_the_mend(lab):
    for commit, code in enumerate((1.0, 2.0, 1.6)):
        lab.night(commit, code, width=0.3)
    assert still_open(lab) == [2.0]


def test_a_removed_case_closes_its_regression(lab):
    lab.night(0)
    lab.night(1, 2.0)
    assert [found.closed for found in lab.night(2, verdict="removed").closed] == ["removed"]


def regress_in_time_and_instructions(lab):
    lab.night(0)
    lab.code[1] = 2.0
    paired = lab.pair(0, 1, 2.0)
    (timed,) = paired.comparisons
    shard = replace(paired.shards[0], comparisons=(timed, replace(timed, metric=INSTRUCTIONS)))
    assert len(lab.review(lab.run(1, 2.0), replace(paired, shards=(shard,))).announced) == 2


@pytest.mark.parametrize("verdict", ["unchanged", "failed"])
def test_a_removed_metric_closes_only_its_own_regression(lab, verdict):
    regress_in_time_and_instructions(lab)
    paired = lab.pair(1, 2, 1.0, verdict)
    removed = Comparison(lab.case, INSTRUCTIONS, "removed", "", 0.02)
    shard = replace(paired.shards[0], comparisons=(*paired.comparisons, removed))
    review = lab.review(lab.run(2, 2.0), replace(paired, shards=(shard,)))
    assert [(found.metric, found.closed) for found in review.closed] == [(INSTRUCTIONS, "removed")]
    assert [found.metric for found in review.still_open] == [TIME]


def test_a_removed_case_closes_the_regressions_of_all_its_metrics(lab):
    regress_in_time_and_instructions(lab)
    paired = lab.pair(1, 2, 1.0, "removed")
    shard = replace(paired.shards[0], results=())
    review = lab.review(lab.run(2, None), replace(paired, shards=(shard,)))
    assert [found.closed for found in review.closed] == ["removed", "removed"]


def test_falling_throughput_is_the_regression(lab):
    lab.metric = FLOPS
    for commit, code in enumerate((100.0, 50.0, 100.0)):
        lab.night(commit, code)
    assert ([found.ratio for found in lab.told], still_open(lab)) == ([0.5], [])


def test_each_suite_branch_and_repository_has_its_own_previous_commit(lab):
    lab.review(lab.run(1, 1.0), None)
    assert previous_commit(lab.store, "nightly", "main", "o/r") == lab.hash(1)
    lab.review(lab.run(2, 1.0, repository="o/fork"), None)
    assert previous_commit(lab.store, "nightly", "main", "o/fork") == lab.hash(2)
    for line in (("nightly", "main"), ("nightly", "dev", "o/r"), ("weekly", "main", "o/r")):
        assert previous_commit(lab.store, *line) is None


def test_edits_and_mismatched_runs_are_not_recorded(lab):
    assert "uncommitted" in lab.review(lab.run(1, 1.0, dirty=True), None).warnings[0]
    with pytest.raises(InputError, match="one commit"):
        lab.review(lab.run(1, 1.0), lab.pair(0, 2, 2.0))
    assert not lab.store.files("nightly")


def test_a_damaged_state_is_named_and_not_forgotten(lab):
    lab.night(0)
    (name,) = lab.store.files("nightly")
    lab.store.write(f"nightly/{name}", b"{")
    with pytest.raises(InfrastructureError, match=name):
        lab.night(1)


def test_another_branchs_damaged_state_and_stray_files_hold_up_no_night(lab):
    lab.night(1)
    (name,) = lab.store.files("nightly")
    lab.store.write("nightly/old copy.json", lab.store.read(f"nightly/{name}"))
    for stray in (f"._{name}", ".DS_Store", "0123456789abcdef.json"):
        lab.store.write(f"nightly/{stray}", b"\0\5\x16\7")
    assert len(lab.night(2, 2.0).announced) == 1
    history = lab.history()
    assert len(history.regressions) == 1
    (problem,) = history.unread
    assert "nightly/0123456789abcdef.json is damaged" in problem


def test_the_artifact_has_the_command_and_keeps_a_name_as_text(lab):
    lab.case = replace(lab.case, name="`<img src=x>`")
    lab.night(0)
    page = MarkdownIt().render(review_markdown(lab.night(1, 2.0)))
    assert f"<code>{lab.told[0].bisect}</code>" in page
    assert "<img" not in page


def test_a_large_slowdown_that_measures_a_little_larger_is_not_announced_again(lab):
    lab.night(0)
    for commit, code in ((1, 3.0), (2, 3.2), (3, 2.9)):
        lose_a_shard(lab, commit, code)
    assert len(lab.told) == 1


def test_resetting_the_branch_to_an_earlier_night_closes_its_regression(lab):
    lab.night(0)
    lab.night(1, 2.0)
    lab.night(0, paired=False)
    review = lab.review(lab.run(2, 1.0), lab.pair(0, 2, 1.0))  # 0 is the merge base of 1 and 2.
    assert (still_open(lab), review.warnings) == ([], ())


def test_a_commit_that_comes_back_does_not_mend_its_own_regression(lab):
    lab.night(0)
    lab.night(1, 2.0)
    lab.night(0, paired=False)
    lab.night(1, 2.0)
    lab.night(2, 2.0)
    assert (len(lab.told), still_open(lab)) == (1, [2.0])


def test_each_further_slowdown_from_a_kept_base_is_announced_with_its_own_command(lab):
    lab.night(0)
    for commit in (1, 2, 3, 4):
        lose_a_shard(lab, commit, 1.5**commit)
    assert [found.bisect.split()[-3] for found in lab.told] == [lab.hash(n)[:12] for n in range(4)]
    lab.night(5, 1.5**4)
    lab.night(6, 1.0)
    assert (len(lab.told), still_open(lab)) == (4, [])
