"""Describes the pieces of a build: where its objects come from, what changes them, and what is in the way."""

from typing import Literal

from podfit.model.observation import Skipped
from podfit.model.record import Record
from podfit.model.skip_cause import SkipCause
from podfit.model.source import Source
from podfit.render.remote import Absence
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
    # The piece would be built if this source were on the machine.
    source: Source | None = None

    @classmethod
    def of(cls, at: Node, absence: Absence) -> "Problem":
        return cls(at, absence.reason, absence.cause, source=absence.source)

    def as_skip(self, path: str) -> Skipped:
        return Skipped(
            path,
            self.reason,
            render=True,
            cause=self.cause,
            span=self.at.head.span,
            may_cure=self.may_cure,
            source=self.source,
        )
