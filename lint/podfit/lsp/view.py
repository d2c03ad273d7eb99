"""Shows one document in its project, and converts places to and from the editor's terms."""

import os
from pathlib import Path
from typing import Any

from lsprotocol import types

from podfit.lsp.documents import BYTE_ORDER_MARK, OpenDocument
from podfit.lsp.projects import LiveProject
from podfit.model.errors import InputError
from podfit.model.record import Record
from podfit.model.source_paths import original_of
from podfit.model.span import Span
from podfit.syntax.text import TextFile

# Each position encoding has a codec, and a number of bytes in one of its units.
_UNITS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}

# A point is a line and a column, counted as in a Span.
Point = tuple[int, int]


class Editor(Record):
    """The capabilities that the editor declared at the start."""

    encoding: str = "utf-16"
    markdown: bool = False
    related_information: bool = False
    versioned_edits: bool = False
    action_literals: bool = False
    tags: frozenset[int] = frozenset()

    @classmethod
    def of(cls, capabilities: types.ClientCapabilities, encoding: str | None) -> "Editor":
        def declared(path: str) -> Any:
            value: Any = capabilities
            for name in path.split("."):
                value = getattr(value, name, None)
            return value

        formats = list(declared("text_document.hover.content_format") or ())
        tags = declared("text_document.publish_diagnostics.tag_support.value_set") or ()
        return cls(
            encoding=next((name for name in _UNITS if name == encoding), "utf-16"),
            markdown=formats[:1] == [types.MarkupKind.Markdown],
            related_information=bool(declared("text_document.publish_diagnostics.related_information")),
            versioned_edits=bool(declared("workspace.workspace_edit.document_changes")),
            action_literals=bool(declared("text_document.code_action.code_action_literal_support")),
            tags=frozenset(tag for tag in types.DiagnosticTag if tag in tags),
        )

    def width(self, text: str) -> int:
        codec, size = _UNITS[self.encoding]
        return len(text) if text.isascii() else len(text.encode(codec, "surrogatepass")) // size


class View(Record):
    project: LiveProject
    path: str
    document: OpenDocument
    editor: Editor

    def file(self, path: str) -> TextFile:
        try:
            return self.project.files.read(path)
        except InputError:
            return TextFile(path, "")

    def uri(self, path: str) -> str:
        path = original_of(path) or path
        document = self.document if path == self.path else self.project.documents.get(path)
        return document.uri if document else Path(os.path.normpath(self.project.files.root / path)).as_uri()

    def location(self, span: Span) -> types.Location:
        return types.Location(self.uri(span.path), self.range(span))

    def range(self, span: Span) -> types.Range:
        return types.Range(
            self._position(span.path, span.line, span.column),
            self._position(span.path, span.end_line, span.end_column),
        )

    def point(self, position: types.Position) -> Point:
        """Convert the editor's position. One past the end of a line means its end."""
        line = position.line + 1
        left = position.character - self._mark_width(self.path, line)
        text = self.file(self.path).line(line)
        for column, character in enumerate(text, 1):
            left -= self.editor.width(character)
            if left < 0:
                return line, column
        return line, len(text) + 1

    def _position(self, path: str, line: int, column: int) -> types.Position:
        before = self.file(path).line(line)[: max(column - 1, 0)]
        return types.Position(max(line - 1, 0), self._mark_width(path, line) + self.editor.width(before))

    def _mark_width(self, path: str, line: int) -> int:
        document = self.project.documents.get(path)
        is_marked = line == 1 and document is not None and document.text.startswith(BYTE_ORDER_MARK)
        return self.editor.width(BYTE_ORDER_MARK) if is_marked else 0
