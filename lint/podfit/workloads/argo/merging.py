"""Merges specs and templates as Argo does.

Argo merges a workflow over its workflowTemplateRef and over workflowDefaults, and a template over
templateDefaults.
"""

from collections import deque
from collections.abc import Iterator

from podfit.model.span import Label
from podfit.syntax.transform import build, merge, updated
from podfit.syntax.tree import Map, Node
from podfit.workloads.argo.installation import ArgoInstallation

# These lists are merged item by item, on the given key. Any other list is replaced whole.
_MERGE_KEYS = {
    **dict.fromkeys(("templates", "tasks", "parameters", "artifacts"), "name"),
    **dict.fromkeys(("sidecars", "initContainers", "volumes"), "name"),
    "tolerations": "key",
    "volumeMounts": "mountPath",
}
# In these maps an empty string is a value. In Argo's structs it is an absent field.
_STRING_MAPS = ("nodeSelector", "labels", "annotations")


def merge_fields(base: Node, override: Node) -> Node:
    """Merge two mappings key by key. Where both set a field, `override` wins."""
    if not base.entries:
        return override
    if not override.entries:
        return base
    return merge(base, _without_empty_fields(override), _MERGE_KEYS)


def merge_template(defaults: Node, template: Node) -> Node:
    """Merge a template over templateDefaults."""
    return _with_merged_tolerations(merge_fields(defaults, template), defaults, template, is_clean=False)


def merge_specs(base: Node, override: Node, argo: ArgoInstallation) -> Node:
    """Merge two WorkflowSpecs. Each parameter and each hook comes whole from one of them."""
    if not (base.entries and override.entries):
        return merge_fields(base, override)
    parameters: dict[str, Node] = {}
    for parameter in (*base["arguments"]["parameters"].items, *override["arguments"]["parameters"].items):
        if parameter["value"] or parameter["valueFrom"] or parameter["name"].text not in parameters:
            parameters[parameter["name"].text] = parameter
    taken_whole = {
        "arguments": {"parameters": list(parameters.values())},
        "hooks": {**base["hooks"].entries, **override["hooks"].entries},
    }
    is_clean = argo.has("clean-spec-merge")
    merged = _with_merged_tolerations(merge_fields(base, override), base, override, is_clean)
    name = "templateDefaults"
    defaults = _with_merged_tolerations(merged[name], base[name], override[name], is_clean)
    return updated(merged, {**taken_whole, name: defaults or None})


def unmergeable_toleration(base: Node, override: Node) -> Node | None:
    """Return a toleration with no key, if both mappings have tolerations. Argo then fails to merge them."""
    lower, upper = base["tolerations"].items, override["tolerations"].items
    keyless = (item for item in (*upper, *lower) if item.entries and not item["key"].text)
    return next(keyless, None) if lower and upper else None


def displaced_fields(written: Node, merged: Node) -> Iterator[Label]:
    """Point at each field of a template's toleration that the merge has left in one with another key."""
    for own, item in zip(written["tolerations"].items, merged["tolerations"].items, strict=False):
        key = item["key"].text
        for name, value in own.entries.items() if own["key"].text != key else ():
            if item[name] is value:
                yield value.label(
                    f'Argo\'s merge with templateDefaults copies this to the toleration for "{key}"'
                )


def _with_merged_tolerations(merged: Node, base: Node, override: Node, is_clean: bool) -> Node:
    """Merge the tolerations as Kubernetes' strategic merge does, where repeated keys and order matter."""
    lower, upper = base["tolerations"].items, override["tolerations"].items
    if not (lower and upper):
        return merged
    by_key: dict[str, list[Node]] = {}
    for item in lower:
        by_key.setdefault(item["key"].text, []).append(item)
    lower_positions = {key: position for position, key in enumerate(by_key)}
    for item in upper:
        # Each goes into the first with its key, so the effects of two with one key do not add up.
        first, *others = by_key.get(item["key"].text) or [item]
        by_key[item["key"].text] = [merge_fields(first, item), *others]

    upper_keys = dict.fromkeys(item["key"].text for item in upper)
    inherited = deque(key for key in lower_positions if key not in upper_keys)
    keys = []
    for key in upper_keys:
        while inherited and lower_positions[inherited[0]] < lower_positions.get(key, -1):
            keys.append(inherited.popleft())
        keys.append(key)
    items = [item for key in (*keys, *inherited) for item in by_key[key]]
    if not is_clean:
        # Argo decodes the result over the old list, so an item keeps fields of the one it displaces.
        items[: len(upper)] = map(merge_fields, upper, items)
    return updated(merged, {"tolerations": build(items, override["tolerations"])})


def _without_empty_fields(node: Node) -> Node:
    """Drop null and empty fields. Argo merges parsed structs, so such a field overrides nothing."""
    if not isinstance(node, Map):
        return node
    entries = {
        key: value if key in _STRING_MAPS else _without_empty_fields(value)
        for key, value in node.entries.items()
        if value.text or value.items or isinstance(value, Map)
    }
    return Map(node.source, node.start, node.end, entries, {key: node.keys[key] for key in entries})
