"""Describes the pieces of a build: where its objects come from, what changes them, and what is in the way."""

from typing import Literal

from podfit.model.observation import Skipped
from podfit.model.record import Record
from podfit.model.skip_cause import SkipCause
from podfit.syntax.tree import Node


class Part(Record):
    """Stands for one source of objects."""

    source: Literal["file", "generator", "chart", "missing"]
    # A chart's objects are staged under this path, though the project has no such file.
    path: str = ""
    # A generator makes one object of this kind, and has its `name` and `namespace`.
    kind: str = ""
    generator: Node | None = None


class Layer(Record):
    """Holds a kustomization or a built-in plugin's config as one step of a build."""

    root: Node
    folder: str
    # The layer acts on the objects from these positions of `Overlay.parts`.
    scope: range
    is_plugin: bool = False


class Problem(Record):
    """Says why an overlay, or a piece of one, is not built."""

    at: Node
    reason: str
    cause: SkipCause
    may_cure: bool = False

    def as_skip(self, path: str) -> Skipped:
        span = self.at.head.span
        return Skipped(path, self.reason, render=True, cause=self.cause, span=span, may_cure=self.may_cure)
