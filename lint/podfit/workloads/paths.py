"""Follows the paths by which a table's row points into an object, such as `spec.workers.*.template`."""

from fnmatch import fnmatchcase

from podfit.data.kinds import OneOrMore, as_tuple
from podfit.model.record import Record
from podfit.syntax.tree import Node


class Place(Record):
    """Holds a node together with its path from the top of its object."""

    node: Node
    parent: "Place | None" = None
    # This is the node's key in its parent, or `*` for a list item.
    step: str = ""
    # If a wildcard matched the node, this is its name or its key.
    wildcard_name: Node | None = None

    @property
    def lineage(self) -> list["Place"]:
        """Return the places from the top of the object down to this one."""
        return [*self.parent.lineage, self] if self.parent else [self]

    @property
    def path(self) -> str:
        """Return the path as messages show it, such as `spec.workers[].template`."""
        return ".".join(place.step for place in self.lineage[1:]).replace(".*", "[]")

    @property
    def key(self) -> Node:
        """Return the node to point at: the key, or the start of a list item."""
        return self.parent.node.key(self.step) if self.parent and self.step != "*" else self.node.head

    def child(self, key: str) -> "Place":
        return Place(self.node[key], self, key)

    def all(self, path: str) -> list["Place"]:
        """Return every value that is set at `path`. `.` is this place, and a leading `/` is the top."""
        places = [self.lineage[0] if path.startswith("/") else self]
        for step in filter(None, path.removeprefix("/").split(".")):
            places = [child for place in places for child in place._children(step)]
        return places

    def first(self, paths: OneOrMore) -> "Place | None":
        """Return the first value that is set at any of the paths."""
        for path in as_tuple(paths):
            if places := self.all(path):
                return places[0]
        return None

    def _children(self, step: str) -> list["Place"]:
        node = self.node
        if "*" not in step:
            return [self.child(step)] if node.entries.get(step) else []
        if node.items and step == "*":
            return [
                Place(item, self, "*", wildcard_name=item["name"] or item["groupName"])
                for item in node.items
                if item
            ]
        return [
            Place(value, self, key, wildcard_name=node.key(key))
            for key, value in node.entries.items()
            if value and fnmatchcase(key, step)
        ]
