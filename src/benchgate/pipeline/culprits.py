"""Finding the commits behind a night's regressions, with as few paired runs as will do."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from benchgate.analysis.bisection import MOST_OF_IT, search
from benchgate.environment.git import Git
from benchgate.errors import BenchgateError, InfrastructureError
from benchgate.execution.checkouts.checkout import commit_path
from benchgate.history.records import Culprit, Regression
from benchgate.history.regressions import MOST_LINES, slowdown
from benchgate.history.state import bisect_command
from benchgate.records.case import Case
from benchgate.records.comparison import Comparison
from benchgate.records.run import Shard
from benchgate.reports.summary import grouped

Compare = Callable[[str, str, str, Sequence[str]], Shard]
"""Takes a target, a base, a head and cases' ids, and runs those paired on the night's hardware."""


@dataclass
class CulpritSearch:
    repository: Path
    suite: str
    compare: Compare
    has_time: Callable[[], bool]
    _shards: dict[tuple[str, str, str], Shard] = field(default_factory=dict)
    """The latest paired run of each target, base and head."""

    def run(self, regressions: Sequence[Regression]) -> Iterator[Regression]:
        """Yield each regression with its culprit, or with a note on why it has none.

        One commit often slows many cases. So the largest regression is bisected, and the others of
        its target and range are then all tried at its commit, in one paired run.
        """
        ordered = sorted(regressions, key=lambda regression: -regression.size)
        for (_, suspects), waiting in grouped(ordered, lambda r: (r.target, r.suspects)).items():
            commits = commit_path(self.repository, *suspects) if suspects else []
            while commits[1:] and waiting:
                worst = self._bisected(waiting.pop(0), commits)
                yield worst
                if worst.culprit and commits[2:]:
                    for found in self._also_caused_by(worst.culprit, waiting, commits):
                        waiting = [other for other in waiting if other.id != found.id]
                        yield found

    def _bisected(self, regression: Regression, commits: Sequence[str]) -> Regression:
        if len(commits) == 2:  # The night's own paired run compared the commit with its parent.
            return replace(regression, culprit=self._culprit(commits[1]))

        def compare(base: str, head: str) -> Comparison:
            shard = self.compare(regression.target, base, head, [regression.case_id])
            self._shards[regression.target, base, head] = shard
            # A commit that is only as slow as was accepted is not the one to name.
            found = _comparison(shard, regression)
            return replace(found, verdict="unchanged") if found.accepted else found

        # The night's own result stands for the comparison of the two ends.
        case, sizes = Case("", "", regression.label), (regression.low, regression.high)
        whole = Comparison(case, regression.metric, "regressed", "", 0, regression.ratio, *sizes)
        found = search(commits, whole, compare, lambda _: None, self.has_time)
        if found.commit:
            note = " ".join(found.notes)
            if regression.past_acceptance:  # The acceptance may be in a later commit than this.
                note = (
                    "A part of this slowdown was accepted. If that is this commit's, bisect on "
                    f"with --base {found.commit[:12]}."
                )
            return replace(self._blamed(regression, found.commit, commits), bisect_note=note)
        if found.candidates:
            before = commits[commits.index(found.candidates[0]) - 1]
            regression = self._narrowed(regression, before, found.candidates[-1])
        skipped = [probe.reason for probe in found.probes if probe.standing == "skipped"]
        why = f"{found.reason} ({skipped[-1]})" if skipped else found.reason
        return replace(regression, bisect_note=f"No commit is named: {why}.")

    def _also_caused_by(
        self, culprit: Culprit, regressions: Sequence[Regression], commits: Sequence[str]
    ) -> list[Regression]:
        """Return the regressions of which the culprit alone explains at least three quarters."""
        if not (regressions and self.has_time()):
            return []
        step = regressions[0].target, commits[commits.index(culprit.commit) - 1], culprit.commit
        try:
            shard = self._shards[step] = self.compare(*step, [r.case_id for r in regressions])
        except BenchgateError:
            return []
        found = []
        for regression in regressions:
            with suppress(InfrastructureError):
                comparison = _comparison(shard, regression)
                *_, most = slowdown(comparison) or (0,)
                if comparison.fails_gate and most >= MOST_OF_IT * regression.size:
                    found.append(self._blamed(regression, culprit.commit, commits))
        return found

    def _blamed(self, regression: Regression, commit: str, commits: Sequence[str]) -> Regression:
        """Return the regression with its commit, and the lines that grew from that one's parent."""
        parent = commits[commits.index(commit) - 1]
        explained = self._shards[regression.target, parent, commit].explanations
        own = [
            e.lines_of(regression.metric.name) for e in explained if e.case_id == regression.case_id
        ]
        lines = own[0][:MOST_LINES] if own and own[0] else regression.lines
        return replace(regression, culprit=self._culprit(commit), lines=lines)

    def _narrowed(self, regression: Regression, base: str, head: str) -> Regression:
        command = bisect_command(self.suite, regression.case_id, regression.metric.name, base, head)
        return replace(regression, suspects=(base, head), bisect=command)

    def _culprit(self, commit: str) -> Culprit:
        shown = Git(self.repository)("log", "-1", "--no-show-signature", "--format=%aN%n%s", commit)
        # Escape bytes that are not UTF-8, which no event or page could hold.
        author, _, subject = shown.encode(errors="backslashreplace").decode().partition("\n")
        return Culprit(commit, author, subject)


def _comparison(shard: Shard, regression: Regression) -> Comparison:
    for comparison in shard.comparisons:
        if (comparison.case.id, comparison.metric) == (regression.case_id, regression.metric):
            return comparison
    reasons = [result.reason for result in shard.results if result.status != "ok"]
    raise InfrastructureError(reasons[0] if reasons else "the case was not measured")
