"""Finds a field of the wrong shape. A node answers any question, so a reader would take it for empty."""

from collections.abc import Mapping
from typing import Literal

from podfit.model.record import Record
from podfit.syntax.tree import Node

# A list holds the shape of its items. In a mapping, the key "*" stands for any key that is not listed.
Shape = Literal["text", "any"] | list["Shape"] | Mapping[str, "Shape"]

TEXTS: Shape = ["text"]
MAPPINGS: Shape = [{}]
PATCHES: Shape = [{"patch": "text", "target": {"*": "text"}}]


class Misshapen(Record, eq=False, order=False):
    # This is the field's key, or the item of a list.
    at: Node
    value: Node
    # This is a sentence such as "`patches` is a mapping; write a list".
    problem: str


def misshapen(node: Node, shape: Shape, name: str = "", at: Node | None = None) -> Misshapen | None:
    """Return the first field that lacks its shape. A null is as good as a field that is left out."""
    if not node or shape == "any":
        return None
    wanted = "string" if isinstance(shape, str) else "list" if isinstance(shape, list) else "mapping"
    if wanted != (node.kind if node.kind in ("list", "mapping") else "string"):
        return Misshapen(at or node.head, node, f"`{name}` is a {node.kind}; write a {wanted}")
    if isinstance(shape, str):
        return None
    if isinstance(shape, list):
        inner = (misshapen(item, shape[0], f"{name}[{position}]") for position, item in enumerate(node.items))
    else:
        inner = (
            misshapen(
                value, shape.get(key, shape.get("*", "any")), f"{name}.{key}".lstrip("."), node.key(key)
            )
            for key, value in node.entries.items()
        )
    return next(filter(None, inner), None)
