"""Reads Karpenter's NodePools, and the Provisioners that came before them, with their node classes."""

from collections.abc import Iterator
from functools import partial

from podfit.data import table
from podfit.init.groups import (
    NodeGroup,
    NodeGroups,
    declared_labels,
    instance_architecture,
    lasting_taints,
    platform_at,
    windows_release,
)
from podfit.model.errors import InputError
from podfit.model.platform import ARCH_LABEL, BUILD_LABEL, OS_LABEL, stable_label
from podfit.model.record import Record
from podfit.model.span import has_placeholder
from podfit.project.index import Index
from podfit.project.units import Unit
from podfit.syntax.resource import Resource
from podfit.syntax.tree import Node

_POOL_LABELS = {"NodePool": "karpenter.sh/nodepool", "Provisioner": "karpenter.sh/provisioner-name"}
_CLASS_GROUPS = {
    "EC2NodeClass": "karpenter.k8s.aws",
    "AWSNodeTemplate": "karpenter.k8s.aws",
    "NodeClass": "eks.amazonaws.com",
    "AKSNodeClass": "karpenter.azure.com",
}
# Karpenter sets these on every node, to whatever suits the pods that are waiting.
WELL_KNOWN_LABELS = frozenset(
    (
        "karpenter.sh/capacity-type",
        "karpenter.*/instance-*",
        "karpenter.*/sku-*",
        "eks.amazonaws.com/instance-*",
    )
)
_CAPACITY_LABEL = "karpenter.sh/capacity-type"
_CAPACITY_TYPES = ("on-demand", "spot", "reserved")
_INSTANCE_LABELS = (
    "node.kubernetes.io/instance-type",
    "karpenter.k8s.aws/instance-family",
    "eks.amazonaws.com/instance-family",
)
_CPU_MAKER_LABELS = (
    "karpenter.k8s.aws/instance-cpu-manufacturer",
    "eks.amazonaws.com/instance-cpu-manufacturer",
)
_CPU_MAKERS = {"aws": "arm64", "intel": "amd64", "amd": "amd64"}


class _Limits(Record):
    """What a pool's labels and requirements allow, by label key."""

    only: dict[str, tuple[str, ...]]
    never: dict[str, set[str]]
    # Constrained, but to no list of values.
    open: frozenset[str]

    def allowed(self, key: str, candidates: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(
            value for value in self.only.get(key, candidates) if value not in self.never.get(key, ())
        )


def read_karpenter(index: Index, survey: NodeGroups) -> None:
    for unit in index.units(list(_POOL_LABELS), "karpenter.sh"):
        for pool in unit.load().resources:
            if pool.group == "karpenter.sh" and pool.kind in _POOL_LABELS and pool.role != "patch":
                survey.add(pool.title, partial(_read_pool, pool, index, unit))


def _read_pool(pool: Resource, index: Index, unit: Unit) -> Iterator[NodeGroup]:
    spec = pool.node["spec"]["template"]["spec"] if pool.kind == "NodePool" else pool.node["spec"]
    if not spec.entries:
        raise InputError("it describes no nodes", pool.name_node.span)
    limits = _limits(pool, spec)
    class_group, node_class = _node_class(pool, spec, index, unit)
    family = _family(node_class.node["spec"] if node_class else spec["provider"])
    remarks = (
        [] if node_class or spec["provider"] else ["its node class was not found, so check the platform"]
    )
    provider = next(
        (
            row["name"]
            for row in table("node-pools")["providers"]
            if class_group in row.get("nodeClassGroups", ())
        ),
        "",
    )
    platforms = list(_platforms(pool, limits, family, on_ec2=provider == "eks"))
    if not platforms:
        raise InputError("its requirements and node class allow no platform", pool.name_node.span)
    if (
        len(platforms) > 1
        and node_class
        and any(term["id"] for term in node_class.node["spec"]["amiSelectorTerms"].items)
    ):
        remarks.append("its node class names AMIs: remove this pool if none is for this architecture")
    for os, architecture, release in platforms:
        no_release = ["add its Windows release, such as :ltsc2022"] if os == "windows" and not release else []
        yield NodeGroup(
            name=pool.name,
            platform=platform_at(pool.name_node, os, architecture, release),
            labels=_labels(limits, architecture, on_ec2=provider == "eks"),
            taints=tuple(lasting_taints(spec["taints"])),
            runtime="containerd" if family and pool.kind == "NodePool" else "",
            provider=provider,
            origin=pool.path,
            open_labels=limits.open | WELL_KNOWN_LABELS,
            remarks=(*remarks, *no_release),
        )


def _limits(pool: Resource, spec: Node) -> _Limits:
    written = pool.node["spec"]["template"]["metadata"]["labels"] or spec["labels"]
    labels, unlisted = declared_labels(written)
    only = {stable_label(key): values for key, values in labels.items()}
    if has_placeholder(pool.name):
        unlisted.add(_POOL_LABELS[pool.kind])
    else:
        only[_POOL_LABELS[pool.kind]] = (pool.name,)
    never: dict[str, set[str]] = {}
    for requirement in spec["requirements"].items:
        key, operator = stable_label(requirement["key"].text), requirement["operator"].text
        values = tuple(value.text for value in requirement["values"].items)
        if key in (OS_LABEL, ARCH_LABEL) and any(map(has_placeholder, values)):
            raise InputError(f"its {key} is not filled in", requirement.head.span)
        if operator == "In" and not any(map(has_placeholder, values)):
            only[key] = tuple(value for value in only.get(key, values) if value in values)
        elif operator != "DoesNotExist":
            unlisted.add(key)
            never.setdefault(key, set()).update(values if operator == "NotIn" else ())
    return _Limits(only, never, frozenset(unlisted))


def _node_class(pool: Resource, spec: Node, index: Index, unit: Unit) -> tuple[str, Resource | None]:
    """Its API group, where that can be told, and the class itself."""
    reference = spec["nodeClassRef"] or spec["providerRef"]
    kind = reference["kind"].text
    for candidate in [kind] if kind in _CLASS_GROUPS else _CLASS_GROUPS:
        found = index.find(_CLASS_GROUPS[candidate], [candidate], reference["name"].text, pool, unit)
        if len({_family(one.node["spec"]) for one in found}) == 1:
            return _CLASS_GROUPS[candidate], found[0]
    return _CLASS_GROUPS.get(kind, ""), None


def _family(spec: Node) -> str:
    """The family of the node image; empty where that tells nothing."""
    aliases = (term["alias"].text.partition("@")[0] for term in spec["amiSelectorTerms"].items)
    names = (*aliases, spec["amiFamily"].text, spec["imageFamily"].text)
    return next((name for name in names if name not in ("", "Custom") and not has_placeholder(name)), "")


def _platforms(
    pool: Resource, limits: _Limits, family: str, *, on_ec2: bool
) -> Iterator[tuple[str, str, str]]:
    release = windows_release(family)
    if family:
        own = "linux" if release is None else "windows"
        systems = tuple(os for os in limits.allowed(OS_LABEL, (own,)) if os == own)
    else:
        systems = limits.allowed(OS_LABEL, ("linux",))
    # A Provisioner that named no architecture was given amd64; a NodePool is free to take any.
    architectures = limits.allowed(ARCH_LABEL, ("amd64", "arm64") if pool.kind == "NodePool" else ("amd64",))
    for architecture in architectures:
        if on_ec2 and not _has_instances(limits, architecture):
            continue
        if "linux" in systems:
            yield "linux", architecture, ""
        if "windows" in systems and architecture == "amd64":
            for build in [release] if release else limits.allowed(BUILD_LABEL, ("",)):
                yield "windows", architecture, build


def _has_instances(limits: _Limits, architecture: str) -> bool:
    makers = tuple(maker for maker, made in _CPU_MAKERS.items() if made == architecture)
    if not all(limits.allowed(key, makers) for key in _CPU_MAKER_LABELS):
        return False
    labels = _labels(limits, architecture, on_ec2=True)
    return all(key in labels for key in (*_INSTANCE_LABELS, *_CPU_MAKER_LABELS) if key in limits.only)


def _labels(limits: _Limits, architecture: str, *, on_ec2: bool) -> dict[str, tuple[str, ...]]:
    def fits(key: str, value: str) -> bool:
        if on_ec2 and key in _INSTANCE_LABELS:
            return instance_architecture(value) == architecture
        return key not in _CPU_MAKER_LABELS or _CPU_MAKERS.get(value, architecture) == architecture

    labels = {
        key: tuple(value for value in limits.allowed(key, ()) if fits(key, value)) for key in limits.only
    }
    labels[_CAPACITY_LABEL] = limits.allowed(_CAPACITY_LABEL, _CAPACITY_TYPES)
    return {key: values for key, values in labels.items() if values}
