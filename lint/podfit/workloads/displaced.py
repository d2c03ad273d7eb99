"""Argo and Tekton take a node selector whole from one level, so the keys of the other levels are lost."""

from podfit.model.platform import PLATFORM_LABELS, stable_label
from podfit.model.span import Label
from podfit.syntax.tree import Node


def lost_keys(spec: Node, *levels: Node) -> tuple[Label, ...]:
    """The platform labels that `levels` select on, and the pod with this `spec` does not."""
    kept = set(map(stable_label, spec["nodeSelector"].entries))
    return tuple(
        key.label("this does not reach the pod: a nearer nodeSelector replaces this one whole")
        for level in (levels if kept else ())
        for name, key in level["nodeSelector"].keys.items()
        if stable_label(name) in PLATFORM_LABELS and stable_label(name) not in kept
    )
