"""How Argo lays a workflow over its template and its defaults, and a template over `templateDefaults`."""

from podfit.syntax.transform import merge, updated
from podfit.syntax.tree import Map, Node

_MERGE_KEYS = {
    **dict.fromkeys(("templates", "tasks", "parameters", "artifacts"), "name"),
    **dict.fromkeys(("sidecars", "initContainers", "volumes"), "name"),
    "tolerations": "key",
    "volumeMounts": "mountPath",
}
# In these an empty string is a value. In Argo's structs it is an absent field.
_STRING_MAPS = ("nodeSelector", "labels", "annotations")


def overlaid(lower: Node, higher: Node) -> Node:
    if not lower.entries:
        return higher
    return merge(lower, _without_empty_fields(higher), _MERGE_KEYS) if higher.entries else lower


def overlaid_spec(lower: Node, higher: Node) -> Node:
    """As `overlaid`, but a parameter or a hook comes whole from one side."""
    if not (lower.entries and higher.entries):
        return overlaid(lower, higher)
    parameters: dict[str, Node] = {}
    for parameter in (*lower["arguments"]["parameters"].items, *higher["arguments"]["parameters"].items):
        if parameter["value"] or parameter["valueFrom"] or parameter["name"].text not in parameters:
            parameters[parameter["name"].text] = parameter
    whole = {
        "arguments": {"parameters": list(parameters.values())},
        "hooks": {**lower["hooks"].entries, **higher["hooks"].entries},
    }
    return updated(overlaid(lower, higher), whole)


def _without_empty_fields(node: Node) -> Node:
    """Argo merges parsed structs, so a null or an empty field removes nothing."""
    if not isinstance(node, Map):
        return node
    entries = {
        key: value if key in _STRING_MAPS else _without_empty_fields(value)
        for key, value in node.entries.items()
        if value.text or value.items or isinstance(value, Map)
    }
    return Map(node.source, node.start, node.end, entries, {key: node.keys[key] for key in entries})
