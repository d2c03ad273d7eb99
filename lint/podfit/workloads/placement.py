"""Reads a PodSpec's placement."""

from collections.abc import Iterator, Sequence

from podfit.model.pod import Placement, Requirement, Toleration
from podfit.model.record import replace
from podfit.model.span import has_placeholder
from podfit.syntax.tree import Node
from podfit.workloads.misplaced import REQUIRED_AFFINITY

PREFERRED_AFFINITY = "preferredDuringSchedulingIgnoredDuringExecution"
_TERM_FIELDS = ("matchExpressions", "matchFields")


def read_placement(spec: Node) -> Placement:
    selector, affinity = spec["nodeSelector"], spec["affinity"]["nodeAffinity"]
    required = affinity[REQUIRED_AFFINITY]
    unknowns = [
        node.label("this placement is only known at run time")
        for node in (selector, spec["affinity"], affinity, required, required["nodeSelectorTerms"])
        if _is_placeholder(node)
    ]
    terms = required["nodeSelectorTerms"].items
    unknowns += (part.label("this term is only known at run time") for part in _placeholder_parts(terms))
    unknowns += (
        selector.key(key).label(f"{key} has no value: some clients drop it, and others send it empty")
        for key, value in selector.entries.items()
        if not value
    )
    readable = required.kind == "mapping" and not _is_placeholder(required["nodeSelectorTerms"])
    readable = readable and not any(_placeholder_parts(terms))
    tolerations = spec["tolerations"]
    known_tolerations = [one for one in tolerations.items if not has_placeholders(one)]
    preferences = affinity[PREFERRED_AFFINITY].items
    resources = list(_extended_resources(spec))
    return Placement(
        selector=tuple(
            Requirement(replace(selector.key(key).value, text=key), "In", (value.value,))
            for key, value in selector.entries.items()
            if value
        ),
        terms=tuple(map(_requirements, terms)) if readable else None,
        preferred=tuple(one for item in preferences for one in _requirements(item["preference"])),
        tolerations=(
            *map(read_toleration, known_tolerations),
            # Clusters with such devices run the admission plugin that adds this.
            *(Toleration(resource.text, "Exists", effect="NoSchedule") for resource in resources),
        ),
        node_name=spec["nodeName"].value if spec["nodeName"].text else None,
        unknowns=(*unknowns, *(one.label(f"which pools have {one.text} is not known") for one in resources)),
        may_select_more=bool(unknowns),
        may_tolerate_more=_is_placeholder(tolerations) or len(known_tolerations) < len(tolerations.items),
    )


def _is_placeholder(node: Node) -> bool:
    return has_placeholder(node.text)


def has_placeholders(node: Node) -> bool:
    return _is_placeholder(node) or any(map(_is_placeholder, node.entries.values()))


def _placeholder_parts(terms: Sequence[Node]) -> Iterator[Node]:
    for term in terms:
        lists = [term[field] for field in _TERM_FIELDS]
        items = [item for one in lists for item in one.items]
        yield from filter(_is_placeholder, (term, *lists, *items, *(item["values"] for item in items)))


def _requirements(term: Node) -> tuple[Requirement, ...]:
    return tuple(
        Requirement(
            one["key"].value,
            one["operator"].text,
            tuple(value.value for value in one["values"].items),
            on_field=field == "matchFields",
        )
        for field in _TERM_FIELDS
        for one in term[field].items
    )


def read_toleration(node: Node) -> Toleration:
    return Toleration(
        node["key"].text, node["operator"].text or "Equal", node["value"].text, node["effect"].text
    )


def _extended_resources(spec: Node) -> Iterator[Node]:
    """The keys of resources that only some nodes have, such as nvidia.com/gpu."""
    seen = set()
    for container in (*spec["initContainers"].items, *spec["containers"].items):
        resources = container["resources"]
        for amounts in (resources["limits"], resources["requests"]) if resources else ():
            for name, amount in amounts.entries.items():
                if "/" in name and name not in seen and amount.text != "0":
                    seen.add(name)
                    yield amounts.key(name)
