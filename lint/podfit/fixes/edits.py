"""Applies edits to a file's text and to its bytes, and maps offsets back across them."""

import json
from bisect import bisect_right
from collections.abc import Iterable, Sequence

from podfit.model.record import Record
from podfit.syntax.text import LINE_END, TextFile

# No character takes more bytes than this, in any encoding that podfit reads.
_MAX_CHARACTER_BYTES = 4


class NotEditableError(Exception):
    """The change cannot be written without touching more than was meant."""


class TextEdit(Record):
    """A text edit replaces the characters of `TextFile.text` from `start` to `end`."""

    start: int
    end: int
    text: str


class _ByteEdit(Record):
    """A byte edit replaces the bytes of `TextFile.data` from `start` to `end`."""

    start: int
    end: int
    text: bytes


def in_order(edits: Iterable[TextEdit]) -> list[TextEdit]:
    """Sort edits by position. Insertions at one place stay in the order given."""
    return sorted(edits, key=lambda edit: (edit.start, edit.end))


def apply_edits(text: str, edits: Iterable[TextEdit], base: int = 0) -> str:
    """Apply edits that do not overlap. `text` is the part of the file from offset `base`."""
    parts, done = list[str](), 0
    for edit in in_order(edits):
        parts += (text[done : edit.start - base], edit.text)
        done = edit.end - base
    return "".join((*parts, text[done:]))


def with_edits(file: TextFile, edits: Iterable[TextEdit]) -> TextFile:
    """Return the edited file.

    The edits are spliced into the original bytes. Encoding the whole text again would lose the byte-order
    mark, the byte order and every byte that could not be decoded.
    """
    if file.encoded is None:
        return TextFile(file.path, apply_edits(file.text, edits))
    data, parts, done = file.encoded, list[bytes](), 0
    for edit in _byte_edits(file, edits):
        parts += (data[done : edit.start], edit.text)
        done = edit.end
    return TextFile.decode(file.path, b"".join((*parts, data[done:])))


def _byte_edits(file: TextFile, edits: Iterable[TextEdit]) -> list[_ByteEdit]:
    """Translate edits that do not overlap into the file's own encoding."""
    data = file.data
    codec, position = ("utf-8", 0) if file.encoded is None else _codec_and_start(data)
    translated, done = [], 0
    for edit in in_order(edits):
        start = _skip(data, position, file.text[done : edit.start], codec)
        position = _skip(data, start, file.text[edit.start : edit.end], codec)
        translated.append(_ByteEdit(start, position, edit.text.encode(codec)))
        done = edit.end
    return translated


def _codec_and_start(data: bytes) -> tuple[str, int]:
    """Return a codec that writes in the file's byte order and adds no mark, and where the text starts."""
    encoding: str = json.detect_encoding(data)
    mark_length = len("".encode(encoding))
    if encoding in ("utf-16", "utf-32"):
        encoding += "-be" if data.startswith("\ufeff".encode(f"{encoding}-be")) else "-le"
    return encoding.removesuffix("-sig"), mark_length


def _skip(data: bytes, position: int, text: str, codec: str) -> int:
    """Return the end of the bytes at `position` that were decoded as `text`."""
    first, *others = (len(part.encode(codec, "surrogatepass")) for part in text.split("\ufffd"))
    position += first
    for length in others:
        position += _replaced_length(data[position : position + _MAX_CHARACTER_BYTES], codec) + length
    return position


def _replaced_length(data: bytes, codec: str) -> int:
    """Return how many of the first bytes became one U+FFFD. They are invalid, or they spell it."""
    try:
        data.decode(codec)
    except UnicodeDecodeError as error:
        if error.start == 0:
            return error.end
    return len("\ufffd".encode(codec))


def line_end_near(text: str, offset: int) -> str:
    """Return the line end for a new line. A file may mix them, so the nearest one decides."""
    line_end = LINE_END.search(text, offset) or LINE_END.search(text)
    return line_end[0] if line_end else "\n"


class OffsetMap:
    """Maps offsets in an edited file back to the file before the edits."""

    def __init__(self, edits: Sequence[TextEdit] | Sequence[_ByteEdit]) -> None:
        self._edits: list[TextEdit | _ByteEdit] = [*edits]
        self._edits.sort(key=lambda edit: (edit.start, edit.end))
        self._new_starts: list[int] = []
        growth = 0
        for edit in self._edits:
            self._new_starts.append(edit.start + growth)
            growth += len(edit.text) - (edit.end - edit.start)

    def original(self, offset: int) -> int:
        """Return the offset before the edits. New text maps to the start of its edit."""
        position = bisect_right(self._new_starts, offset) - 1
        if position < 0:
            return offset
        edit = self._edits[position]
        past_edit = offset - self._new_starts[position] - len(edit.text)
        return edit.start if past_edit < 0 else edit.end + past_edit


class Rewrite(Record, kw_only=True):
    """A rewrite holds a file as it was, and as one or more rounds of edits have left it."""

    old: TextFile
    new: TextFile
    # There is one map of byte offsets for each round, the latest first.
    offset_maps: tuple[OffsetMap, ...] = ()

    def with_edits(self, edits: Sequence[TextEdit]) -> "Rewrite":
        offset_maps = (OffsetMap(_byte_edits(self.new, edits)), *self.offset_maps)
        return Rewrite(old=self.old, new=with_edits(self.new, edits), offset_maps=offset_maps)

    def old_offset(self, offset: int) -> int:
        """Map an offset in the new bytes to the old bytes."""
        for offset_map in self.offset_maps:
            offset = offset_map.original(offset)
        return offset
