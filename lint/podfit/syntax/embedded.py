"""Parses YAML inside a string, such as a podSpecPatch or a ConfigMap value."""

from functools import cached_property

from podfit.model.span import Label, Span
from podfit.syntax.parse import Document, parse_documents
from podfit.syntax.text import TextFile
from podfit.syntax.tree import Node


class EmbeddedSource:
    """Maps offsets in a string's value to the file. What cannot be found points at the string's start."""

    def __init__(self, scalar: Node) -> None:
        self._scalar = scalar
        self._inner = TextFile("", scalar.text)

    @property
    def text(self) -> str:
        return self._inner.text

    @cached_property
    def _outer(self) -> TextFile:
        scalar = self._scalar
        return TextFile("", getattr(scalar.source, "text", "")[scalar.start : scalar.end])

    def span(self, start: int, end: int) -> Span:
        first, last = self._locate(start, end)
        return self._scalar.source.span(self._scalar.start + first, self._scalar.start + last)

    def trace(self, start: int, end: int, text: str, keys: tuple[str, ...]) -> tuple[Label, ...]:
        trace = getattr(self._scalar.source, "trace", None)
        if trace is None:
            return ()
        first, last = self._locate(start, end)
        origins: tuple[Label, ...] = trace(self._scalar.start + first, self._scalar.start + last, text, keys)
        return origins

    def _locate(self, start: int, end: int) -> tuple[int, int]:
        outer, written, place = self._outer, self._outer.text, self._inner.span(start, end)
        piece = self.text[start:end].partition("\n")[0]
        if written.startswith("|") and place.line < len(outer.line_starts):
            # A literal block keeps its lines, one below the header, though parameters may have changed them.
            line, line_start = outer.line(place.line + 1), outer.line_starts[place.line]
            inner_line = self._inner.line(place.line)
            if line.endswith(inner_line):
                first = line_start + len(line) - len(inner_line) + place.column - 1
                return first, first + len(piece)
            return line_start + len(line) - len(line.lstrip()), line_start + len(line)
        # Quoting and folding move the text, so look for the same occurrence of it as written.
        position = -1
        for _ in range(self.text.count(piece, 0, start) + 1 if piece else 0):
            if (position := written.find(piece, position + 1)) < 0:
                break
        return (position, position + len(piece)) if position >= 0 else (0, len(outer.line(1)))


def embedded_documents(scalar: Node) -> list[Document]:
    return list(parse_documents(scalar.text, EmbeddedSource(scalar)))


def embedded(scalar: Node) -> Node:
    """Return the string's first document, or a null node if there is none or it does not parse."""
    documents = embedded_documents(scalar)
    return documents[0].root if documents else Node(scalar.source, scalar.start, scalar.end)
