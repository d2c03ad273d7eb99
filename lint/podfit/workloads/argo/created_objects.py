"""Finds the objects that a resource template, a Sensor or a WorkflowEventBinding creates."""

import re
from collections.abc import Iterator, Sequence
from itertools import zip_longest

from msgspec.structs import asdict

from podfit.model.observation import Unresolved
from podfit.model.span import Label
from podfit.syntax.embedded import embedded
from podfit.syntax.limits import MAX_DEPTH
from podfit.syntax.resource import Resource
from podfit.syntax.transform import build, updated
from podfit.syntax.tree import Map, Node, Seq
from podfit.workloads.argo.run import TemplateCall, WorkflowRun
from podfit.workloads.argo.tags import TagScope, run_time_value
from podfit.workloads.argo.templates import GROUP, WORKFLOW_TEMPLATE_KINDS
from podfit.workloads.context import inner_resources

# The manifest of a resource template with any other action may be partial.
_CREATING_ACTIONS = ("create", "apply", "replace")
# A workflow can create a workflow, even a copy of itself, so the chain needs a limit.
_MAX_GENERATIONS = 3
# For each type of trigger, these operations create an object. The first is the default.
_CREATING_OPERATIONS = {"argoWorkflow": ("submit", "submit-from"), "k8s": ("create", "update")}
_UNESCAPED_DOT = re.compile(r"(?<!\\)\.")


class _CreatedResource(Resource):
    """An object that another Argo object creates."""

    # This counts the resource templates on the way from the object in the file to this one.
    generation: int = 0


def _generation(resource: Resource) -> int:
    return resource.generation if isinstance(resource, _CreatedResource) else 0


def _objects_in(root: Node, creator: Resource, generation: int, *trail: Label) -> list[Resource]:
    objects = inner_resources(root, creator, *trail)
    return [_CreatedResource(**asdict(resource), generation=generation) for resource in objects]


def created_by_template(run: WorkflowRun, call: TemplateCall) -> Iterator[Resource | Unresolved]:
    """Yield the objects in the manifest of a resource template."""
    body, owner = call.template["resource"], run.owner
    action, manifest = call.scope.fill(body["action"]), body["manifest"]
    if action.value.known and action.text not in _CREATING_ACTIONS:
        return
    span = run.span_in_owner(body.key("manifestFrom" if "manifestFrom" in body else "manifest"), call.trail)
    if not (action.value.known and manifest.text):
        yield Unresolved(span, "what this template creates is only known at run time")
        return
    creation = body.key("manifest").label("creates this object")
    if creation in owner.trail:
        # This very manifest led to the owner, so its objects have been seen.
        return
    if _generation(owner) >= _MAX_GENERATIONS:
        yield Unresolved(span, f"workflows create each other more than {_MAX_GENERATIONS} deep")
        return
    # A template with no known caller may be given any input, so its defaults are not filled in.
    scope = TagScope({}) if run.is_definition else call.scope
    trail_from_owner = (*call.trail[len(owner.trail) :], creation)
    for root in scope.fill_and_parse(manifest):
        objects = _objects_in(root, owner, _generation(owner) + 1, *trail_from_owner)
        if call.runtime_unknowns or not objects:
            cause = "may never be created" if objects else "cannot be read before run time"
            yield Unresolved(span, f"the object in this manifest {cause}")
        else:
            yield from objects


def created_by_event(resource: Resource) -> Iterator[Resource | Unresolved]:
    """Yield the Workflow that a WorkflowEventBinding submits, or the objects of a Sensor's triggers."""
    spec = resource.node["spec"]
    if resource.kind == "WorkflowEventBinding":
        submit = spec["submit"]
        if submit["workflowTemplateRef"]:
            root = _workflow_from(submit["workflowTemplateRef"], resource.name_node, submit["arguments"])
            yield from _objects_in(root, resource, _generation(resource))
        return
    for main_trigger in spec["triggers"].items:
        for trigger in (main_trigger, main_trigger["dlqTrigger"]):
            for trigger_type, operations in _CREATING_OPERATIONS.items():
                action = trigger["template"][trigger_type]
                if action and (action["operation"].text or operations[0]) in operations:
                    yield from _created_by_trigger(resource, trigger, trigger_type)


def _created_by_trigger(
    sensor: Resource, trigger: Node, trigger_type: str
) -> Iterator[Resource | Unresolved]:
    template = _with_event_data(trigger["template"], trigger["parameters"])
    action = template[trigger_type]
    source = action["source"]
    root = _with_event_data(source["resource"] or embedded(source["inline"]), action["parameters"])
    if action["operation"].text == "submit-from":
        name, kind = root["metadata"]["name"], root["kind"].text.lower()
        if kind not in map(str.lower, WORKFLOW_TEMPLATE_KINDS):
            # A CronWorkflow is judged where it is defined.
            return
        reference = build({"name": name, "clusterScope": kind.startswith("cluster")}, name)
        root = _workflow_from(reference, name, build(None, name))
    root = _with_submit_options(root, action["args"].items)
    creation = (template["name"] or template).label("this trigger creates it")
    objects = _objects_in(root, sensor, _generation(sensor), creation)
    yield from objects
    if not objects:
        yield Unresolved(action.key("source").span, "what this trigger creates is not written in the Sensor")


def _workflow_from(reference: Node, name: Node, arguments: Node) -> Node:
    """Build the Workflow that submits a WorkflowTemplate."""
    spec = {"workflowTemplateRef": reference, "arguments": arguments}
    return build(
        {"apiVersion": f"{GROUP}/v1alpha1", "kind": "Workflow", "metadata": {"name": name}, "spec": spec},
        name,
    )


def _with_submit_options(workflow: Node, args: Sequence[Node]) -> Node:
    """Apply the options of `argo submit -p NAME=VALUE --entrypoint NAME`."""
    options = list(_submit_options(args))
    if not options or workflow["kind"].text != "Workflow":
        return workflow
    spec = workflow["spec"]
    parameters, entrypoint = [*spec["arguments"]["parameters"].items], spec["entrypoint"]
    for flag, argument in options:
        if flag == "--entrypoint":
            entrypoint = argument
        else:
            name, _, value = argument.text.partition("=")
            parameters.append(build({"name": name, "value": value}, argument))
    changes = {"arguments": {"parameters": parameters}, "entrypoint": entrypoint}
    return updated(workflow, {"spec": updated(spec, changes)})


def _submit_options(args: Sequence[Node]) -> Iterator[tuple[str, Node]]:
    for word, next_word in zip_longest(args, args[1:]):
        flag, equals, value = word.text.partition("=")
        if flag in ("-p", "--parameter", "--entrypoint") and (equals or next_word):
            yield flag, build(value, word) if equals else next_word


def _with_event_data(root: Node, parameters: Node) -> Node:
    """Make unknown each field that a trigger's parameters overwrite with data from the event."""
    for parameter in parameters.items:
        destination = parameter["dest"]
        path = [part.replace("\\.", ".") for part in _UNESCAPED_DOT.split(destination.text)]
        # The object keeps its written name, which does not affect its pods, and which reports need.
        is_name = path in (["metadata", "name"], ["metadata", "generateName"]) and root["spec"]
        if root and destination.text and len(path) < MAX_DEPTH and not is_name:
            root = _with_value_at(root, path, run_time_value(destination))
    return root


def _with_value_at(node: Node, path: Sequence[str], value: Node) -> Node:
    if not path:
        return value
    key, rest = path[0], path[1:]
    if isinstance(node, Seq):
        items = [
            _with_value_at(item, rest, value) if str(position) == key else item
            for position, item in enumerate(node.items)
        ]
        return Seq(node.source, node.start, node.end, items)
    mapping = node if isinstance(node, Map) else build({}, value)
    return updated(mapping, {key: _with_value_at(node[key], rest, value)})
