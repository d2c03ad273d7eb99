"""Adds what a managed Kubernetes adds by default: taints and labels on nodes, and tolerations on pods."""

from podfit.config.cluster import Cluster
from podfit.config.pools import parse_taint
from podfit.data.providers import ProviderLabel, ProviderLabelValue, ProviderRow, provider_table
from podfit.model.pod import Placement, Requirement, Toleration
from podfit.model.pool import Pool, Taint
from podfit.model.record import replace

_NO_PROVIDER = ProviderRow(taints=(), tolerations=(), labels=())


def effective_pools(cluster: Cluster) -> tuple[Pool, ...]:
    """Return the declared pools with their provider's default taints and labels."""
    if not cluster.provider:
        return cluster.pools
    pools = tuple(_with_default_taints(pool, cluster.provider) for pool in cluster.pools)
    for label in _provider_row(cluster.provider).labels:
        pools = _with_label(pools, label)
    return pools


def default_taints(provider: str, pool: Pool) -> tuple[Taint, ...]:
    """Return the taints that the provider puts on a pool of this platform."""
    rows = _provider_row(provider).taints
    return tuple(parse_taint(row.taint) for row in rows if row.on.matches(pool.platform))


def added_tolerations(provider: str, placement: Placement) -> tuple[Toleration, ...]:
    """Return the tolerations that the provider adds to a pod that asks for a tainted platform."""
    added = []
    for row in _provider_row(provider).tolerations:
        if any(_may_ask_for(requirement, row.key, row.value) for requirement in placement.required):
            taint = parse_taint(row.taint)
            added.append(Toleration(key=taint.key, operator="Equal", value=taint.value, effect=taint.effect))
    return tuple(toleration for toleration in added if toleration not in placement.tolerations)


def _provider_row(name: str) -> ProviderRow:
    return provider_table().get(name, _NO_PROVIDER) if name else _NO_PROVIDER


def _with_default_taints(pool: Pool, provider: str) -> Pool:
    if not pool.provider_taints:
        return pool
    # A node holds one taint for each key and effect.
    declared = {(taint.key, taint.effect) for taint in pool.taints}
    added = (taint for taint in default_taints(provider, pool) if (taint.key, taint.effect) not in declared)
    return replace(pool, taints=(*pool.taints, *added))


def _with_label(pools: tuple[Pool, ...], label: ProviderLabel) -> tuple[Pool, ...]:
    """Give the pools one of the provider's labels.

    A key that one pool has counts as absent from the others. So a key that no pool declares is added only
    if its value is certain on every pool.
    """
    rows = [_value_on(pool, label) for pool in pools]
    if not all(rows) and not any(label.key in pool.labels for pool in pools):
        return tuple(_with_windows_values_ruled_out(pool, label) for pool in pools)
    return tuple(
        replace(pool, labels={label.key: (row.value,), **pool.labels}) if row and row.value else pool
        for pool, row in zip(pools, rows, strict=True)
    )


def _value_on(pool: Pool, label: ProviderLabel) -> ProviderLabelValue | None:
    return next((row for row in label.values if row.on.matches(pool.platform)), None)


def _with_windows_values_ruled_out(pool: Pool, label: ProviderLabel) -> Pool:
    """Record that a Linux pool has none of the label's values that mean Windows."""
    if pool.platform.os == "windows":
        return pool
    windows_values = (row.value for row in label.values if row.on.build or row.on.os == "windows")
    return replace(pool, ruled_out=pool.ruled_out | {(label.key, value) for value in windows_values if value})


def _may_ask_for(requirement: Requirement, key: str, wanted: str) -> bool:
    if requirement.key.text != key or requirement.operator != "In":
        return False
    return any(value.text == wanted or not value.known for value in requirement.values)
