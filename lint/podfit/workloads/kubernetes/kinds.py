"""Finds the pods of Kubernetes' and operators' kinds, by the rows of data/kinds.json and of the config."""

import re
from collections.abc import Iterator, Sequence

from podfit.data.kinds import KindRow, PodRow, StrayPlacement, as_tuple, bundled_kinds, kind_table
from podfit.model.observation import Misplaced, Unresolved
from podfit.model.record import replace
from podfit.model.span import Label
from podfit.syntax.resource import Resource
from podfit.syntax.tree import Node
from podfit.workloads.context import Context, inner_resources
from podfit.workloads.draft import Draft, Product
from podfit.workloads.kubernetes.image_streams import without_streamed_images
from podfit.workloads.kubernetes.kind_spec import AssembledPod, assemble
from podfit.workloads.misplaced import buried_placement, malformed_placement
from podfit.workloads.paths import Place

# These keys do not tell one pod of an object from another, so they are left out of its name.
_UNINFORMATIVE_NAMES = ("", "spec", "template", "podTemplate")
_PLAIN_TEMPLATE = PodRow(template=".")


def expand(resource: Resource, context: Context) -> Iterator[Product]:
    """Yield an object's pods, its misplaced placement fields, and the objects that it creates."""
    kind_row = _row_for(resource.group, resource.kind, context)
    if kind_row is None:
        yield from _pods_of_unlisted_kind(resource)
        return
    top = Place(resource.node)
    holders: list[Place] = []
    has_pods = False
    for row, item in _pod_items(kind_row, top):
        if row.reference is not None:
            yield from _referenced_pod(resource, item.first(row.reference) or item, context)
            continue
        name, anchor = _name_and_anchor(resource, row, item)
        pod = assemble(row, item, anchor)
        settings = [setting for path in as_tuple(row.placed_by) for setting in item.all(path)]
        product = _draft(resource, name, anchor, pod, daemon=row.daemon, placed_by=settings)
        holders += pod.holders
        has_pods = has_pods or isinstance(product, Draft)
        yield product
    if has_pods:
        yield from _misplaced(top, holders, kind_row.stray_placement)
    if kind_row.objects:
        for objects in top.all(kind_row.objects):
            yield from inner_resources(objects.node, resource, resource.name_node.label("which creates it"))


def _row_for(group: str, kind: str, context: Context) -> KindRow | None:
    return context.config.kinds.get((group, kind)) or bundled_kinds().get((group, kind))


def _pod_items(kind_row: KindRow, top: Place) -> Iterator[tuple[PodRow, Place]]:
    """Yield, for each pod of the object, its row and the place at which the row's paths start."""
    for row in kind_row.pods:
        for each in as_tuple(row.each):
            for item in top.all(each):
                if all(_text_at(item, path) in allowed for path, allowed in row.when.items()):
                    yield row, item


def _text_at(item: Place, path: str) -> str | None:
    place = item.first(path)
    return place.node.text if place else None


def _name_and_anchor(resource: Resource, row: PodRow, item: Place) -> tuple[str, Node]:
    """Return the pod's name, such as `RayCluster/demo/head`, and the node that stands for the pod."""
    wildcard_names = [
        place.wildcard_name
        for place in item.lineage
        if place.wildcard_name and place.wildcard_name.text not in _UNINFORMATIVE_NAMES
    ]
    words = [resource.title] if row.name is None else [resource.title, row.name]
    name = "/".join((*words, *(node.text for node in wildcard_names)))
    if wildcard_names:
        return name, wildcard_names[-1]
    if row.name is not None and item.parent:
        return name, item.key
    return name, resource.name_node


def _draft(
    resource: Resource,
    name: str,
    anchor: Node,
    pod: AssembledPod,
    *,
    daemon: bool = False,
    placed_by: Sequence[Place] = (),
) -> Draft | Unresolved:
    """Make the draft. `placed_by` holds the settings by which the controller may place the pod otherwise."""
    spec = without_streamed_images(pod.spec, resource.node, pod.metadata)
    containers = spec["containers"].items
    if not containers:
        return Unresolved(anchor.span, f"{name} has no containers, so it is taken for a patch")
    gets_images_later = pod.controller_has_images or spec is not pod.spec
    if not (gets_images_later or any(container["image"] for container in containers)):
        # A rendered object is whole, so only its controller can know the image.
        meaning = "its pods are not known" if resource.trail else "it is taken for a patch"
        return Unresolved(anchor.span, f"{name} names no image, so {meaning}")
    return Draft(
        name=name,
        owner=resource,
        anchor=anchor,
        spec=spec,
        metadata=pod.metadata,
        trail=resource.trail,
        site=pod.site,
        injections=pod.injections,
        daemon=daemon,
        runtime_unknowns=tuple(map(_unknown_placement, placed_by)),
    )


def _unknown_placement(setting: Place) -> Label:
    return setting.key.label(f"the controller may place or change the pod by {setting.step}")


def _referenced_pod(resource: Resource, reference: Place, context: Context) -> Iterator[Product]:
    """Yield the pod of an object that uses another's template, as a Rollout with a workloadRef does."""
    kind, name = reference.node["kind"].text, reference.node["name"]
    group = reference.node["apiVersion"].text.rpartition("/")[0]
    kind_row = _row_for(group, kind, context)
    if kind_row is None:
        yield Unresolved(reference.key.span, f"{reference.step} names no kind that has a pod template")
        return
    target = context.resolve(group, [kind], name, resource)
    if isinstance(target, Unresolved):
        yield target
        return
    if target.path in resource.owner_files:
        # It is the same pod, and its findings would stand twice on one line.
        return
    top = Place(target.node)
    row, item = next(_pod_items(kind_row, top), (PodRow(), top))
    # The other object is judged too, and a fix belongs to that finding.
    pod = replace(assemble(row, item, name), site=None, controller_has_images=False)
    product = _draft(resource, resource.title, resource.name_node, pod)
    if isinstance(product, Draft):
        product = replace(product, trail=(*resource.trail, name.label(f"runs the pods of {target.title}")))
    yield product


def _misplaced(top: Place, holders: Sequence[Place], stray: StrayPlacement) -> Iterator[Misplaced]:
    """Yield the placement fields that nothing reads.

    With "unknown" the kind may have placement fields of its own, so only its containers are searched.
    """
    holders = list({id(holder.node): holder for holder in holders}.values())
    refused = stray == "refused"
    for holder in holders:
        yield from malformed_placement(holder.node, refused=refused)
        if stray == "unknown":
            for containers in (*holder.all("containers"), *holder.all("initContainers")):
                yield from buried_placement(containers, [holder], refused=False)
    if holders and stray != "unknown":
        yield from buried_placement(top, holders, refused=refused)


def _pods_of_unlisted_kind(resource: Resource) -> Iterator[Product]:
    """Yield the pods of a kind that has no row, by looking for pod templates at the usual paths."""
    unlisted = kind_table().unlisted
    if "." not in resource.group or re.search(unlisted.never_kinds, f"{resource.kind}.{resource.group}"):
        return
    top = Place(resource.node)
    templates = [
        template
        for path in unlisted.templates
        for template in top.all(path)
        if template.node["spec"]["containers"].items
        and not any(re.search(unlisted.never_under, place.step) for place in template.lineage)
    ]
    for template in templates:
        name, anchor = resource.title, resource.name_node
        if len(templates) > 1:
            name, anchor = _name_and_anchor(resource, _PLAIN_TEMPLATE, template)
        pod = assemble(_PLAIN_TEMPLATE, template, anchor)
        settings = list(_settings_around(template, unlisted.placed_by))
        yield _draft(
            resource, name, anchor, pod, daemon=resource.kind.endswith("DaemonSet"), placed_by=settings
        )
        yield from _misplaced(top, pod.holders, "unknown")


def _settings_around(template: Place, pattern: str) -> Iterator[Place]:
    """Yield the non-empty keys that match `pattern` and stand beside the path to a template's spec."""
    lineage = template.lineage
    next_steps = [*(place.step for place in lineage[1:]), "spec"]
    for place, next_step in zip(lineage, next_steps, strict=True):
        for key, value in place.node.entries.items():
            if key != next_step and (value.text or value.items or value.entries) and re.search(pattern, key):
                yield place.child(key)
