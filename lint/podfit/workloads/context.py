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
from podfit.syntax.resource import Resource, resources_in
from podfit.syntax.tree import Node

_T = TypeVar("_T")


class Context(Record):
    config: Config
    cluster: Cluster
    files: Files
    index: Index
    # The file or render that holds the object.
    unit: Unit
    memory: dict[object, Any]

    def once(self, compute: Callable[["Context"], _T]) -> _T:
        """Its result for this cluster, kept until the project changes. `compute` must not use `unit`."""
        if compute not in self.memory:
            self.memory[compute] = compute(self)
        result: _T = self.memory[compute]
        return result

    def once_for(self, unit: Unit, compute: Callable[["Context"], _T]) -> _T:
        """Like `once`, for a result that belongs to one unit. `compute` gets a context for that unit."""
        if (compute, unit) not in self.memory:
            self.memory[compute, unit] = compute(replace(self, unit=unit))
        result: _T = self.memory[compute, unit]
        return result

    def resolve(self, group: str, kinds: Sequence[str], name: Node, near: Resource) -> Resource | Unresolved:
        """The object that `name` refers to from `near`, or why there is none."""
        if not name.text or has_placeholder(name.text):
            return Unresolved(name.head.span, f"the name of this {kinds[0]} is only known at run time")
        found = self.index.find(group, kinds, name.text, near, self.unit)
        if len(found) == 1:
            return found[0]
        problem = "is defined in several files that are equally near" if found else "is not in the project"
        return Unresolved(name.span, f'{kinds[0]} "{name.text}" {problem}')


def inner_resources(root: Node, outer: Resource, *way: Label) -> Iterator[Resource]:
    """The objects at `root`, which `outer` creates. `way` leads from `outer` to them."""
    for resource in resources_in(root, outer.path, outer.owner_files):
        yield replace(resource, trail=(*outer.trail, *way), default_namespace=outer.namespace)
