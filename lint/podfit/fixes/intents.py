"""From what a rule wants changed to operations on the document."""

from collections.abc import Iterator

from podfit.fixes.edits import NotEditableError
from podfit.fixes.operations import Operation, Remove, Replace
from podfit.fixes.outline import Piece, descendants
from podfit.fixes.selectors import selector_operations
from podfit.model.finding import AddSelector, RemoveEntry, ReplaceScalar
from podfit.model.span import Span
from podfit.syntax.tree import Map, Node, Scalar
from podfit.verdicts.sockets import is_pipe

Change = AddSelector | ReplaceScalar | RemoveEntry


def span_of(change: Change) -> Span:
    return change.site.mapping if isinstance(change, AddSelector) else change.span


def target_of(piece: Piece, change: Change) -> Node:
    return piece.find(span_of(change), Map if isinstance(change, AddSelector) else Scalar)


def operations_for(piece: Piece, change: Change) -> list[Operation]:
    if isinstance(change, AddSelector):
        return selector_operations(piece, change)
    node = target_of(piece, change)
    parent, name = piece.parent(node), piece.name_of(node)
    key = parent.keys[name] if parent and name else None
    if isinstance(change, RemoveEntry):
        # Where a parameter supplies the value, the entry is the parameter's, not the pod's.
        if key is None or (node is not key and name != "type"):
            raise NotEditableError("it is not the entry itself")
        return [Remove(key)]
    if node.text != change.old:
        raise NotEditableError("the text there is not what the pod got")
    if node is key and parent and change.new in parent:
        raise NotEditableError("the mapping has the new key already")
    mounts = list(_mounts_as_pipes(piece, node, change.new)) if is_pipe(change.new) else []
    return [Replace(node, change.new), *mounts]


def _mounts_as_pipes(piece: Piece, path: Node, pipe: str) -> Iterator[Replace]:
    """A named pipe can only be mounted as one, so the volume's mounts change with it."""
    around = list(piece.ancestors(path))
    if len(around) < 4 or piece.name_of(around[0]) != "hostPath":
        raise NotEditableError("the path is not written in its volume")
    _, volume, _, spec = around[:4]
    paths = [
        mount["mountPath"]
        for node, _ in descendants([spec])
        for mount in node["volumeMounts"].items
        if mount["name"].text == volume["name"].text
    ]
    if not paths or not all(isinstance(one, Scalar) for one in paths):
        raise NotEditableError("its mounts are written elsewhere")
    yield from (Replace(one, pipe) for one in dict.fromkeys(paths) if not is_pipe(one.text))
