"""Works out on which CPUs Tekton's controller can run, since some releases pass that on to the steps."""

from collections.abc import Sequence

from podfit.model.platform import ARCH_LABEL
from podfit.model.pod import Placement, StepLookup
from podfit.model.pool import Pool
from podfit.scheduling.assumed_pools import assumed_pools
from podfit.scheduling.reach import Scheduler
from podfit.verdicts.model import PodContext
from podfit.verdicts.selectors import constrains


def controller_architectures(lookup: StepLookup, context: PodContext) -> tuple[list[str], list[str]]:
    """Return the likely architectures, and all that are possible. An empty one stands for any other."""
    pools = [pool for pool in context.pools if pool.declared]
    likely, possible = [], []
    for placement in lookup.controllers or (Placement(),):
        reached = _reached(placement, pools) or _reached(placement, assumed_pools(placement)) or [""]
        likely += reached
        if not (context.cluster.complete or constrains(placement, ARCH_LABEL)):
            possible.append("")
    if not lookup.controllers:
        # A controller that is not in the project may tolerate any taint.
        possible += (pool.platform.architecture for pool in pools if pool.platform.os == "linux")
    return list(dict.fromkeys(likely)), list(dict.fromkeys((*likely, *possible)))


def _reached(placement: Placement, pools: Sequence[Pool]) -> list[str]:
    scheduler = Scheduler(pools)
    linux = (pool for pool in pools if pool.platform.os == "linux")
    return [pool.platform.architecture for pool in linux if scheduler.reach(placement, pool).answer != "no"]
