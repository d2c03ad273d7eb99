"""Merges pod specs in the ways that operators do."""

from itertools import zip_longest

from podfit.data.kinds import LayerRow
from podfit.syntax.transform import build, merge, picked, updated
from podfit.syntax.tree import Node
from podfit.workloads.misplaced import REQUIRED_AFFINITY


def merged(base: Node, patch: Node, layer: LayerRow) -> Node:
    """Merge two pod specs. Unlike in a strategic merge, the tolerations add up unless they are replaced."""
    if not base.entries:
        return merge(base, patch)
    if layer.lists != "strategic":
        return _by_position(base, patch, try_names=layer.lists == "nameOrPosition")
    spec = merge(base, patch)
    if base["tolerations"].items and patch["tolerations"].items:
        spec = updated(spec, {"tolerations": [*base["tolerations"].items, *patch["tolerations"].items]})
    replaced = picked(patch, layer.replaces).entries
    return updated(spec, replaced) if replaced else spec


def _by_position(base: Node, patch: Node, *, try_names: bool) -> Node:
    """Merge at every depth, and take list items at the same position for the same item."""
    if base.entries and patch.kind == "mapping":
        changes = {
            key: _by_position(base[key], value, try_names=try_names) for key, value in patch.entries.items()
        }
        return updated(base, changes)
    if not (base.items and patch.kind == "list"):
        return patch or base
    pairs = list(zip_longest(base.items, patch.items, fillvalue=build(None, patch)))
    if try_names and all(item["name"] for item in (*base.items, *patch.items)):
        names = dict.fromkeys(item["name"].text for item in (*base.items, *patch.items))
        pairs = [(base.named(name), patch.named(name)) for name in names]
    return build([_by_position(old, new, try_names=try_names) for old, new in pairs], patch)


def with_expressions(spec: Node, expressions: Node) -> Node:
    """Add `expressions` to each term of the required node affinity."""
    old_terms = spec["affinity"]["nodeAffinity"][REQUIRED_AFFINITY]["nodeSelectorTerms"].items
    terms = [
        updated(term, {"matchExpressions": [*term["matchExpressions"].items, *expressions.items]})
        for term in old_terms or (build({}, expressions),)
    ]
    required = {REQUIRED_AFFINITY: {"nodeSelectorTerms": terms}}
    return merge(spec, build({"affinity": {"nodeAffinity": required}}, expressions))
