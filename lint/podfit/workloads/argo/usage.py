"""Whether the project refers to a WorkflowTemplate."""

from collections.abc import Iterator, Sequence
from itertools import chain

from podfit.project.units import Unit
from podfit.syntax.embedded import embedded_documents
from podfit.syntax.resource import Resource
from podfit.syntax.tree import Node
from podfit.workloads.argo.events import submitted_by_event
from podfit.workloads.argo.templates import EVENT_KINDS, GROUP, KINDS, library_kind
from podfit.workloads.context import Context

_FIELDS = ("templateRef", "workflowTemplateRef")

# A definition's file, kind and name.
_Identity = tuple[str, str, str]


def is_used(library: Resource, context: Context, fields: Sequence[str] = _FIELDS) -> bool:
    """Whether one of these fields of another object leads to it."""
    return any(True for _ in _using_units(library, context, fields))


def callers(library: Resource, context: Context) -> Iterator[Resource]:
    """The objects that name it in a templateRef, with those inside a Sensor in its place."""
    for unit in dict.fromkeys(_using_units(library, context, ["templateRef"])):
        for resource in _workflows(unit):
            if ("templateRef", library.kind, library.name) in _references(resource):
                inner = submitted_by_event(resource) if resource.kind in EVENT_KINDS else (resource,)
                yield from (one for one in inner if isinstance(one, Resource) and one is not library)


def _using_units(library: Resource, context: Context, fields: Sequence[str]) -> Iterator[Unit]:
    wanted = {(_identity(library), field) for field in fields}
    units = context.index.naming(KINDS, library.name)
    # Its users are likely to be near, which spares reading those of its namesakes.
    folder = library.path[: library.path.rfind("/") + 1]
    for unit in chain([context.unit], (one for one in units if one.path.startswith(folder)), units):
        if not wanted.isdisjoint(context.once_for(unit, _targets)):
            yield unit


def _targets(context: Context) -> set[tuple[_Identity, str]]:
    return set(_resolved(context))


def _workflows(unit: Unit) -> Iterator[Resource]:
    found = unit.load().resources
    return (one for one in found if one.group == GROUP and one.kind in KINDS and one.role != "patch")


def _identity(resource: Resource) -> _Identity:
    return resource.path, resource.kind, resource.name


def _resolved(context: Context) -> Iterator[tuple[_Identity, str]]:
    texts = map(context.files.text, context.unit.inputs)
    if not any("emplateRef" in text or "submit-from" in text for text in texts):
        return
    for resource in _workflows(context.unit):
        for field, kind, name in set(_references(resource)):
            for target in context.index.find(GROUP, (kind,), name, resource, context.unit):
                if _identity(target) != _identity(resource):
                    yield _identity(target), field


def _references(resource: Resource) -> Iterator[tuple[str, str, str]]:
    pending: list[Node] = [resource.node["spec"]]
    if resource.kind in EVENT_KINDS:
        pending = [one.node for one in submitted_by_event(resource) if isinstance(one, Resource)]
    while pending:
        node = pending.pop()
        pending += node.items
        for key, value in node.entries.items():
            if key in _FIELDS:
                yield key, library_kind(value), value["name"].text
            elif key == "manifest" and "emplateRef" in value.text:
                pending += (document.root for document in embedded_documents(value))
            elif not value.text:
                pending.append(value)
