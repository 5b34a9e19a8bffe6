"""Turning a deployed run's parameters into an order, which agents read from the store."""

import contextlib
import re
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

from benchgate.environment.revision import read_revision
from benchgate.errors import BenchgateError, InfrastructureError, InputError, nearest
from benchgate.execution.checkouts.checkout import resolve_sides
from benchgate.execution.checkouts.sides import suite_argument
from benchgate.execution.workspace.folder import new_run
from benchgate.fleet.clone import Clone
from benchgate.fleet.settings import Settings, check_suite
from benchgate.records.environment import Revision
from benchgate.records.job import Checkout, Job, Sides
from benchgate.records.run import DEFAULT_TARGET, LOCAL_TARGET, Attempt, RunInfo
from benchgate.records.suite import Selection, Target
from benchgate.store import MissingFileError
from benchgate.store.documents import decode_document, encode_document
from benchgate.store.location import Store
from benchgate.suite import shorthand
from benchgate.suite.loading import SUFFIXES, read_placement, shipped_suites

MAX_SHARDS = 200

_RUN_ID = re.compile(r"[A-Za-z0-9-]+")
_FILE = "order.json"


@dataclass(frozen=True)
class Request:
    """What a deployed run was asked for. An empty field means the deployment's default."""

    suite: str = ""
    head: str = ""
    compare: bool = False
    base: str = ""
    pull_request: int = 0
    keywords: tuple[str, ...] = ()
    labels: tuple[str, ...] = ()
    """These replace the suite's targets."""
    changed: bool = False


@dataclass(frozen=True)
class Order:
    """What a deployed run measures, with exact commits and targets."""

    info: RunInfo
    suite: str
    """A shipped suite's name, or a path in the repository."""
    targets: dict[str, Target]
    keywords: tuple[str, ...] = ()
    head: str | None = None
    base: str | None = None
    branch: str | None = None
    changed: bool = False
    ranks: int = 0
    """The most ranks that any case seems to need, from a text search of the suite's folder."""
    ids: tuple[str, ...] = ()
    fingerprint: str | None = None
    """The hardware that it must run on."""

    def job(self, settings: Settings, attempt: Attempt | None = None) -> Job:
        """Return the job of one attempt at a shard, or with no attempt the control worker's job."""
        clone = Clone(settings.repository).folder
        compares = self.info.mode == "pr"
        return Job(
            str(shipped_suites().get(self.suite) or clone / self.suite),
            Selection(self.keywords, self.ids),
            store=settings.store,
            sides=Sides(self.base, self.head) if compares else None,
            strict=settings.strict,
            attempt=attempt or Attempt(),
            shards=self.targets[attempt.target].shards if attempt else 1,
            targets=len(self.targets),
            checkout=Checkout(str(clone), self.head, self.branch) if self.head else None,
            changed=self.changed,
            judged_by_base=compares,
        )

    def identify(self, settings: Settings) -> tuple[RunInfo, Revision | None]:
        """Return the run and its head, as ``report_abort`` needs them."""
        head = read_revision(Clone(settings.repository).folder, self.head or "HEAD")
        # If head is unknown, the clone's HEAD serves to name the repository. Mark it dirty, so that
        # no GitHub status is posted on that commit.
        return self.info, head and replace(head, dirty=not self.head)


def make_order(request: Request, settings: Settings) -> Order:
    suite = check_suite(request.suite.strip() or settings.suite, settings.repository)
    head = base = branch = None
    ranks = 0
    if settings.repository:
        with Clone(settings.repository).updated() as clone:
            default = clone.follow(settings.branch)
            head, base = _commits(clone, request, default)
            named = request.head or default
            # Name the branch only if head is its tip: git prefers a tag of the same name.
            if clone.has_branch(named) and not request.pull_request:
                branch = named if clone.commit(f"refs/heads/{named}") == head else None
            name, targets = _name_and_targets(clone, suite, head, base, settings.labels)
            ranks = clone.most_ranks(head, str(Path(suite).parent))
    elif request.head or request.base or request.pull_request:
        raise InputError("a ref or a pull request needs a repository; set one in the deployment")
    else:
        name, targets = read_placement(shipped_suites()[suite], suite)
    if request.labels or not targets:
        key = "adhoc" if request.labels else DEFAULT_TARGET
        targets = {key: Target(request.labels or settings.labels)}
    if LOCAL_TARGET in targets:
        raise InputError(f'the target name "{LOCAL_TARGET}" is kept for local runs; rename it')
    if sum(target.shards for target in targets.values()) > MAX_SHARDS:
        raise InputError(f"a run may have at most {MAX_SHARDS} shards over all its targets")
    targets = {
        key: replace(target, labels=tuple(dict.fromkeys(map(str.lower, target.labels))))
        for key, target in targets.items()
    }
    info = replace(
        new_run(name, request.compare),
        suite_argument=suite_argument(Path(suite)),
        filtered=bool(request.keywords),
        store=settings.store,
    )
    return Order(info, suite, targets, request.keywords, head, base, branch, request.changed, ranks)


def guess_order(request: Request, settings: Settings) -> Order:
    """Return what can be found of the suite's name and head after ``make_order`` has failed."""
    suite = check_suite(request.suite.strip() or settings.suite, settings.repository)
    clone, name = Clone(settings.repository), Path(suite).stem
    head = None
    with contextlib.suppress(BenchgateError, OSError), clone.updated():
        head = clone.commit(request.head or f"refs/pull/{request.pull_request}/head")
    if head is None and re.fullmatch("[0-9a-f]{40}", request.head):
        with contextlib.suppress(BenchgateError):
            head = clone.commit(request.head)
    with contextlib.suppress(BenchgateError, OSError):  # If the fetch failed, use the previous one.
        name, _ = _name_and_targets(clone, suite, "HEAD", None, ())
    return Order(new_run(name, request.compare), suite, {"default": Target()}, head=head)


def post_order(order: Order, store: Store) -> None:
    store.write(f"runs/{order.info.id}/{_FILE}", encode_document(vars(order)))


def has_order(run_id: str, store: Store) -> bool:
    return bool(_RUN_ID.fullmatch(run_id)) and _FILE in store.sizes(f"runs/{run_id}")


def read_order(run_id: str, store: Store) -> Order:
    if not _RUN_ID.fullmatch(run_id):
        raise InputError(f'"{run_id}" is not the id of a run')
    try:
        data = store.read(key := f"runs/{run_id}/{_FILE}")
    except MissingFileError as error:
        raise InfrastructureError(
            f"{error}. Every agent must reach the control side's store: on several machines, use S3"
        ) from None
    return decode_document(data, Order, f"{store.url}/{key}", "start the run again")


def _commits(clone: Clone, request: Request, default: str) -> tuple[str, str | None]:
    """Return the hashes of head and, for a comparison, of base."""
    tip, number = f"refs/heads/{default}", request.pull_request
    head = clone.commit(request.head or (f"refs/pull/{number}/head" if number else tip))
    if not request.compare:
        return head, None
    base, _ = resolve_sides(clone.folder, clone.commit(request.base or tip), head)
    if base != head:
        return head, base
    if number:
        raise InputError(f"pull request {number} is already in its base; give an earlier base")
    # One commit may be named as both sides, to try the gate on identical code.
    if request.base and clone.commit(request.base) != head:
        raise InputError("head is an ancestor of base, so it changes nothing; swap them")
    return head, head if request.base else clone.first_parent(head)


def _name_and_targets(
    clone: Clone, suite: str, head: str, base: str | None, labels: tuple[str, ...]
) -> tuple[str, dict[str, Target]]:
    """Return the suite's name and targets: base's if it has them, since head is not trusted."""
    if suite in shipped_suites():
        return read_placement(shipped_suites()[suite], suite)
    if shorthand.split(Path(suite)):
        return read_placement(Path(suite), suite)
    with tempfile.TemporaryDirectory() as folder:
        if (file := clone.copy_file(head, suite, Path(folder))) is None:
            files = [name for name in clone.files(head) if Path(name).suffix in SUFFIXES]
            advice = (
                nearest(suite, [*files, *shipped_suites()]) or "give its path from the top folder"
            )
            raise InputError(f'commit {head[:12]} has no suite "{suite}"; {advice}')
        name, targets = read_placement(file, suite)
        if base is None:
            return name, targets
        # Add the deployment's labels, so that head's targets cannot reach any other agents.
        targets = {key: replace(t, labels=(*labels, *t.labels)) for key, t in targets.items()}
        with contextlib.suppress(InputError):  # Head may be the change that mends base's suite.
            if file := clone.copy_file(base, suite, Path(folder)):
                name, trusted = read_placement(file, suite)
                targets = trusted or targets
    return name, targets
