"""Which of head's lines each of base's became, so that code that moved does not look new."""

import difflib
import functools
import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from pathlib import Path

from benchgate.execution.workspace.secrets import masked
from benchgate.records.profile import Frame

_SOURCE_LIMIT = 200
_JUMP = re.compile(r"\s*(return|continue|break)\b")
_SAME_STATEMENT = re.compile(r"\s*([)\]#]|(elif|else|case)\b)")
_MOST_PAIRS = 40_000
"""A function with more pairs of edited lines than this has them left unmatched."""


class LineMatching:
    """Matches the frames that base ran to those that head ran. Their paths are absolute."""

    def __init__(
        self, roots: tuple[str, str], base: Iterable[Frame], head: Iterable[Frame]
    ) -> None:
        self._base_root, self._head_root = roots
        self._lines = functools.cache(_read_lines)
        self._kept = functools.cache(self._kept_lines)
        self._became: dict[Frame, Frame] = {}
        ran = {(frame.file, frame.line, frame.function): frame for frame in head if frame.line}
        by_place = {place[:2]: frame for place, frame in ran.items()}
        gone = []
        for frame in {frame for frame in base if frame.line}:
            file = self._in_head(frame.file)
            if line := self._kept(file).get(frame.line):
                # The function's name differs if it was renamed, or the line has a lambda too.
                usual = by_place.get((file, line), frame._replace(file=file, line=line))
                self._became[frame] = ran.get((file, line, frame.function), usual)
            else:
                gone.append(frame)
        kept = {file: {*self._kept(file).values()} for file, _ in by_place}
        self._changed = {frame for frame in ran.values() if frame.line not in kept[frame.file]}
        self._match_the_rest(sorted(gone), sorted(self._changed))

    def in_head(self, frame: Frame) -> Frame:
        """Return head's counterpart of a frame of base's. One that has none has a negative line."""
        if not frame.line:
            return frame
        return self._became.get(frame) or Frame(
            self._in_head(frame.file), frame.function, -frame.line
        )

    def changed(self, frame: Frame) -> bool:
        return frame in self._changed

    def governs(self, branch: Frame, frame: Frame) -> bool:
        """Return whether a later line is in a branch's block, or that block can jump past it."""
        if branch.line >= frame.line:
            return False
        lines, depth = self._lines(branch.file), _indentation(self._text(branch))
        for text in filter(str.strip, lines[branch.line : frame.line]):
            if _indentation(text) <= depth and not _SAME_STATEMENT.match(text):
                return False
            if _JUMP.match(text):
                return True
        return True

    def source(self, frame: Frame) -> str:
        return masked(self._text(frame).strip().encode()).decode()[:_SOURCE_LIMIT]

    def name(self, file: str) -> str:
        """Return a path in head's checkout from its root, and any other by its last two parts."""
        if file.startswith(f"{self._head_root}/"):
            return file[len(self._head_root) + 1 :]
        return "…/" + "/".join(Path(file).parts[-2:]) if file.startswith("/") else file

    def _match_the_rest(self, gone: Collection[Frame], added: Collection[Frame]) -> None:
        """Match lines that moved by their text, and edited ones by likeness within a function."""
        by_text, by_function = defaultdict(list), defaultdict(list)
        for frame in added:
            by_text[self._text(frame).strip()].append(frame)
        edited = []
        for frame in gone:
            if alike := by_text.get(self._text(frame).strip()):
                twin = max(alike, key=lambda each: each.function == frame.function)
                self._became[frame] = twin
                if (twin.function, self._text(twin)) == (frame.function, self._text(frame)):
                    self._changed.discard(twin)
            else:
                edited.append(frame)
        for frame in sorted({*added} - {*self._became.values()}):
            by_function[frame.file, frame.function].append(frame)
        for frame in edited:
            others = by_function[self._in_head(frame.file), frame.function]
            if others and len(others) * len(edited) <= _MOST_PAIRS:
                self._became[frame] = max(others, key=functools.partial(self._likeness, frame))

    def _likeness(self, ours: Frame, theirs: Frame) -> float:
        return difflib.SequenceMatcher(None, self._text(ours), self._text(theirs)).ratio()

    def _text(self, frame: Frame) -> str:
        return "".join(self._lines(frame.file)[frame.line - 1 : frame.line]) * (frame.line > 0)

    def _in_head(self, file: str) -> str:
        return _moved(file, self._base_root, self._head_root)

    def _kept_lines(self, file: str) -> dict[int, int]:
        """For a file of head's, map base's numbers of the lines that both have to head's."""
        before, after = (
            self._lines(_moved(file, self._head_root, self._base_root)),
            self._lines(file),
        )
        blocks = [difflib.Match(0, 0, len(after))]
        if before != after:
            blocks = difflib.SequenceMatcher(None, before, after, False).get_matching_blocks()
        return {old + n: new + n for old, new, size in blocks for n in range(1, size + 1)}


def _indentation(text: str) -> int:
    return len(text) - len(text.lstrip())


def _moved(file: str, old: str, new: str) -> str:
    return new + file[len(old) :] if file.startswith(f"{old}/") else file


def _read_lines(file: str) -> list[str]:
    try:
        return Path(file).read_text("utf-8-sig", "replace").split("\n")
    except OSError:  # Code that was generated, or a file that only the other side has.
        return []
