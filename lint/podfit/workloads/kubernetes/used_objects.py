"""Finds the other objects that a kind's controller reads, such as a runtime or an image catalog."""

from collections.abc import Iterator, Sequence

from podfit.data.kinds import KindRow, UsedObjectRow, as_tuple
from podfit.model.observation import Unresolved
from podfit.model.record import Record
from podfit.model.span import Label
from podfit.syntax.resource import Resource
from podfit.workloads.context import Context
from podfit.workloads.paths import Place


class ObjectInUse(Record):
    # From here a path that starts with `$NAME` leads into the objects that were found.
    top: Place
    missing: tuple[Unresolved, ...] = ()
    # These name the missing objects that could have placed the pods.
    doubts: tuple[Label, ...] = ()


def with_used_objects(resource: Resource, row: KindRow, context: Context) -> ObjectInUse:
    if not row.uses:
        return ObjectInUse(Place(resource.node))
    roots: dict[str, Sequence[Place]] = {}
    top = Place(resource.node, roots=roots)
    roots["/"] = [top]
    missing: list[Unresolved] = []
    doubts: list[Label] = []
    for name, ways in row.uses.items():
        results = [
            (way, result) for way in ways if top.meets(way) for result in _find(way, top, resource, context)
        ]
        found = [(way, result) for way, result in results if isinstance(result, Resource)]
        # The ways are alternatives, so only the first that finds something counts.
        roots[f"${name}"] = [Place(result.node, roots=roots) for way, result in found if way is found[0][0]]
        absent = [(way, result) for way, result in results if isinstance(result, Unresolved)]
        if absent and not found:
            way, why = absent[0]
            missing.append(why)
            if way.places_pods:
                doubts.append(Label(why.span, f"{why.reason}, and may place the pod"))
    return ObjectInUse(top, tuple(missing), tuple(doubts))


def _find(
    way: UsedObjectRow, top: Place, user: Resource, context: Context
) -> Iterator[Resource | Unresolved]:
    group, kinds = user.group if way.group is None else way.group, as_tuple(way.kind)
    if name := top.first(way.name):
        yield context.resolve(group, kinds, name.node, user)
    elif way.where:
        wanted = {path: set(top.texts(own_path)) for path, own_path in way.where.items()}
        if not all(wanted.values()):
            return
        for other in context.index.all(group, kinds, *sorted(set[str]().union(*wanted.values()))):
            is_near = not (other.namespace and user.namespace) or other.namespace == user.namespace
            place = Place(other.node)
            if is_near and all(not texts.isdisjoint(place.texts(path)) for path, texts in wanted.items()):
                yield other
