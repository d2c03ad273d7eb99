"""Explains why a pod is left with no pool, by the pool that comes nearest to taking it."""

from podfit.explain.naming import Naming
from podfit.impact.difference import PodDifference
from podfit.model.finding import Finding
from podfit.model.pod import Pod
from podfit.model.record import replace
from podfit.model.source_paths import is_in_source
from podfit.model.span import Span

_INCOMPLETE = "pools may be missing from the list; with `complete: true` in podfit.yaml this is an error"


def on_nearest_pool(finding: Finding, difference: PodDifference, naming: Naming) -> Finding:
    """Reword the finding: say what keeps the pod off the nearest pool, and what would then fail there."""
    judged, old = difference.new.judged, difference.old
    systems = {pool.platform.os for pool in old.judged.reached} if old else set()
    platforms = {pool.platform for pool in old.judged.pools} if old else set()
    # The nearest pool has the OS that the pod ran on. Ties go to a tainted pool, then a new platform.
    nearest = min(
        judged.verdicts,
        key=lambda verdict: (
            verdict.pool.platform.os not in systems,
            not verdict.reach.barring_taints,
            verdict.pool.platform in platforms,
        ),
    )
    caveat = [] if judged.cluster.complete else [_INCOMPLETE]
    if nearest.pool.removed:
        return replace(finding, message="no pool is left", notes=tuple(caveat), help="", generic_message="")
    if not nearest.pool.declared or judged.pod.placement.refusal or not nearest.reach.reasons:
        return finding
    name, reason = naming.pool(judged.cluster, nearest.pool), nearest.reach.reasons[0]
    errors = (cause.problem.message for cause in nearest.causes if cause.severity == "error")
    notes = [f'and on "{name}", {clause}' for clause in errors if nearest.pool.platform.os in systems]
    return replace(
        finding,
        message=f'no pool is left; on "{name}", the nearest, {reason.message}',
        span=reason.span if reason.span and _is_editable(reason.span, judged.pod) else finding.span,
        generic_message="",
        notes=(*notes, *caveat),
    )


def _is_editable(span: Span, pod: Pod) -> bool:
    return span.path in pod.owner_files and not is_in_source(span.path)
