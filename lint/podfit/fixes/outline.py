"""A file as it is written: which node stands where, in which style, and which an alias shares."""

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
    """Parses only the documents that are asked for."""

    def __init__(self, file: TextFile) -> None:
        self.file = file
        self._bounds = split_documents(file.text)
        self._pieces: dict[int, Piece] = {}

    def piece_at(self, span: Span) -> "Piece":
        offset = self.file.offset(span.line, span.column)
        position = bisect_right(self._bounds, offset, key=lambda bounds: bounds[0]) - 1
        if position not in self._pieces:
            self._pieces[position] = Piece(self.file, *self._bounds[position])
        return self._pieces[position]


class Piece:
    """The text from one `---` to the next."""

    def __init__(self, file: TextFile, start: int, end: int) -> None:
        self.file = file
        self.text = file.text
        self.start = start
        self.end = end
        self.documents: list[Document] = parse_piece(file.text, file, start, end)
        self.is_json = JSON_START.match(file.text, start) is not None
        self._parents = dict(descendants(one.root for one in self.documents))
        self._shared = {node for node, _ in descendants(n for one in self.documents for n in one.shared)}
        self._by_start = {(node.start, type(node)): node for node in self._parents}

    def find(self, span: Span, kind: type[Node]) -> Node:
        node = self._by_start.get((self.file.offset(span.line, span.column), kind))
        if node is None or (kind is Scalar and node.span != span):
            raise NotEditableError("it is not written there as a value of its own")
        return node

    def require_unshared(self, node: Node) -> None:
        if node in self._shared:
            raise NotEditableError("an alias uses it")

    def parent(self, node: Node) -> Node | None:
        return self._parents[node]

    def ancestors(self, node: Node) -> Iterator[Node]:
        """Nearest first."""
        while (parent := self.parent(node)) is not None:
            yield (node := parent)

    def name_of(self, node: Node) -> str:
        """The name of the entry whose key or value this is; empty for a list item."""
        parent = self.parent(node)
        names = parent.entries if parent else ()
        return next((n for n in names if parent and node in (parent.entries[n], parent.keys[n])), "")

    def object_of(self, node: Node) -> Node | None:
        """The innermost Kubernetes object that holds it."""
        around = (node, *self.ancestors(node))
        return next((one for one in around if one["apiVersion"].text and one["kind"].text), None)

    def opening(self, collection: Node) -> int:
        """The offset of its bracket, first dash or first key, past any anchor or tag."""
        found = NODE_PROPERTIES.match(self.text, collection.start)
        return found.end() if found else collection.start

    def is_flow(self, collection: Node) -> bool:
        return self.text.startswith(("{", "["), self.opening(collection))

    def line_start(self, offset: int) -> int:
        starts = self.file.line_starts
        return starts[bisect_right(starts, offset) - 1]

    def column(self, offset: int) -> int:
        return offset - self.line_start(offset)

    def margin(self, offset: int) -> str:
        """The indentation of the line that holds this offset."""
        before = self.text[self.line_start(offset) : offset]
        return before[: len(before) - len(before.lstrip())]

    def starts_line(self, offset: int) -> bool:
        return len(self.margin(offset)) == self.column(offset)

    @cached_property
    def indent(self) -> int:
        """How far this document indents a mapping under its key."""
        return next((step for step in self._steps(Map) if step > 0), 2)

    @cached_property
    def dash_indent(self) -> int:
        return next((step for step in self._steps(Seq) if step >= 0), self.indent)

    def _steps(self, kind: type[Node]) -> Iterator[int]:
        for node in self._parents:
            for name, value in node.entries.items():
                key = node.keys[name]
                if isinstance(value, kind) and value.start > key.start and not self.is_flow(value):
                    yield self.column(self.opening(value)) - self.column(key.start)


def descendants(roots: Iterable[Node]) -> Iterator[tuple[Node, Node | None]]:
    """Each node once, keys too, with its parent, in the order of the text."""
    pending: list[tuple[Node, Node | None]] = [(root, None) for root in reversed(list(roots))]
    seen = set()
    while pending:
        node, parent = pending.pop()
        if node not in seen:
            seen.add(node)
            yield node, parent
            pairs = (one for name, value in node.entries.items() for one in (node.keys[name], value))
            pending += [(child, node) for child in (*pairs, *node.items)][::-1]
