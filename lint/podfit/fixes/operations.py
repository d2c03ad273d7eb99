"""Turns the change that a rule asks for into operations on a document's data."""

from collections.abc import Iterator, Sequence
from typing import Any

from podfit.fixes.edits import NotEditableError
from podfit.fixes.outline import Piece, descendants
from podfit.model.finding import AddSelector, RemoveEntry, ReplaceScalar
from podfit.model.record import Record
from podfit.model.span import Span
from podfit.syntax.tree import Map, Node, Scalar, Seq
from podfit.verdicts.selectors import Labels
from podfit.verdicts.sockets import is_pipe
from podfit.workloads.misplaced import REQUIRED_AFFINITY

# A step through a tree is a key, or the field and value that pick an item of a list.
_Step = str | tuple[str, str]

_TERMS = ("nodeAffinity", REQUIRED_AFFINITY, "nodeSelectorTerms")
# These lead from the `spec` of a workflow or a run to an affinity that a lower one would replace whole.
_HIGHER_AFFINITY = (
    ("affinity",),
    ("podTemplate", "affinity"),
    ("taskRunTemplate", "podTemplate", "affinity"),
)


class Replace(Record):
    """Give a scalar, which may be a key, another text."""

    node: Node
    text: str


class Extend(Record):
    """Add entries to a mapping or items to a list, or put either in place of a null."""

    node: Node
    members: dict[str, Any] | list[Any]
    # New entries go below all others, and not above the first nested block.
    at_end: bool = False


class Remove(Record):
    """Remove the entry that has this key."""

    node: Node


Operation = Replace | Extend | Remove
Change = AddSelector | ReplaceScalar | RemoveEntry


def span_of(change: Change) -> Span:
    """Return where the change is to be made."""
    return change.site.mapping if isinstance(change, AddSelector) else change.span


def target_of(piece: Piece, change: Change) -> Node:
    """Return the scalar that the change edits, or the mapping that gets a selector."""
    return piece.find(span_of(change), Map if isinstance(change, AddSelector) else Scalar)


def operations_for(piece: Piece, change: Change) -> list[Operation]:
    """Return the operations that make the change, or raise NotEditableError."""
    if isinstance(change, AddSelector):
        return _selector_operations(piece, change)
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


def growth(node: Node, wanted: Any) -> Iterator[Extend]:
    """Yield the additions after which the node holds the wanted data too, or raise NotEditableError."""
    if isinstance(node, Map) and isinstance(wanted, dict):
        for key in filter(node.__contains__, wanted):
            yield from growth(node[key], wanted[key])
        if new := {key: value for key, value in wanted.items() if key not in node}:
            yield Extend(node, new, at_end=True)
    elif isinstance(node, Seq) and isinstance(wanted, list):
        for item, wanted_item in zip(node.items, wanted, strict=False):
            yield from growth(item, wanted_item)
        if tail := wanted[len(node.items) :]:
            yield Extend(node, tail)
    elif not node and wanted and isinstance(wanted, dict | list):
        yield Extend(node, wanted)
    elif node.plain() != wanted:
        raise NotEditableError("another value stands there")


def narrowed_affinity(
    affinity: Node, labels: Labels, excluded: Labels, *, only_terms: bool
) -> dict[str, Any]:
    """Return an affinity, or only its required node affinity, with the labels added to every term."""
    copy: dict[str, Any] = _narrowed_copy(affinity, _expressions(labels, excluded))
    return {_TERMS[0]: {_TERMS[1]: copy[_TERMS[0]][_TERMS[1]]}} if only_terms else copy


def _mounts_as_pipes(piece: Piece, path: Node, pipe: str) -> Iterator[Replace]:
    """Change the volume's mounts too, since a named pipe can only be mounted as a named pipe."""
    ancestors = list(piece.ancestors(path))
    if len(ancestors) < 4 or piece.name_of(ancestors[0]) != "hostPath":
        raise NotEditableError("the path is not written in its volume")
    _, volume, _, spec = ancestors[:4]
    mount_paths = [
        mount["mountPath"]
        for node, _ in descendants([spec])
        for mount in node["volumeMounts"].items
        if mount["name"].text == volume["name"].text
    ]
    if not mount_paths or not all(isinstance(mount_path, Scalar) for mount_path in mount_paths):
        raise NotEditableError("its mounts are written elsewhere")
    for mount_path in dict.fromkeys(mount_paths):
        if not is_pipe(mount_path.text):
            yield Replace(mount_path, pipe)


def _selector_operations(piece: Piece, change: AddSelector) -> list[Operation]:
    """Add a selector where the controller reads it, and repeat what the new one would displace."""
    site = change.site
    *steps, selector_key = site.keys
    if not isinstance(selector_key, str):
        raise NotEditableError("the selector is an item of a list")
    mapping = piece.find(site.mapping, Map)
    holder, missing = _descend(mapping, steps)
    existing = {} if missing else holder.entries
    operations: list[Operation] = []
    fields: dict[str, Any] = {}
    lists = tuple(label for label in change.labels if len(label[1]) > 1 or site.affinity == "only")
    if pairs := {key: values[0] for key, values in change.labels if (key, values) not in lists}:
        pairs = dict(site.displaced) | pairs
        if selector_key in existing:
            operations += _add_pairs(existing[selector_key], pairs)
        else:
            fields[selector_key] = pairs
    if expressions := _expressions(lists, change.excluded):
        if site.affinity == "inline" and existing.get("nodeAffinity"):
            operations += _narrow(holder, expressions)
        elif site.affinity == "inline":
            fields |= _narrowed_copy(None, expressions)
        elif existing.get("affinity"):
            operations += _narrow(existing["affinity"], expressions)
        else:
            affinity = _narrowed_copy(_higher_affinity(piece, mapping), expressions)
            if "affinity" in existing:
                operations.append(Extend(existing["affinity"], affinity))
            else:
                fields["affinity"] = affinity
    return [*operations, _extend_at(holder, missing, fields)] if fields else operations


def _expressions(labels: Labels, excluded: Labels) -> list[dict[str, Any]]:
    return [
        {"key": key, "operator": operator, "values": list(values)}
        for operator, group in (("In", labels), ("NotIn", excluded))
        for key, values in group
    ]


def _descend(node: Node, steps: Sequence[_Step]) -> tuple[Node, Sequence[_Step]]:
    """Return the last node that exists along the steps, and the steps that are left."""
    for position, step in enumerate(steps):
        child = node.entries.get(step) if isinstance(step, str) else node.named(step[1], key=step[0]) or None
        if child is None:
            return node, steps[position:]
        node = child
    return node, ()


def _extend_at(node: Node, steps: Sequence[_Step], members: Any) -> Extend:
    """Add members below a node, creating the mappings and lists along the steps."""
    for step in reversed(steps):
        members = {step: members} if isinstance(step, str) else [{step[0]: step[1], **members}]
    if node and not isinstance(node, Map if isinstance(members, dict) else Seq):
        raise NotEditableError("something else stands there, such as a parameter")
    return Extend(node, members)


def _add_pairs(selector: Node, pairs: dict[str, str]) -> Iterator[Extend]:
    if any(key in selector and selector[key].text != value for key, value in pairs.items()):
        raise NotEditableError("the selector has that key, with another value")
    if new := {key: value for key, value in pairs.items() if key not in selector}:
        yield _extend_at(selector, (), new)


def _narrow(affinity: Node, expressions: list[Any]) -> Iterator[Extend]:
    """Add the expressions to every term, since terms are alternatives. An empty term matches no node."""
    terms, missing = _descend(affinity, _TERMS)
    if missing or not terms.items:
        yield _extend_at(terms, missing, [{"matchExpressions": expressions}])
        return
    for term in terms.items:
        if term["matchExpressions"].items or term["matchFields"].items:
            yield _extend_at(*_descend(term, ("matchExpressions",)), expressions)


def _higher_affinity(piece: Piece, mapping: Node) -> Node | None:
    """Return the affinity that a new one in this mapping would replace."""
    for level in (mapping, *piece.ancestors(mapping)):
        if any(
            template["dag"] or template["steps"]
            for template in piece.items_with(level["templates"], "affinity")
        ):
            raise NotEditableError("which affinity it would displace depends on the template that calls it")
        for steps in _HIGHER_AFFINITY:
            affinity, missing = _descend(level, steps)
            if affinity and not missing:
                return affinity
    return None


def _narrowed_copy(affinity: Node | None, expressions: list[Any]) -> Any:
    """Return an affinity as plain data, with the expressions added to every term."""
    copy = holder = affinity.plain() if affinity else {}
    try:
        for key in _TERMS[:-1]:
            holder[key] = holder.get(key) or {}
            holder = holder[key]
        terms = holder.get(_TERMS[-1]) or []
        for term in filter(None, terms):
            term["matchExpressions"] = [*(term.get("matchExpressions") or ()), *expressions]
    except (AttributeError, TypeError):
        raise NotEditableError("the affinity that it would displace cannot be read") from None
    holder[_TERMS[-1]] = terms or [{"matchExpressions": expressions}]
    return copy
