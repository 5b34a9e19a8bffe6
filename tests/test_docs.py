"""The manual's links lead somewhere, and its commands have the options that it gives them."""

import re
from pathlib import Path

import pytest
import typer

from benchgate.cli import app

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def anchors(page):
    titles = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_and_options_exist(page):
    text, commands = page.read_text(), typer.main.get_command(app).commands
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", text):
        target = page.parent / path if path else page
        assert target.exists()
        assert not anchor or anchor in anchors(target)
    for name, rest in re.findall(r"(?:^|\$ |`)benchgate (\w+) ([^#`\n]*)", text, re.MULTILINE):
        if name in commands:
            known = {flag for option in commands[name].params for flag in option.opts}
            assert set(re.findall(r"(?<!\S)--?[a-z][\w-]*", rest)) <= {*known, "--help"}
