"""Checks one file or render: findings, suppressions and counts."""

from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from podfit.engine.findings import object_findings, observation_findings
from podfit.engine.identity import pod_key
from podfit.engine.suppressions import Suppression, annotation_suppressions, comment_suppressions
from podfit.engine.tally import Tally
from podfit.files.names import is_manifest_name
from podfit.images.matching import Outcome
from podfit.model.finding import Finding
from podfit.model.observation import ControllerLimit, Observation, Skipped, Unresolved
from podfit.model.platform import OS_LABEL
from podfit.model.pod import Pod
from podfit.model.span import Span
from podfit.project.units import Unit
from podfit.rules import all_rules
from podfit.syntax.resource import Resource
from podfit.syntax.text import TextFile
from podfit.verdicts.model import PodVerdicts
from podfit.verdicts.selectors import constrains
from podfit.workloads.expansion import CALLER_KINDS

if TYPE_CHECKING:
    from podfit.engine.checker import Checker

# A run, its Pipeline, its Task, its StepAction.
_CALL_DEPTH = 3
_CALLED_KINDS = (*CALLER_KINDS, "StepAction", "ClusterTask")


class CheckedObject(NamedTuple):
    """The pods of one object on one cluster, and all their findings, whether or not those are reported."""

    resource: Resource
    pods: list[PodVerdicts]
    findings: list[tuple[Pod, Finding]]


def _limits_a_definition(observation: Observation, resource: Resource) -> bool:
    kinds = ("Task", "ClusterTask", "StepAction", "Pipeline")
    return isinstance(observation, ControllerLimit) and resource.kind in kinds


class UnitCheck:
    def __init__(self, checker: "Checker", unit: Unit, wanted: frozenset[str] | None) -> None:
        self.checker = checker
        self.unit = unit
        self.contents = unit.load()
        self.tally = Tally()
        # Filled by `run`, for those who need the verdicts beside the findings.
        self.objects: list[CheckedObject] = []
        self._comments: dict[str, list[Suppression]] = {}
        owner_files = {path for resource in self.contents.resources for path in resource.owner_files}
        # Naming a template or a base asks for that file's findings; anything else, for the render's.
        whole = wanted is None or unit.path in wanted or not wanted.isdisjoint(unit.inputs - owner_files)
        self._wanted = None if whole else wanted
        self._owner_files = owner_files

    def run(self) -> Tally:
        tally, contents = self.tally, self.contents
        for observation in contents.observations:
            self._observe(observation, [])
        for resource in contents.resources:
            self._check(resource)
        skipped = {one.path for one in contents.observations if isinstance(one, Skipped)}
        if any(resource.role == "object" for resource in contents.resources) or not skipped:
            tally.files.update(
                path for path in self.unit.inputs if is_manifest_name(path) and self._shows(path)
            )
        for path in filter(self._shows, self._owner_files):
            tally.suppressions.update(self._comments_in(path))
            tally.used_suppressions.update(self._in_template_blocks(path))
        if skipped:
            tally.used_suppressions.update(tally.suppressions)
        return tally

    def _shows(self, path: str) -> bool:
        return self._wanted is None or path in self._wanted

    def _check(self, resource: Resource) -> None:
        annotations = list(annotation_suppressions(resource.node)) if resource.role == "object" else []
        self.tally.suppressions.update(one for one in annotations if self._shows(one.span.path))
        on_definitions: list[Finding] = []
        for product in self.checker.expand(self.unit, resource):
            if not isinstance(product, list):
                if resource.role == "object" and _limits_a_definition(product, resource):
                    on_definitions += observation_findings(product, self.checker.options)
                elif resource.role == "object":
                    self._observe(product, annotations)
                continue
            for judged in product if self._shows(resource.path) else ():
                self._count(judged)
            findings = list(self._findings(product)) if resource.role == "object" else []
            self.objects.append(CheckedObject(resource, product, findings))
            for pod, finding in findings:
                if pod.is_definition and not all_rules()[finding.rule].judges_defaults:
                    on_definitions.append(finding)
                else:
                    self._report(finding, annotations)
        for finding in on_definitions:
            is_repeat = (finding.rule, finding.span) in self._reported_through_callers
            self._report(finding, annotations, shown=not is_repeat)

    def _findings(self, pods: list[PodVerdicts]) -> Iterator[tuple[Pod, Finding]]:
        return object_findings(
            pods, self.checker.judge_for(pods[0].cluster), self.checker.project.config.severities
        )

    @cached_property
    def _reported_through_callers(self) -> set[tuple[str, Span]]:
        """A definition is judged through what uses it, so what its callers report is not reported again."""
        project = self.checker.project
        index = project.index(project.config.clusters_for(self.unit.path)[0])
        callers, found = {self.unit: None}, [self.unit]
        for _ in range(_CALL_DEPTH):
            names = {one.name for unit in found for one in unit.load().resources if one.kind in _CALLED_KINDS}
            naming = dict.fromkeys(unit for name in names for unit in index.naming(CALLER_KINDS, name))
            found = [unit for unit in naming if unit not in callers]
            callers.update(naming)
        return {place for unit in callers for place in self._places_reported(unit)}

    def _places_reported(self, unit: Unit) -> Iterator[tuple[str, Span]]:
        for resource in unit.load().resources:
            for product in self.checker.expand(unit, resource) if resource.role == "object" else ():
                pods = (
                    [one for one in product if not one.pod.is_definition] if isinstance(product, list) else []
                )
                findings = [finding for _, finding in self._findings(pods)] if pods else []
                if isinstance(product, ControllerLimit) and not _limits_a_definition(product, resource):
                    findings += observation_findings(product, self.checker.options)
                for finding in findings:
                    spans = (finding.span, *(label.span for label in finding.related))
                    yield from (
                        (rule, span) for rule in (finding.rule, *finding.folded_rules) for span in spans
                    )

    def _observe(self, observation: Observation, annotations: list[Suppression]) -> None:
        if isinstance(observation, Skipped) or (
            isinstance(observation, Unresolved) and self._shows(observation.span.path)
        ):
            self.tally.not_checked.add(observation)
        for finding in observation_findings(observation, self.checker.options):
            self._report(finding, annotations)

    def _report(self, finding: Finding, annotations: list[Suppression], shown: bool = True) -> None:
        covering = [
            one for one in (*annotations, *self._comments_in(finding.span.path)) if one.covers(finding)
        ]
        self.tally.used_suppressions.update(covering)
        if shown and self._shows(finding.span.path):
            (self.tally.suppressed if covering else self.tally.findings).append(finding)

    def _in_template_blocks(self, path: str) -> list[Suppression]:
        """Other values may switch such a line on, so an idle comment there proves nothing."""
        comments = self._comments_in(path)
        if not comments or path == self.unit.path:
            return []
        from podfit.render.helm.templates import lines_in_blocks

        in_blocks = lines_in_blocks(TextFile(path, self.checker.project.files.text(path)))
        return [one for one in comments if one.line in in_blocks]

    def _comments_in(self, path: str) -> list[Suppression]:
        if path not in self._comments:
            self._comments[path] = list(
                comment_suppressions(TextFile(path, self.checker.project.files.text(path)))
            )
        return self._comments[path]

    def _count(self, judged: PodVerdicts) -> None:
        tally, pod, reached = self.tally, judged.pod, judged.reached
        for use in judged.uses:
            if use.image.evidence is None and not use.image.invalid:
                tally.unknown_images.add(str(use.image.ref or use.name))
            elif not pod.is_definition and any(
                use.on(pool).outcome in (Outcome.PARTLY_KNOWN, Outcome.UNKNOWN) for pool in reached
            ):
                tally.partly_known_images.add(str(use.image.ref or use.name))
        if pod.is_definition:
            return
        key = pod_key(pod)
        tally.pods.add(key)
        if pod.daemon and (refusal := pod.placement.refusal):
            # No rule calls a DaemonSet unschedulable, and with no pool it is judged nowhere.
            tally.not_checked.add(Unresolved(refusal.span, refusal.message))
        if pod.runtime_unknowns or any(reach.answer == "maybe" for reach in judged.reaches):
            tally.uncertain_pods.add(key)
        if not judged.cluster.pools and not constrains(pod.placement, OS_LABEL):
            tally.unpinned_pods.add(key)
