"""Finds the images that an object names where the row of its kind reads none."""

from collections.abc import Iterator, Sequence

from podfit.data.kinds import KindRow, LayerRow, OneOrMore, as_tuple
from podfit.syntax.pod_parts import is_switched_off
from podfit.syntax.resource import Resource
from podfit.workloads.kubernetes.kind_containers import image_paths
from podfit.workloads.kubernetes.pod_signs import Sign
from podfit.workloads.paths import Place

# An image below these keys of a pod's spec is judged, or is an argument to a container.
_SPEC_PARTS = ("containers", "initContainers", "volumes")
_ARGUMENTS = frozenset(("env", "args", "command", "annotations", "labels"))


def unread_images(resource: Resource, row: KindRow, signs: Sequence[Sign]) -> list[Sign]:
    """The row's conditions are left aside: an image that is overridden or not in use is no gap."""
    images = [sign for sign in signs if sign.kind == "image"]
    if not images:
        return []
    read = {id(place.node) for place in _read_places(row, Place(resource.node))}

    def is_accounted_for(place: Place) -> bool:
        return id(place.node) in read or place.step in _ARGUMENTS or is_switched_off(place.node)

    return [sign for sign in images if not any(map(is_accounted_for, sign.place.lineage))]


def _read_places(row: KindRow, top: Place) -> Iterator[Place]:
    yield from _all(top, row.free_form)
    for pod in row.pods:
        for item in _all(top, pod.each):
            yield from _read_by_layer(pod, item)
            for layer in (*pod.inherits, *pod.overrides):
                for place in _all(item, layer.each):
                    yield from _read_by_layer(layer, place)
            for container in pod.containers or ():
                for place in _all(item, container.each):
                    for path in image_paths(container):
                        yield from place.all(path)
                        # A mapping such as `image: {tag: ...}` is read even if this part of it is not set.
                        holder = path.rpartition(".")[0]
                        if "image" in holder.rpartition(".")[2].lower():
                            yield from place.all(holder)


def _read_by_layer(layer: LayerRow, item: Place) -> Iterator[Place]:
    yield from _all(item, layer.template)
    for spec in _all(item, layer.spec):
        yield from _all(spec, _SPEC_PARTS)
    for paths in layer.fields.values():
        yield from _all(item, paths)


def _all(start: Place, paths: OneOrMore) -> Iterator[Place]:
    return (place for path in as_tuple(paths) for place in start.all(path))
