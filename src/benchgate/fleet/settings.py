"""A deployment's settings. They hold for all its runs, and whoever starts a run has no say."""

import dataclasses
import os
import re
import zoneinfo
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, TypedDict

from pydantic import AfterValidator, ValidationInfo

import benchgate.configs
from benchgate.errors import InputError, unknown
from benchgate.store.location import open_store
from benchgate.suite import shorthand
from benchgate.suite.document import Node, read_document
from benchgate.suite.loading import SUFFIXES, shipped_suites
from benchgate.suite.schema import validator_for
from benchgate.suite.values import Seconds, Timeout, is_null, require, then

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
    bisect_budget: float = 3600


def load_settings(source: Path | Settings | None, **overrides: str | None) -> Settings:
    """Return a file's settings, or the given ones, with each override that is not empty applied.

    Folders in a file are relative to it, and those in ``overrides`` to the current folder.
    """
    validator = validator_for(_Keys, is_null)
    if isinstance(source, Settings):
        given = dataclasses.asdict(source)
    else:
        path = source or DEFAULT_FILE
        document = read_document(path, str(path), "the settings")
        given = {} if document.value is None else document.validate(validator, path.parent)
    for key, text in overrides.items():
        if text:
            given |= Node({key: text}, key, f"--{key}").validate(validator)
    settings = Settings(**given)
    check_suite(settings.suite, settings.repository)
    return dataclasses.replace(settings, store=open_store(settings.store).url)


def check_suite(suite: str, repository: str) -> str:
    """Return the suite if it is a shipped one or a path inside the checkout, or else refuse it."""
    if suite in shipped_suites():
        return suite
    path = shorthand.as_path(suite)
    if path.suffix not in SUFFIXES and not shorthand.split(path):
        advice = "or give a .yaml or .py file in the repository, or KIND:PATH"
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


def _labels(given: str | list[str]) -> tuple[str, ...]:
    return read_labels(given if isinstance(given, str) else " ".join(given))


def _timezone(text: str) -> str:
    zones = {zone.lower(): zone for zone in zoneinfo.available_timezones()}
    if text.lower() not in zones:
        raise ValueError(f'unknown time zone "{text}"; write one such as Europe/Paris or UTC')
    return zones[text.lower()]


def _cron(text: str) -> str:
    from prefect.client.schemas.schedules import CronSchedule  # `publish` needs no Prefect.

    try:
        CronSchedule(cron=text)
    except ValueError:
        raise ValueError(f'"{text}" is no cron schedule; "0 2 * * *" is 02:00 daily') from None
    return text


def _no_credentials(url: str) -> str:
    if _CREDENTIALS.match(url):
        raise ValueError(
            "the repository's URL holds credentials, which the server would store; give each "
            "machine an SSH key or a git credential helper instead"
        )
    return url


def _url_or_absolute(text: str, info: ValidationInfo) -> str:
    if not text or _REMOTE.match(text):
        return text
    return str(Path(str(info.context), os.path.expanduser(text)).resolve())  # noqa: PTH111


_Text = Annotated[str, AfterValidator(lambda text: text.strip())]


class _Keys(TypedDict, total=False):
    """How a file or a flag writes each field of ``Settings``."""

    store: Annotated[_Text, AfterValidator(_url_or_absolute)]
    repository: Annotated[_Text, AfterValidator(_no_credentials), AfterValidator(_url_or_absolute)]
    branch: _Text
    suite: _Text
    labels: Annotated[str | list[str], then(_labels)]
    strict: bool
    cron: Annotated[_Text, AfterValidator(_cron)]
    timezone: Annotated[_Text, AfterValidator(_timezone)]
    queue_timeout: Timeout
    shard_timeout: Timeout
    bisect_budget: Annotated[Seconds, require(lambda seconds: seconds >= 0, "must not be negative")]
