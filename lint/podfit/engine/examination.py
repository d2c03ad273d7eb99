"""One pass over a project that keeps each pod's verdicts beside its findings."""

from collections.abc import Iterator

from podfit.engine.checker import Checker
from podfit.engine.identity import pod_key
from podfit.engine.tally import Tally, is_off
from podfit.engine.unit_check import CheckedObject, UnitCheck
from podfit.model.finding import Finding
from podfit.model.record import Record
from podfit.model.span import Span
from podfit.project.selection import Selection
from podfit.project.units import FileUnit, Unit
from podfit.verdicts.model import PodVerdicts


class CheckedPod(Record):
    # What its findings rest on: for a Task or template alone, only what no caller could change.
    judged: PodVerdicts
    with_defaults: PodVerdicts
    # Equal for one pod that two overlays or two runs make.
    key: tuple[str, str]
    # The object that causes it: a Workflow is one workload, however many pods it has.
    workload: tuple[Span, str]
    # The chart or kustomization that makes it, if any.
    render: str
    # Suppressed ones too, with the severities that the rules gave.
    findings: tuple[Finding, ...]
    # Those of them that `check` reports.
    reported: tuple[Finding, ...]


def examine(checker: Checker, unit: Unit, wanted: frozenset[str] | None) -> tuple[Tally, list[CheckedPod]]:
    """What `check` says of the unit, and the pods that it counts or reports on."""
    check, severities = UnitCheck(checker, unit, wanted), checker.project.config.severities
    tally = check.run()
    reported = {one for one in tally.findings if not is_off(one, severities)}
    pods = []
    for checked in (one for one in check.objects if one.resource.role == "object"):
        named = wanted is None or not wanted.isdisjoint((unit.path, checked.resource.path))
        for one in _pods_of(checker, unit, checked, reported):
            if one.reported or (named if one.judged.pod.is_definition else one.key[0] in tally.pods):
                pods.append(one)
    return tally, pods


def _pods_of(
    checker: Checker, unit: Unit, checked: CheckedObject, reported: set[Finding]
) -> Iterator[CheckedPod]:
    workload = (checked.resource.name_node.span, checked.resource.title)
    render = "" if isinstance(unit, FileUnit) else unit.path
    by_pod: dict[int, list[Finding]] = {}
    for pod, finding in checked.findings:
        by_pod.setdefault(id(pod), []).append(finding)
    for judged in checked.pods:
        pod, findings = judged.pod, tuple(by_pod.get(id(judged.pod), ()))
        shown = tuple(one for one in findings if one in reported)
        settled = checker.judge_for(judged.cluster).judge_fixed_parts(pod) if pod.is_definition else judged
        yield CheckedPod(
            settled, judged, (pod_key(pod), judged.cluster.name), workload, render, findings, shown
        )


def wanted_paths(selection: Selection) -> frozenset[str] | None:
    paths = selection.paths
    return None if paths is None else frozenset(paths)
