"""Finds the places where a release's values are written, and writes more values there."""

import posixpath
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from podfit.fixes.edits import NotEditableError, TextEdit, apply_edits, line_end_near
from podfit.fixes.operations import Extend, Operation, Replace, growth
from podfit.fixes.outline import Outline, Piece
from podfit.fixes.value_probe import nested
from podfit.fixes.writing import edits_for, edits_for_all, reads_as_meant
from podfit.model.errors import InputError
from podfit.model.record import Record, replace
from podfit.model.span import Span
from podfit.render.requests import HelmRequest
from podfit.syntax.text import TextFile
from podfit.syntax.tree import Node

# This returns the outline of a file that may be edited, or raises NotEditableError.
Outlines = Callable[[str], Outline]


class Place(Record, eq=False, order=False, kw_only=True):
    piece: Piece
    # These keys lead from this mapping to the values, and may be missing.
    holder: Node
    keys: tuple[str, ...] = ()
    # The keys lead to a list of values, as in a helmfile.
    is_list: bool = False
    # `piece` is the text of this string, which stands in this piece of the file.
    string: tuple[Piece, Node] | None = None
    # A release that gets values here has the file among its values files.
    is_file: bool = False
    # The release has no values here yet, and could do without them.
    is_new: bool = False

    @property
    def outer_piece(self) -> Piece:
        return self.string[0] if self.string else self.piece

    @property
    def path(self) -> str:
        return self.piece.file.path

    def write(self, values: dict[str, Any]) -> tuple[list[Operation], list[TextEdit]]:
        """Return the operations and edits on the file that add the values, or raise NotEditableError."""
        if any("sops" in document.root for document in self.outer_piece.documents):
            raise NotEditableError("sops has encrypted it")
        operations: list[Operation]
        if not self.is_list:
            operations = list(growth(self.holder, nested(self.keys, values)))
        elif (items := self.holder[self.keys[0]]).items:
            operations = [Extend(items, [values])]
        else:
            operations = list(growth(self.holder, {self.keys[0]: [values]}))
        edits = edits_for_all(self.piece, operations)
        if not reads_as_meant(self.piece, operations, edits):
            raise NotEditableError("the new lines would change what stands around them")
        if self.string is None:
            return operations, edits
        piece, string = self.string
        change = Replace(string, apply_edits(string.text, edits))
        if not piece.text.startswith("|", string.start):
            return [change], edits_for(piece, change)
        piece.require_unshared(string)
        return [change], [_in_literal_block(piece, string, self.piece.file, edit) for edit in edits]


def places_of(request: HelmRequest, outlines: Outlines) -> Iterator[Place]:
    """Yield the places that can be edited. Those whose values win come first."""
    defaults = [] if request.without_defaults else [posixpath.join(request.folder, "values.yaml")]
    for layer in reversed([*defaults, *request.values]):
        if isinstance(layer, str):
            with suppress(NotEditableError, InputError):
                yield _whole_file(outlines(layer))
        elif not layer.entries:
            yield from _in_deployer(request, outlines)
        else:
            # Patches may have put the keys of one layer together from several files.
            found: dict[Span, Place] = {}
            for key in layer.keys.values():
                with suppress(NotEditableError, InputError):
                    place = _around_key(outlines(key.span.path), key)
                    found.setdefault((place.string[1] if place.string else place.holder).span, place)
            yield from found.values()
    yield from (replace(place, is_new=True) for place in _in_deployer(request, outlines))


def _whole_file(outline: Outline) -> Place:
    file = outline.file
    pieces = list(outline.pieces())
    if len(filled := [piece for piece in pieces if piece.documents]) > 1:
        raise NotEditableError("it holds several documents")
    piece = filled[0] if filled else pieces[-1]
    if any(document.error for document in piece.documents):
        raise NotEditableError("it does not parse")
    root = piece.documents[0].root if filled else Node(file, piece.end, piece.end)
    return Place(piece=piece, holder=root, is_file=True)


def _around_key(outline: Outline, key: Node) -> Place:
    """Return the mapping in which a key of the values is written. It may be YAML inside a string."""
    span = key.span
    piece = outline.piece_at(span)
    written = piece.scalar_around(span)
    if (holder := piece.parent(written)) and holder.keys.get(key.text) is written:
        return Place(piece=piece, holder=holder)
    inner = Outline(TextFile(span.path, written.text))
    is_literal = piece.text.startswith("|", written.start)
    line = span.line - written.span.line if is_literal else 1
    if 1 <= line <= len(inner.file.line_starts):
        text = inner.file.line(line)
        column = text.find(key.text) + 1 if is_literal else 1
        inner_piece = inner.piece_at(Span(span.path, line))
        holders = [document.root for document in inner_piece.documents]
        if is_literal and column:
            holders += inner_piece.ancestors(inner_piece.scalar_around(Span(span.path, line, column)))
        for holder in holders:
            if key.text in holder:
                return Place(piece=inner_piece, holder=holder, string=(piece, written))
    raise NotEditableError("the key is not written there")


def _in_deployer(request: HelmRequest, outlines: Outlines) -> Iterator[Place]:
    """Yield the field for inline values in the object or entry that deploys the release."""
    if request.by is None:
        return
    with suppress(NotEditableError, InputError):
        piece = outlines(request.by.span.path).piece_at(request.by.span)
        for holder in piece.ancestors(piece.scalar_around(request.by.span)):
            parent = piece.parent(holder)
            list_name = piece.name_of(parent) if parent and parent.items else ""
            if holder["kind"].text == "HelmRelease":
                yield Place(piece=piece, holder=holder, keys=("spec", "values"))
            elif "repoURL" in holder:
                yield Place(piece=piece, holder=holder, keys=("helm", "valuesObject"))
            elif list_name == "helmCharts":
                yield Place(piece=piece, holder=holder, keys=("valuesInline",))
            elif list_name == "releases":
                yield Place(piece=piece, holder=holder, keys=("values",), is_list=True)


def _in_literal_block(piece: Piece, string: Node, inner: TextFile, edit: TextEdit) -> TextEdit:
    """Move an edit of a string's value to the file, where the same lines stand indented below the `|`."""
    file, header = piece.file, string.span.line
    number = next(number for number in range(1, len(inner.line_starts) + 1) if inner.line(number).strip())
    margin = " " * (len(file.line(header + number)) - len(inner.line(number)))

    def moved(offset: int) -> int:
        place = inner.span(offset, offset)
        return file.offset(header + place.line, len(margin) + place.column)

    start = moved(edit.start)
    text = edit.text.replace("\n", line_end_near(file.text, start) + margin)
    return TextEdit(start, moved(edit.end), text)
