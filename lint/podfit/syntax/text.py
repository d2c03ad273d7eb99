"""Bytes to text and back, and offsets to lines and columns."""

import codecs
import re
from array import array
from bisect import bisect_right
from collections.abc import Sequence
from functools import cached_property
from itertools import chain

from podfit.model.span import Span

# UTF-32 first: its little-endian mark starts with UTF-16's.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)
_LINE_END = re.compile(r"\r\n?|\n")
_LONE_RETURN = re.compile(r"\r(?!\n)")


class TextFile:
    """A file's text without its byte-order mark, and what it takes to write it back unchanged."""

    def __init__(self, path: str, text: str, encoding: str = "utf-8", mark: bytes = b"") -> None:
        self.path = path
        self.text = text
        self.encoding = encoding
        self.mark = mark

    @classmethod
    def decode(cls, path: str, data: bytes) -> "TextFile":
        """Never fails: what is neither Unicode nor marked as such is read as Windows-1252."""
        mark, encoding = next(((m, e) for m, e in _MARKS if data.startswith(m)), (b"", _sniff(data)))
        body = data[len(mark) :]
        try:
            return cls(path, body.decode(encoding), encoding, mark)
        except UnicodeDecodeError:
            if encoding != "utf-8":
                return cls(path, body.decode(encoding, "replace"), encoding, mark)
            # UTF-8 with a stray byte pasted in is still UTF-8.
            if not mark and body.decode("utf-8", "ignore").isascii():
                encoding = "cp1252"
            return cls(path, body.decode(encoding, "surrogateescape"), encoding, mark)

    def with_path(self, path: str) -> "TextFile":
        return TextFile(path, self.text, self.encoding, self.mark)

    def encode(self, text: str) -> bytes:
        return self.mark + text.encode(self.encoding, "surrogateescape")

    @cached_property
    def line_starts(self) -> Sequence[int]:
        # A list would take ten times the memory.
        return array("I", chain((0,), map(re.Match.end, _LINE_END.finditer(self.text))))

    def line(self, number: int) -> str:
        """The text of a line, counted from 1, without its ending; empty past the last."""
        starts = self.line_starts
        if not 1 <= number <= len(starts):
            return ""
        end = starts[number] if number < len(starts) else len(self.text)
        return self.text[starts[number - 1] : end].rstrip("\r\n")

    def offset(self, line: int, column: int) -> int:
        return self.line_starts[min(line, len(self.line_starts)) - 1] + column - 1

    def span(self, start: int, end: int) -> Span:
        starts = self.line_starts
        line = bisect_right(starts, start)
        end_line = bisect_right(starts, end, line)
        return Span(self.path, line, start - starts[line - 1] + 1, end_line, end - starts[end_line - 1] + 1)


def with_line_feeds(text: str) -> str:
    """The same text, offset for offset, with every line ending in a line feed."""
    return _LONE_RETURN.sub("\n", text) if "\r" in text else text


def _sniff(data: bytes) -> str:
    """Unmarked UTF-16 shows by its zero bytes, since YAML and JSON start with ASCII."""
    if data[1:4:2] == b"\0\0" and data[0]:
        return "utf-16-le"
    if data[0:4:2] == b"\0\0" and data[1]:
        return "utf-16-be"
    return "utf-8"
