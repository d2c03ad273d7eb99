"""With no pools declared, a pod is judged on the platforms that it names; the rest is left open."""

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

_NO_LABELS = Scheduler(())
_ANY_NODES = tuple(Pool(os, Platform(os), declared=False) for os in OPERATING_SYSTEMS)


def is_platform_value(key: str, value: str) -> bool:
    """Whether a kubelet can set this platform label to this value."""
    if key == BUILD_LABEL:
        return re.fullmatch(r"10\.0\.[0-9]{5}", value) is not None
    return value in (NODE_SYSTEMS if key == OS_LABEL else ARCHITECTURES)


def assumed_pools(*placements: Placement) -> tuple[Pool, ...]:
    """One for each kind of node that these selectors can tell apart."""
    if not any(placement.required for placement in placements):
        return _ANY_NODES
    systems = dict.fromkeys((*OPERATING_SYSTEMS, *_named(placements, OS_LABEL)))
    platforms = (
        Platform(os, architecture, "", build)
        for os in systems
        for architecture in ("", *_named(placements, ARCH_LABEL))
        for build in (("", *_named(placements, BUILD_LABEL)) if os == "windows" else ("",))
    )
    return tuple(Pool(str(platform), platform, declared=False) for platform in platforms)


def can_land_somewhere(*placements: Placement) -> bool:
    """Whether any cluster could have one node that suits all of these."""
    return any(
        all(_NO_LABELS.reach(placement, pool).answer != "no" for placement in placements)
        for pool in assumed_pools(*placements)
    )


def _named(placements: Iterable[Placement], key: str) -> list[str]:
    values = (
        value.text
        for placement in placements
        for requirement in placement.required
        if requirement.operator == "In" and stable_label(requirement.key.text) == key
        for value in requirement.values
    )
    return [value for value in dict.fromkeys(values) if is_platform_value(key, value)]
