"""Pods of every kind but Argo Workflows' and Tekton's, by the rows of data/kinds.json and of the config."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from podfit.data import table
from podfit.model.observation import Misplaced, Unresolved
from podfit.model.record import replace
from podfit.model.span import Label
from podfit.syntax.resource import Resource
from podfit.syntax.tree import Node
from podfit.workloads.context import Context, inner_resources
from podfit.workloads.draft import Draft, Product
from podfit.workloads.kubernetes.image_streams import without_streamed_images
from podfit.workloads.kubernetes.kind_spec import Parts, assemble
from podfit.workloads.misplaced import buried_placement, malformed_placement
from podfit.workloads.paths import Place, listed

_NO_NAMES = ("", "spec", "template", "podTemplate")


def expand(resource: Resource, context: Context) -> Iterator[Product]:
    row = context.once(_rows).get((resource.group, resource.kind))
    if row is None:
        yield from _by_usual_paths(resource)
        return
    top = Place(resource.node)
    holders: list[Place] = []
    has_pods = False
    for form, item in _items(row, top):
        if "reference" in form:
            yield from _referred(resource, item.first(form["reference"]) or item, context)
            continue
        name, anchor = _naming(resource, form, item)
        parts = assemble(form, item, anchor)
        runtime_unknowns = tuple(
            _doubt(found) for path in listed(form.get("placedBy", ())) for found in item.all(path)
        )
        daemon = form.get("daemon", False)
        product = _draft(resource, name, anchor, parts, daemon, runtime_unknowns, "containers" in form)
        holders += parts.holders
        has_pods = has_pods or isinstance(product, Draft)
        yield product
    if has_pods:
        yield from _misplaced(top, holders, row.get("strayPlacement", "unknown"))
    for found in top.all(row["objects"]) if "objects" in row else ():
        yield from inner_resources(found.node, resource, resource.name_node.label("which creates it"))


def _rows(context: Context) -> Mapping[tuple[str, str], Any]:
    """By group and kind. The config's rows replace the bundled ones."""
    rows = (*table("kinds")["kinds"], *(context.config.tree["kinds"].plain() or ()))
    return {
        (group, kind): row for row in rows for group in listed(row["group"]) for kind in listed(row["kind"])
    }


def _items(row: Any, top: Place) -> Iterator[tuple[Any, Place]]:
    for form in row["pods"]:
        for item in (found for path in listed(form.get("each", ".")) for found in top.all(path)):
            if all(_is_one_of(item.first(path), texts) for path, texts in form.get("when", {}).items()):
                yield form, item


def _is_one_of(place: Place | None, texts: list[str | None]) -> bool:
    return (place.node.text if place else None) in texts


def _naming(resource: Resource, form: Any, item: Place) -> tuple[str, Node]:
    chosen = [place.chosen for place in item.way if place.chosen and place.chosen.text not in _NO_NAMES]
    words = [resource.title, *listed(form.get("name", ())), *(name.text for name in chosen)]
    if chosen:
        return "/".join(words), chosen[-1]
    return "/".join(words), item.key if "name" in form and item.parent else resource.name_node


def _draft(
    resource: Resource,
    name: str,
    anchor: Node,
    parts: Parts,
    daemon: bool,
    runtime_unknowns: tuple[Label, ...],
    controller_has_images: bool = False,
) -> Draft | Unresolved:
    spec = without_streamed_images(parts.spec, resource.node, parts.metadata)
    containers = spec["containers"].items
    if not containers:
        return Unresolved(anchor.span, f"{name} has no containers, so it is taken for a patch")
    if not (controller_has_images or spec is not parts.spec or any(one["image"] for one in containers)):
        return Unresolved(anchor.span, f"{name} names no image, so it is taken for a patch")
    return Draft(
        name=name,
        owner=resource,
        anchor=anchor,
        spec=spec,
        metadata=parts.metadata,
        trail=resource.trail,
        site=parts.site,
        injections=parts.injections,
        daemon=daemon,
        runtime_unknowns=runtime_unknowns,
    )


def _referred(resource: Resource, reference: Place, context: Context) -> Iterator[Product]:
    """The pod of an object that borrows another's template, as a Rollout does."""
    kind, name = reference.node["kind"].text, reference.node["name"]
    group = reference.node["apiVersion"].text.rpartition("/")[0]
    row = context.once(_rows).get((group, kind))
    if row is None:
        yield Unresolved(reference.key.span, f"{reference.step} names no kind that has a pod template")
        return
    target = context.resolve(group, [kind], name, resource)
    if isinstance(target, Unresolved):
        yield target
        return
    if target.path in resource.owner_files:
        # It is the same pod, and its findings would stand twice on one line.
        return
    form, item = next(_items(row, Place(target.node)), ({}, Place(target.node)))
    # The other object is judged too, and a fix belongs to that finding.
    parts = replace(assemble(form, item, name), site=None)
    trail = (*resource.trail, name.label(f"runs the pods of {target.title}"))
    product = _draft(resource, resource.title, resource.name_node, parts, False, ())
    yield replace(product, trail=trail) if isinstance(product, Draft) else product


def _misplaced(top: Place, holders: list[Place], stray: str) -> Iterator[Misplaced]:
    """Where a kind may have placement fields of its own, only its containers are searched."""
    holders = list({id(holder.node): holder for holder in holders}.values())
    refused = stray == "refused"
    for holder in holders:
        yield from malformed_placement(holder.node, refused=refused)
        if stray == "unknown":
            for containers in (*holder.all("containers"), *holder.all("initContainers")):
                yield from buried_placement(containers, [holder], refused=False)
    if holders and stray != "unknown":
        yield from buried_placement(top, holders, refused=refused)


def _by_usual_paths(resource: Resource) -> Iterator[Product]:
    """Pods of a kind that has no row."""
    usual = table("kinds")["unlisted"]
    if "." not in resource.group or re.search(usual["neverKinds"], f"{resource.kind}.{resource.group}"):
        return
    top = Place(resource.node)
    templates = [
        found
        for path in usual["templates"]
        for found in top.all(path)
        if found.node["spec"]["containers"].items
        and not any(re.search(usual["neverUnder"], place.step) for place in found.way)
    ]
    for template in templates:
        name, anchor = resource.title, resource.name_node
        if len(templates) > 1:
            name, anchor = _naming(resource, {}, template)
        parts = assemble({"template": "."}, template, anchor)
        runtime_unknowns = tuple(map(_doubt, _settings_around(template, usual["placedBy"])))
        yield _draft(resource, name, anchor, parts, resource.kind.endswith("DaemonSet"), runtime_unknowns)
        yield from _misplaced(top, list(parts.holders), "unknown")


def _settings_around(template: Place, pattern: str) -> Iterator[Place]:
    """Keys on the way to a template that sound as if its controller places or changes pods by them."""
    way = template.way
    for place, onward in zip(way, [*(place.step for place in way[1:]), "spec"], strict=True):
        for key, value in place.node.entries.items():
            if key != onward and (value.text or value.items or value.entries) and re.search(pattern, key):
                yield place.child(key)


def _doubt(setting: Place) -> Label:
    return setting.key.label(f"the controller may place or change the pod by {setting.step}")
