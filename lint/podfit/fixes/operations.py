"""Changes to a document's data, and the proof that edited text holds those changes and no other."""

from collections.abc import Iterable, Mapping
from typing import Any

from podfit.fixes.edits import TextEdit, apply_edits
from podfit.fixes.outline import Piece
from podfit.model.record import Record
from podfit.syntax.parse import parse_piece
from podfit.syntax.tree import Map, Node, Seq


class Replace(Record):
    """Give a scalar, which may be a key, another text."""

    node: Node
    text: str


class Extend(Record):
    """Add entries to a mapping or items to a list, or put either in place of a null."""

    node: Node
    members: dict[str, Any] | list[Any]


class Remove(Record):
    """Remove the entry that has this key."""

    node: Node


Operation = Replace | Extend | Remove


def reads_as_meant(piece: Piece, operations: Iterable[Operation], edits: Iterable[TextEdit]) -> bool:
    text = apply_edits(piece.text[piece.start : piece.end], edits, piece.start)
    documents = parse_piece(text, piece.file, 0, len(text))
    if any(one.error for one in documents):
        return False
    by_node: dict[Node, Operation] = {}
    for operation in operations:
        earlier = by_node.get(operation.node)
        if isinstance(earlier, Extend) and isinstance(operation, Extend) and operation.node.items:
            operation = Extend(operation.node, [*earlier.members, *operation.members])
        by_node[operation.node] = operation
    meant = [_meant(one.root, by_node) for one in piece.documents]
    return [one.root.plain() for one in documents] == meant


def _meant(node: Node, operations: Mapping[Node, Operation]) -> Any:
    operation = operations.get(node)
    if isinstance(operation, Replace):
        return operation.text
    added: Any = operation.members if isinstance(operation, Extend) else None
    if isinstance(node, Seq):
        return [*(_meant(item, operations) for item in node.items), *(added or ())]
    if not isinstance(node, Map):
        return added or node.plain()
    entries = {}
    for name, value in node.entries.items():
        on_key = operations.get(node.keys[name])
        if not isinstance(on_key, Remove):
            entries[on_key.text if isinstance(on_key, Replace) else name] = _meant(value, operations)
    return entries | (added or {})
