"""Maps a place in what a template wrote to the line that the user would change."""

import re
from functools import cached_property

from podfit.model.span import Span
from podfit.render.helm.alignment import Aligner
from podfit.render.helm.templates import GoTemplate, TemplateLine
from podfit.render.output import scalars
from podfit.syntax.text import TextFile
from podfit.syntax.tree import Node

_VALUES_PATH = re.compile(r"""Values(?:\.|\s*\|\s*get\w*\s+")([\w.-]+)|\bget\w*\s+"([\w.-]+)""")


class RenderedSource:
    """A "row" is a line of the output, not of the template."""

    def __init__(self, output: str, template: TextFile, values: Node) -> None:
        """`values` are those of the environment, which the template may have copied."""
        self._output = TextFile("", output)
        self._template = template
        self._values = values

    def span(self, start: int, end: int) -> Span:
        place = self._output.span(start, end)
        line = self._lines[place.line - 1] if place.line <= len(self._lines) else None
        if line is None:
            return Span(self._template.path)
        piece = self._output.text[start:end].partition("\n")[0].rstrip()
        written = self._template.line(line.number).rstrip()
        is_value = self._output.line(place.line)[: place.column - 1].rstrip().endswith((":", "-"))
        if is_value and piece not in written and (value := self._copied_value(line, piece.strip("\"'"))):
            return value.span
        if piece and piece in written:
            first = written.index(piece)
            return Span(self._template.path, line.number, first + 1, line.number, first + len(piece) + 1)
        indent = len(written) - len(written.lstrip())
        return Span(self._template.path, line.number, indent + 1, line.number, len(written) + 1)

    def _copied_value(self, line: TemplateLine, text: str) -> Node | None:
        """Return the value of the environment that the line names, and that has this text."""
        for match in _VALUES_PATH.finditer(f"{line.code} {line.context}"):
            named = self._values
            for key in (match[1] or match[2]).split("."):
                named = named[key]
            copies = [scalar for _, scalar in scalars(named) if scalar.text == text]
            if len(copies) == 1:
                return copies[0]
        return None

    @cached_property
    def _lines(self) -> list[TemplateLine | None]:
        rows = re.split(r"\r\n?|\n", self._output.text)
        return Aligner(GoTemplate(self._template).lines).align(rows, lambda line, row: 0)
