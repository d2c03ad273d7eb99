"""What a managed Kubernetes adds of its own: taints and labels on nodes, tolerations on pods."""

from collections.abc import Mapping
from typing import Any

from podfit.config.cluster import Cluster
from podfit.config.pools import parse_taint
from podfit.data import table
from podfit.model.pod import Placement, Requirement, Toleration
from podfit.model.pool import Pool, Taint
from podfit.model.record import replace


def effective_pools(cluster: Cluster) -> tuple[Pool, ...]:
    """The declared pools, with their provider's default taints and labels."""
    if not cluster.provider:
        return cluster.pools
    pools = tuple(_tainted(pool, cluster.provider) for pool in cluster.pools)
    for row in _provider(cluster.provider)["labels"]:
        pools = _labelled(pools, row)
    return pools


def default_taints(provider: str, pool: Pool) -> tuple[Taint, ...]:
    rows = _provider(provider)["taints"]
    return tuple(parse_taint(row["taint"]) for row in rows if _is_on(pool, row["on"]))


def added_tolerations(provider: str, placement: Placement) -> tuple[Toleration, ...]:
    """What the provider's admission adds to a pod that asks for one of its tainted platforms."""
    added = []
    for row in _provider(provider)["tolerations"]:
        if any(_may_ask_for(requirement, row["key"], row["value"]) for requirement in placement.required):
            taint = parse_taint(row["taint"])
            added.append(Toleration(taint.key, "Equal", taint.value, taint.effect))
    return tuple(toleration for toleration in added if toleration not in placement.tolerations)


def _provider(name: str) -> Any:
    return table("providers").get(name) or {"taints": (), "labels": (), "tolerations": ()}


def _is_on(pool: Pool, wanted: Mapping[str, str]) -> bool:
    return all(getattr(pool.platform, field) == value for field, value in wanted.items())


def _tainted(pool: Pool, provider: str) -> Pool:
    if not pool.provider_taints:
        return pool
    # A node holds one taint for each key and effect.
    own = {(taint.key, taint.effect) for taint in pool.taints}
    added = (taint for taint in default_taints(provider, pool) if (taint.key, taint.effect) not in own)
    return replace(pool, taints=(*pool.taints, *added))


def _labelled(pools: tuple[Pool, ...], row: Any) -> tuple[Pool, ...]:
    """A key that one pool has counts as absent from the others, so a new one must be certain on all."""
    key = row["key"]
    cases = [next((case for case in row["values"] if _is_on(pool, case["on"])), None) for pool in pools]
    if None in cases and not any(key in pool.labels for pool in pools):
        return tuple(_with_ruled_out(pool, row) for pool in pools)
    return tuple(
        replace(pool, labels={key: (case["value"],), **pool.labels}) if case and case["value"] else pool
        for pool, case in zip(pools, cases, strict=True)
    )


def _with_ruled_out(pool: Pool, row: Any) -> Pool:
    """Whatever else a Linux pool has for the key, it is none of the values that mean Windows."""
    for_windows = (
        case for case in row["values"] if "build" in case["on"] or case["on"].get("os") == "windows"
    )
    pairs = {(row["key"], case["value"]) for case in for_windows if pool.platform.os != "windows"}
    return replace(pool, ruled_out=pool.ruled_out | pairs)


def _may_ask_for(requirement: Requirement, key: str, wanted: str) -> bool:
    if requirement.key.text != key or requirement.operator != "In":
        return False
    return any(value.text == wanted or not value.known for value in requirement.values)
