"""Merges specs and templates as Argo does.

Argo merges a workflow over its workflowTemplateRef and over workflowDefaults, and a template over
templateDefaults.
"""

from podfit.syntax.transform import merge, updated
from podfit.syntax.tree import Map, Node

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


def merge_specs(base: Node, override: Node) -> Node:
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
    return updated(merge_fields(base, override), taken_whole)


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
