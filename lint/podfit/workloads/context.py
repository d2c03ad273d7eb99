"""What a front end may ask about the world around an object."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

from podfit.config.cluster import Cluster
from podfit.config.loading import Config
from podfit.files.files import Files
from podfit.model.observation import Unresolved
from podfit.model.record import Record, replace
from podfit.model.span import Label, has_placeholder
from podfit.project.index import Index
from podfit.project.units import Unit
from podfit.render.layout import ProjectPaths
from podfit.render.programs import Programs
from podfit.syntax.allowance import Allowance
from podfit.syntax.embedded import embedded_documents
from podfit.syntax.resource import Resource, resources_in
from podfit.syntax.tree import Node

_T = TypeVar("_T")


class Context(Record):
    config: Config
    cluster: Cluster
    files: Files
    programs: Programs
    index: Index
    # This file or render holds the object.
    unit: Unit
    # `once` keeps its results here until a file changes.
    memory: dict[object, Any]

    @property
    def paths(self) -> ProjectPaths:
        return ProjectPaths(self.files)

    def once(self, compute: Callable[["Context"], _T]) -> _T:
        """Return a result that all units of this cluster share. `compute` must not use `unit`."""
        return self.files.reads.remember(self.memory, compute, lambda: _shared(compute, self))

    def once_for(self, unit: Unit, compute: Callable[["Context"], _T]) -> _T:
        """Like `once`, for a result that belongs to one unit. `compute` gets a context for that unit."""
        return self.files.reads.remember(
            self.memory, (compute, unit), lambda: _shared(compute, replace(self, unit=unit))
        )

    def resolve(self, group: str, kinds: Sequence[str], name: Node, near: Resource) -> Resource | Unresolved:
        """Return the object that `name` refers to from `near`, or why there is none."""
        if not name.text or has_placeholder(name.text):
            return Unresolved(name.head.span, f"the name of this {kinds[0]} is only known at run time")
        nearest = self.index.find(group, kinds, name.text, near, self.unit)
        if len(nearest) == 1:
            return nearest[0]
        problem = "is defined in several files that are equally near" if nearest else "is not in the project"
        return Unresolved(name.span, f'{kinds[0]} "{name.text}" {problem}')


def _shared(compute: Callable[[Context], _T], context: Context) -> _T:
    # Shared work has an allowance of its own, since which object asks for it first is chance.
    with Allowance().for_object(characters=0):
        return compute(context)


def inner_resources(root: Node, outer: Resource, *way: Label) -> Iterator[Resource]:
    """Yield the objects in a tree or a text, which `outer` creates. `way` leads from `outer` to them."""
    for tree in [document.root for document in embedded_documents(root)] if root.text else (root,):
        for resource in resources_in(tree, outer.path, outer.owner_files):
            yield replace(resource, trail=(*outer.trail, *way), default_namespace=outer.namespace)
