"""Describes how a file is written: where each node stands, in which style, and whether an alias uses it."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from functools import cached_property

from podfit.fixes.edits import NotEditableError
from podfit.model.span import Span
from podfit.syntax.builder import NODE_PROPERTIES
from podfit.syntax.json_text import JSON_START
from podfit.syntax.parse import Document, parse_piece, split_documents
from podfit.syntax.text import TextFile
from podfit.syntax.tree import Map, Node, Scalar, Seq


class Outline:
    """An outline splits a file into pieces, and parses only those that are asked for."""

    def __init__(self, file: TextFile) -> None:
        self.file = file
        self._bounds = split_documents(file.text)
        self._pieces: dict[int, Piece] = {}

    def piece_at(self, span: Span) -> "Piece":
        offset = self.file.offset(span.line, span.column)
        return self._piece(bisect_right(self._bounds, offset, key=lambda bounds: bounds[0]) - 1)

    def pieces(self) -> Iterator["Piece"]:
        return map(self._piece, range(len(self._bounds)))

    def _piece(self, position: int) -> "Piece":
        if position not in self._pieces:
            self._pieces[position] = Piece(self.file, *self._bounds[position])
        return self._pieces[position]


class Piece:
    """A piece is the text from one `---` to the next."""

    def __init__(self, file: TextFile, start: int, end: int) -> None:
        self.file = file
        self.text = file.text
        self.start = start
        self.end = end
        self.documents: list[Document] = parse_piece(file.text, file, start, end)
        self.is_json = JSON_START.match(file.text, start) is not None
        self._parents = dict(descendants(document.root for document in self.documents))
        anchored = (node for document in self.documents for node in document.shared)
        self._shared = {node for node, _ in descendants(anchored)}
        self._by_start = {(node.start, type(node)): node for node in self._parents}
        # Many fixes may go into one long list, so these answers about a list are kept.
        self._content_ends: dict[Node, int] = {}
        self._items_with: dict[tuple[Node, str], list[Node]] = {}

    def find(self, span: Span, kind: type[Node]) -> Node:
        """Return the node that is written at `span`, or raise NotEditableError."""
        node = self._by_start.get((self.file.offset(span.line, span.column), kind))
        if node is None or (kind is Scalar and node.span != span):
            raise NotEditableError("it is not written there as a value of its own")
        return node

    def scalar_around(self, span: Span) -> Node:
        """Return the key or value in which `span` starts, or raise NotEditableError."""
        offset = self.file.offset(span.line, span.column)
        for node in self._parents:
            if isinstance(node, Scalar) and node.start <= offset < node.end:
                return node
        raise NotEditableError("it is not written there")

    def require_unshared(self, node: Node) -> None:
        if node in self._shared:
            raise NotEditableError("an alias uses it")

    def parent(self, node: Node) -> Node | None:
        return self._parents.get(node)

    def ancestors(self, node: Node) -> Iterator[Node]:
        """Yield the collections that hold the node, nearest first."""
        while (parent := self.parent(node)) is not None:
            yield (node := parent)

    def name_of(self, node: Node) -> str:
        """Return the name of the entry whose key or value this is. A list item has none."""
        parent = self.parent(node)
        if parent is None:
            return ""
        return next(
            (name for name, value in parent.entries.items() if node in (value, parent.keys[name])), ""
        )

    def object_of(self, node: Node) -> Node | None:
        """Return the innermost Kubernetes object that holds the node."""
        levels = (node, *self.ancestors(node))
        return next((level for level in levels if level["apiVersion"].text and level["kind"].text), None)

    def opening(self, collection: Node) -> int:
        """Return the offset of the bracket, first dash or first key, past any anchor or tag."""
        properties = NODE_PROPERTIES.match(self.text, collection.start)
        return properties.end() if properties else collection.start

    def content_end(self, collection: Node) -> int:
        """Return the end of the last scalar that is written inside the collection."""
        if collection not in self._content_ends:
            ends = (node.end for node, _ in descendants([collection]) if isinstance(node, Scalar))
            self._content_ends[collection] = max((self.opening(collection), *ends))
        return self._content_ends[collection]

    def items_with(self, collection: Node, key: str) -> list[Node]:
        """Return the items of a list that set this key."""
        if (collection, key) not in self._items_with:
            self._items_with[collection, key] = [item for item in collection.items if item[key]]
        return self._items_with[collection, key]

    def is_flow(self, collection: Node) -> bool:
        return self.text.startswith(("{", "["), self.opening(collection))

    def line_start(self, offset: int) -> int:
        starts = self.file.line_starts
        return starts[bisect_right(starts, offset) - 1]

    def column(self, offset: int) -> int:
        return offset - self.line_start(offset)

    def margin(self, offset: int) -> str:
        """Return the indentation of the line that holds this offset."""
        before = self.text[self.line_start(offset) : offset]
        return before[: len(before) - len(before.lstrip())]

    def starts_line(self, offset: int) -> bool:
        return len(self.margin(offset)) == self.column(offset)

    @cached_property
    def indent(self) -> int:
        """The document indents a mapping this far under its key."""
        return next((step for step in self._indents(Map) if step > 0), 2)

    @cached_property
    def dash_indent(self) -> int:
        """The document indents a list's dashes this far under its key."""
        return next((step for step in self._indents(Seq) if step >= 0), self.indent)

    def _indents(self, kind: type[Node]) -> Iterator[int]:
        for node in self._parents:
            for name, value in node.entries.items():
                key = node.keys[name]
                if isinstance(value, kind) and value.start > key.start and not self.is_flow(value):
                    yield self.column(self.opening(value)) - self.column(key.start)


def descendants(roots: Iterable[Node]) -> Iterator[tuple[Node, Node | None]]:
    """Yield each node once, keys too, with its parent, in the order of the text."""
    pending: list[tuple[Node, Node | None]] = [(root, None) for root in reversed(list(roots))]
    seen = set()
    while pending:
        node, parent = pending.pop()
        if node not in seen:
            seen.add(node)
            yield node, parent
            pairs = (child for name, value in node.entries.items() for child in (node.keys[name], value))
            pending += [(child, node) for child in (*pairs, *node.items)][::-1]
