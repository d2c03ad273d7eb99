"""Looks for pods in the kinds that have no row."""

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise

from podfit.data.kinds import PodRow
from podfit.data.unlisted_kinds import treatment_of, unlisted_kinds
from podfit.model.record import replace
from podfit.syntax.pod_parts import has_content, is_switched_off
from podfit.syntax.resource import Resource
from podfit.workloads.draft import Draft, Product
from podfit.workloads.kubernetes.kind_pods import draft_of, misplaced_fields, name_and_anchor
from podfit.workloads.kubernetes.kind_spec import assemble
from podfit.workloads.kubernetes.pod_signs import Sign, is_named_as_pod, names_image, signs_in
from podfit.workloads.misplaced import PLACEMENT_FIELDS
from podfit.workloads.paths import Place

_PLAIN_TEMPLATE = PodRow(template=".")
_PLAIN_SPEC = PodRow(spec=".")
_POD_SPEC_FIELDS = (
    *("nodeSelector", "affinity", "tolerations", "nodeName", "runtimeClassName", "os"),
    *("topologySpreadConstraints", "schedulingGates"),
)


def pods_of_unlisted_kind(resource: Resource) -> Iterator[Product]:
    """Yield a pod for each pod spec that can be judged as it is written."""
    specs = judged_specs(resource, signs_in(resource.node))
    for spec in specs:
        template = _template_of(spec)
        row, item = (_PLAIN_TEMPLATE, template) if template else (_PLAIN_SPEC, spec)
        name, anchor = resource.title, resource.name_node
        if len(specs) > 1:
            name, anchor = name_and_anchor(resource, row, item)
        pod = assemble(row, item, anchor)
        settings = list(_settings_around(spec))
        product = draft_of(
            resource, name, anchor, pod, daemon=resource.kind.endswith("DaemonSet"), placed_by=settings
        )
        if isinstance(product, Draft) and not _is_at_usual_path(spec):
            product = replace(product, is_guessed=True)
            if not (template or is_named_as_pod(spec) or any(key in spec.node for key in PLACEMENT_FIELDS)):
                doubt = spec.node.key("containers").label("only the controller knows which pod gets these")
                product = replace(product, runtime_unknowns=(*product.runtime_unknowns, doubt))
        yield product
        yield from misplaced_fields(spec.lineage[0], pod.holders, "unknown")


def judged_specs(resource: Resource, signs: Iterable[Sign]) -> list[Place]:
    """Return the pod specs among the signs of an object whose kind has no row, but for those in doubt."""
    if "." not in resource.group or treatment_of(resource.group, resource.kind) != "judge":
        return []
    return [
        sign.place
        for sign in signs
        if sign.kind == "spec"
        and names_image(sign.place.node)
        and not may_have_no_effect(sign.place)
        # A whole object inside another may be changed first, or be sent to another cluster.
        and (sign.inner_object is None or _is_at_usual_path(sign.place))
    ]


def may_have_no_effect(place: Place) -> bool:
    """Tell whether a place lies in a patch, a pattern or a part that is switched off."""
    never_under = unlisted_kinds().never_under
    return any(re.search(never_under, above.step) or is_switched_off(above.node) for above in place.lineage)


def _template_of(spec: Place) -> Place | None:
    return spec.parent if spec.step == "spec" and spec.parent and spec.parent.parent else None


def _is_at_usual_path(spec: Place) -> bool:
    template = _template_of(spec)
    if template is None:
        return False
    return bool(re.fullmatch(unlisted_kinds().templates, "/".join(place.step for place in template.lineage)))


def _settings_around(spec: Place) -> Iterator[Place]:
    """Yield the keys beside the path to a spec by which the controller may place the pod otherwise."""
    lineage, pattern = spec.lineage, unlisted_kinds().placed_by
    for place, next_place in pairwise(lineage):
        for key, value in place.node.entries.items():
            if key != next_place.step and has_content(value) and re.search(pattern, key):
                yield place.child(key)
    if _template_of(spec) is None:
        # Such a mapping may have fields of the operator's own among those of a pod.
        own = (key for key in spec.node.entries if key not in _POD_SPEC_FIELDS and re.search(pattern, key))
        yield from (spec.child(key) for key in own if has_content(spec.node[key]))
