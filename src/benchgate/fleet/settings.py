"""What a deployment fixes for all its runs, so that whoever starts one cannot choose it."""

import dataclasses
import os
import re
import zoneinfo
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

import benchgate.configs
from benchgate.errors import InputError, unknown
from benchgate.records.limits import MAX_TIMEOUT
from benchgate.store.location import open_store
from benchgate.suite import values
from benchgate.suite.document import Node, read_document
from benchgate.suite.loading import SUFFIXES, shipped_suites

DEFAULT_FILE = Path(benchgate.configs.__file__).resolve().with_name("deployments") / "default.yaml"

_WORD = re.compile(r"[a-z0-9][a-z0-9_.-]{0,63}")
_REMOTE = re.compile(r"[^/]+:")
_CREDENTIALS = re.compile(r"https?://[^/]*@|\w+://[^/]*:[^/]*@", re.IGNORECASE)


@dataclass(frozen=True)
class Settings:
    store: str = ""
    repository: str = ""
    branch: str = ""
    suite: str = "smoke"
    labels: tuple[str, ...] = ()
    strict: bool = False
    cron: str = "0 2 * * *"
    timezone: str = "UTC"
    queue_timeout: float = 6 * 3600
    shard_timeout: float = 12 * 3600


def load_settings(source: Path | Settings | None, **overrides: str | None) -> Settings:
    """Folders in a file are relative to it, and those in ``overrides`` to the current one."""
    given = (
        dataclasses.asdict(source)
        if isinstance(source, Settings)
        else _read_file(source or DEFAULT_FILE)
    )
    for key, text in overrides.items():
        if text:
            given[key] = _read(key, Node(text, f"--{key}", quoted=True), Path())
    settings = Settings(**given)
    check_suite(settings.suite, settings.repository)
    return dataclasses.replace(settings, store=open_store(settings.store).url)


def check_suite(suite: str, repository: str) -> str:
    """Give a shipped suite's name, or a path that stays inside the checkout."""
    if suite in shipped_suites():
        return suite
    path = PurePosixPath(suite)
    if path.suffix not in SUFFIXES:
        advice = "or give a .yaml or .py file in the repository"
        raise InputError(f"{unknown('suite', suite, shipped_suites())} ({advice})")
    if path.is_absolute() or not {"..", ".git"}.isdisjoint(path.parts):
        raise InputError(f'the suite "{suite}" leaves the checkout; give it from the top folder')
    if not repository:
        raise InputError(f'the suite "{suite}" needs a repository; set one in the deployment')
    return str(path)


def read_labels(text: str) -> tuple[str, ...]:
    labels = tuple(dict.fromkeys(text.lower().replace(",", " ").split()))
    for label in labels:
        check_word("a label", label)
    return labels


def check_word(what: str, word: str) -> None:
    if not _WORD.fullmatch(word):
        raise InputError(f'{what} is up to 64 letters, digits, "-", "_" or ".", not "{word}"')


def _read_file(path: Path) -> dict[str, Any]:
    document = read_document(path, str(path))
    names = [field.name for field in dataclasses.fields(Settings)]
    nodes = {} if document.is_null else values.pairs(document, "the settings", names)
    return {key: _read(key, node, path.parent) for key, node in nodes.items() if not node.is_null}


def _read(key: str, node: Node, folder: Path) -> object:
    if key == "strict":
        return values.switch(node, key)
    if key.endswith("_timeout"):
        if not 0 < (seconds := values.number(node, f"{key}, in seconds,")) <= MAX_TIMEOUT:
            raise node.error(f"{key} must be over 0 and at most {MAX_TIMEOUT:,} seconds")
        return seconds
    nodes = node.value if key == "labels" and isinstance(node.value, list) else [node]
    text = " ".join(values.text(item, key).strip() for item in nodes)
    try:
        return _meaning(key, text, folder)
    except InputError as error:
        raise node.error(str(error)) from None


def _meaning(key: str, text: str, folder: Path) -> object:
    if key == "labels":
        return read_labels(text)
    if key == "timezone":
        zones = {zone.lower(): zone for zone in zoneinfo.available_timezones()}
        if text.lower() not in zones:
            raise InputError(f'unknown time zone "{text}"; write one such as Europe/Paris or UTC')
        return zones[text.lower()]
    if key == "cron":
        from prefect.client.schemas.schedules import CronSchedule  # `publish` needs no Prefect.

        try:
            CronSchedule(cron=text)
        except ValueError:
            raise InputError(f'"{text}" is no cron schedule; "0 2 * * *" is 02:00 daily') from None
    if key == "repository" and _CREDENTIALS.match(text):
        raise InputError(
            "the repository's URL holds credentials, which the server would store; give each "
            "machine an SSH key or a git credential helper instead"
        )
    if key in ("repository", "store") and text and not _REMOTE.match(text):
        return str((folder / os.path.expanduser(text)).resolve())  # noqa: PTH111
    return text
