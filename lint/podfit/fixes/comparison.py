"""What a batch of edits did to the pods and findings, and which edit is to blame."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from enum import IntEnum

from podfit.fixes.proposals import Proposal
from podfit.fixes.safety import keeps_placement, keeps_pools
from podfit.fixes.scope import may_displace_pod_affinity
from podfit.fixes.survey import PodKey, Survey


class Grade(IntEnum):
    REFUSED = 0
    UNSAFE = 1
    SAFE = 2


class Comparison:
    def __init__(self, batch: Sequence[Proposal], before: Survey, after: Survey) -> None:
        self._batch = batch
        self._before = before
        self._after = after
        self._readers = {one: before.readers(one) for one in batch}

    def grades(self) -> dict[Proposal, Grade] | None:
        """None if something went wrong that cannot be laid to one proposal."""
        grades = {one: self._best_grade(one) for one in self._batch}
        for suspects, grade in self._complaints():
            if len(self._batch) > 1 and len(suspects) != 1:
                return None
            culprit = next(iter(suspects), self._batch[0])
            grades[culprit] = min(grades[culprit], grade)
        return grades

    def _best_grade(self, proposal: Proposal) -> Grade:
        before, after = self._before, self._after
        if not any(
            after.findings[key] < before.findings[key] for key in map(before.key_of, proposal.findings)
        ):
            return Grade.REFUSED
        pods = (before.pods[key][0].pod for key in self._readers[proposal])
        owner_files = {
            path for pod in pods for path in (*pod.owner_files, *(step.span.path for step in pod.trail))
        }
        return (
            Grade.UNSAFE
            if may_displace_pod_affinity(before.checker.project, proposal, owner_files)
            else Grade.SAFE
        )

    def _complaints(self) -> Iterator[tuple[set[Proposal], Grade]]:
        """What went wrong, each with the proposals that may be to blame."""
        before, after = self._before, self._after
        by_pod, by_name = defaultdict(set), defaultdict(set)
        for proposal, keys in self._readers.items():
            for key in keys:
                by_pod[key].add(proposal)
                for home in before.pods[key][0].pod.owner_files:
                    by_name[key.name, home].add(proposal)
        if after.not_checked > before.not_checked:
            yield set(), Grade.REFUSED
        for gained in after.findings - before.findings:
            yield by_name[gained.pod, gained.place.path], Grade.REFUSED
        for key in before.pods.keys() | after.pods.keys():
            grade = self._on_pod(key, only_adds=all(one.adds_selector for one in by_pod[key] or self._batch))
            if grade is not Grade.SAFE:
                yield by_pod[key], grade

    def _on_pod(self, key: PodKey, only_adds: bool) -> Grade:
        old, new = self._before.pods.get(key, []), self._after.pods.get(key, [])
        if len(old) != len(new):
            return Grade.UNSAFE if old and new else Grade.REFUSED
        pairs = list(zip(old, new, strict=True))
        if only_adds and not all(keeps_placement(a.pod.placement, b.pod.placement) for a, b in pairs):
            return Grade.REFUSED
        is_safe = all(keeps_pools(self._before.checker.judge_for(a.cluster), a, b) for a, b in pairs)
        return Grade.SAFE if is_safe else Grade.UNSAFE
