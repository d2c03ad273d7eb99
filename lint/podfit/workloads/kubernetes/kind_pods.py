"""Turns an assembled pod into a draft, for kinds with and without a row."""

from collections.abc import Iterator, Sequence

from podfit.data.kinds import PodRow, StrayPlacement
from podfit.model.observation import Misplaced, Unresolved
from podfit.model.span import Label
from podfit.syntax.resource import Resource
from podfit.syntax.tree import Node
from podfit.workloads.draft import Draft
from podfit.workloads.kubernetes.image_streams import without_streamed_images
from podfit.workloads.kubernetes.kind_spec import AssembledPod
from podfit.workloads.misplaced import buried_keys, malformed_placement, no_effect
from podfit.workloads.paths import Place

# These keys do not tell one pod of an object from another, so they are left out of its name.
_UNINFORMATIVE_NAMES = ("", "spec", "template", "podTemplate")


def name_and_anchor(resource: Resource, row: PodRow, item: Place) -> tuple[str, Node]:
    """Return the pod's name, such as `RayCluster/demo/head`, and the node that stands for the pod."""
    wildcard_names = [
        place.wildcard_name
        for place in item.lineage
        if place.wildcard_name and place.wildcard_name.text not in _UNINFORMATIVE_NAMES
    ]
    words = [resource.title] if row.name is None else [resource.title, row.name]
    name = "/".join((*words, *(node.text for node in wildcard_names)))
    if row.anchor or not item.is_own:
        place = item.first(row.anchor)
        return name, place.key if place and place.is_own else resource.name_node
    if wildcard_names:
        return name, wildcard_names[-1]
    if row.name is not None and item.parent:
        return name, item.key
    return name, resource.name_node


def draft_of(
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
        default_images=pod.default_images,
        daemon=daemon,
        runtime_unknowns=tuple(map(_unknown_placement, placed_by)),
    )


def _unknown_placement(setting: Place) -> Label:
    return setting.key.label(f"the controller may place or change the pod by {setting.step}")


def misplaced_fields(top: Place, holders: Sequence[Place], stray: StrayPlacement) -> Iterator[Misplaced]:
    """Yield the placement fields in the pod specs that nothing reads.

    With "unknown" the rest of the object is not searched, so their containers are searched here.
    """
    holders = list({id(holder.node): holder for holder in holders}.values())
    for holder in holders:
        yield from malformed_placement(holder.node, refused=stray == "refused")
        if stray == "unknown":
            for containers in (*holder.all("containers"), *holder.all("initContainers")):
                for field in buried_keys(containers, [holder]):
                    yield no_effect(field, f"move it to {holder.path}", refused=False)
