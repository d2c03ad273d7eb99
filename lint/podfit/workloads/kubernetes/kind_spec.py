"""Assembles a pod's spec from the places that its kind's row names."""

from collections.abc import Iterator, Sequence
from typing import Any, TypeVar

from podfit.data.kinds import ControllerContainerRow, LayerRow, PodRow, as_tuple
from podfit.model.pod import Injection, SelectorSite
from podfit.model.record import Record
from podfit.syntax.transform import build, merge, picked
from podfit.syntax.tree import Node
from podfit.workloads.context import Context
from podfit.workloads.kubernetes.kind_containers import MadeContainer, make_container
from podfit.workloads.kubernetes.kind_merge import merged, with_expressions
from podfit.workloads.kubernetes.kind_placement import selector_site
from podfit.workloads.paths import Place

# An operator's own spec shares these fields with a PodSpec. Others, such as `image`, mean something else.
_POD_FIELDS = (
    *("nodeSelector", "affinity", "tolerations", "nodeName", "runtimeClassName", "os"),
    *("containers", "initContainers", "volumes", "hostNetwork", "hostPID", "hostIPC", "hostUsers"),
)
_PLAIN_MERGE = LayerRow()
_Row = TypeVar("_Row", bound=LayerRow | ControllerContainerRow)


class AssembledPod(Record):
    spec: Node
    metadata: Node
    injections: dict[str, Injection]
    default_images: frozenset[str]
    site: SelectorSite | None
    # These mappings of the object, as it is written, take placement fields.
    holders: tuple[Place, ...]
    # The controller adds containers, so the object is complete even if it names no image.
    controller_has_images: bool


def assemble(row: PodRow, item: Place, anchor: Node, context: Context | None = None) -> AssembledPod:
    """Merge what the pod inherits, its own settings, and its overrides. Later ones win.

    Without a context, the default images of an operator that the project installs are not looked for.
    """
    made = [
        make_container(container, place, anchor, context)
        for container, place in applying(row.containers or (), item)
    ]
    layers = [*applying(row.inherits, item), (row, item), *applying(row.overrides, item)]
    spec = build({}, anchor)
    metadata = build(None, anchor)
    if row.labels or row.annotations:
        metadata = build({"labels": row.labels, "annotations": row.annotations}, anchor)
    holders: list[Place] = []
    for layer, place in layers:
        template = place.first(layer.template)
        template_spec, operator_spec = template.first("spec") if template else None, place.first(layer.spec)
        if layer.defaults:
            spec = merged(spec, build(layer.defaults, anchor), layer)
        if template_spec:
            spec = merged(spec, template_spec.node, layer) if spec.entries else template_spec.node
        if layer is row:
            spec = _with_containers(spec, made, anchor)
        if operator_spec:
            names = _POD_FIELDS if layer.only is None else layer.only
            spec = merged(spec, picked(operator_spec.node, names), layer)
        spec = _with_fields(spec, layer, place, anchor)

        if template:
            metadata = merge(metadata, template.node["metadata"]) if metadata else template.node["metadata"]
        if extra_metadata := place.first(layer.metadata):
            metadata = merge(metadata, picked(extra_metadata.node, ("labels", "annotations")))
        whole_specs = (template_spec, operator_spec if layer.only is None else None)
        holders += (held for held in whole_specs if held and held.node.kind == "mapping" and held.is_own)
    return AssembledPod(
        spec=spec,
        metadata=metadata,
        injections={container.name: why for container in made if (why := container.injection(spec))},
        default_images=frozenset(container.name for container in made if container.keeps_default_image(spec)),
        site=selector_site(layers, spec),
        holders=tuple(reversed(holders)),
        controller_has_images=row.containers is not None,
    )


def applying(rows: Sequence[_Row], start: Place) -> Iterator[tuple[_Row, Place]]:
    """Yield each row with each of its items for which its conditions hold."""
    for row in rows:
        for each in as_tuple(row.each):
            yield from ((row, item) for item in start.all(each) if item.meets(row))


def _with_containers(spec: Node, made: Sequence[MadeContainer], anchor: Node) -> Node:
    lists: dict[str, list[Node]] = {}
    for container in made:
        lists.setdefault(container.list_key, []).append(container.node)
    return merged(spec, build(lists, anchor), _PLAIN_MERGE) if lists else spec


def _with_fields(spec: Node, layer: LayerRow, item: Place, anchor: Node) -> Node:
    """Apply `fields`, `term` and `requires`."""
    for name, paths in layer.fields.items():
        if place := item.first(paths):
            value: Any = place.node
            for key in reversed(name.split(".")):
                value = {key: value}
            spec = merged(spec, build(value, place.key), layer)
    if (term := item.first(layer.term)) and term.node["matchExpressions"].items:
        spec = with_expressions(spec, term.node["matchExpressions"])
    if layer.requires:
        required = [
            {"key": key, "operator": "In", "values": values} for key, values in layer.requires.items()
        ]
        spec = with_expressions(spec, build(required, anchor))
    return spec
