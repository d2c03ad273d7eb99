"""One pod before and after a change: what is news, and what only reads differently."""

from collections.abc import Iterable, Iterator
from functools import cached_property

from podfit.engine.fold import MISSING_SELECTOR
from podfit.engine.views import CheckedPod
from podfit.impact.change import label_keys
from podfit.model.finding import SEVERITY_RANK, Finding
from podfit.model.pool import Pool
from podfit.model.record import Record
from podfit.verdicts.model import Cause, ContainerImage, PodVerdicts, Verdict, reachable_verdicts, unsettled
from podfit.verdicts.reasons import VerdictReason, gap

UNSCHEDULABLE = "unschedulable"

# A pod has at most one finding of these, whose place follows the pools.
_ONCE_A_POD = (UNSCHEDULABLE, MISSING_SELECTOR, "daemonset-coverage")
_KEEP_PENDING = (UNSCHEDULABLE, "colocation")
# They can be errors without any pod failing.
_POLICIES = (MISSING_SELECTOR, "unknown-image", "declared-platform")

Held = tuple[Cause, Verdict]


class PodDifference(Record, dict=True):
    # None for a pod that only the new controller release creates.
    old: CheckedPod | None
    new: CheckedPod

    @cached_property
    def news(self) -> dict[Finding, list[Held]]:
        """The findings that the change brings, suppressed ones too, each with its new causes."""
        found = {}
        for finding in self.new.findings:
            held = causes_of(finding, self.new.judged)
            fresh = [one for one in held if self._is_fresh(*one) and not self._fails_anyway(one[1])]
            if fresh or (not held and not self._was_found(finding)):
                found[finding] = fresh
        return found

    @property
    def further(self) -> Iterator[tuple[Finding, Held]]:
        """New causes that change nothing until an old one is cured."""
        for finding in self.new.reported:
            for cause, verdict in causes_of(finding, self.new.judged):
                if self._is_fresh(cause, verdict) and self._fails_anyway(verdict):
                    yield finding, (cause, verdict)

    @property
    def breaking(self) -> list[Finding]:
        return [one for one in self.new.reported if one in self.news and breaks(one, self.new.judged)]

    @property
    def lost_every_pool(self) -> bool:
        had_one = self.old is None or bool(self.old.judged.reached)
        return had_one and not self.new.judged.reached and not self._only_seems_displaced

    @property
    def was_broken(self) -> bool:
        return self.old is not None and any(breaks(one, self.old.judged) for one in self.old.reported)

    @property
    def is_broken(self) -> bool:
        return any(breaks(finding, self.new.judged) for finding in self.new.findings)

    def unproven(self, replaced: list[ContainerImage]) -> Iterator[tuple[Pool, VerdictReason]]:
        """What was not open before and is now, on pools where the pod is not known to fail.

        `replaced` are containers that may get another image, so that an old doubt about them is a new one.
        """
        judged = self.new.judged
        before = {_identity(one.pool): one for one in reachable_verdicts(self.old.judged)} if self.old else {}
        for verdict in reachable_verdicts(judged):
            earlier, pool = before.get(_identity(verdict.pool)), verdict.pool
            if verdict.fit == "fails":
                continue
            open_before = set()
            if self.old and earlier:
                open_before = {use.name for use in unsettled(self.old.judged, earlier)}
                open_before.difference_update(use.name for use in replaced if not use.image.ref)
            uses = [use for use in unsettled(judged, verdict) if use.name not in open_before]
            yield from ((pool, VerdictReason(gap(use, pool), image=use.name)) for use in uses)
            if earlier is None:
                yield from ((pool, reason) for reason in self._open_on_new_pool(verdict))
        if self._surely_landed and not any(reach.answer == "yes" for reach in judged.reaches):
            for verdict in reachable_verdicts(judged):
                yield from (
                    (verdict.pool, VerdictReason(one.message, one.span)) for one in verdict.reach.reasons
                )

    def _open_on_new_pool(self, verdict: Verdict) -> Iterator[VerdictReason]:
        yield from (
            VerdictReason(doubt.message, doubt.span) for doubt in self.new.judged.pod.runtime_unknowns
        )
        if not verdict.pool.runtime and any(rule == "runtime-socket" for rule, _, _ in self._held_before):
            yield VerdictReason("it mounts a runtime's socket, and the pool's runtime is not given")

    @property
    def _surely_landed(self) -> bool:
        return self.old is not None and any(reach.answer == "yes" for reach in self.old.judged.reaches)

    @cached_property
    def _held_before(self) -> dict[tuple[str, str, object], int]:
        weights: dict[tuple[str, str, object], int] = {}
        for verdict in reachable_verdicts(self.old.judged) if self.old else ():
            for cause in verdict.causes:
                key = (cause.rule, _subject(cause), _identity(verdict.pool))
                weights[key] = max(weights.get(key, 0), _weight(cause, verdict))
        return weights

    def _is_fresh(self, cause: Cause, verdict: Verdict) -> bool:
        if self.old is None:
            return True
        what, weight = (cause.rule, _subject(cause)), _weight(cause, verdict)
        if _fails_wherever_it_lands(self.old.judged):
            # It ran nowhere, so an old cause is no news on any pool.
            return not any(
                key[:2] == what and earlier >= min(weight, SEVERITY_RANK["error"])
                for key, earlier in self._held_before.items()
            )
        if cause.severity == "error" and _fails_wherever_it_lands(self.new.judged):
            # It has lost the last pool on which it ran.
            return True
        weights = (self._held_before.get((*what, one), -1) for one in self._forerunners(verdict.pool))
        return min(weights, default=-1) < weight

    def _forerunners(self, pool: Pool) -> list[object]:
        """The pool itself if it is there today; else the pod's pools of that OS and CPU that are removed."""
        if self.old is None or _identity(pool) in map(_identity, self.old.judged.pools):
            return [_identity(pool)]
        staying = set(map(_identity, self.new.judged.pools))
        alike = (_identity(one) for one in self.old.judged.reached if _kind(one) == _kind(pool))
        return [one for one in alike if one not in staying]

    def _fails_anyway(self, verdict: Verdict) -> bool:
        """For an old cause that `check` reports. One that is suppressed may be known not to hold."""
        if self.old is None or self._failure_was_hidden:
            return False
        old_faults = {(one.rule, _subject(one)) for one in self.old.judged.faults if one.severity == "error"}
        return any((one.rule, _subject(one)) in old_faults for one in self.new.judged.faults) or any(
            one.severity == "error" and not self._is_fresh(one, verdict) for one in verdict.causes
        )

    @cached_property
    def _failure_was_hidden(self) -> bool:
        old = self.old
        return old is not None and any(
            one not in old.reported and breaks(one, old.judged) for one in old.findings
        )

    def _was_found(self, finding: Finding) -> bool:
        if finding.rule == UNSCHEDULABLE and self._only_seems_displaced:
            return True
        key, rank = _finding_key(finding, self.new.judged), SEVERITY_RANK[finding.severity]
        return self.old is not None and any(
            _finding_key(one, self.old.judged) == key and SEVERITY_RANK[one.severity] >= rank
            for one in self.old.findings
        )

    @property
    def _only_seems_displaced(self) -> bool:
        """A label that only the new pool declares reads as absent from the old ones, which may have it."""
        if self.old is None:
            return False
        old, new = self.old.judged, self.new.judged
        first_declared = label_keys(new.pools) - label_keys(old.pools)
        stays = set(map(_identity, old.reached)) & set(map(_identity, new.pools))
        return bool(stays) and any(one.key.text in first_declared for one in new.pod.placement.required)


def differences(old: Iterable[CheckedPod], new: Iterable[CheckedPod]) -> Iterator[PodDifference]:
    """Pairs the pods of one unit by what no change of pools or releases alters."""

    def origin(examined: CheckedPod) -> object:
        pod = examined.judged.pod
        images = tuple(one.image.text for one in pod.containers if not one.injection)
        return examined.judged.cluster.name, examined.workload, pod.anchor, pod.is_definition, images

    by_origin: dict[object, CheckedPod] = {}
    by_name: dict[object, list[CheckedPod]] = {}
    for examined in old:
        by_origin.setdefault(origin(examined), examined)
        by_name.setdefault((origin(examined), examined.judged.pod.name), []).append(examined)
    for examined in new:
        # A release that fills in more parameters makes several pods, under new names, of one.
        namesakes = by_name.get((origin(examined), examined.judged.pod.name))
        yield PodDifference(namesakes.pop(0) if namesakes else by_origin.get(origin(examined)), examined)


def causes_of(finding: Finding, judged: PodVerdicts) -> list[Held]:
    """The causes on pools that were folded into a finding."""
    # Stand-ins for undeclared pools are not named in findings.
    verdicts = [one for one in judged.verdicts if one.pool.name in finding.pools] or reachable_verdicts(
        judged
    )
    return [
        (cause, verdict)
        for verdict in verdicts
        for cause in verdict.causes
        if cause.rule in finding.folded_rules or (cause.rule == finding.rule and _is_told_by(finding, cause))
    ]


def breaks(finding: Finding, judged: PodVerdicts) -> bool:
    """Whether the finding says that the pod fails, or is likely to."""
    if finding.severity == "note":
        return False
    if finding.rule in _KEEP_PENDING or causes_of(finding, judged):
        return True
    if any(fault.rule == finding.rule and _is_told_by(finding, fault) for fault in judged.faults):
        return finding.severity == "error" or finding.rule == "controller-limit"
    return finding.severity == "error" and finding.rule not in _POLICIES


def _is_told_by(finding: Finding, cause: Cause) -> bool:
    problem = cause.problem
    return problem.image == finding.image and finding.message.startswith(problem.message.rstrip(","))


def _fails_wherever_it_lands(judged: PodVerdicts) -> bool:
    verdicts = reachable_verdicts(judged)
    return bool(verdicts) and all(verdict.fit == "fails" for verdict in verdicts)


def _identity(pool: Pool) -> object:
    """A pool that is replaced may hand on its name."""
    return pool.name, pool.platform


def _kind(pool: Pool) -> tuple[str, str]:
    return pool.platform.os, pool.platform.architecture


def _subject(cause: Cause) -> str:
    """What a cause is about, in words that do not change with the controller's release."""
    problem = cause.problem
    return problem.injection.title if problem.injection else problem.image or problem.message


def _container(use: ContainerImage) -> str:
    return use.container.injection.title if use.container.injection else use.name


def _weight(cause: Cause, verdict: Verdict) -> int:
    return SEVERITY_RANK[cause.severity] + (cause.severity == "error" and verdict.reach.answer == "yes")


def _finding_key(finding: Finding, judged: PodVerdicts) -> object:
    if finding.rule in _ONCE_A_POD:
        return finding.rule
    subject = next((_container(use) for use in judged.uses if use.name == finding.image), finding.image)
    return finding.rule, finding.span, subject
