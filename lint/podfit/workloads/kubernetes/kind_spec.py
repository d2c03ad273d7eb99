"""Assembles a pod's spec from the places that its kind's row names."""

from podfit.data.kinds import ControllerContainerRow, PodRow
from podfit.model.pod import Injection, SelectorSite
from podfit.model.record import Record
from podfit.syntax.transform import build, merge, picked, updated
from podfit.syntax.tree import Node
from podfit.workloads.misplaced import REQUIRED_AFFINITY
from podfit.workloads.paths import Place

# An operator's own spec shares these fields with a PodSpec. Others, such as `image`, mean something else.
_POD_FIELDS = (
    *("nodeSelector", "affinity", "tolerations", "nodeName", "runtimeClassName", "os"),
    *("containers", "initContainers", "volumes", "hostNetwork", "hostPID", "hostIPC", "hostUsers"),
)


class AssembledPod(Record):
    spec: Node
    metadata: Node
    injections: dict[str, Injection]
    site: SelectorSite | None
    # These mappings of the object, as it is written, take placement fields.
    holders: tuple[Place, ...]
    # The controller adds containers, so the object is complete even if it names no image.
    controller_has_images: bool


def assemble(row: PodRow, item: Place, anchor: Node) -> AssembledPod:
    """Merge the template, the controller's containers, `spec`, `fields` and `term`. Later ones win."""
    template = item.first(row.template)
    template_spec = template.first("spec") if template else None
    spec = template_spec.node if template_spec else build({}, anchor)

    added = [container for container in row.containers or () if item.first(container.if_set)]
    if added:
        containers = [_container(container, item) for container in added]
        spec = _merged(spec, build({"containers": containers}, anchor))
    if operator_spec := item.first(row.spec):
        spec = _merged(spec, picked(operator_spec.node, _POD_FIELDS))
    fields = {name: place for name, paths in row.fields.items() if (place := item.first(paths))}
    for name, place in fields.items():
        spec = _merged(spec, build({name: place.node}, place.key))
    if (term := item.first(row.term)) and term.node["matchExpressions"].items:
        spec = _with_expressions(spec, term.node["matchExpressions"])

    metadata = template.node["metadata"] if template else build(None, anchor)
    if extra_metadata := item.first(row.metadata):
        metadata = merge(metadata, picked(extra_metadata.node, ("labels", "annotations")))
    holders = tuple(
        place for place in (operator_spec, template_spec) if place and place.node.kind == "mapping"
    )
    return AssembledPod(
        spec=spec,
        metadata=metadata,
        injections={
            container.name: _injection(container, spec)
            for container in added
            if container.title is not None or container.only_os
        },
        site=_selector_site(fields.get("nodeSelector"), holders),
        holders=holders,
        controller_has_images=row.containers is not None,
    )


def _container(row: ControllerContainerRow, item: Place) -> dict[str, Node | str]:
    container: dict[str, Node | str] = {"name": row.name}
    for key, paths in (
        ("image", row.image),
        ("volumeMounts", row.volume_mounts),
        ("resources", row.resources),
    ):
        if place := item.first(paths):
            container[key] = place.node
    return container


def _injection(row: ControllerContainerRow, spec: Node) -> Injection:
    image = spec["containers"].named(row.name)["image"].text
    by_name = f"the container {row.name}"
    return Injection(
        title=by_name if row.title is None else row.title,
        why=f"the controller adds {image or by_name} to this pod",
        only_os="" if image else row.only_os,
    )


def _merged(base: Node, patch: Node) -> Node:
    """Merge two pod specs. Unlike in a strategic merge, the tolerations add up."""
    spec = merge(base, patch)
    if base["tolerations"].items and patch["tolerations"].items:
        return updated(spec, {"tolerations": [*base["tolerations"].items, *patch["tolerations"].items]})
    return spec


def _with_expressions(spec: Node, expressions: Node) -> Node:
    """Add `expressions` to each term of the required node affinity."""
    old_terms = spec["affinity"]["nodeAffinity"][REQUIRED_AFFINITY]["nodeSelectorTerms"].items
    terms = [
        updated(term, {"matchExpressions": [*term["matchExpressions"].items, *expressions.items]})
        for term in old_terms or (build({}, expressions),)
    ]
    required = {REQUIRED_AFFINITY: {"nodeSelectorTerms": terms}}
    return merge(spec, build({"affinity": {"nodeAffinity": required}}, expressions))


def _selector_site(selector: Place | None, holders: tuple[Place, ...]) -> SelectorSite | None:
    """Return where a fix would write a nodeSelector."""
    if selector and selector.parent:
        return SelectorSite(selector.parent.node.span, (selector.step,))
    return SelectorSite(holders[0].node.span, ("nodeSelector",)) if holders else None
