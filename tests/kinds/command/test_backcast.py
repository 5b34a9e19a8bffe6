from dataclasses import asdict, make_dataclass
from enum import Enum
from types import SimpleNamespace

import pytest

from benchgate.kinds.command.backcast import MissingClassError, MissingRuleError, rebuild
from benchgate.kinds.command.rrperf import RULES


def problem_class(name="GEMMRun", **defaults):
    return make_dataclass(name, [(k, type(v), v) for k, v in defaults.items()], frozen=True)


@pytest.mark.parametrize("stream", ["None", "Standard", "TwoTile", "TwoTileDPFirst"])
@pytest.mark.parametrize("store", ["VGPRToGlobalMemoryWithBuffer", "ViaLDSWithBuffer"])
def test_rrperfs_rules_fill_the_fields_that_it_has_dropped(stream, store):
    today = problem_class(M=1, workgroupMappingDim=0, workgroupMappingValue=4, store="", streamK="")
    expected = {
        "M": 512,
        "workgroupMapping": (0, 4),
        "matchMemoryAccess": True,
        "unroll_x": 0,
        "unroll_y": 0,
        "storeLDS_D": store.startswith("Via"),
        "streamK": stream != "None",
        "streamKTwoTile": stream == "TwoTile",
        "streamKTwoTileDPFirst": stream == "TwoTileDPFirst",
    }
    older = problem_class(**{name: type(value)() for name, value in expected.items()})
    old, _ = rebuild(
        today(M=512, store=store, streamK=stream), SimpleNamespace(GEMMRun=older), RULES
    )
    assert asdict(old) == expected


def test_a_field_that_both_have_carries_over_in_spite_of_a_rule():
    both = problem_class(streamK="None", unroll_x=0)
    assert rebuild(both("TwoTile", 4), SimpleNamespace(GEMMRun=both), RULES)[0] == both(
        "TwoTile", 4
    )


def test_nested_fields_are_rebuilt_and_settings_that_are_lost_are_named():
    types, old_types = problem_class("Types", a="f", scale=1), problem_class("Types", a="f")
    today, older = problem_class(types=types(), fast=0, tail=0), problem_class(types=old_types())
    module = SimpleNamespace(GEMMRun=older, Types=old_types)
    old, lost = rebuild(today(types("half", 2), fast=1), module, RULES)
    assert (old, lost) == (older(old_types("half")), ["scale", "fast"])


def test_a_field_with_no_rule_is_named_and_a_missing_class_is_told_apart():
    problem = problem_class(M=1)()
    with pytest.raises(MissingRuleError, match='"legacy"'):
        rebuild(problem, SimpleNamespace(GEMMRun=problem_class(M=1, legacy=0)), RULES)
    with pytest.raises(MissingClassError):
        rebuild(problem, SimpleNamespace(), RULES)


def test_enums_and_the_items_of_tuples_become_the_older_modules_own():
    mode, old_mode = (Enum("Mode", "SLOW FAST") for _ in range(2))
    tile, old_tile = problem_class("Tile", m=1, tail=0), problem_class("Tile", m=1)
    today, older = (problem_class(mode=None, tiles=()) for _ in range(2))
    module = SimpleNamespace(GEMMRun=older, Mode=old_mode, Tile=old_tile)
    old, _ = rebuild(today(mode.FAST, (tile(4), 7)), module, RULES)
    assert old == older(old_mode.FAST, (old_tile(4), 7))
