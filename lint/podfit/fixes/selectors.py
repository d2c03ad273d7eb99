"""Adds a selector where the controller reads it, and repeats what it would displace."""

from collections.abc import Iterator, Sequence
from typing import Any

from podfit.fixes.edits import NotEditableError
from podfit.fixes.operations import Extend, Operation
from podfit.fixes.outline import Piece
from podfit.model.finding import AddSelector
from podfit.syntax.tree import Map, Node, Seq
from podfit.workloads.misplaced import REQUIRED_AFFINITY

_Step = str | tuple[str, str]

_TERMS = ("nodeAffinity", REQUIRED_AFFINITY, "nodeSelectorTerms")
# From the `spec` of an Argo workflow or a Tekton run to the affinity that a lower one replaces whole.
_HIGHER_AFFINITY = (
    ("affinity",),
    ("podTemplate", "affinity"),
    ("taskRunTemplate", "podTemplate", "affinity"),
)


def selector_operations(piece: Piece, change: AddSelector) -> list[Operation]:
    site = change.site
    *way, selector_key = site.keys
    if not isinstance(selector_key, str):
        raise NotEditableError("the selector is an item of a list")
    mapping = piece.find(site.mapping, Map)
    holder, missing = _descend(mapping, way)
    existing = {} if missing else holder.entries
    operations: list[Operation] = []
    fields: dict[str, Any] = {}
    if pairs := {key: values[0] for key, values in change.labels if len(values) == 1}:
        pairs = dict(site.displaced) | pairs
        if selector_key in existing:
            operations += _add_pairs(existing[selector_key], pairs)
        else:
            fields[selector_key] = pairs
    if expressions := [_expression(key, values) for key, values in change.labels if len(values) > 1]:
        if existing.get("affinity"):
            operations += _narrow(existing["affinity"], expressions)
        else:
            affinity = _narrowed_copy(_higher_affinity(piece, mapping), expressions)
            if "affinity" in existing:
                operations.append(Extend(existing["affinity"], affinity))
            else:
                fields["affinity"] = affinity
    return [*operations, _graft(holder, missing, fields)] if fields else operations


def _expression(key: str, values: Sequence[str]) -> dict[str, Any]:
    return {"key": key, "operator": "In", "values": list(values)}


def _descend(node: Node, way: Sequence[_Step]) -> tuple[Node, Sequence[_Step]]:
    """The last node that exists on the way, and the steps that are left."""
    for position, step in enumerate(way):
        if isinstance(step, str):
            found = node.entries.get(step)
        else:
            found = next((item for item in node.items if item[step[0]].text == step[1]), None)
        if found is None:
            return node, way[position:]
        node = found
    return node, ()


def _graft(node: Node, way: Sequence[_Step], members: Any) -> Extend:
    for step in reversed(way):
        members = {step: members} if isinstance(step, str) else [{step[0]: step[1], **members}]
    if node and not isinstance(node, Map if isinstance(members, dict) else Seq):
        raise NotEditableError("something else stands there, such as a parameter")
    return Extend(node, members)


def _add_pairs(selector: Node, pairs: dict[str, str]) -> Iterator[Extend]:
    if any(key in selector and selector[key].text != value for key, value in pairs.items()):
        raise NotEditableError("the selector has that key, with another value")
    if new := {key: value for key, value in pairs.items() if key not in selector}:
        yield _graft(selector, (), new)


def _narrow(affinity: Node, expressions: list[Any]) -> Iterator[Extend]:
    """Terms are alternatives, so each needs the expressions. An empty one matches no node, and stays so."""
    terms, missing = _descend(affinity, _TERMS)
    if missing or not terms.items:
        yield _graft(terms, missing, [{"matchExpressions": expressions}])
        return
    for term in terms.items:
        if term["matchExpressions"].items or term["matchFields"].items:
            yield _graft(*_descend(term, ("matchExpressions",)), expressions)


def _higher_affinity(piece: Piece, mapping: Node) -> Node | None:
    for level in (mapping, *piece.ancestors(mapping)):
        if any(one["affinity"] and (one["dag"] or one["steps"]) for one in level["templates"].items):
            raise NotEditableError("which affinity it would displace depends on the template that calls it")
        for way in _HIGHER_AFFINITY:
            found, missing = _descend(level, way)
            if found and not missing:
                return found
    return None


def _narrowed_copy(affinity: Node | None, expressions: list[Any]) -> Any:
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
