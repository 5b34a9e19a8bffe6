"""How the budget is spent, on scripted trials whose rounds take a second of a fake clock."""

import itertools
import time
from types import SimpleNamespace

import pytest

from benchgate.execution.trials.comparing import compare_trials
from benchgate.records.case import Case
from benchgate.records.metric import TIME, Metric
from benchgate.records.result import Sample

SIDES = ("base", "head")
NOISY = (1.014, 0.986, 0.988, 1.012)


class ScriptedTrial:
    sides, interleaved, has_side_servers = SIDES, False, False
    base_seconds, set_up_seconds = 1.0, 0.0

    def __init__(self, name, ratios, clock):
        self.case = Case(kind="function", group="ops", name=name)
        self.supervisor = SimpleNamespace(
            suite=SimpleNamespace(threshold=0.02),
            side_servers=SimpleNamespace(seconds_waited=0.0),
            shares_servers=True,
        )
        self.plans = dict.fromkeys(SIDES, SimpleNamespace(once=True, rates={}))
        self.methods = {side: {TIME: "wall"} for side in SIDES}
        self.samples = {side: {TIME: []} for side in SIDES}
        self.thresholds = {}
        self.rounds, self._ratios, self._clock = 0, iter(ratios), clock

    def run_round(self, schedule, server):
        self.samples["base"][TIME].append(Sample(self.rounds, self.base_seconds))
        head = self.base_seconds * next(self._ratios)
        self.samples["head"][TIME].append(Sample(self.rounds, head))
        self.rounds += 1
        self._clock.now += 1

    def pilot(self): ...

    def share_imports(self, trials): ...

    def gates(self, metric):
        return True

    def seconds_to_start(self, server):
        return 0.0


@pytest.fixture
def compare(monkeypatch):
    clock = SimpleNamespace(now=0.0)
    monkeypatch.setattr(time, "monotonic", lambda: clock.now)

    def compare(budget, accepted=None, **ratios):
        trials = [ScriptedTrial(name, each, clock) for name, each in ratios.items()]
        limits = {TIME.name: accepted} if accepted else {}
        pairs = compare_trials(trials, lambda *_: None, budget, 1.0, 0, lambda _: limits)
        return {pair.trial.case.name: pair for pair in pairs}

    return compare


def test_one_bad_process_does_not_hide_a_slowdown_while_others_use_up_the_budget(compare):
    slower = itertools.chain([0.76], itertools.cycle([1.1, 1.104, 1.096]))
    noisy = {f"noisy_{number}": itertools.cycle(NOISY) for number in range(5)}
    pair = compare(10, **noisy, slower=slower)["slower"]
    assert (pair.trial.rounds, pair.undecided) == (8, False)
    assert pair.least_error < pair.error_rate


def test_a_case_that_stays_wild_does_not_take_the_budget_from_one_that_can_be_decided(compare):
    pairs = compare(9, wild=itertools.cycle([1.3, 0.7, 0.75, 1.25]), noisy=itertools.cycle(NOISY))
    assert (pairs["wild"].trial.rounds, pairs["wild"].undecided) == (8, True)
    assert not pairs["noisy"].undecided


def test_no_budget_means_no_rounds_after_the_first_look(compare):
    pair = compare(0, wild=itertools.cycle([1.3, 0.7, 0.75, 1.25]))["wild"]
    assert (pair.trial.rounds, pair.undecided) == (4, True)


def test_the_default_budget_is_doubled_only_for_a_case_that_it_would_then_decide(compare):
    def cases():
        noisy = {f"noisy_{number}": itertools.cycle(NOISY) for number in range(8)}
        noisy |= {f"quiet_{number}": itertools.repeat(1.0) for number in range(5)}
        return noisy | {"wild": itertools.cycle([1.3, 0.7, 0.75, 1.25])}

    # The first rounds take 56 s, which makes the default 18.7 s.
    assert sum(pair.undecided for pair in compare(56 / 3, **cases()).values()) > 1
    pairs = compare(None, **cases())
    assert [name for name, pair in pairs.items() if pair.undecided] == ["wild"]
    assert sum(pair.trial.rounds for pair in pairs.values()) <= 56 + 2 * 56 / 3
    assert pairs["wild"].trial.rounds == 8


def test_a_clock_that_always_reads_one_tick_more_raises_no_alarm(compare, monkeypatch):
    monkeypatch.setattr(ScriptedTrial, "base_seconds", 0.012)
    pairs = compare(10, tick=itertools.repeat(13 / 12), more=itertools.repeat(15 / 12))
    assert pairs["tick"].least_error > 1 > pairs["more"].least_error
    assert not pairs["tick"].undecided


def test_a_case_that_looks_hopeless_after_four_rounds_goes_on_while_its_rounds_are_cheap(compare):
    def unlucky(budget, others):
        ratios = itertools.chain([1.027, 0.973, 0.975, 1.025], itertools.repeat(1.0))
        noisy = {f"noisy_{number}": itertools.cycle(NOISY) for number in range(others)}
        return compare(budget, unlucky=ratios, **noisy)["unlucky"]

    # The others leave 10 s of either budget.
    assert unlucky(10, others=0).trial.rounds == 4
    assert not unlucky(30, others=10).undecided


def test_a_slowdown_whose_first_rounds_read_just_under_the_threshold_is_not_given_up(compare):
    ratios = itertools.chain([1.024, 1.011, 1.023, 1.011], itertools.cycle([1.03, 1.032]))
    pair = compare(None, slower=ratios)["slower"]
    assert pair.least_error < pair.error_rate


def test_cases_that_look_changed_get_twice_the_time_of_the_first_rounds(compare):
    ratios = {f"slower_{n}": itertools.cycle([1.035, 1.005, 1.006, 1.034]) for n in range(12)}
    rounds = sum(pair.trial.rounds for pair in compare(None, **ratios).values())
    assert 2.8 * 48 < rounds <= 3 * 48


def test_cases_that_look_changed_leave_the_default_budget_to_one_that_may_hide_much(compare):
    slower = {f"slower_{n}": itertools.cycle([1.04, 1.02, 1.021, 1.039]) for n in range(3)}
    hidden = itertools.chain([1.05, 0.99, 0.98, 1.06], itertools.cycle([1.04, 1.042]))
    pairs = compare(None, **slower, hidden=hidden)
    assert [name for name, pair in pairs.items() if pair.undecided] == []


@pytest.fixture
def servers(monkeypatch):
    """Give the trials side servers that are slow to start, and list the one of each round."""
    servers, run_round = [], ScriptedTrial.run_round

    def noting_server(self, schedule, server):
        servers.append(server)
        run_round(self, schedule, server)

    monkeypatch.setattr(ScriptedTrial, "has_side_servers", True)
    monkeypatch.setattr(ScriptedTrial, "seconds_to_start", lambda _, n: 5.0 * (n > 1))
    monkeypatch.setattr(ScriptedTrial, "run_round", noting_server)
    return servers


def test_an_accepted_regression_that_narrows_to_under_a_fifth_is_still_confirmed(compare, servers):
    ratios = itertools.chain([1.18, 1.23, 1.185, 1.215], itertools.cycle([1.18, 1.185]))
    pair = compare(2, accepted=1.17, slower=ratios)["slower"]
    assert sorted(servers[6:]) == [2, 3]
    assert pair.least_error < pair.error_rate


def test_an_ungated_metric_does_not_wait_for_servers_that_never_come(compare, servers, monkeypatch):
    size, run_round = Metric("size", "B", "lower"), ScriptedTrial.run_round

    def recording(self, schedule, server):
        for side, value in zip(SIDES, (100, 110), strict=True):
            self.samples[side].setdefault(size, []).append(Sample(self.rounds, value))
        run_round(self, schedule, server)

    monkeypatch.setattr(ScriptedTrial, "run_round", recording)
    monkeypatch.setattr(ScriptedTrial, "gates", lambda _, metric: metric == TIME)
    pair = compare(0, larger=itertools.repeat(1.0))["larger"]
    assert ({*servers}, pair._decisions[size].verdict) == ({0, 1}, "regressed")


@pytest.mark.parametrize(("in_new_servers", "alarm"), [(1.0, False), (1.06, True)])
def test_a_change_in_two_side_servers_is_checked_in_two_more_whatever_the_budget(
    compare, servers, in_new_servers, alarm
):
    ratios = (1.06 if servers[-1] < 2 else in_new_servers for _ in itertools.count())
    pair = compare(0, short=ratios)["short"]
    assert servers[:6] == [0, 1, 1, 0, 2, 3]
    assert (pair.least_error < pair.error_rate) == alarm


def test_each_of_four_servers_meets_both_orders_of_the_sides(compare, servers, monkeypatch):
    monkeypatch.setattr(ScriptedTrial, "seconds_to_start", lambda _, n: 50.0 * (n > 3))
    compare(4, noisy=itertools.cycle([1.3, 0.7, 0.75, 1.25]))
    assert sorted(servers[::2]) == sorted(servers[1::2]) == [0, 1, 2, 3]


def test_a_very_noisy_case_gets_the_rounds_that_would_just_decide_it(compare):
    pair = compare(100, noisy=itertools.cycle([1.06, 1 / 1.06, 1 / 1.06, 1.06]))["noisy"]
    assert (pair.trial.rounds, pair.undecided) == (90, False)


def test_no_budget_is_advised_for_a_case_that_only_luck_would_decide(compare):
    wild = itertools.cycle([1.06, 1 / 1.06, 1 / 1.06, 1.06])
    pairs = compare(0, wild=wild, noisy=itertools.cycle(NOISY))
    assert pairs["wild"].seconds_to_decide()
    assert pairs["wild"].budget_needed is None
    assert pairs["noisy"].budget_needed


@pytest.mark.parametrize(("cases", "servers"), [(5, {0, 1}), (50, {0, 1, 2, 3})])
def test_many_cases_share_the_cost_of_a_fresh_server_for_each_round(
    compare, monkeypatch, cases, servers
):
    used, run_round = set(), ScriptedTrial.run_round

    def noting(trial, schedule, server):
        used.add(server)
        run_round(trial, schedule, server)

    monkeypatch.setattr(ScriptedTrial, "run_round", noting)
    monkeypatch.setattr(ScriptedTrial, "has_side_servers", True)
    monkeypatch.setattr(ScriptedTrial, "seconds_to_start", lambda _, n: float(n not in used))
    compare(0, **{f"case_{number}": itertools.repeat(1.0) for number in range(cases)})
    assert used == servers
