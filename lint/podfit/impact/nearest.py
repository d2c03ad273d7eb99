"""A pod that is left with no pool, told by the pool that it would move to."""

from podfit.explain.naming import Naming
from podfit.impact.difference import PodDifference
from podfit.model.finding import Finding
from podfit.model.record import replace

_INCOMPLETE = "pools may be missing from the list; with `complete: true` in podfit.yaml this is an error"


def nearest_miss(finding: Finding, difference: PodDifference, naming: Naming) -> Finding:
    """`finding` with the one reason that matters, and with what awaits the pod once that is put right."""
    judged, old = difference.new.judged, difference.old
    systems = {pool.platform.os for pool in old.judged.reached} if old else set()
    platforms = {pool.platform for pool in old.judged.pools} if old else set()
    nearest = min(
        judged.verdicts,
        key=lambda one: (
            one.pool.platform.os not in systems,
            not one.reach.barring_taints,
            one.pool.platform in platforms,
        ),
    )
    caveat = [_INCOMPLETE] * (not judged.cluster.complete)
    if nearest.pool.removed:
        return replace(finding, message="no pool is left", notes=tuple(caveat), help="", generic_message="")
    if not nearest.pool.declared or judged.pod.placement.refusal or not nearest.reach.reasons:
        return finding
    name, why = naming.pool(judged.cluster, nearest.pool), nearest.reach.reasons[0]
    awaiting = (one.problem.message.rstrip(",") for one in nearest.causes if one.severity == "error")
    notes = [f'and on "{name}", {clause}' for clause in awaiting if nearest.pool.platform.os in systems]
    return replace(
        finding,
        message=f'no pool is left; on "{name}", the nearest, {why.message}',
        span=why.span if why.span and why.span.path in judged.pod.owner_files else finding.span,
        generic_message="",
        notes=(*notes, *caveat),
    )
