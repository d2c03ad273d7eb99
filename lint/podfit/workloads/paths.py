"""The paths that rows of data use to point into an object: `spec.workers.*.template`."""

from collections.abc import Sequence
from fnmatch import fnmatchcase

from podfit.model.record import Record
from podfit.syntax.tree import Node


class Place(Record):
    """A node, and the way to it from the top of its object."""

    node: Node
    parent: "Place | None" = None
    # A key, or `*` for a list item.
    step: str = ""
    # Where a wildcard chose it: its name or its key.
    chosen: Node | None = None

    @property
    def way(self) -> list["Place"]:
        """From the top of the object down to here."""
        return [*self.parent.way, self] if self.parent else [self]

    @property
    def path(self) -> str:
        return ".".join(place.step for place in self.way[1:]).replace(".*", "[]")

    @property
    def key(self) -> Node:
        return self.parent.node.key(self.step) if self.parent and self.step != "*" else self.node.head

    def child(self, key: str) -> "Place":
        return Place(self.node[key], self, key)

    def all(self, path: str) -> list["Place"]:
        """Every value that is set at `path`. `.` is this place, and a leading `/` the top of the object."""
        places = [self.way[0] if path.startswith("/") else self]
        for step in filter(None, path.removeprefix("/").split(".")):
            places = [found for place in places for found in place._down(step)]
        return places

    def first(self, paths: str | Sequence[str]) -> "Place | None":
        return next((found for path in listed(paths) for found in self.all(path)), None)

    def _down(self, step: str) -> list["Place"]:
        node = self.node
        if "*" not in step:
            return [self.child(step)] if node.entries.get(step) else []
        if node.items and step == "*":
            return [Place(item, self, "*", item["name"] or item["groupName"]) for item in node.items if item]
        return [
            Place(value, self, key, node.key(key))
            for key, value in node.entries.items()
            if value and fnmatchcase(key, step)
        ]


def listed(value: str | Sequence[str]) -> Sequence[str]:
    return [value] if isinstance(value, str) else value
