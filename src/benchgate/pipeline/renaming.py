"""Letting a renamed case or branch keep its history."""

import re
from dataclasses import replace

from benchgate.errors import InputError, unknown
from benchgate.history.renames import add_renames, read_renames
from benchgate.history.rows import read_rows
from benchgate.history.state import NightlyState, read_states, update_state
from benchgate.store.filters import Filter
from benchgate.store.location import Store


def rename_cases(store: Store, old: str, new: str) -> list[tuple[str, str]]:
    """Join the histories of cases whose tokens differ only by ``old`` and ``new``.

    Return each pair of tokens, the old one first.
    """
    stored = read_rows(store, Filter(), set()).cases
    ids = {(token, threads): case_id for case_id, _, token, threads in stored}
    # Match whole words, so that renaming `add` leaves `addmm` alone.
    word = re.compile(
        r"(?<!\w)" * old[0].isalnum() + re.escape(old) + r"(?!\w)" * old[-1].isalnum()
    )
    renamed = {
        (token, threads): after
        for token, threads in ids
        for found in word.finditer(token)
        if (after := (f"{token[: found.start()]}{new}{token[found.end() :]}", threads)) in ids
    }
    if not any(word.search(token) for token, _ in ids):
        raise InputError(f"in {store.url}: {unknown('case', old, {case[1] for case in stored})}")
    if not renamed:
        raise InputError(
            f'no stored case has "{new}" in place of "{old}"; run it once under its new name first'
        )
    add_renames(store, "cases", {ids[was]: ids[now] for was, now in renamed.items()})
    return [(was, now) for (was, _), (now, _) in renamed.items()]


def rename_branch(store: Store, old: str, new: str) -> None:
    """Join the branch's series, and hand its open regressions and its next base to the new name."""
    known = {origin.branch for origin in read_rows(store, Filter(), set()).origins if origin.branch}
    renamed = read_renames(store, set()).branches
    if old not in (known := known | set(renamed.values())):
        raise InputError(f"in {store.url}: {unknown('branch', old, known)}")
    names = {old, renamed.get(old, old)} - {new}  # It may have been renamed before.
    add_renames(store, "branches", dict.fromkeys(names, new))
    for branch, state in read_states(store, set()).items():
        if branch.branch in names:
            _move(store, state, new)


def _move(store: Store, state: NightlyState, branch: str) -> None:
    moved = replace(state.suite_branch, branch=branch)
    update_state(store, moved, lambda later: vars(later).update(vars(later.joined(state))))
    emptied = NightlyState(state.suite_branch)
    update_state(store, state.suite_branch, lambda old: vars(old).update(vars(emptied)))
