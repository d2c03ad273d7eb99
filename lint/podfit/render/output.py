"""What the two kinds of render share: units that load once, and a look through their objects."""

from collections.abc import Callable, Iterator
from threading import Lock

from msgspec import Struct

from podfit.model.observation import Skipped
from podfit.model.record import field
from podfit.render.layout import ProjectPaths
from podfit.syntax.resource import Contents
from podfit.syntax.tree import Node, Scalar


class RenderUnit(Struct, eq=False):
    layout: ProjectPaths
    path: str
    inputs: frozenset[str]
    render: Callable[[], Contents]
    _contents: Contents | None = None
    _stamps: list[object] = field(default_factory=list)
    _lock: Lock = field(default_factory=Lock)

    def load(self) -> Contents:
        with self._lock:
            if self._contents is None:
                self._stamps = list(map(self.layout.stamp, self.inputs))
                self._contents = self.render()
            return self._contents

    def forget_if_changed(self) -> None:
        with self._lock:
            if self._contents and self._stamps != list(map(self.layout.stamp, self.inputs)):
                self._contents = None


def skipped(path: str, reason: str, render: bool = True) -> Contents:
    return Contents(observations=[Skipped(path, reason, render)])


def scalars(node: Node, way: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Scalar]]:
    """Every scalar value, with the keys that lead to it."""
    if isinstance(node, Scalar):
        yield way, node
    for key, value in node.entries.items():
        yield from scalars(value, (*way, key))
    for item in node.items:
        yield from scalars(item, way)
