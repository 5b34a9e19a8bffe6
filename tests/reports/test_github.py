import time
import traceback
from dataclasses import replace

import pytest

from benchgate.errors import ExitCode, InfrastructureError, InputError
from benchgate.github.comment import publish_to_github

COMMIT = "b" * 40
ALICE = {"login": "alice", "type": "User"}


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    slept = []
    monkeypatch.setattr(time, "sleep", slept.append)
    return slept


@pytest.fixture
def publish(github, pr_run):
    def call(run=pr_run, api_url=github.api_url, **changes):
        options = {
            "repository": github.repository,
            "pull_request": github.pull_request,
            "commit": COMMIT,
            "exit_code": ExitCode.GATE_FAILED,
            "token": github.token,
        }
        publish_to_github(run, api_url=api_url, **(options | changes))

    return call


@pytest.mark.parametrize("personal_token", [False, True])
def test_one_comment_is_kept_up_to_date_across_pages(github, publish, records, personal_token):
    if personal_token:
        github.user = ALICE
    for _ in range(230):
        github.add_comment("looks good", ALICE)
    publish()
    publish(records.pr([records.comparison("a", "unchanged", 1.0)]))
    assert len(github.comments) == 231
    assert "No regression" in github.comments[-1]["body"]


def test_each_suite_has_its_own_comment_and_status(github, publish, pr_run):
    publish()
    publish(replace(pr_run, info=replace(pr_run.info, suite="--> nightly")))
    assert len(github.comments) == 2
    assert [s["context"] for s in github.statuses] == ["benchgate/smoke", "benchgate/--> nightly"]


@pytest.mark.parametrize("personal_token", [False, True])
def test_others_copies_of_the_comment_are_left_alone(github, publish, personal_token):
    if personal_token:
        github.user = {"login": "ci-account", "type": "User"}
    publish()
    body = github.comments.pop()["body"]
    github.add_comment(f"{body}\nWhy?", ALICE)
    github.add_comment(f"> {body}\nWhy?", github.user)
    publish()
    assert [comment["body"].endswith("Why?") for comment in github.comments] == [True, True, False]


def test_a_long_report_keeps_its_regression_within_the_limit(github, publish, records):
    comparisons = [records.comparison(f"case_{i}", "unchanged", 1.0) for i in range(2000)]
    publish(records.run([], [*comparisons, records.comparison("culprit", "regressed", 1.1)]))
    body = github.comments[0]["body"]
    assert 65_000 < len(body.encode()) <= 65_536
    assert "-k culprit" in body
    assert "Left out to fit the size limit" in body


@pytest.mark.parametrize(
    ("code", "state"), [(0, "success"), (1, "failure"), (2, "error"), (3, "failure"), (4, "error")]
)
def test_the_status_follows_the_exit_code(github, publish, code, state):
    publish(exit_code=ExitCode(code), pull_request=None)
    expected = {"sha": COMMIT, "state": state}
    assert github.statuses[0].items() >= expected.items()
    assert not github.comments


def test_a_case_that_head_skips_is_named_at_the_top_and_in_the_status(github, publish, records):
    comparisons = [records.comparison(f"case_{i}", "unchanged", 1.0) for i in range(2000)]
    comparisons.append(records.comparison("hidden", "skipped", escaped=True))
    publish(records.run([], comparisons), exit_code=ExitCode.OK)
    top = github.comments[0]["body"][:600]
    assert "## ⚠️ Not all compared" in top
    assert "why hidden is so" in top
    assert github.statuses[0]["description"] == (
        "Not all compared: 1 skipped, 2,000 unchanged; not compared: hidden(n=128)"
    )


def test_a_long_description_is_cut_to_the_limit(github, publish, records, pr_run):
    more = [records.comparison("a", verdict) for verdict in ("new", "skipped")]
    publish(records.run([], (pr_run.comparisons + more) * 10), exit_code=ExitCode.INFRASTRUCTURE)
    assert len(github.statuses[0]["description"]) == 140


@pytest.mark.parametrize("status", [None, 502])
def test_a_lost_answer_does_not_double_the_comment(github, publish, waits, status):
    github.fail("POST", "/comments", status, applied=True)
    publish(commit=None)
    assert (len(github.comments), len(waits), github.statuses) == (1, 1, [])


def test_retries_are_bounded(github, publish, waits):
    github.fail("POST", "/statuses", 503, "Unavailable", times=9)
    with pytest.raises(InfrastructureError, match=r"503.*gave up after 4 attempts"):
        publish()
    assert waits == [1, 2, 4]


@pytest.mark.parametrize(
    ("status", "headers", "wait"),
    [
        (429, {"Retry-After": 7}, 7),
        (403, {"X-RateLimit-Remaining": 0, "X-RateLimit-Reset": 1030}, 31),
        (403, {}, 60),
    ],
)
def test_a_rate_limit_is_waited_out(github, publish, waits, monkeypatch, status, headers, wait):
    monkeypatch.setattr(time, "time", lambda: 1000)
    github.fail("GET", "/comments", status, "secondary rate limit", headers=headers)
    publish()
    assert (waits, len(github.comments)) == ([wait], 1)


def test_a_long_rate_limit_is_reported_instead(github, publish, waits):
    github.fail("GET", "/comments", 403, headers={"Retry-After": 1800})
    with pytest.raises(InfrastructureError, match="try again in 30 minutes"):
        publish()
    assert not waits


@pytest.mark.parametrize(
    ("status", "advice"),
    [(401, "GITHUB_TOKEN"), (403, "statuses: write"), (404, "repository"), (422, "pushed")],
)
def test_a_refusal_says_what_to_do_and_hides_the_token(github, publish, waits, status, advice):
    github.fail("POST", "/statuses", status, f"refused {github.token}")
    with pytest.raises(InfrastructureError, match=f"{status}.*refused.*{advice}") as raised:
        publish()
    assert github.token not in "".join(traceback.format_exception(raised.value))
    assert (waits, len(github.comments)) == ([], 1)


def test_a_page_outside_the_api_is_not_requested(github, publish):
    github.link_root = f"{github.api_url}-other"
    for _ in range(101):
        github.add_comment("looks good", ALICE)
    with pytest.raises(InfrastructureError, match="not followed"):
        publish(commit=None)
    assert len(github.requests) == 1


def test_an_answer_that_is_not_githubs_is_an_error(github, publish):
    github.fail("GET", "/comments", 200, "a sign-in page")
    with pytest.raises(InfrastructureError, match="GITHUB_API_URL"):
        publish()


def test_bad_settings_are_refused_before_any_request(github, publish):
    for setting in (
        {"repository": "octo/../widgets"},
        {"repository": "octo/.."},
        {"commit": "main"},
        {"pull_request": 0},
        {"token": ""},
        {"token": "sec\nret"},
        {"api_url": github.api_url.removeprefix("http://")},
        {"api_url": github.api_url.replace("//", "//user:secret@")},
    ):
        with pytest.raises(InputError) as raised:
            publish(**setting)
        assert "sec" not in str(raised.value)
    assert not github.requests
