"""A change is gated, accepted, made slower still, and merged. Tests run in order."""

import html
import re

import pytest

from benchgate.history.renames import add_renames
from benchgate.store.location import open_store

CASES = """
    import time

    from benchgate import benchmark
    from version import SECONDS

    @benchmark(params={"name": ["one", "two"]}, threshold=0.2)
    def wait(name):
        return lambda: time.sleep(SECONDS[name])
"""


def set_times(project, one, two):
    """Set the waits in units of 4 ms, so that waking late moves no ratio past an accepted limit."""
    project.write("version.py", f"SECONDS = {{'one': {one / 250}, 'two': {two / 250}}}")
    return project.commit()


def compare(project, *flags):
    return project.run("pr", "cases.py", "--base", "main", "--store", "our store", "--json", *flags)


@pytest.fixture(scope="module")
def failed(shared_project):
    shared_project.write("cases.py", CASES)
    shared_project.write(".gitignore", "our store\n__pycache__\n*.html\n*.md")
    set_times(shared_project, 2, 2)
    shared_project.git("switch", "-c", "topic")
    set_times(shared_project, 6, 6)
    done = compare(shared_project, "--html", "page.html", "--markdown", "comment.md")
    assert done.returncode == 1
    return done


def test_the_page_s_commands_run_as_pasted_and_one_accepts_its_own_case(shared_project, failed):
    page = (shared_project.folder / "page.html").read_text()
    reproduce, accept, *_ = map(html.unescape, re.findall("<textarea[^>]*>(.*?)</textarea>", page))
    assert f"--head {shared_project.git('rev-parse', '--short=12', 'HEAD')}" in reproduce
    assert "Regression found: 1 regressed" in shared_project.paste(reproduce).stdout
    assert shared_project.paste(accept).stdout.count("Accepted cases::wait") == 1


def test_the_terminal_s_command_adds_the_rest_once(shared_project, failed):
    (command,) = re.findall("Accept: +(.*)", failed.stderr)
    assert f"`{command}`" in (shared_project.folder / "comment.md").read_text()
    assert shared_project.paste(command).stdout.count("Accepted cases::wait") == 1
    assert "has them already" in shared_project.paste(command).stdout


def test_a_renamed_case_is_accepted_by_its_new_id(shared_project, failed):
    store = open_store(str(shared_project.folder / "our store"))
    add_renames(store, "cases", {c["id"]: "renamed" for c in failed.json["comparisons"][:1]})
    options = "--id", "renamed", "--reason", "x", "--store", "our store"
    done = shared_project.run("accept", failed.json["run_id"], *options)
    add_renames(store, "cases", {"renamed": failed.json["comparisons"][0]["id"]})
    assert "has them already" in done.stdout, done.stderr


def test_it_keeps_its_verdict_and_passes_but_a_further_slowdown_fails(shared_project, failed):
    set_times(shared_project, 6, 14)
    done = compare(shared_project, "--html", "page.html", "--markdown", "comment.md")
    found = {
        c["params"]["name"]: (c["verdict"], c.get("accepted")) for c in done.json["comparisons"]
    }
    assert found == {"one": ("regressed", "say why here"), "two": ("regressed", None)}
    assert done.returncode == 1
    assert "benchgate-accepted" not in " ".join(done.json["warnings"])
    for name in ("page.html", "comment.md"):
        assert re.search(r"Accepted:.*one.*say why", (shared_project.folder / name).read_text())


def test_the_comment_s_entry_accepts_that_too(shared_project, failed):
    (entry,) = re.findall(
        "```yaml\n(.*)```", (shared_project.folder / "comment.md").read_text(), re.S
    )
    with (shared_project.folder / "benchgate-accepted.yaml").open("a") as file:
        file.write(entry)
    done = compare(shared_project, "--strict")
    assert (done.returncode, done.json["summary"].split(";")[0]) == (
        0,
        "Regression accepted: 2 accepted",
    )
    again = shared_project.run("accept", "latest", "--reason", "x", "--store", "our store")
    assert (again.returncode, "no regression that fails" in again.stderr) == (2, True)


def test_once_merged_it_excuses_nothing(shared_project, failed):
    shared_project.git("branch", "--force", "main", shared_project.commit())
    set_times(shared_project, 12, 14)
    done = compare(shared_project, "-k", "one")
    assert (done.returncode, "accepted" in done.json["comparisons"][0]) == (1, False)
