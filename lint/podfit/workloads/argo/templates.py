"""The shape of templates: their types, and the calls that they make."""

from collections.abc import Iterator

from podfit.syntax.resource import Resource
from podfit.syntax.tree import Node

GROUP = "argoproj.io"
LIBRARY_KINDS = ("WorkflowTemplate", "ClusterWorkflowTemplate")
EVENT_KINDS = ("WorkflowEventBinding", "Sensor", "EventSource")
KINDS = ("Workflow", "CronWorkflow", *LIBRARY_KINDS, *EVENT_KINDS)

POD_TYPES = ("container", "containerSet", "script", "resource", "data")
AGENT_TYPES = ("http", "plugin")
BOUNDARY_TYPES = ("steps", "dag")
# What a pod takes whole from the first of its template, its boundary and its workflow that has it.
SCHEDULING_FIELDS = ("nodeSelector", "affinity", "tolerations")
# In the order in which Argo tests them.
_TYPES = ("container", "containerSet", "steps", "dag", "script", "resource", "data", "suspend", *AGENT_TYPES)


def type_of(template: Node) -> str:
    return next((name for name in _TYPES if template.entries.get(name)), "")


def written_spec(resource: Resource) -> Node:
    spec = resource.node["spec"]
    return spec["workflowSpec"] if resource.kind == "CronWorkflow" else spec


def by_name(spec: Node) -> dict[str, Node]:
    return {template["name"].text: template for template in reversed(spec["templates"].items)}


def library_kind(reference: Node) -> str:
    return LIBRARY_KINDS[reference["clusterScope"].is_true]


def steps_of(template: Node) -> Iterator[Node]:
    """Its steps or its DAG's tasks."""
    for group in template["steps"].items:
        yield from group.items or (group,)
    yield from template["dag"]["tasks"].items


def calls_of(template: Node) -> Iterator[Node]:
    """Everything in it that has a `template`, `templateRef` or `inline`."""
    for step in steps_of(template):
        yield step
        yield from step["hooks"].entries.values()


def called_names(template: Node) -> Iterator[str]:
    """The templates of the same object that it names, whether or not those calls ever run."""
    for call in calls_of(template):
        yield from (call[key].text for key in ("template", "onExit") if call[key].text)
        if call["inline"]:
            yield from called_names(call["inline"])
