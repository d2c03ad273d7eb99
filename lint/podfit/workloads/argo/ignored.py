"""Placement that Argo never reads: at the wrong depth, or in a place that this release ignores.

An ignored field that only repeats what its pods get anyway misleads nobody, and is left alone.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence

from podfit.model.observation import Misplaced
from podfit.syntax.embedded import embedded
from podfit.syntax.resource import Resource
from podfit.syntax.transform import picked, updated
from podfit.syntax.tree import Node
from podfit.workloads.argo.installation import ArgoInstallation, installation
from podfit.workloads.argo.merging import overlaid
from podfit.workloads.argo.run import places
from podfit.workloads.argo.templates import (
    AGENT_TYPES,
    BOUNDARY_TYPES,
    LIBRARY_KINDS,
    POD_TYPES,
    SCHEDULING_FIELDS,
    by_name,
    calls_of,
    steps_of,
    type_of,
    written_spec,
)
from podfit.workloads.argo.usage import callers, is_used
from podfit.workloads.context import Context
from podfit.workloads.misplaced import malformed_placement, stray_placement

_PATCH_ONLY = ("nodeName", "runtimeClassName")
_TEMPLATE = "the template"


def misplaced(resource: Resource, context: Context) -> Iterator[Misplaced]:
    argo, spec = context.once(installation), written_spec(resource)
    home = "spec.workflowSpec" if resource.kind == "CronWorkflow" else "spec"
    yield from stray_placement(resource.node, "at the top of an object", home)
    yield from stray_placement(resource.node["metadata"], "in metadata", home)
    if resource.kind == "CronWorkflow":
        yield from stray_placement(resource.node["spec"], "in a CronWorkflow's own spec", home)
    yield from stray_placement(spec["podMetadata"], "in podMetadata", home)
    yield from stray_placement(spec["artifactGC"], "in artifactGC", f"{home}.artifactGC.podSpecPatch")
    yield from _in_level(spec, argo)
    yield from _in_patch(spec["artifactGC"], argo, "artifact-gc-patch")
    if resource.kind in LIBRARY_KINDS and not spec["entrypoint"]:
        yield from _left_behind(resource, context)
    if argo.has("template-defaults"):
        yield from _in_level(spec["templateDefaults"], argo)
    else:
        problem = f"has no effect here: {argo.title} has no templateDefaults"
        yield from _ignored(spec["templateDefaults"], problem, f"move it to {home}")
    for template in spec["templates"].items:
        yield from _in_template(template, spec, argo, inline=False)


def _left_behind(library: Resource, context: Context) -> list[Misplaced]:
    advice = "move it to the templates, or to the calling workflow"
    problem, spec = "is not brought along by a templateRef", written_spec(library)
    fields = _not_repeated(spec, [[one] for one in spec["templates"].items if type_of(one) in POD_TYPES])
    if not any(_ignored(spec, problem, advice, fields)) or is_used(library, context, ["workflowTemplateRef"]):
        return []
    users = [written_spec(caller) for caller in callers(library, context)]
    levels = [[user, user["templateDefaults"], *user["templates"].items] for user in users]
    return list(_ignored(spec, problem, advice, _not_repeated(spec, levels, fields))) if users else []


def _in_level(level: Node, argo: ArgoInstallation) -> Iterator[Misplaced]:
    """A spec or a template: it takes a pod's scheduling fields, but not all of them."""
    yield from malformed_placement(level)
    yield from stray_placement(level, "outside a podSpecPatch", "podSpecPatch", fields=_PATCH_ONLY)
    yield from _in_patch(level, argo, "pod-spec-patch")


def _in_patch(holder: Node, argo: ArgoInstallation, feature: str) -> Iterator[Misplaced]:
    if not places(holder["podSpecPatch"]):
        return
    if not argo.has(feature):
        problem = f"{argo.title} does not read this podSpecPatch"
        yield Misplaced(holder.key("podSpecPatch").span, problem, "use a later release", refused=False)
        return
    patch, top = embedded(holder["podSpecPatch"]), "the top of the patch"
    yield from malformed_placement(patch, refused=False)
    yield from stray_placement(
        patch["spec"], "under spec: the patch is itself a pod's spec", top, refused=False
    )
    for container in (*patch["containers"].items, *patch["initContainers"].items):
        yield from stray_placement(container, "inside a container", top, refused=False)


def _in_template(template: Node, spec: Node, argo: ArgoInstallation, inline: bool) -> Iterator[Misplaced]:
    kind = type_of(template)
    yield from _in_level(template, argo)
    yield from stray_placement(template["metadata"], "in metadata", _TEMPLATE)
    # A plugin's body is its own business.
    if kind and kind != "plugin":
        yield from stray_placement(template[kind], f"inside {kind}", _TEMPLATE)
    for holder in (template["sidecars"], template["initContainers"], template["containerSet"]["containers"]):
        for container in holder.items:
            yield from stray_placement(container, "inside a container", _TEMPLATE)
    if kind in AGENT_TYPES:
        advice = "move it to the workflow's spec" + (
            "" if argo.has("agent-placement") else ", from Argo v3.4.2"
        )
        fields = _not_repeated(template, [[spec]] if argo.has("agent-placement") else [])
        problem = f"has no effect on the agent pod, which runs {kind} templates"
        yield from _ignored(template, problem, advice, fields)
    if kind in BOUNDARY_TYPES:
        yield from _in_boundary(template, spec, argo, inline)
    for step in steps_of(template):
        yield from stray_placement(step, "on a step or task", "the template that it runs")
        if step["inline"]:
            yield from _in_template(step["inline"], spec, argo, inline=True)


def _in_boundary(template: Node, spec: Node, argo: ArgoInstallation, inline: bool) -> Iterator[Misplaced]:
    if not (places(template["podSpecPatch"]) or any(template[name] for name in SCHEDULING_FIELDS)):
        return
    kind, advice = type_of(template), "move it to the templates that make pods, or to the workflow's spec"
    siblings = by_name(spec)
    pods = [[_placed(pod, spec)] for pod in _pods_below(template, siblings)]
    fields, problem = _not_repeated(template, pods), f"on a {kind} template has no effect"
    if not argo.has("boundary"):
        problem += f" in {argo.title}"
    elif inline and argo.has("no-inline-boundary"):
        problem = f"on an inline {kind} template has no effect"
    elif all(callee and type_of(callee) not in POD_TYPES for callee in _callees(template, siblings)):
        problem = f"only reaches the pods that this {kind} template starts itself, and it starts none"
    else:
        fields = []
    if argo.has("boundary") and not inline:
        # Each template on the way down may repeat it for its own pods.
        direct = [[callee] for callee in _callees(template, siblings)]
        fields = _not_repeated(template, direct, fields)
    yield from _ignored(template, problem, advice, fields)


def _callees(template: Node, siblings: Mapping[str, Node]) -> list[Node]:
    """A null node stands for one that is defined elsewhere."""
    return [
        call["inline"] or siblings.get(call[key].text, call["inline"])
        for call in calls_of(template)
        for key in ("template", "onExit")
        if key == "template" or call[key]
    ]


def _pods_below(template: Node, siblings: Mapping[str, Node]) -> list[Node]:
    seen, pending = {template}, [template]
    while pending:
        found = set(_callees(pending.pop(), siblings)) - seen
        seen |= found
        pending += found
    return [one for one in seen if not one or type_of(one) in POD_TYPES]


def _placed(template: Node, spec: Node) -> Node:
    """The scheduling fields that its pod gets, but for a boundary's."""
    own = overlaid(picked(spec["templateDefaults"], SCHEDULING_FIELDS), picked(template, SCHEDULING_FIELDS))
    return updated(picked(spec, SCHEDULING_FIELDS), own.entries)


def _not_repeated(
    holder: Node, pods: Sequence[Sequence[Node]], fields: Sequence[str] = SCHEDULING_FIELDS
) -> list[str]:
    """Those of its fields that some pod does not get anyway. Each pod is the levels that may place it."""

    def repeats(level: Node, name: str) -> bool:
        mine, theirs = holder[name], level[name]
        if name == "nodeSelector":
            return all(theirs[key].text == value.text for key, value in mine.entries.items())
        return bool(theirs.plain() == mine.plain())

    return [
        name
        for name in fields
        if not (pods and all(any(repeats(level, name) for level in levels) for levels in pods))
    ]


def _ignored(
    holder: Node, problem: str, advice: str, fields: Collection[str] = SCHEDULING_FIELDS
) -> Iterator[Misplaced]:
    names = [name for name in fields if holder[name].entries or holder[name].items]
    for name in (*names, "podSpecPatch") if places(holder["podSpecPatch"]) else names:
        yield Misplaced(holder.key(name).span, f"{name} {problem}", advice, refused=False)
