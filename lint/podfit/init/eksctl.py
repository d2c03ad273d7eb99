"""Reads eksctl's ClusterConfigs."""

from collections.abc import Iterator
from functools import partial

from podfit.config.pools import parse_taint
from podfit.data.node_pools import node_pools
from podfit.init.groups import (
    AUTO_MODE_DISTRIBUTION,
    KARPENTER_LABELS,
    NodeGroup,
    NodeGroups,
    declared_labels,
    family_distribution,
    instance_architecture,
    lasting_taints,
    platform_at,
    taint_at,
    windows_release,
)
from podfit.model.errors import InputError
from podfit.model.platform import Platform
from podfit.model.pool import Taint
from podfit.model.span import has_placeholder
from podfit.model.version import Version, parse_version
from podfit.project.index import Index
from podfit.syntax.resource import Resource
from podfit.syntax.tree import Node

_RUNTIMES = {"containerd": "containerd", "dockerd": "docker", "docker": "docker"}
_WITHOUT_DOCKERSHIM: Version = (1, 24, 0)
_CAPACITY_LABEL = "eks.amazonaws.com/capacityType"


def read_eksctl(index: Index, node_groups: NodeGroups) -> None:
    """Add the node groups and the Auto Mode pools of every ClusterConfig to `node_groups`."""
    clusters = [cluster for cluster in index.all("eksctl.io", ["ClusterConfig"]) if cluster.role != "patch"]
    for cluster in clusters:
        for key in ("managedNodeGroups", "nodeGroups"):
            for group in cluster.node[key].items:
                title = f'the node group "{group["name"].text}"'
                node_groups.add(
                    title, partial(_read_group, cluster, group, managed=key == "managedNodeGroups")
                )
        node_groups.groups += _auto_mode_pools(cluster)
        if cluster.node["fargateProfiles"].items:
            node_groups.groups.append(_fargate_pool(cluster))
    if len(names := {cluster.name for cluster in clusters}) > 1:
        node_groups.remarks.append(
            f"These are the pools of {len(names)} clusters together. Divide them with the `clusters` key."
        )


def _read_group(cluster: Resource, group: Node, *, managed: bool) -> Iterator[NodeGroup]:
    name, family = group["name"].text, group["amiFamily"].text
    if not group.entries or has_placeholder(family):
        raise InputError("its amiFamily is not filled in", group.head.span)
    release, version = windows_release(family), parse_version(cluster.node["metadata"]["version"].text)
    instances, remarks = _instances(group)
    labels, unfilled = declared_labels(group["labels"])
    name_labels = ["alpha.eksctl.io/nodegroup-name"]
    if managed:
        name_labels.append("eks.amazonaws.com/nodegroup")
        labels[_CAPACITY_LABEL] = ("SPOT" if group["spot"].is_true else "ON_DEMAND",)
    if has_placeholder(name):
        unfilled.update(name_labels)
    else:
        labels |= dict.fromkeys(name_labels, (name,))
    zones = tuple(zone.text for zone in group["availabilityZones"].items if not has_placeholder(zone.text))
    if zones:
        labels["topology.kubernetes.io/zone"] = zones
    os = "linux" if release is None else "windows"
    default_runtime = "containerd" if version is not None and version >= _WITHOUT_DOCKERSHIM else ""
    for architecture, types in instances.items():
        yield NodeGroup(
            name=name,
            platform=platform_at(group, os, architecture, release or ""),
            labels={**labels, "node.kubernetes.io/instance-type": types} if types else labels,
            taints=tuple(_taints(group["taints"])),
            runtime=_RUNTIMES.get(group["containerRuntime"].text, default_runtime),
            distribution=family_distribution(family),
            kubernetes=version,
            provider="eks",
            origin=cluster.path,
            open_labels=frozenset(unfilled),
            remarks=remarks,
        )


def _instances(group: Node) -> tuple[dict[str, tuple[str, ...]], tuple[str, ...]]:
    """Return the group's instance types by architecture, and remarks on what had to be assumed."""
    written = (
        group["instanceType"],
        *group["instanceTypes"].items,
        *group["instancesDistribution"]["instanceTypes"].items,
    )
    types = [node.text for node in written if node.text not in ("", "mixed")]
    if types and not any(map(has_placeholder, types)):
        by_architecture: dict[str, tuple[str, ...]] = {}
        for instance_type in types:
            architecture = instance_architecture(instance_type)
            by_architecture[architecture] = (*by_architecture.get(architecture, ()), instance_type)
        return by_architecture, ()
    if group["instanceSelector"]["cpuArchitecture"].text == "arm64":
        return {"arm64": ()}, ()
    if types or group["launchTemplate"]:
        return {"amd64": ()}, ("its instance type is set elsewhere: check the architecture",)
    # With no instance type at all, eksctl takes an amd64 type.
    return {"amd64": ()}, ()


def _taints(taints: Node) -> Iterator[Taint]:
    """Read a list as in a Node, or the older mapping from a key to `[VALUE:]EFFECT`."""
    yield from lasting_taints(taints)
    for key, node in taints.entries.items():
        value, _, effect = node.text.rpartition(":")
        yield taint_at(node, key, value, effect)


def _fargate_pool(cluster: Resource) -> NodeGroup:
    """All profiles have the same nodes, so they make one pool."""
    return NodeGroup(
        name="fargate",
        platform=Platform("linux", "amd64"),
        labels={"eks.amazonaws.com/compute-type": ("fargate",)},
        distribution="fargate",
        kubernetes=parse_version(cluster.node["metadata"]["version"].text),
        provider="eks",
        origin=cluster.path,
    )


def _auto_mode_pools(cluster: Resource) -> Iterator[NodeGroup]:
    settings = cluster.node["autoModeConfig"]
    if not settings["enabled"].is_true:
        return
    chosen = [name.text for name in settings["nodePools"].items]
    for row in node_pools().auto_mode_pools:
        if row.name in chosen or not settings["nodePools"]:
            for architecture in row.architectures:
                yield NodeGroup(
                    name=row.name,
                    platform=Platform("linux", architecture),
                    labels={"karpenter.sh/nodepool": (row.name,)},
                    taints=tuple(map(parse_taint, row.taints)),
                    distribution=AUTO_MODE_DISTRIBUTION,
                    kubernetes=parse_version(cluster.node["metadata"]["version"].text),
                    provider="eks",
                    origin=cluster.path,
                    open_labels=KARPENTER_LABELS,
                )
