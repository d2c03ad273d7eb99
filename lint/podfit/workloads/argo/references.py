"""Finds the objects in the project that refer to a WorkflowTemplate or ClusterWorkflowTemplate."""

from collections.abc import Iterator, Sequence
from itertools import chain

from podfit.model.record import Record
from podfit.project.units import Unit
from podfit.syntax.embedded import embedded_documents
from podfit.syntax.resource import Resource
from podfit.syntax.tree import Node
from podfit.workloads.argo.created_objects import created_by_event
from podfit.workloads.argo.templates import EVENT_KINDS, GROUP, KINDS, referenced_kind
from podfit.workloads.context import Context

_REFERENCE_FIELDS = ("templateRef", "workflowTemplateRef")
# Text with none of these words holds no reference, so it need not be parsed or rendered.
_REFERENCE_WORDS = (*_REFERENCE_FIELDS, "submit-from")

# An object is identified by its file, kind and name.
_ObjectId = tuple[str, str, str]


class _TemplateReference(Record):
    # This is "templateRef" or "workflowTemplateRef".
    field: str
    kind: str
    name: str


def is_referenced(target: Resource, context: Context, fields: Sequence[str] = _REFERENCE_FIELDS) -> bool:
    """Return whether another object refers to `target` in one of these fields."""
    return next(_referring_units(target, context, fields), None) is not None


def template_ref_callers(target: Resource, context: Context) -> Iterator[Resource]:
    """Yield the objects that name `target` in a templateRef. For a Sensor, yield what it creates."""
    wanted = _TemplateReference("templateRef", target.kind, target.name)
    for unit in dict.fromkeys(_referring_units(target, context, ["templateRef"])):
        for resource in _argo_objects(unit):
            if wanted in _references_in(resource):
                yield from (caller for caller in _workflows_of(resource) if caller is not target)


def _referring_units(target: Resource, context: Context, fields: Sequence[str]) -> Iterator[Unit]:
    """Yield the units that refer to `target`, nearest first. A unit may come more than once."""
    wanted = {(_object_id(target), field) for field in fields}
    candidates = context.index.naming(KINDS, target.name)
    # A caller is likely to be near. Finding it early spares parsing the callers of others with this name.
    folder = target.path[: target.path.rfind("/") + 1]
    nearby = (unit for unit in candidates if unit.path.startswith(folder))
    for unit in chain([context.unit], nearby, candidates):
        if not wanted.isdisjoint(context.once_for(unit, _referenced_objects)):
            yield unit


def _referenced_objects(context: Context) -> set[tuple[_ObjectId, str]]:
    """Return each object that the context's unit refers to, with the field that does so."""
    texts = map(context.files.text, context.unit.inputs)
    if not any(word in text for text in texts for word in _REFERENCE_WORDS):
        return set()
    return {
        (_object_id(target), reference.field)
        for resource in _argo_objects(context.unit)
        for reference in set(_references_in(resource))
        for target in context.index.find(GROUP, (reference.kind,), reference.name, resource, context.unit)
        if _object_id(target) != _object_id(resource)
    }


def _references_in(resource: Resource) -> Iterator[_TemplateReference]:
    """Yield the references at any depth, including those in the manifests of resource templates."""
    pending: list[Node] = [resource.node["spec"]]
    if resource.kind in EVENT_KINDS:
        pending = [workflow.node for workflow in _workflows_of(resource)]
    while pending:
        node = pending.pop()
        pending += node.items
        for key, value in node.entries.items():
            if key in _REFERENCE_FIELDS:
                yield _TemplateReference(key, referenced_kind(value), value["name"].text)
            elif key == "manifest" and any(field in value.text for field in _REFERENCE_FIELDS):
                pending += (document.root for document in embedded_documents(value))
            elif not value.text:
                pending.append(value)


def _workflows_of(resource: Resource) -> list[Resource]:
    """Return what a Sensor or WorkflowEventBinding creates, or else the object itself."""
    if resource.kind not in EVENT_KINDS:
        return [resource]
    return [created for created in created_by_event(resource) if isinstance(created, Resource)]


def _argo_objects(unit: Unit) -> Iterator[Resource]:
    for resource in unit.load().resources:
        if resource.group == GROUP and resource.kind in KINDS and resource.role != "patch":
            yield resource


def _object_id(resource: Resource) -> _ObjectId:
    return resource.path, resource.kind, resource.name
