"""Edits to a text, and where they move what they leave alone."""

import re
from bisect import bisect_right
from collections.abc import Iterable

from podfit.model.record import Record
from podfit.syntax.text import TextFile

LINE_END = re.compile(r"\r\n?|\n")


class NotEditableError(Exception):
    """The change cannot be written without touching more than was meant."""


class TextEdit(Record):
    """`start` and `end` are character offsets into `TextFile.text`."""

    start: int
    end: int
    text: str


def apply_edits(text: str, edits: Iterable[TextEdit], base: int = 0) -> str:
    """The edits must not overlap. `text` is the part of the file from offset `base`."""
    pieces, done = list[str](), 0
    for edit in in_order(edits):
        pieces += (text[done : edit.start - base], edit.text)
        done = edit.end - base
    return "".join((*pieces, text[done:]))


def in_order(edits: Iterable[TextEdit]) -> list[TextEdit]:
    """Insertions at one place stay in the order given."""
    return sorted(edits, key=lambda edit: (edit.start, edit.end))


def with_edits(file: TextFile, edits: Iterable[TextEdit]) -> TextFile:
    return TextFile(file.path, apply_edits(file.text, edits), file.encoding, file.mark)


def line_end_near(text: str, offset: int) -> str:
    """A file may mix line ends, so a new line takes that of its neighbour."""
    found = LINE_END.search(text, offset) or LINE_END.search(text)
    return found[0] if found else "\n"


class Rewind:
    """Maps an offset in the edited text to the original. New text maps to the start of its edit."""

    def __init__(self, edits: Iterable[TextEdit]) -> None:
        self._edits = in_order(edits)
        self._starts: list[int] = []
        growth = 0
        for edit in self._edits:
            self._starts.append(edit.start + growth)
            growth += len(edit.text) - (edit.end - edit.start)

    def __call__(self, offset: int) -> int:
        position = bisect_right(self._starts, offset) - 1
        if position < 0:
            return offset
        edit = self._edits[position]
        past = offset - self._starts[position] - len(edit.text)
        return edit.start if past < 0 else edit.end + past
