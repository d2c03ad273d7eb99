"""Tells `podfit init` how to read nodes and pool declarations."""

from functools import cache

from podfit.data import Row, load_table


class PoolLabelsRow(Row):
    """Lists the labels that name a node's pool on one provider."""

    keys: tuple[str, ...]


class NamePatternRow(Row):
    """Holds a regular expression that must match a whole name."""

    pattern: str


class NodeProviderRow(Row):
    """Says how to recognise one provider's nodes and node classes."""

    name: str
    # This regular expression matches the key of a label that only this provider sets.
    labels: str
    # The kubelet's version contains this text.
    kubelet: str = ""
    node_class_groups: tuple[str, ...] = ()


class AutoModePoolRow(Row):
    """Describes a pool that is built into EKS Auto Mode."""

    name: str
    architectures: tuple[str, ...]
    taints: tuple[str, ...]


class NodePoolsTable(Row):
    pool_labels: tuple[PoolLabelsRow, ...]
    # Kubernetes or a provider sets these labels, not the cluster's owner.
    machine_labels: tuple[NamePatternRow, ...]
    # These taints come and go with a node's state.
    passing_taints: tuple[NamePatternRow, ...]
    # The first provider that matches a node counts.
    providers: tuple[NodeProviderRow, ...]
    arm_instances: NamePatternRow
    auto_mode_pools: tuple[AutoModePoolRow, ...]


@cache
def node_pools() -> NodePoolsTable:
    return load_table("node-pools", NodePoolsTable)
