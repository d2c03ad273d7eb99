"""Maps a place in helm's output to a line of a template."""

import re
from collections.abc import Iterator
from functools import cached_property, lru_cache

from podfit.model.record import replace
from podfit.model.span import Label, Span
from podfit.render.helm.alignment import Aligner
from podfit.render.helm.staging import KeyPath, StagedChart
from podfit.render.helm.templates import GoTemplate, TemplateLine, with_calls_expanded
from podfit.render.helm.values import ReleaseValues, Written
from podfit.syntax.text import TextFile
from podfit.syntax.tree import Node

# One matching value outweighs any difference in the text around two images.
_VALUE_BONUS = 4


@lru_cache(maxsize=1024)
def _parsed_template(path: str, text: str) -> GoTemplate:
    return GoTemplate(TextFile(path, text))


@lru_cache(maxsize=128)
def _aligner(path: str, text: str, helper_files: tuple[tuple[str, str], ...]) -> Aligner:
    # A parent's definition wins over a subchart's.
    definitions = {
        name: lines for file in helper_files for name, lines in _parsed_template(*file).definitions.items()
    }
    return Aligner(with_calls_expanded(_parsed_template(path, text).lines, definitions))


def _line_span(line: TemplateLine) -> Span:
    written = line.file.line(line.number).rstrip()
    return Span(
        path=line.file.path,
        line=line.number,
        column=_indent(written) + 1,
        end_line=line.number,
        end_column=len(written) + 1,
    )


def _indent(text: str) -> int:
    return len(text) - len(text.lstrip())


def _scalar_at(node: Node, offset: int, path: KeyPath = ()) -> tuple[KeyPath, Node, bool]:
    """Return the keys that lead to an offset, the node there, and whether that is a key."""
    for name, value in node.entries.items():
        if (key := node.keys[name]).start <= offset < key.end:
            return (*path, name), key, True
        if value.start <= offset < value.end:
            return _scalar_at(value, offset, (*path, name))
    for item in node.items:
        if item.start <= offset < item.end:
            return _scalar_at(item, offset, path)
    return path, node, False


def _scalars_between(key: Node, node: Node, start: int, end: int) -> Iterator[tuple[Node, Node]]:
    """Yield each scalar between two offsets, after the key that it stands under."""
    if node.end < start or node.start > end:
        return
    if node.text:
        yield key, node
    for name, value in node.entries.items():
        yield from _scalars_between(node.keys[name], value, start, end)
    for item in node.items:
        yield from _scalars_between(key, item, start, end)


class ReleaseSources:
    """Holds the templates and the values that all documents of one render come from."""

    def __init__(self, chart: StagedChart, values: ReleaseValues) -> None:
        self.chart = chart
        self.values = values

    @cached_property
    def owner_files(self) -> frozenset[str]:
        """Return the files that a finding about one of the documents may point into."""
        template_paths = (file.path for file in self._templates)
        return frozenset((*template_paths, *(chart.place.path for chart in self.chart.family())))

    @cached_property
    def helper_files(self) -> tuple[tuple[str, str], ...]:
        """Return the path and the text of each file with named templates, a subchart's first."""
        return tuple((file.path, file.text) for file in reversed(self._templates) if "define" in file.text)

    @cached_property
    def _templates(self) -> list[TextFile]:
        charts = (chart for chart in self.chart.family() if chart.folder is not None)
        return [chart.file(name) for chart in charts for name in chart.files if name.startswith("templates/")]


class TemplateSource:
    """Gives the spans of one rendered document. A "row" is a line of the output, not of a template."""

    def __init__(self, text: str, template_name: str, sources: ReleaseSources) -> None:
        """`template_name` is what helm's `# Source:` comment says."""
        self.text = text
        # This is set once the text is parsed.
        self.root = Node(self, 0, 0)
        self._output = TextFile("", text)
        self._origins: dict[tuple[int, str, KeyPath], tuple[Label, ...]] = {}
        self._sources = sources
        # These keys lead to the values of the subchart that has the template.
        self._scope: KeyPath = ()
        chart, parts = sources.chart, template_name.split("/")[1:]
        while len(parts) > 2 and parts[0] == "charts" and parts[1] in chart.subcharts:
            self._scope += (parts[1],)
            chart, parts = chart.subcharts[parts[1]], parts[2:]
        name = "/".join(parts)
        self.template_key = (self._scope, name)
        self._file = chart.file(name) if chart.folder is not None and name in chart.files else None
        # Whatever cannot be traced to a line stands here.
        self.start = Span(self._file.path) if self._file else chart.place

    def span(self, start: int, end: int) -> Span:
        place = self._output.span(start, end)
        line = self._line_of(place.line)
        if line is None:
            return self.start
        if include_line := self._include_line(line, place.line):
            return _line_span(include_line)
        whole_line = _line_span(line)
        if not line.pieces[0]:
            return whole_line
        written, row = line.file.line(line.number).rstrip(), self._output.line(place.line)
        offset = max(place.column - 1 - _indent(row), 0)
        piece = self.text[start:end].partition("\n")[0]
        first = _indent(written) + offset
        if written.lstrip().startswith(row.lstrip()[:offset]) and first < len(written):
            # The line starts as the row does, so the piece, or the action that wrote it, comes next.
            last = first + len(piece) if piece and written.startswith(piece, first) else len(written)
        elif piece and piece in written:
            first = written.index(piece)
            last = first + len(piece)
        else:
            return whole_line
        return replace(whole_line, column=first + 1, end_column=last + 1)

    def trace(self, start: int, end: int, text: str, keys: KeyPath) -> tuple[Label, ...]:
        """Return the lines of the values that a scalar comes from. It may lie inside a string.

        `keys` lead to it from the top of that string, or of the inline values, if the caller knows them.
        """
        question = (start, text, keys)
        if question not in self._origins:
            self._origins[question] = self._trace(start, text, keys)
        return self._origins[question]

    def _trace(self, start: int, text: str, keys: KeyPath) -> tuple[Label, ...]:
        row, line = self._writing_line(start)
        path, scalar, is_key = _scalar_at(self.root, start)
        # A controller's own value only borrows the place of something that was written.
        if not text or text not in scalar.text:
            return ()
        written = Written(
            text=text,
            is_key=is_key or keys[-1:] == (text,),
            paths=(path, keys),
            line=line,
            scope=self._scope,
            object_name=self.root["metadata"]["name"].text,
            document=self.text,
        )
        values = self._sources.values
        if path[-1:] != ("image",) or is_key:
            return values.origins(written)
        origins = values.image_origins(written) if line.code else ()
        if self._include_line(line, row):
            return (Label(_line_span(line), "the image is written here"), *origins)
        return origins

    def origins_at(self, span: Span) -> Iterator[Label]:
        """Yield the origins of the scalars that stand at a place in a template, or whose keys do."""
        rows = {
            row
            for row, line in enumerate(self._lines, 1)
            if line and line.code and (line.number, line.file.path) == (span.line, span.path)
        }
        if not rows:
            return
        start = self._output.line_starts[min(rows) - 1]
        end = self._output.line_starts[max(rows) - 1] + len(self._output.line(max(rows)))
        for key, scalar in _scalars_between(self.root["spec"], self.root["spec"], start, end):
            # A finding stands on a name for want of a better place, not because of its value.
            if key.text != "name" and span in (key.span, scalar.span):
                yield from scalar.origins

    def is_written_out(self, text: str, scalar: Node) -> bool:
        """Return whether the text stands as it is in a value, or in the line that wrote the scalar."""
        _, line = self._writing_line(scalar.start)
        return any(text in piece for piece in line.pieces) or self._sources.values.holds(text)

    def has_action(self, scalar: Node) -> bool:
        """Return whether the line that wrote the scalar has an action."""
        return bool(self._writing_line(scalar.start)[1].code)

    def _writing_line(self, offset: int) -> tuple[int, TemplateLine]:
        """Return the offset's row and the line that wrote it. An unknown line counts as one action."""
        row = self._output.span(offset, offset).line
        if line := self._line_of(row):
            return row, line
        return row, TemplateLine(TextFile(self.start.path, ""), number=1, pieces=("", ""), code="?")

    def _include_line(self, line: TemplateLine, row: int) -> TemplateLine | None:
        """Return the `include` that brings an image in from a helper file, since many pods may share that."""
        if line.caller is None or line.file.path == line.caller.file.path:
            return None
        if not self._output.line(row).lstrip(" -").startswith("image:"):
            return None
        # If the helper writes the whole object, then its line is this object's own.
        own_lines = (other for other in self._lines if other and not other.caller)
        return line.caller if any(other.pieces[0].startswith("kind:") for other in own_lines) else None

    def _line_of(self, row: int) -> TemplateLine | None:
        return self._lines[row - 1] if row <= len(self._lines) else None

    @cached_property
    def _lines(self) -> list[TemplateLine | None]:
        """Return the template's line for each row."""
        if self._file is None:
            return []
        aligner = _aligner(self._file.path, self._file.text, self._sources.helper_files)
        return aligner.align(re.split(r"\r\n?|\n", self.text), self._bonus)

    def _bonus(self, line: TemplateLine, row: str) -> int:
        """Favour, of two `image:` lines in the branches of an `if`, the one whose values are in the row."""
        if not row.startswith(("image:", "- image:")):
            return 0
        image = row.partition(":")[2].strip(" \"'")
        return _VALUE_BONUS * max(self._sources.values.agreement(line.code, self._scope, image) + 1, 0)
