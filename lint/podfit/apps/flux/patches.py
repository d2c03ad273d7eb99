"""Reads the patches that a Kustomization or a post-renderer holds."""

import json

from podfit.syntax.transform import build
from podfit.syntax.tree import Node


def patches_in(spec: Node) -> list[Node]:
    """Return the patches as entries of a kustomization's `patches`."""
    patches = [*spec["patches"].items]
    # These two fields of the beta versions hold trees, whereas `patches` holds text.
    for patch in spec["patchesStrategicMerge"].items:
        patches.append(build({"patch": json.dumps(patch.plain())}, patch))
    for entry in spec["patchesJson6902"].items:
        patches.append(build({"patch": json.dumps(entry["patch"].plain()), "target": entry["target"]}, entry))
    return patches
