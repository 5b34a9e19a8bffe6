"""Ranking implementations: each is checked against its baseline, and then takes turns with it.

They are the two sides of an ordinary paired trial, except that both run head's code.
"""

import contextlib
import math
import tempfile
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from benchgate.execution.processes.child import CaseError
from benchgate.execution.processes.supervisor import Supervisor
from benchgate.execution.trials.forked_trial import ForkedTrial
from benchgate.execution.trials.timed_trial import TimedTrial
from benchgate.harness.side_code import Code
from benchgate.records.case import Case
from benchgate.records.metric import TIME
from benchgate.records.reasons import Reason
from benchgate.records.result import Side

_SIDES: tuple[Side, ...] = ("base", "head")
_PRECISION = 0.02
_MOST_ROUNDS = 3
"""While the interval is too wide, rounds go on up to this many times the suite's number."""
_SEEDS = (0, 1)


class Ranking:
    def __init__(self, supervisor: Supervisor, cases: Iterable[Case]) -> None:
        """``cases`` are all of head's, since a baseline may be filtered out or in another shard."""
        self._outer, self._cases = supervisor, {case.id: case for case in cases}
        self._supervisor: Supervisor | None = None
        self._closing = contextlib.ExitStack()

    def close(self) -> None:
        self._closing.close()

    def rank(self, trial: TimedTrial) -> None:
        """Add a measured case's speed-up to its details, or fail it if its output is wrong."""
        case = trial.case
        if not case.baseline or "head" not in trial.sides:
            return
        parameter, value = case.baseline
        details = trial.plans["head"].details
        details["baseline"] = {parameter: value}
        if case.params[parameter] == value:
            details["speedup"] = dict.fromkeys(("value", "low", "high"), 1.0)
            return
        params = case.params | {parameter: value}
        wanted = replace(case, id="", params=params, threads=params.get("threads", case.threads))
        if not (baseline := self._cases.get(wanted.id)):
            trial.warnings.append("it has no speed-up, as its baseline is not among the cases")
            return
        paired = self._open_trial(case, baseline, trial)
        try:
            _require_both(paired)
            paired.pilot()  # First, as it finds out which imports the checks may inherit.
            _require_both(paired)
            if isinstance(paired, ForkedTrial) and case.tolerances is not None:
                trial.warnings += _check_answers(paired, f"{parameter}={value!r}")
            details["speedup"] = self._speedup(paired)
        except CaseError as error:
            if error.side == "head" and error.status != "skipped":
                trial.errors["head"] = error
            else:
                trial.warnings.append(f"it was neither checked nor ranked, as {_why(error)}")

    def _open_trial(self, case: Case, baseline: Case, trial: TimedTrial) -> TimedTrial:
        if not self._supervisor:
            self._supervisor = self._closing.enter_context(_HeadTwice(self._outer))
        environment = trial.environments["head"]
        runner = self._supervisor.runner(case.kind)
        paired = runner.open_trial(case, dict.fromkeys(_SIDES, environment))
        paired.cases["base"] = baseline
        if reason := baseline.lacks(environment.labels):
            paired.errors["base"] = CaseError("base", "skipped", reason)
        return paired

    def _speedup(self, paired: TimedTrial) -> dict[str, Any]:
        # Imported only now, as they import scipy, which a plain run does not need.
        from benchgate.analysis.paired import pooled_estimate
        from benchgate.execution.trials.pair import Pair

        paired.share_imports([paired])
        pair, rounds = Pair(paired), self._outer.suite.rounds
        most = max(2, rounds if self._outer.compares else _MOST_ROUNDS * rounds)
        while True:
            pair.run_round()
            _require_both(paired)
            if paired.rounds < max(2, rounds):
                continue
            metric = min(map(paired.work_time, _SIDES), key=lambda each: each != TIME)
            # Work on the CPU has almost no device time, and would seem to beat any kernel.
            metric = TIME if paired.has_cpu_side else metric
            found = pooled_estimate(pair.ratios(metric), _PRECISION, pair.server_bias)
            low, high = found.interval()
            if paired.rounds >= most or math.log(high / found.ratio) < _PRECISION:
                speedup = {"value": 1 / found.ratio, "low": 1 / high, "high": 1 / low}
                return speedup | {"metric": metric.name, "rounds": paired.rounds}


class _HeadTwice(Supervisor):
    """A supervisor whose two sides both run head's code."""

    def __init__(self, outer: Supervisor) -> None:
        super().__init__(outer.workspace, outer.suite, dict.fromkeys(_SIDES, outer.sides["head"]))
        self._code = replace(outer.code("head"), changed=[])
        self.side_servers.traced = False

    def code(self, side: Side) -> Code:
        return self._code


def _check_answers(paired: ForkedTrial, baseline: str) -> list[str]:
    """Raise if the outputs differ with either seed. Return warnings of what went unchecked."""
    for seed in _SEEDS:
        with tempfile.TemporaryDirectory() as folder:
            found = _compare_answers(paired, seed, folder)
        if how := found.get("how"):
            when = " once the inputs change in place, so it may be cached" * found["again"]
            when = when or " on fresh inputs" * bool(seed)
            reason = Reason.WRONG_ANSWER(baseline=baseline, when=when, how=how)
            advice = "; it holds none of the baseline's inputs, so draw those first"
            raise CaseError("head", "failed", reason + advice * found["unlike"])
    if found["empty"]:
        return ["its output was not checked, as it returns no tensor or number, and writes none"]
    return ["only rank 0's output was checked"] * (paired.case.ranks > 1)


def _compare_answers(paired: ForkedTrial, seed: int, folder: str) -> Mapping[str, Any]:
    with paired.children(_SIDES, f"check with seed {seed}") as children:
        keys = []
        for child in children:
            paired.set_up([child], shuffle=False, seed=seed)
            keys.append({*child.ask("input_keys")})
        request = {"folder": folder, "shared": sorted(keys[0] & keys[1])}
        children[0].ask("save_answers", **request)
        found = children[1].ask("check_answers", **request, tolerances=paired.case.tolerances)
        paired.tear_down(children)
    return {**found, "unlike": all(keys) and not request["shared"]}


def _require_both(paired: TimedTrial) -> None:
    for error in paired.errors.values():
        raise error


def _why(error: CaseError) -> str:
    who = "its baseline" if error.side == "base" else "it"
    return f"{who} {'was skipped' if error.status == 'skipped' else 'failed'}: {error.reason}"
