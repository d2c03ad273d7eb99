"""Finds placement fields at a depth where nothing reads them."""

from collections.abc import Iterable, Iterator, Sequence

from podfit.model.observation import Misplaced
from podfit.model.record import Record
from podfit.model.span import Span
from podfit.syntax.tree import Node
from podfit.workloads.paths import Place

PLACEMENT_FIELDS = ("nodeSelector", "affinity", "nodeAffinity", "tolerations", "nodeName", "runtimeClassName")
REQUIRED_AFFINITY = "requiredDuringSchedulingIgnoredDuringExecution"

_HOLDER_FIELDS = (*PLACEMENT_FIELDS, REQUIRED_AFFINITY, "nodeSelectorTerms")
_WRITTEN_BY_THE_SERVER = ("status", "managedFields")
# The user chooses the keys of these mappings.
_FREE_FORM_MAPPINGS = frozenset(
    ("labels", "annotations", "matchLabels", "selector", "volumeAttributes", "options", "limits", "requests")
)
POD_SPEC_FIELDS = tuple(name for name in PLACEMENT_FIELDS if name != "nodeAffinity")
# Each value completes the advice "move it ...".
_RIGHT_PLACES = {
    **dict.fromkeys(POD_SPEC_FIELDS, "beside affinity"),
    "affinity": "up, in place of the affinity around it",
    "nodeAffinity": "under affinity",
    REQUIRED_AFFINITY: "under affinity.nodeAffinity",
    "nodeSelectorTerms": f"under affinity.nodeAffinity.{REQUIRED_AFFINITY}",
    "matchExpressions": "into an item of nodeSelectorTerms",
}
_MISSPELLINGS = {
    **{name.lower(): name for name in PLACEMENT_FIELDS},
    "nodeselectors": "nodeSelector",
    "node_selector": "nodeSelector",
    "node-selector": "nodeSelector",
    "toleration": "tolerations",
}


class MisspeltField(Record):
    """Describes a key that is a near miss of a placement field, such as `nodeselector`."""

    span: Span
    written: str
    meant: str

    @property
    def differs_only_in_case(self) -> bool:
        return self.written.lower() == self.meant.lower()

    def as_misplaced(self, *, refused: bool) -> Misplaced:
        return Misplaced(self.span, f"nothing reads {self.written}", f"write {self.meant}", refused=refused)


def stray_placement(
    node: Node, where: str, home: str, *, refused: bool = True, fields: Iterable[str] = PLACEMENT_FIELDS
) -> Iterator[Misplaced]:
    """Yield the placement fields of a mapping that takes none.

    `where` describes the mapping, as in "inside a container". `home` is the path where the fields belong.
    """
    for name in fields:
        if name in node:
            yield _without_effect(node, name, where, f"move it to {home}", refused=refused)


def no_effect(field: Place, advice: str, *, refused: bool) -> Misplaced:
    """Report a placement field that `buried_keys` found."""
    holder = field.parent or field
    return _without_effect(holder.node, field.step, _describe(holder), advice, refused=refused)


def _without_effect(node: Node, name: str, where: str, advice: str, *, refused: bool) -> Misplaced:
    return Misplaced(
        span=node.key(name).span,
        problem=f"{name} has no effect {where}",
        advice=advice,
        # Some clients drop a null before the server sees it, so a null is not sure to be refused.
        refused=refused and bool(node[name]),
        related=node.key(name).origins,
    )


def buried_keys(start: Place, holders: Sequence[Place]) -> Iterator[Place]:
    """Yield the placement fields at any depth below `start`, except on the pod specs in `holders`."""
    holder_ids = {id(holder.node) for holder in holders}
    pending = [start]
    while pending:
        place = pending.pop()
        node = place.node
        # The search does not enter a placement field, whether that is in its right place or not.
        skipped: Sequence[str] = ()
        if id(node) in holder_ids:
            skipped = _HOLDER_FIELDS
        elif stray_keys := _placement_keys(place):
            yield from map(place.child, stray_keys)
            skipped = _HOLDER_FIELDS
        pending += (Place(item, place, "*") for item in reversed(node.items) if item.entries)
        pending += (
            Place(value, place, key)
            for key, value in node.entries.items()
            if (value.entries or value.items) and key not in skipped and key not in _WRITTEN_BY_THE_SERVER
        )


def _placement_keys(place: Place) -> list[str]:
    node = place.node
    # Among labels and the like any key may hold text, so only a mapping or a list counts there.
    is_free_form = place.step in _FREE_FORM_MAPPINGS and "matchLabels" not in node
    return [
        name
        for name in PLACEMENT_FIELDS
        if name in node.entries and not (is_free_form and node[name].kind not in ("mapping", "list"))
    ]


def _describe(place: Place) -> str:
    if place.parent is None:
        return "at the top level"
    if any(above.step in ("containers", "initContainers", "ephemeralContainers") for above in place.lineage):
        return "inside a container"
    return f"under {place.path}"


def malformed_placement(holder: Node, *, refused: bool = True) -> Iterator[Misplaced]:
    """Yield the misspelt and the wrongly nested fields of a mapping that does take placement."""
    for misspelling in misspelt_placement(holder):
        yield misspelling.as_misplaced(refused=refused and bool(holder[misspelling.written]))
    yield from misnested_placement(holder, refused=refused)


def misspelt_placement(holder: Node) -> Iterator[MisspeltField]:
    """Yield the keys of `holder` that are near misses of a placement field."""
    for name in holder.entries:
        meant = _MISSPELLINGS.get(name.lower(), name)
        if meant != name:
            yield MisspeltField(holder.key(name).span, written=name, meant=meant)


def misnested_placement(holder: Node, *, refused: bool = True) -> Iterator[Misplaced]:
    """Yield the fields in `holder` and its affinity that stand a level too high or too low."""
    for node, allowed in _affinity_levels(holder):
        for name, value in node.entries.items():
            if name in _RIGHT_PLACES and name not in allowed:
                yield Misplaced(
                    span=node.key(name).span,
                    problem=f"{name} has no effect at this depth",
                    advice=f"move it {_RIGHT_PLACES[name]}",
                    refused=refused and bool(value),
                    related=node.key(name).origins,
                )


def _affinity_levels(holder: Node) -> Iterator[tuple[Node, Sequence[str]]]:
    """Yield each mapping on the way down to a required expression, with the placement keys it takes."""
    affinity = holder["affinity"]
    required = affinity["nodeAffinity"][REQUIRED_AFFINITY]
    yield holder, POD_SPEC_FIELDS
    yield affinity, ("nodeAffinity",)
    yield affinity["nodeAffinity"], (REQUIRED_AFFINITY,)
    yield required, ("nodeSelectorTerms",)
    for term in required["nodeSelectorTerms"].items:
        yield term, ("matchExpressions",)
        yield from ((expression, ()) for expression in term["matchExpressions"].items)
