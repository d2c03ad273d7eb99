"""The workflows and objects that a Sensor or a WorkflowEventBinding submits, and the pods of Argo Events."""

import re
from collections.abc import Iterator, Sequence
from itertools import zip_longest

from podfit.config.cluster import Cluster
from podfit.model.observation import Unresolved
from podfit.model.pod import Injection, SelectorSite
from podfit.syntax.embedded import embedded
from podfit.syntax.limits import MAX_DEPTH
from podfit.syntax.resource import Resource
from podfit.syntax.transform import build, picked, updated
from podfit.syntax.tree import Map, Node, Seq
from podfit.workloads.argo.tags import run_time_value
from podfit.workloads.argo.templates import GROUP, LIBRARY_KINDS, SCHEDULING_FIELDS
from podfit.workloads.context import inner_resources
from podfit.workloads.draft import Draft

# The operations that create an object from the trigger's source. The first is the default.
_OPERATIONS = {"argoWorkflow": ("submit", "submit-from"), "k8s": ("create", "update")}
_UNESCAPED_DOT = re.compile(r"(?<!\\)\.")


def submitted_by_event(resource: Resource) -> Iterator[Resource | Unresolved]:
    spec = resource.node["spec"]
    if resource.kind == "WorkflowEventBinding":
        submit = spec["submit"]
        if submit["workflowTemplateRef"]:
            root = _workflow(resource.name_node, submit["workflowTemplateRef"], submit["arguments"])
            yield from inner_resources(root, resource)
        return
    for trigger in spec["triggers"].items:
        for one in (trigger, trigger["dlqTrigger"]):
            for kind, operations in _OPERATIONS.items():
                action = one["template"][kind]
                if action and (action["operation"].text or operations[0]) in operations:
                    yield from _triggered(resource, one, kind)


def own_pod(owner: Resource, cluster: Cluster) -> Iterator[Draft | Unresolved]:
    """Its image is a setting of the Argo Events controller, so only a placement of its own is judged."""
    template, at = owner.node["spec"]["template"], owner.name_node
    if not (template["nodeSelector"] or template["affinity"]):
        if any(pool.platform.os == "windows" for pool in cluster.pools):
            yield Unresolved(
                at.span, f"this {owner.kind}'s own pod is not judged without spec.template.nodeSelector"
            )
        return
    spec = updated(picked(template, SCHEDULING_FIELDS), {"containers": build([{"name": "main"}], at)})
    why = f"Argo Events runs this {owner.kind} in a pod of its own image"
    yield Draft(
        owner.title,
        owner,
        at,
        spec,
        template["metadata"],
        trail=owner.trail,
        site=SelectorSite(template.span, ("nodeSelector",)),
        injections={"main": Injection("the image of Argo Events", why, only_os="linux")},
    )


def _triggered(sensor: Resource, trigger: Node, kind: str) -> Iterator[Resource | Unresolved]:
    template = _with_event_data(trigger["template"], trigger["parameters"])
    action = template[kind]
    source = action["source"]
    root = _with_event_data(source["resource"] or embedded(source["inline"]), action["parameters"])
    if action["operation"].text == "submit-from":
        name, named_kind = root["metadata"]["name"], root["kind"].text.lower()
        if named_kind not in map(str.lower, LIBRARY_KINDS):
            # A CronWorkflow is judged where it is defined.
            return
        reference = build({"name": name, "clusterScope": named_kind.startswith("cluster")}, name)
        root = _workflow(name, reference, build(None, name))
    root = _with_arguments(root, action["args"].items)
    way = (template["name"] or template).label("this trigger creates it")
    objects = list(inner_resources(root, sensor, way))
    yield from objects
    if not objects:
        yield Unresolved(action.key("source").span, "what this trigger creates is not written in the Sensor")


def _workflow(name: Node, reference: Node, arguments: Node) -> Node:
    spec = {"workflowTemplateRef": reference, "arguments": arguments}
    return build(
        {"apiVersion": f"{GROUP}/v1alpha1", "kind": "Workflow", "metadata": {"name": name}, "spec": spec},
        name,
    )


def _with_arguments(root: Node, words: Sequence[Node]) -> Node:
    """With what `argo submit -p NAME=VALUE --entrypoint NAME` sets."""
    options = list(_options(words))
    if not options or root["kind"].text != "Workflow":
        return root
    spec = root["spec"]
    parameters, entrypoint = [*spec["arguments"]["parameters"].items], spec["entrypoint"]
    for flag, word in options:
        name, _, value = word.text.partition("=")
        if flag == "--entrypoint":
            entrypoint = word
        else:
            parameters.append(build({"name": name, "value": value}, word))
    changes = {"arguments": {"parameters": parameters}, "entrypoint": entrypoint}
    return updated(root, {"spec": updated(spec, changes)})


def _options(words: Sequence[Node]) -> Iterator[tuple[str, Node]]:
    for word, following in zip_longest(words, words[1:]):
        flag, equals, value = word.text.partition("=")
        if flag in ("-p", "--parameter", "--entrypoint") and (equals or following):
            yield flag, build(value, word) if equals else following


def _with_event_data(root: Node, parameters: Node) -> Node:
    """Whatever an event overwrites is unknown."""
    for parameter in parameters.items:
        path = [part.replace("\\.", ".") for part in _UNESCAPED_DOT.split(parameter["dest"].text)]
        # The object's name means nothing to its pods, and is what reports call it by.
        is_name = path in (["metadata", "name"], ["metadata", "generateName"]) and root["spec"]
        if root and parameter["dest"].text and len(path) < MAX_DEPTH and not is_name:
            root = _overwritten(root, path, run_time_value(parameter["dest"]))
    return root


def _overwritten(node: Node, path: Sequence[str], value: Node) -> Node:
    if not path:
        return value
    step, rest = path[0], path[1:]
    if isinstance(node, Seq):
        items = [
            _overwritten(one, rest, value) if str(n) == step else one for n, one in enumerate(node.items)
        ]
        return Seq(node.source, node.start, node.end, items)
    holder = node if isinstance(node, Map) else build({}, value)
    return updated(holder, {step: _overwritten(node[step], rest, value)})
