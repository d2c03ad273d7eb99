"""Makes up pools for a cluster that declares none, from the platforms that a pod names."""

import re
from collections.abc import Iterable

from podfit.model.platform import (
    ARCH_LABEL,
    ARCHITECTURES,
    BUILD_LABEL,
    NODE_SYSTEMS,
    OPERATING_SYSTEMS,
    OS_LABEL,
    Platform,
    stable_label,
)
from podfit.model.pod import Placement
from podfit.model.pool import Pool
from podfit.scheduling.reach import Scheduler

_SCHEDULER_WITHOUT_POOLS = Scheduler(())
_ANY_NODES = tuple(Pool(os, Platform(os), declared=False) for os in OPERATING_SYSTEMS)


def is_platform_value(key: str, value: str) -> bool:
    """Tell whether a kubelet can set this platform label to this value."""
    if key == BUILD_LABEL:
        return re.fullmatch(r"10\.0\.[0-9]{5}", value) is not None
    return value in (NODE_SYSTEMS if key == OS_LABEL else ARCHITECTURES)


def assumed_pools(*placements: Placement) -> tuple[Pool, ...]:
    """Return a pool for each kind of node that these placements can tell apart."""
    if not any(placement.required or placement.volumes for placement in placements):
        return _ANY_NODES
    systems = dict.fromkeys((*OPERATING_SYSTEMS, *_named_values(placements, OS_LABEL)))
    # An empty architecture or build stands for every one that the placements do not name.
    architectures = ("", *_named_values(placements, ARCH_LABEL))
    builds_by_os = {"windows": ("", *_named_values(placements, BUILD_LABEL))}
    platforms = (
        Platform(os, architecture, os_version=build)
        for os in systems
        for architecture in architectures
        for build in builds_by_os.get(os, ("",))
    )
    return tuple(Pool(str(platform), platform, declared=False) for platform in platforms)


def can_land_somewhere(*placements: Placement) -> bool:
    """Tell whether any cluster could have one node that suits all of these placements."""
    return any(
        all(_SCHEDULER_WITHOUT_POOLS.reach(placement, pool).answer != "no" for placement in placements)
        for pool in assumed_pools(*placements)
    )


def _named_values(placements: Iterable[Placement], key: str) -> list[str]:
    """Return the valid values that the placements ask for in one platform label."""
    values = (
        value.text
        for placement in placements
        for requirement in (*placement.required, *placement.required_by_volumes)
        if requirement.operator == "In" and stable_label(requirement.key.text) == key
        for value in requirement.values
    )
    return [value for value in dict.fromkeys(values) if is_platform_value(key, value)]
