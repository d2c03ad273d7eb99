"""Reads a PodSpec's placement."""

from collections.abc import Iterator, Sequence

from podfit.model.pod import Placement, Requirement, Toleration
from podfit.model.record import replace
from podfit.model.span import Label, has_placeholder
from podfit.syntax.tree import Node
from podfit.workloads.misplaced import REQUIRED_AFFINITY

PREFERRED_AFFINITY = "preferredDuringSchedulingIgnoredDuringExecution"
# These annotations of a Namespace give its pods a node selector.
NAMESPACE_SELECTORS = ("scheduler.alpha.kubernetes.io/node-selector", "openshift.io/node-selector")
_TERM_FIELDS = ("matchExpressions", "matchFields")


def read_placement(spec: Node) -> Placement:
    """Read the selector, node affinity and tolerations, and note what only run time will tell."""
    selector, affinity = spec["nodeSelector"], spec["affinity"]["nodeAffinity"]
    unknown_selection = tuple(_unknown_selection(spec))
    tolerations = spec["tolerations"]
    known_tolerations = [toleration for toleration in tolerations.items if not has_placeholders(toleration)]
    resources = list(_extended_resources(spec))
    return Placement(
        selector=tuple(
            Requirement(replace(selector.key(key).value, text=key), "In", (value.value,))
            for key, value in selector.entries.items()
            if value
        ),
        terms=required_terms(affinity[REQUIRED_AFFINITY]),
        preferred=tuple(
            requirement
            for item in affinity[PREFERRED_AFFINITY].items
            for requirement in _requirements(item["preference"])
        ),
        tolerations=(
            *map(read_toleration, known_tolerations),
            # Clusters with such devices run the admission plugin that adds this.
            *(Toleration(resource.text, "Exists", effect="NoSchedule") for resource in resources),
        ),
        node_name=spec["nodeName"].value if spec["nodeName"].text else None,
        unknowns=(
            *unknown_selection,
            *(resource.label(f"which pools have {resource.text} is not known") for resource in resources),
        ),
        may_select_more=bool(unknown_selection),
        may_tolerate_more=_is_placeholder(tolerations) or len(known_tolerations) < len(tolerations.items),
    )


def _unknown_selection(spec: Node) -> Iterator[Label]:
    """Yield the parts of the selector and the required affinity that cannot be read."""
    selector, affinity = spec["nodeSelector"], spec["affinity"]["nodeAffinity"]
    required = affinity[REQUIRED_AFFINITY]
    terms = required["nodeSelectorTerms"]
    for node in (selector, spec["affinity"], affinity, required, terms):
        if _is_placeholder(node):
            yield node.label("this placement is only known at run time")
    for part in _placeholder_parts(terms.items):
        yield part.label("this term is only known at run time")
    for key, value in selector.entries.items():
        if not value:
            yield selector.key(key).label(
                f"{key} has no value: some clients drop it, and others send it empty"
            )


def required_terms(required: Node) -> tuple[tuple[Requirement, ...], ...] | None:
    """Return None if there is no required affinity, or if a placeholder hides its structure."""
    terms = required["nodeSelectorTerms"]
    if required.kind != "mapping" or _is_placeholder(terms) or any(_placeholder_parts(terms.items)):
        return None
    return tuple(map(_requirements, terms.items))


def _is_placeholder(node: Node) -> bool:
    return has_placeholder(node.text)


def has_placeholders(node: Node) -> bool:
    """Tell whether the node, or a value directly in it, is a placeholder."""
    return _is_placeholder(node) or any(map(_is_placeholder, node.entries.values()))


def _placeholder_parts(terms: Sequence[Node]) -> Iterator[Node]:
    """Yield the placeholders that stand for a whole term, expression or list."""
    for term in terms:
        lists = [term[field] for field in _TERM_FIELDS]
        items = [item for expressions in lists for item in expressions.items]
        yield from filter(_is_placeholder, (term, *lists, *items, *(item["values"] for item in items)))


def _requirements(term: Node) -> tuple[Requirement, ...]:
    return tuple(
        Requirement(
            expression["key"].value,
            expression["operator"].text,
            tuple(value.value for value in expression["values"].items),
            on_field=field == "matchFields",
        )
        for field in _TERM_FIELDS
        for expression in term[field].items
    )


def read_toleration(node: Node) -> Toleration:
    return Toleration(
        key=node["key"].text,
        operator=node["operator"].text or "Equal",
        value=node["value"].text,
        effect=node["effect"].text,
    )


def _extended_resources(spec: Node) -> Iterator[Node]:
    """Yield the keys of resources that only some nodes have, such as nvidia.com/gpu."""
    seen = set()
    for container in (*spec["initContainers"].items, *spec["containers"].items):
        resources = container["resources"]
        if not resources:
            continue
        for amounts in (resources["limits"], resources["requests"]):
            for name, amount in amounts.entries.items():
                if "/" in name and name not in seen and amount.text != "0":
                    seen.add(name)
                    yield amounts.key(name)
