"""Whether an edit took from a pod a pool where it may have run, or gave it a new one."""

from collections.abc import Iterable, Sequence
from functools import cache

from podfit.engine.judge import Judge
from podfit.model.platform import ARCHITECTURES, OPERATING_SYSTEMS, Platform
from podfit.model.pod import Placement
from podfit.model.pool import Pool
from podfit.scheduling.assumed_pools import assumed_pools
from podfit.scheduling.reach import Reach, Scheduler, describe
from podfit.verdicts.model import PodVerdicts, Verdict

_NO_LABELS = Scheduler(())


def keeps_pools(judge: Judge, before: PodVerdicts, after: PodVerdicts) -> bool:
    if judge.pools and not _all_kept(before, zip(before.verdicts, after.verdicts, strict=True)):
        return False
    if judge.pools and judge.cluster.complete:
        return True
    # Any pool may exist that was not declared. Only those on which the pod's reach changes are judged.
    old, new = before.pod.placement, after.pod.placement
    if _demands(old) == _demands(new):
        return True
    moved = tuple(
        pool
        for pool in _possible_pools(old, new)
        if _openness(_NO_LABELS.reach(old, pool)) != _openness(_NO_LABELS.reach(new, pool))
    )
    if not moved:
        return True
    verdicts = (judge.judge(one.pod, moved).verdicts for one in (before, after))
    return _all_kept(before, zip(*verdicts, strict=True))


def keeps_placement(before: Placement, after: Placement) -> bool:
    """A lower selector or affinity replaces a higher one whole, and so may drop what the pod had."""
    old, new = _demands(before), _demands(after)
    return (
        all(set(mine) <= set(theirs) for mine, theirs in zip(old[:2], new[:2], strict=True))
        and all(any(set(term) <= set(other) for other in new[2:]) for term in old[2:])
        and set(before.tolerations) <= set(after.tolerations)
    )


def _demands(placement: Placement) -> list[list[str]]:
    parts = (placement.selector, placement.preferred, *(placement.terms or ()))
    return [[describe(requirement) for requirement in part] for part in parts]


def _all_kept(pod: PodVerdicts, pairs: Iterable[Sequence[Verdict]]) -> bool:
    for before, after in pairs:
        was, now = _openness(before.reach), _openness(after.reach)
        if now > was:
            return False
        # An affinity assistant only holds a node for its tasks, and those are compared themselves.
        if pod.pod.is_affinity_assistant:
            continue
        may_have_run = before.reached and not (_fails_for_the_pool(before) and not pod.pod.runtime_unknowns)
        if may_have_run and (now < was or (_fails_for_the_pool(after) and not _fails_for_the_pool(before))):
            return False
    return True


def _fails_for_the_pool(verdict: Verdict) -> bool:
    """A fault that holds everywhere will be cured one day, and is no reason to give up a pool."""
    return any(cause.severity == "error" for cause in verdict.causes)


def _openness(reach: Reach) -> tuple[bool, int]:
    """Each doubt is a condition that some of the pool's nodes may not meet."""
    return (False, 0) if reach.answer == "no" else (True, -len(reach.reasons))


def _possible_pools(*placements: Placement) -> list[Pool]:
    builds = dict.fromkeys(pool.platform.build for pool in assumed_pools(*placements))
    return [pool for build in builds for pool in _pools_of(build)]


@cache
def _pools_of(build: str) -> list[Pool]:
    platforms = (
        Platform(os, architecture, "", build)
        for os in (("windows",) if build else OPERATING_SYSTEMS)
        for architecture in sorted(ARCHITECTURES)
    )
    return [Pool(str(platform), platform, declared=False) for platform in platforms]
