"""Adds to a pod's placement the node affinity of the PersistentVolumes that it uses."""

from collections.abc import Iterator, Sequence

from podfit.model.pod import Pod, Requirement, VolumeAffinity
from podfit.model.record import Record, replace
from podfit.model.span import Label
from podfit.syntax.resource import Resource
from podfit.syntax.tree import Node
from podfit.workloads.claims import Binding, bindings, has_node_affinity
from podfit.workloads.context import Context
from podfit.workloads.draft import Draft
from podfit.workloads.placement import required_terms

_Terms = tuple[tuple[Requirement, ...], ...]

# Further replicas of a StatefulSet are taken to be like these.
_MAX_REPLICAS = 100
_MAX_NAMES_SHOWN = 3


class _Claim(Record):
    # The pod asks for it here.
    node: Node
    # Each replica of a StatefulSet has a claim of its own.
    names: tuple[str, ...]
    # A controller makes the claim from this. It is null for a claim that must exist.
    template: Node


def with_volumes(pod: Pod, draft: Draft, context: Context) -> Pod:
    """Narrow the pod's reach by each claim whose volume is known, and note those that may narrow it."""
    claims = list(_claims(draft))
    if not claims or not context.once(has_node_affinity):
        return pod
    affinities, unknowns = list(pod.placement.volumes), list(pod.placement.unknowns)
    for claim in claims:
        by_replica = [bindings(name, claim.template, draft.owner, context) for name in claim.names]
        possible = [binding for replica in by_replica for binding in replica]
        terms = {volume: _terms(volume) for binding in possible for volume in binding.volumes}
        restricted = [volume for volume in terms if terms[volume] != ()]
        if not restricted:
            continue
        if all(terms.values()) and all(binding.volumes and not binding.is_open for binding in possible):
            label = claim.node.label(_subject(restricted))
            affinities.append(VolumeAffinity(label, _joined([terms[volume] or () for volume in terms])))
        if not all(_is_settled(replica, terms) for replica in by_replica):
            unknowns.append(_unknown(claim, restricted))
    return replace(pod, placement=replace(pod.placement, volumes=tuple(affinities), unknowns=tuple(unknowns)))


def _claims(draft: Draft) -> Iterator[_Claim]:
    """Yield the pod's claims. The scheduler heeds them whether or not a container mounts them."""
    owner = draft.owner
    templates = owner.node["spec"]["volumeClaimTemplates"].items if owner.kind == "StatefulSet" else ()
    by_name = {template["metadata"]["name"].text: template for template in templates}
    for prefix, template in by_name.items():
        names = tuple(f"{prefix}-{owner.name}-{ordinal}" for ordinal in _ordinals(owner.node["spec"]))
        yield _Claim(template["metadata"]["name"], names, template)
    for volume in draft.spec["volumes"].items:
        if volume["name"].text in by_name:
            continue
        name = volume["persistentVolumeClaim"]["claimName"]
        template = volume["ephemeral"]["volumeClaimTemplate"]
        if name.text:
            yield _Claim(name, (name.text,), template)
        elif template:
            # The claim is named after the pod, whose name a controller makes up.
            made = f"{owner.name}-{volume['name'].text}" if owner.kind == "Pod" else ""
            yield _Claim(volume["name"], (made,), template)


def _ordinals(spec: Node) -> range:
    start, replicas = spec["ordinals"]["start"].plain(), spec["replicas"].plain()
    first = start if isinstance(start, int) else 0
    count = replicas if isinstance(replicas, int) else 1
    return range(first, first + min(max(count, 1), _MAX_REPLICAS))


def _terms(volume: Resource) -> _Terms | None:
    """Return the terms of the volume's affinity: empty if any node will do, None if they cannot be read."""
    required = volume.node["spec"]["nodeAffinity"]["required"]
    terms = required_terms(required) if required else ()
    if terms is None:
        return None
    # The scheduler shows a volume only the node's labels, so it skips matchFields.
    on_labels = tuple(tuple(part for part in term if not part.on_field) for term in terms if term)
    return on_labels if all(on_labels) else ()


def _is_settled(possible: Sequence[Binding], terms: dict[Resource, _Terms | None]) -> bool:
    """Tell whether it is certain on which nodes one claim lets its pod land."""
    volumes = [volume for binding in possible for volume in binding.volumes]
    if not volumes:
        return True
    if any(terms[volume] is None for volume in volumes):
        return False
    distinct = {_texts(terms[volume] or ()) for volume in volumes}
    if any(binding.is_open or not binding.volumes for binding in possible):
        return distinct == {()}
    return len(distinct) == 1 or (len(possible) == 1 and possible[0].follows_pod)


def _texts(terms: _Terms) -> tuple[object, ...]:
    return tuple(
        tuple((part.key.text, part.operator, *(value.text for value in part.values)) for part in term)
        for term in terms
    )


def _joined(alternatives: Sequence[_Terms]) -> _Terms:
    """Return the terms of which one must hold. Those that only list values of one label become one term."""
    lists: dict[str, list[Requirement]] = {}
    others = {}
    for term in (term for terms in alternatives for term in terms):
        if len(term) == 1 and term[0].operator == "In" and term[0].known:
            lists.setdefault(term[0].key.text, []).append(term[0])
        else:
            others[_texts((term,))] = term
    merged = (
        replace(
            parts[0], values=tuple({value.text: value for part in parts for value in part.values}.values())
        )
        for parts in lists.values()
    )
    return (*((requirement,) for requirement in merged), *others.values())


def _subject(volumes: Sequence[Resource]) -> str:
    names = list(dict.fromkeys(f'"{volume.name}"' for volume in volumes))
    if len(names) > _MAX_NAMES_SHOWN:
        names[_MAX_NAMES_SHOWN - 1 :] = [f"one of {len(names) - _MAX_NAMES_SHOWN + 1} more"]
    return f"the volume {' or '.join(names)}"


def _unknown(claim: _Claim, volumes: Sequence[Resource]) -> Label:
    message = f'the claim "{claim.node.text}" may get {_subject(volumes)}, which only some nodes can use'
    return claim.node.label(message)
