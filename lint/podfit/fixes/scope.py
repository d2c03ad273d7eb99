"""Which files' pods an edit can change."""

import re
from collections.abc import Iterable, Sequence
from functools import cached_property

from podfit.files.text_search import ANY_KIND
from podfit.fixes.operations import Extend
from podfit.fixes.proposals import Proposal
from podfit.project.project import Project
from podfit.project.units import FileUnit, Unit
from podfit.syntax.tree import Node
from podfit.workloads.expansion import CALLER_KINDS

_WORKFLOW_GROUPS = ("argoproj.io", "tekton.dev", "triggers.tekton.dev")
_POD_AFFINITY = re.compile("pod(?:Anti)?Affinity")
_DEFAULTS = re.compile("workflowDefaults|default-pod-template")
_RUNS = ("Workflow", "CronWorkflow", "PipelineRun", "TaskRun")
_CALLERS = frozenset((*CALLER_KINDS, "TriggerTemplate", "Trigger", "EventListener", ANY_KIND))


class EditScope:
    def __init__(self, project: Project) -> None:
        self._project = project

    def affected_paths(self, proposals: Sequence[Proposal]) -> frozenset[str]:
        """Their own files, and those that may call what is defined there, however indirectly."""
        paths = {proposal.path for proposal in proposals}
        paths.update(finding.span.path for proposal in proposals for finding in proposal.findings)
        if any(map(_is_a_setting, proposals)):
            return frozenset((*paths, *(unit.path for unit in self._project.units)))
        names, callers = _callable_names(self._project.units_for(paths)), set[Unit]()
        while names:
            found = [
                unit
                for unit, text in self._possible_callers.items()
                if unit not in callers and (text is None or any(_mentions(text, name) for name in names))
            ]
            callers.update(found)
            names = _callable_names(found)
        return frozenset((*paths, *(unit.path for unit in callers)))

    @cached_property
    def _possible_callers(self) -> dict[Unit, str | None]:
        """With their text. A render has None, since it may make up any name."""
        files = self._project.files
        return {
            unit: files.text(unit.path) if isinstance(unit, FileUnit) else None
            for unit in self._project.units
            if any(not _CALLERS.isdisjoint(files.kinds(path)) for path in unit.inputs)
        }


def may_displace_pod_affinity(project: Project, proposal: Proposal, owner_files: Iterable[str]) -> bool:
    """A new `affinity` replaces a caller's or a default whole, and verdicts know no pod affinity."""
    if not any(
        isinstance(one, Extend) and "nodeAffinity" in repr(one.members) for one in proposal.operations
    ):
        return False
    piece, files = proposal.piece, project.files
    texts = [project.config.file.text]
    if _is_workflow(piece.object_of(proposal.targets[0])):
        settings = map(files.text, files.mentioning(("ConfigMap", "TektonConfig", "TektonPipeline")))
        texts += filter(_DEFAULTS.search, settings)
        texts += (files.text(path) for path in owner_files if path != proposal.path)
        texts += (piece.text[: piece.start], piece.text[piece.end :])
    return any(map(_POD_AFFINITY.search, texts))


def _is_workflow(holder: Node | None) -> bool:
    return holder is not None and holder["apiVersion"].text.partition("/")[0] in _WORKFLOW_GROUPS


def _is_a_setting(proposal: Proposal) -> bool:
    """An object that causes no pod, such as a RuntimeClass or a ConfigMap, may bear on any."""
    holder = proposal.piece.object_of(proposal.targets[0])
    if holder is None or _is_workflow(holder):
        return False
    own_kinds = {"Kustomization", *(finding.pod.partition("/")[0] for finding in proposal.findings)}
    return holder["kind"].text not in own_kinds


def _callable_names(units: Iterable[Unit]) -> set[str]:
    return {
        resource.name
        for unit in units
        for resource in unit.load().resources
        if resource.group in _WORKFLOW_GROUPS and resource.kind not in _RUNS and resource.name
    }


def _mentions(text: str, name: str) -> bool:
    """At the end of a value: a name such as "test" is also a word in most files."""
    return (
        name in text and re.search(rf"{re.escape(name)}[\\\"']*[ \t]*(?:[,\]}}#\r\n]|\Z)", text) is not None
    )
