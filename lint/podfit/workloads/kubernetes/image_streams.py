"""OpenShift replaces some images with what an image stream points at, so the written ones say nothing."""

import re

from podfit.syntax.embedded import embedded
from podfit.syntax.transform import updated
from podfit.syntax.tree import Node

_LISTS = ("containers", "initContainers")
_TRIGGERS = "image.openshift.io/triggers"
_RESOLVE_NAMES = "alpha.image.policy.openshift.io/resolve-names"
_FIELD_PATH = re.compile(
    r"""(containers|initContainers)\[(?:(\d{1,6})|\?\(@\.name ?==? ?["'](.+)["']\))\]\.image$"""
)


def without_streamed_images(spec: Node, owner: Node, metadata: Node) -> Node:
    """`spec` itself if no trigger or look-up touches it."""
    annotations = owner["metadata"]["annotations"]
    by_name = "*" in (annotations[_RESOLVE_NAMES].text, metadata["annotations"][_RESOLVE_NAMES].text)
    triggered = _triggered(spec, owner)
    if not (by_name or triggered):
        return spec

    def cleared(container: Node) -> Node:
        # Only a name of one part can be an image stream's.
        streamed = container["name"].text in triggered or (by_name and "/" not in container["image"].text)
        return updated(container, {"image": None}) if streamed else container

    return updated(spec, {key: list(map(cleared, spec[key].items)) for key in _LISTS if spec[key].items})


def _triggered(spec: Node, owner: Node) -> set[str]:
    names = {
        name.text
        for trigger in owner["spec"]["triggers"].items
        for name in trigger["imageChangeParams"]["containerNames"].items
    }
    annotation = owner["metadata"]["annotations"][_TRIGGERS]
    for trigger in embedded(annotation).items if annotation.text else annotation.items:
        if match := _FIELD_PATH.search(trigger["fieldPath"].text):
            by_position = spec[match[1]].items[int(match[2]) :][:1] if match[2] else ()
            names.update([match[3]] if match[3] else (found["name"].text for found in by_position))
    return names
