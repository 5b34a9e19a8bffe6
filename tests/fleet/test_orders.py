import pytest

from benchgate.errors import InfrastructureError, InputError
from benchgate.execution.checkouts.copies import Copy
from benchgate.fleet.clone import Clone
from benchgate.fleet.orders import Request, guess_order, make_order, post_order, read_order
from benchgate.fleet.settings import Settings
from benchgate.pipeline.commenting import report_abort
from benchgate.records.suite import Target
from benchgate.store.location import open_store

SUITE = "benchmarks: [{path: ops.py}]\n"


@pytest.fixture
def order(project, tmp_path, monkeypatch):
    """Main has ``first`` and ``tip``; ``change`` is on a branch from ``first``."""
    monkeypatch.chdir(tmp_path)
    project.write("ops.py", "raise SystemExit('the control side ran user code')")
    project.write("suite.yaml", SUITE + "targets: {big: {labels: [H100], shards: 2}}")
    project.first = project.commit()
    project.git("checkout", "-b", "topic")
    project.write("suite.yaml", SUITE + "targets: {mine: {labels: [cpu]}}")
    project.write("added.yaml", SUITE + "targets: {mine: {labels: [cpu]}}")
    project.change = project.commit()
    project.git("checkout", "main")
    project.tip = project.commit("tip")
    project.settings = Settings(
        str(tmp_path / "store"), str(project.folder), suite="suite.yaml", labels=("cuda",)
    )
    return lambda **request: make_order(Request(**request), project.settings)


def test_with_no_parameters_the_tip_is_compared_with_its_first_parent(project, order):
    made = order(compare=True)
    assert (made.base, made.head, made.info.mode) == (project.first, project.tip, "pr")


def test_a_run_measures_the_branch_s_head_as_it_is_now(project, order):
    assert (order().head, order().branch, order().base) == (project.tip, "main", None)
    assert project.commit("later") == order().head


@pytest.mark.parametrize("ref", ["topic", "origin/topic", "refs/heads/topic"])
def test_a_branch_is_compared_with_its_merge_base(project, order, ref):
    made = order(compare=True, head=ref)
    assert (made.base, made.head) == (project.first, project.change)


def test_a_pull_request_s_head_is_fetched_though_no_branch_has_it(project, order):
    project.git("update-ref", "refs/pull/12/head", project.change)
    project.git("branch", "-D", "topic")
    assert order(compare=True, pull_request=12).head == project.change
    with pytest.raises(InputError, match=r"refs/pull/13/head.* is not a commit"):
        order(compare=True, pull_request=13)


def test_what_could_not_show_a_change_is_refused_not_passed(project, order):
    project.git("update-ref", "refs/pull/12/head", project.first)
    with pytest.raises(InputError, match="already in its base"):
        order(compare=True, pull_request=12)
    with pytest.raises(InputError, match="ancestor of base"):
        order(compare=True, head=project.first, base="main")


def test_targets_are_base_s_where_it_has_them(order):
    assert order(compare=True, head="topic").targets == {"big": Target(("h100",), 2)}
    added = order(compare=True, head="topic", suite="added.yaml")
    assert added.targets == {"mine": Target(("cuda", "cpu"))}


def test_head_cannot_post_under_another_suite_s_name(project, order):
    project.write("suite.yaml", SUITE + "name: other")
    project.commit()
    assert order(compare=True).info.suite == "suite"


def test_the_locks_that_a_killed_git_left_do_not_break_the_clone(project, order):
    order()
    (Clone(str(project.folder)).folder / ".git/refs/heads/main.lock").touch()
    assert project.commit("later") == order().head


def test_a_suite_with_no_targets_has_one_shard_with_the_deployment_s_labels(order):
    assert order(suite="ops.py").targets == {"default": Target(("cuda",))}
    assert order(labels=("a100",)).targets == {"adhoc": Target(("a100",))}


@pytest.mark.parametrize(
    "ref", ["--upload-pack=touch x", "topic:refs/heads/main", "$(touch x)", "^main", "refs/../x"]
)
def test_a_ref_is_only_ever_a_name(project, order, tmp_path, ref):
    with pytest.raises(InputError, match="is not a commit"):
        order(head=ref)
    assert not list(tmp_path.rglob("x"))


@pytest.mark.parametrize("name", ["-x.yaml", ":(top)x.yaml", """it's "[b]" *.yaml"""])
def test_a_suite_s_path_is_only_ever_a_name(project, order, name):
    project.write(name, SUITE + "name: odd")
    project.commit()
    assert order(suite=name).info.suite == "odd"


def test_a_tag_named_like_the_branch_stays_out_of_its_history(project, order):
    project.git("tag", "main", project.change)
    assert (order().head, order().branch) == (project.tip, "main")
    assert (order(head="main").head, order(head="main").branch) == (project.change, None)


def test_a_request_that_cannot_be_resolved_replaces_the_last_verdict(
    project, order, github, monkeypatch
):
    monkeypatch.setenv("GITHUB_TOKEN", github.token)
    monkeypatch.setenv("GITHUB_API_URL", github.api_url)
    monkeypatch.setenv("GITHUB_REPOSITORY", github.repository)
    project.write("suite.yaml", SUITE + "name: named")
    project.commit()
    project.git("checkout", "--detach")
    project.write("suite.yaml", "targets: [")
    project.git("update-ref", "refs/pull/7/head", broken := project.commit())
    project.git("checkout", "main")

    def fail():
        request, settings = Request(compare=True, pull_request=7), project.settings
        reporting = report_abort(7, lambda: guess_order(request, settings).identify(settings))
        with pytest.raises((InputError, InfrastructureError, OSError)), reporting:
            make_order(request, settings)
        (comment,) = github.comments
        return comment["body"]

    assert "suite.yaml" in fail()
    project.folder.rename(project.folder.with_name("gone"))
    assert "cannot fetch" in fail()
    clone = Clone(project.settings.repository).folder
    clone.with_suffix(".lock").unlink(missing_ok=True)
    clone.with_suffix(".lock").mkdir()
    assert "benchgate failed" in fail()
    posted = [(status["sha"], status["context"], status["state"]) for status in github.statuses]
    assert posted == [(broken, "benchgate/named", "error")]


def test_a_suite_that_is_a_link_or_absent_is_refused(project, order, tmp_path):
    (tmp_path / "outside.yaml").write_text(SUITE)
    (project.folder / "link.yaml").symlink_to(tmp_path / "outside.yaml")
    (project.folder / "folder").symlink_to(tmp_path)
    project.commit()
    with pytest.raises(InputError, match="not a link"):
        order(suite="link.yaml")
    with pytest.raises(InputError, match="has no suite"):
        order(suite="folder/outside.yaml")


def test_with_no_repository_the_shipped_suite_is_compared_with_itself(tmp_path):
    settings = Settings(str(tmp_path))
    job = make_order(Request(compare=True), settings).job(settings)
    assert (job.sides.base, job.checkout, job.suite.endswith("smoke.yaml")) == (None, None, True)
    with pytest.raises(InputError, match="needs a repository"):
        make_order(Request(compare=True, pull_request=1), settings)


def test_an_agent_reads_the_order_from_the_store_or_says_that_it_is_not_shared(project, order):
    made, store = order(compare=True), open_store(project.settings.store)
    with pytest.raises(InfrastructureError, match="use S3"):
        read_order(made.info.id, store)
    post_order(made, store)
    assert read_order(made.info.id, store) == made
    with pytest.raises(InputError, match="not the id of a run"):
        read_order(f"../runs/{made.info.id}", store)


def test_an_agent_s_checkout_has_the_submodules(project, order, tmp_path, monkeypatch):
    for name, value in {"COUNT": "1", "KEY_0": "protocol.file.allow", "VALUE_0": "always"}.items():
        monkeypatch.setenv(f"GIT_CONFIG_{name}", value)
        project.environ[f"GIT_CONFIG_{name}"] = value
    inner = type(project)(tmp_path / "inner")
    inner.write("kernel.h", "first")
    inner.commit()
    project.git("submodule", "add", str(inner.folder), "third_party")
    commit = project.commit()
    with Clone(str(project.folder)).updated() as clone:
        clone.fetch_submodules(clone.commit(commit))
    assert (Copy.of(clone.folder, commit).folder / "third_party/kernel.h").read_text() == "first"


def test_the_ranks_that_benchmarks_ask_for_are_read_from_their_text(project, order):
    assert order().ranks == 0
    project.write("more/ddp.py", "@benchmark(ranks=[2, 4], threads=8)")
    project.commit()
    assert order().ranks == 4
