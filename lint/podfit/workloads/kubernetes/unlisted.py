"""Looks for pods in the kinds that have no row."""

import re
from collections.abc import Iterator

from podfit.data.kinds import PodRow
from podfit.data.unlisted_kinds import unlisted_kinds
from podfit.syntax.resource import Resource
from podfit.workloads.draft import Product
from podfit.workloads.kubernetes.kind_pods import draft_of, misplaced_fields, name_and_anchor
from podfit.workloads.kubernetes.kind_spec import assemble
from podfit.workloads.paths import Place

_PLAIN_TEMPLATE = PodRow(template=".")


def pods_of_unlisted_kind(resource: Resource) -> Iterator[Product]:
    """Yield the pods of a kind that has no row, by looking for pod templates at the usual paths."""
    unlisted = unlisted_kinds()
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
            name, anchor = name_and_anchor(resource, _PLAIN_TEMPLATE, template)
        pod = assemble(_PLAIN_TEMPLATE, template, anchor)
        settings = list(_settings_around(template, unlisted.placed_by))
        yield draft_of(
            resource, name, anchor, pod, daemon=resource.kind.endswith("DaemonSet"), placed_by=settings
        )
        yield from misplaced_fields(top, pod.holders, "unknown")


def _settings_around(template: Place, pattern: str) -> Iterator[Place]:
    """Yield the non-empty keys that match `pattern` and stand beside the path to a template's spec."""
    lineage = template.lineage
    next_steps = [*(place.step for place in lineage[1:]), "spec"]
    for place, next_step in zip(lineage, next_steps, strict=True):
        for key, value in place.node.entries.items():
            if key != next_step and (value.text or value.items or value.entries) and re.search(pattern, key):
                yield place.child(key)
