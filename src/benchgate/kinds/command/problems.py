"""The cases of a Python generator of problem objects."""

import copy
import dataclasses
import inspect
import json
import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from types import ModuleType
from typing import Any

from benchgate.errors import InputError, unknown
from benchgate.kinds.command import backcast, rrperf
from benchgate.kinds.command.constructors import construct
from benchgate.kinds.command.fields import Roots, fields_of, portable
from benchgate.kinds.command.options import Site
from benchgate.records.case import Case, digest
from benchgate.records.limits import MAX_PROBLEMS
from benchgate.records.result import Side

_NEEDED = ("group", "command", "set_output")
_PLAIN_ID = re.compile(r"\w[\w.-]{0,127}", re.ASCII)


def expand_problems(path: Path, rules: Mapping[str, Any], site: Site) -> Iterator[Case]:
    module = rrperf.load_suite(path, site.folders[site.side])
    # Longest first: the checkouts may lie inside one another.
    roots = tuple(sorted((f"{root}/" for root in site.roots.values()), key=len, reverse=True))
    if not callable(generator := vars(module).get(site.generator)):
        known = [name for name, each in vars(module).items() if inspect.isgeneratorfunction(each)]
        raise InputError(f"{path.name}: {unknown('suite', site.generator, known)}")
    indexes = _distinct(generator)
    cases: dict[Any, Case] = {}
    taken: set[str] = set()
    for problem, index in indexes.items():
        cases[problem] = _case(problem, index, site, roots, taken)

    printed = {text for case in cases.values() for text in (case.token, case.label)}
    index = max(indexes.values(), default=-1)
    for token in site.tokens:
        if token not in printed and (problem := construct(token, _classes(module, indexes))):
            if problem not in cases:
                cases[problem] = _case(problem, index := index + 1, site, roots, taken)
            made_from = (*cases[problem].made_from, token)
            cases[problem] = dataclasses.replace(cases[problem], made_from=made_from)

    constants = {name: tuple(v) if isinstance(v, list) else v for name, v in rules.items()}
    _add_commands(cases, rrperf.RULES | getattr(module, "BACKCAST", {}) | constants, site, roots)
    return iter(cases.values())


def _distinct(generator: Any) -> dict[Any, int]:
    """Return each distinct problem with its first position, by which rrperf numbers its files."""
    indexes: dict[Any, int] = {}
    if not isinstance(problems := generator(), Iterable):
        raise InputError(f"the suite returns {problems!r:.80}; yield its problems")
    for index, problem in enumerate(problems):
        if index == MAX_PROBLEMS:
            raise InputError(
                f"the suite yields more than {MAX_PROBLEMS:,} problems; end its loop, or split it"
            )
        if not (
            dataclasses.is_dataclass(type(problem))
            and type(problem).__hash__ is not None
            and all(hasattr(problem, name) for name in _NEEDED)
        ):
            raise InputError(
                f"the suite yields {problem!r:.80}; a problem is a hashable dataclass "
                "with group, command() and set_output(path)"
            )
        # Copy it: a generator may go on to change the object, and yield it again.
        indexes.setdefault(copy.copy(problem), index)
    return indexes


def _classes(module: ModuleType, problems: Mapping[Any, int]) -> dict[str, type]:
    names = [rrperf.PROBLEMS, *{type(problem).__module__ for problem in problems}]
    return {
        name: each
        for source in (*(sys.modules[name] for name in names if name in sys.modules), module)
        for name, each in vars(source).items()
        if isinstance(each, type) and dataclasses.is_dataclass(each)
    }


def _identity(problem: Any, roots: Roots) -> tuple[str, bool]:
    """Return a digest of a problem's class and fields, and whether any is a path in a checkout."""
    text, has_path = portable(fields_of(problem), roots)
    return digest(type(problem).__name__, str(problem.group), text), has_path


def _case(problem: Any, index: int, site: Site, roots: Roots, taken: set[str]) -> Case:
    group, name = str(problem.group), type(problem).__name__
    identity, has_path = _identity(problem, roots)
    spec: dict[str, Any] = {"output": site.result_file(group, index), "commands": {}}
    if (invariant := _attribute(problem, "run_invariant_token")) is not None:
        spec["invariant"] = digest(name, group, portable(str(invariant), roots)[0])
    # Ignore its own id if a field is an absolute path, which differs between sides and agents.
    own = None if has_path else _attribute(problem, "id")
    case_id = spec.get("invariant", identity) if own is None else str(own)
    if not _PLAIN_ID.fullmatch(case_id):  # Ids name files, and follow --id in commands.
        case_id = digest(case_id)
    # If another problem has this id, use the digest of the fields, so that both are run.
    taken.add(case_id := identity if case_id in taken else case_id)
    params = json.loads(portable(fields_of(problem, brief=True), roots)[0])
    return Case(
        kind="command",
        group=group,
        name=name,
        params=params,
        source=identity,
        spec=spec,
        id=case_id,
    )


def _attribute(problem: Any, name: str) -> Any:
    value = getattr(problem, name, None)
    return value() if callable(value) else value


def _add_commands(
    cases: Mapping[Any, Case], rules: Mapping[str, Any], site: Site, roots: Roots
) -> None:
    """Put each side's command into each case's spec. Today's go first: see ``Checkout``."""
    names = {type(problem).__module__ for problem in cases}
    files = {name: Path(str(sys.modules[name].__file__)) for name in names}
    today = Path(site.roots[site.side])
    checkouts: dict[Side, backcast.Checkout] = {
        side: backcast.Checkout(Path(root), site.folders[side], today, files)
        for side, root in site.roots.items()
    }
    for older in (False, True):
        for side, checkout in checkouts.items():
            for problem, case in cases.items():
                if ((name := type(problem).__module__) in checkout.files) != older:
                    continue
                if older:
                    command = _older_command(problem, case, checkout, rules, roots)
                else:
                    command = _command(problem, case) | {"identity": case.source}
                file = checkout.files.get(name, files[name])
                case.spec["commands"][side] = command | {"module": str(file)}


def _older_command(
    problem: Any,
    case: Case,
    checkout: backcast.Checkout,
    rules: Mapping[str, Any],
    roots: Roots,
) -> dict[str, Any]:
    try:
        old, lost = backcast.rebuild(problem, checkout.module(type(problem).__module__), rules)
        return {"identity": _identity(old, roots)[0], "lost": lost} | _command(old, case)
    except backcast.MissingClassError as error:
        return {"status": "failed", "reason": str(error)}
    except Exception as error:
        # Fail, and do not call it "new": base has this problem, and a regression would be missed.
        reason = error if isinstance(error, backcast.MissingRuleError) else repr(error)
        return {"status": "failed", "reason": f"backcast failed: {reason}", "wrong_code": True}


def _command(problem: Any, case: Case) -> dict[str, Any]:
    token = repr(problem)
    problem = copy.copy(problem)  # set_output can change its equality, and so its hash.
    problem.set_output(Path(case.spec["output"]))
    argv = problem.command()
    if isinstance(argv, str) or not argv:
        raise InputError(f"command() must give a list of arguments, not {argv!r:.80}")
    return {"argv": list(map(str, argv)), "token": token}
