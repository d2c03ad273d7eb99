"""Maps a place in helm's output to a line of a template."""

import re
from functools import cached_property, lru_cache

from podfit.model.span import Label, Span
from podfit.render.helm.alignment import align
from podfit.render.helm.staging import StagedChart
from podfit.render.helm.templates import GoTemplate, Line, with_calls_expanded
from podfit.render.helm.values import Values
from podfit.render.output import scalars
from podfit.syntax.text import TextFile
from podfit.syntax.tree import Node

# More than any difference in the text around two images.
_VALUE_BONUS = 4


@lru_cache(maxsize=1024)
def _template(path: str, text: str) -> GoTemplate:
    return GoTemplate(TextFile(path, text))


def _whole(line: Line) -> Span:
    written = line.file.line(line.number).rstrip()
    first = len(written) - len(written.lstrip())
    return Span(line.file.path, line.number, first + 1, line.number, len(written) + 1)


class ChartFiles:
    """What the documents of one render share."""

    def __init__(self, chart: StagedChart, values: Values) -> None:
        self.chart = chart
        self.values = values

    @cached_property
    def owner_files(self) -> frozenset[str]:
        return frozenset(
            (*(file.path for file in self._templates), *(c.place.path for c in self.chart.family()))
        )

    @cached_property
    def definitions(self) -> dict[str, list[Line]]:
        # A parent's definition wins over a subchart's.
        defining = (file for file in reversed(self._templates) if "define" in file.text)
        return {name: body for f in defining for name, body in _template(f.path, f.text).definitions.items()}

    @cached_property
    def _templates(self) -> list[TextFile]:
        local = (chart for chart in self.chart.family() if chart.folder is not None)
        return [chart.file(name) for chart in local for name in chart.files if name.startswith("templates/")]


class TemplateSource:
    """The source of one rendered document. `name` is what helm's `# Source:` comment says."""

    def __init__(self, text: str, name: str, shared: ChartFiles) -> None:
        self.text = text
        self._output = TextFile("", text)
        self._shared = shared
        chart, parts = shared.chart, name.split("/")[1:]
        # The subchart's place in the values.
        self.scope: tuple[str, ...] = ()
        while len(parts) > 2 and parts[0] == "charts" and parts[1] in chart.subcharts:
            chart, self.scope, parts = chart.subcharts[parts[1]], (*self.scope, parts[1]), parts[2:]
        name = "/".join(parts)
        self._file = chart.file(name) if chart.folder is not None and name in chart.files else None
        self.start = Span(self._file.path) if self._file else chart.place

    def span(self, start: int, end: int) -> Span:
        place = self._output.span(start, end)
        line = self._line(place.line)
        if line is None:
            return self.start
        if including := self._including(line, place.line):
            return _whole(including)
        written, row = line.file.line(line.number).rstrip(), self._output.line(place.line)
        first, last = len(written) - len(written.lstrip()), len(written)
        column = max(place.column - 1 - (len(row) - len(row.lstrip())), 0)
        piece = self.text[start:end].partition("\n")[0]
        if written.startswith(row.lstrip()[:column], first) and first + column < last and line.pieces[0]:
            first += column
            if piece and written.startswith(piece, first):
                last = first + len(piece)
        elif piece and (found := written.find(piece)) >= 0 and line.pieces[0]:
            first, last = found, found + len(piece)
        return Span(line.file.path, line.number, first + 1, line.number, last + 1)

    def note_origins(self, root: Node) -> None:
        """Give images and selectors the lines of the values that they came from."""
        for way, scalar in scalars(root):
            is_image = way[-1] == "image"
            if not (is_image or way[-2:-1] == ("nodeSelector",)):
                continue
            row, values = self._output.span(scalar.start, scalar.start).line, self._shared.values
            line = self._line(row) or Line(TextFile(self.start.path, ""), 1, None, ("", ""), "?", "", False)
            if line.code and is_image:
                scalar.origins = values.of_image(scalar.text, line, self.scope)
            elif line.code:
                scalar.origins = values.of_selector(way[-1], scalar.text, line, self.scope)
            if self._including(line, row):
                scalar.origins = (Label(_whole(line), "the image is written here"), *scalar.origins)

    def _including(self, line: Line, row: int) -> Line | None:
        """Many pods may share a helper file's image, so each is told on its own `include`."""
        if line.caller is None or line.file.path == line.caller.file.path:
            return None
        is_image = self._output.line(row).lstrip(" -").startswith("image:")
        has_own_kind = is_image and any(
            one and not one.caller and one.pieces[0].startswith("kind:") for one in self._lines
        )
        return line.caller if has_own_kind else None

    def _line(self, row: int) -> Line | None:
        return self._lines[row - 1] if row <= len(self._lines) else None

    @cached_property
    def _lines(self) -> list[Line | None]:
        if self._file is None:
            return []
        lines = _template(self._file.path, self._file.text).lines
        rows = re.split(r"\r\n?|\n", self.text)
        return align(rows, with_calls_expanded(lines, self._shared.definitions), self._bonus)

    def _bonus(self, line: Line, row: str) -> int:
        """Of two `image:` lines in the branches of an `if`, prefer the one whose values are in the row."""
        if not row.startswith(("image:", "- image:")):
            return 0
        image = row.partition(":")[2].strip(" \"'")
        return _VALUE_BONUS * max(self._shared.values.agreement(line.code, self.scope, image) + 1, 0)
