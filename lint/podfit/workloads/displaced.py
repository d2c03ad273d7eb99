"""Finds the selector keys that a pod loses because Argo and Tekton take one level's node selector whole."""

from podfit.model.platform import PLATFORM_LABELS, stable_label
from podfit.model.span import Label
from podfit.syntax.tree import Node


def lost_keys(pod_spec: Node, *levels: Node) -> tuple[Label, ...]:
    """Mark each platform label that the node selector of one of `levels` has, and the pod's lacks."""
    selected = set(map(stable_label, pod_spec["nodeSelector"].entries))
    if not selected:
        return ()
    return tuple(
        key.label("this does not reach the pod: a nearer nodeSelector replaces this one whole")
        for level in levels
        for name, key in level["nodeSelector"].keys.items()
        if stable_label(name) in PLATFORM_LABELS and stable_label(name) not in selected
    )
