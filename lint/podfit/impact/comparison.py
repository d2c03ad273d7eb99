"""Runs the engine on a project as it is and as it would be, and keeps what differs."""

from collections.abc import Iterable, Sequence
from typing import cast

from podfit.config.cluster import Cluster
from podfit.engine.checker import Checker
from podfit.engine.report_draft import ReportDraft
from podfit.engine.severity import is_off
from podfit.explain.causes import CauseGroup, CauseGrouper, worst_first
from podfit.explain.definitions import UsedDefinitions
from podfit.explain.matrix import Column, state_of
from podfit.explain.naming import Naming, PodName, Relocate, namings_for
from podfit.images.alternatives import TagFinder
from podfit.impact.change import COMMAND_LINE, Change
from podfit.impact.difference import UNSCHEDULABLE, PodDifference, breaks, differences
from podfit.impact.nearest import nearest_miss
from podfit.impact.result import AffectedPod, EvidenceGap, Impact, PodOutcome
from podfit.model.finding import SEVERITY_RANK, Finding, Severity
from podfit.model.pod import Pod
from podfit.model.pool import Pool
from podfit.model.record import replace
from podfit.project.selection import Selection
from podfit.project.units import FileUnit, Unit
from podfit.verdicts.model import ContainerImage, PodVerdicts, reachable_verdicts
from podfit.workloads import argo, tekton

_INSTALLED_VERSION = {"argo": argo.installed_version, "tekton": tekton.installed_version}


def assess(selections: Sequence[Selection], change: Change, relocate: Relocate) -> Impact:
    """Paths are relocated, but for those in `Impact.parts`."""
    configs = [selection.config for selection in selections]
    change.check_against(configs)
    configs += [config.with_clusters(change.applied_to) for config in configs]
    namings = namings_for(configs, relocate)
    impact = Impact(change)
    for selection in selections:
        _Comparison(selection, namings[selection.config.root], impact).run()
    impact.causes, impact.further_causes = worst_first(impact.causes), worst_first(impact.further_causes)
    impact.gaps.sort(key=lambda gap: (-len(gap.pods), gap.message))
    for pods in impact.pods.values():
        pods.sort(key=lambda one: one.pod)
    return impact


class _Comparison:
    """Adds one project to an `Impact`."""

    def __init__(self, selection: Selection, naming: Naming, impact: Impact) -> None:
        self.selection, self.naming, self.impact = selection, naming, impact
        self.before = Checker(selection.project)
        changed = self.before.project.with_clusters(impact.change.applied_to)
        self.after = Checker(changed)
        self._grouping = CauseGrouper(TagFinder(self.before.snapshot), naming)
        self._further = CauseGrouper(TagFinder(self.before.snapshot), naming)
        self._total = ReportDraft(not_checked=set(selection.skipped))
        self._clusters: set[Cluster] = set()
        self._seen: set[object] = set()
        self._gaps: dict[tuple[str, str], tuple[dict[str, None], set[PodName]]] = {}
        self._usage = UsedDefinitions()
        self._unplaced: dict[str, Pod] = {}

    def run(self) -> None:
        paths, config = self.selection.paths, self.selection.config
        old_units, new_units = (
            checker.run(paths, with_verdicts=True).units for checker in (self.before, self.after)
        )
        if not old_units:
            self._meet_clusters(FileUnit(self.selection.files, config.file.path))
        for old_unit, new_unit in zip(old_units, new_units, strict=True):
            self._meet_clusters(old_unit.unit)
            old, new = old_unit.draft(), new_unit.draft()
            for difference in differences(old_unit.pods(), new_unit.pods()):
                examined = difference.new
                # Two overlays may make the same pod, and only one of them suppress its findings.
                if self._is_first((examined.key, examined.reported)):
                    self._add_findings(difference, new)
                    self._add_pod(difference)
            self._add_other_findings(old, new)
            # Only the counts carry over. A suppression that the change leaves idle breaks nothing.
            self._total.add(replace(new, findings=[], suppressed=[], suppressions=set()))
        self._finish()

    def _finish(self) -> None:
        impact, severities, groups = self.impact, self.selection.config.severities, self._grouping.groups()
        cures = {group.image: group for group in groups if group.image}
        self._total.findings = [_as_reported(one, cures.get(one.image)) for one in self._total.findings]
        impact.parts.append((self.selection.files, self._total.report(severities)))
        impact.causes += groups
        impact.further_causes += self._further.groups()
        impact.gaps += (
            EvidenceGap(message, image, tuple(pools), tuple(sorted(pods)))
            for (message, image), (pools, pods) in self._gaps.items()
        )
        impact.unused_definitions += sum(not self._usage.is_used(pod) for pod in self._unplaced.values())

    def _meet_clusters(self, unit: Unit) -> None:
        """Record what changes in each cluster that some file is judged on."""
        change, impact = self.impact.change, self.impact
        pairs = zip(
            *(one.project.config.clusters_for(unit.path) for one in (self.before, self.after)), strict=True
        )
        for old, new in pairs:
            if old in self._clusters or not change.touches(old):
                continue
            self._clusters.add(old)
            for pool in self.before.judge_for(old).pools:
                if pool.name in change.remove:
                    impact.removed[self.naming.pool(old, pool)] = pool
            for pool in filter(self._is_added, self.after.judge_for(new).pools):
                name = self.naming.pool(new, pool)
                impact.added[name] = Column(name, self.naming.cluster(new), pool)
            for product in change.releases:
                installed = _INSTALLED_VERSION[product](self.before.context(old, unit))
                impact.installed.setdefault(product, set()).add(installed)

    def _is_added(self, pool: Pool) -> bool:
        return pool.declared and any(pool.name == one.name for one in self.impact.change.add)

    def _add_findings(self, difference: PodDifference, tally: ReportDraft) -> None:
        examined = difference.new
        for finding, held in difference.news.items():
            if finding not in examined.reported:
                self._total.suppressed += [finding] * (finding in tally.suppressed)
                continue
            shown = self._report(finding)
            self._grouping.add_causes(examined, held, shown)
            if not held:
                told = nearest_miss(shown, difference, self.naming) if shown.rule == UNSCHEDULABLE else shown
                self._grouping.add_finding(told, examined)
        for finding, (cause, verdict) in difference.further:
            self._further.add_causes(examined, [(cause, verdict)], finding)

    def _add_other_findings(self, old: ReportDraft, new: ReportDraft) -> None:
        severities = self.selection.config.severities
        before, after = (
            [one for one in tally.findings if not one.pod and not is_off(one, severities)]
            for tally in (old, new)
        )
        for finding in after:
            if finding.rule == "invalid-yaml":
                self._list_once(finding, self.impact.unreadable)
            elif not _among(finding, before, SEVERITY_RANK[finding.severity]):
                self._grouping.add_finding(self._report(finding))
        self._total.suppressed += (
            one for one in new.suppressed if not (one.pod or _among(one, old.suppressed))
        )
        for finding in before:
            if not _among(finding, after):
                self._list_once(finding, self.impact.resolved)

    def _report(self, finding: Finding) -> Finding:
        """Keep it as news, and return it with the severity that the config gives it."""
        self._total.findings.append(finding)
        severity = self.selection.config.severities.get(finding.rule, finding.severity)
        return replace(finding, severity=cast(Severity, severity))

    def _list_once(self, finding: Finding, findings: list[Finding]) -> None:
        if self._is_first((finding.rule, finding.span)):
            findings.append(replace(finding, span=self.naming.span(finding.span)))

    def _is_first(self, key: object) -> bool:
        first = key not in self._seen
        self._seen.add(key)
        return first

    def _add_pod(self, difference: PodDifference) -> None:
        examined, judged = difference.new, difference.new.judged
        if not judged.pod.is_definition:
            self._usage.add(judged.pod)
            self.impact.controllers.update(map(_controller, judged.uses))
            self.impact.unmoved_images.update(use.name for use in self._unmoved(judged))
            if self._is_first(examined.key) and self.impact.change.touches(judged.cluster):
                for verdict in (one for one in judged.verdicts if self._is_added(one.pool)):
                    self.impact.added[self.naming.pool(judged.cluster, verdict.pool)].count(
                        verdict, state_of(verdict, judged)
                    )
        elif not judged.pod.placement.required and not difference.breaking:
            self._unplaced[examined.key[0]] = examined.with_defaults.pod
            return
        outcome = self._fate(difference)
        if outcome is None:
            failing = difference.was_broken and difference.is_broken and not judged.pod.is_definition
            self.impact.already_failing += failing and self._is_first(("failing", examined.key))
        elif self._is_first((outcome[0], examined.key)):
            fate, pools, reasons = outcome
            names = tuple(dict.fromkeys(self.naming.pool(judged.cluster, pool) for pool in pools))
            self.impact.pods[fate].append(
                AffectedPod(self.naming.pod(examined), names, tuple(dict.fromkeys(reasons)))
            )

    def _unmoved(self, judged: PodVerdicts) -> list[ContainerImage]:
        """Helpers of a controller that is upgraded, whose images do not follow its release."""
        change = self.impact.change
        moving = change.releases if change.touches(judged.cluster) else {}
        return [use for use in judged.uses if _controller(use) in moving and use.image.release is None]

    def _fate(self, difference: PodDifference) -> tuple[PodOutcome, Iterable[Pool], Iterable[str]] | None:
        judged, old, breaking = difference.new.judged, difference.old, difference.breaking
        messages = [finding.message for finding in breaking]
        if difference.lost_every_pool and (breaking or (old and judged.pod.daemon)):
            reasons = (
                f'pool "{self.naming.pool(judged.cluster, one.pool)}": {why.message}'
                for one in judged.verdicts
                for why in one.reach.reasons
            )
            return (
                "idle" if judged.pod.daemon else "unschedulable",
                old.judged.reached if old else (),
                reasons,
            )
        if breaking:
            pools = [verdict.pool for one in breaking for _, verdict in difference.news[one]]
            return "broken", pools or [one.pool for one in reachable_verdicts(judged)], messages
        if unproven := list(difference.unproven(self._unmoved(judged))):
            for pool, reason in unproven:
                pool_names, pods = self._gaps.setdefault((reason.message, reason.image), ({}, set()))
                pool_names[self.naming.pool(judged.cluster, pool)] = None
                pods.add(self.naming.pod(difference.new))
            return "unproven", (pool for pool, _ in unproven), (reason.message for _, reason in unproven)
        if old and difference.was_broken and not difference.is_broken:
            cured = (finding.message for finding in old.reported if breaks(finding, old.judged))
            return "cured", (one.pool for one in reachable_verdicts(judged)), cured
        return None


def _controller(use: ContainerImage) -> str:
    return use.container.injection.controller if use.container.injection else ""


def _among(finding: Finding, others: Iterable[Finding], rank: int = 0) -> bool:
    return any(
        (one.rule, one.span) == (finding.rule, finding.span) and SEVERITY_RANK[one.severity] >= rank
        for one in others
    )


def _as_reported(finding: Finding, group: CauseGroup | None) -> Finding:
    """With the cures that only the whole picture shows, and without places that are in no file."""
    cures = (cure.text for cure in (group.cures if group else ()) if cure.kind != "advice")
    related = tuple(label for label in finding.related if label.span.path != COMMAND_LINE)
    return replace(finding, notes=(*finding.notes, *cures), related=related)
