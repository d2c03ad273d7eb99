"""Reads the values of a release whose chart is not on this machine."""

from podfit.apps.common import listed_document
from podfit.files.files import Files
from podfit.render.requests import ReleaseSettings
from podfit.syntax.transform import build, merge
from podfit.syntax.tree import Node


def merged_values(settings: ReleaseSettings, at: Node, files: Files) -> tuple[Node, bool]:
    """Return the values, merged as helm merges them, and whether every layer could be read."""
    layers = settings.layers(lambda path: listed_document(files, "", path))
    values = build({}, at)
    for layer in layers:
        if layer and layer.entries:
            values = merge(values, layer, {})
    # A layer that is a string, such as a placeholder, stands for values that cannot be read.
    return values, not any(layer is None or layer.text for layer in layers)
