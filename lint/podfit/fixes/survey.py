"""The pods and findings of some files, keyed so that they can be compared across an edit."""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from podfit.engine.checker import Checker
from podfit.engine.report_draft import ReportDraft, is_off
from podfit.fixes.edits import OffsetMap, TextEdit
from podfit.fixes.proposals import Proposal
from podfit.model.finding import AddSelector, Finding
from podfit.model.pod import Pod
from podfit.model.span import Span
from podfit.syntax.text import TextFile
from podfit.verdicts.model import PodVerdicts


class FileOffset(NamedTuple):
    path: str
    # Into the text before any edit.
    offset: int


class PodKey(NamedTuple):
    unit: int
    cluster: str
    name: str
    anchor: FileOffset


class FindingKey(NamedTuple):
    rule: str
    pod: str
    place: FileOffset
    is_error: bool


class Survey:
    """`edits` are those that have been laid over the files; places are given as they were without them."""

    def __init__(
        self, checker: Checker, paths: frozenset[str], edits: Mapping[str, Sequence[TextEdit]] | None = None
    ) -> None:
        self.checker = checker
        self.paths = paths
        self._rewinds = {path: OffsetMap(some) for path, some in (edits or {}).items()}
        self._files: dict[str, TextFile] = {}
        # A loop or a matrix makes several pods of one key.
        self.pods: dict[PodKey, list[PodVerdicts]] = defaultdict(list)
        # The files that go into a render that failed, whose pods therefore cannot be compared.
        self.unseen: set[str] = set()
        draft = ReportDraft()
        for number, checked in enumerate(checker.run(paths, with_verdicts=True).units):
            draft.add(checked.whole().draft())
            if checked.result.has_skipped_render:
                self.unseen |= checked.unit.inputs
            for judged in checked.all_pods():
                key = PodKey(number, judged.cluster.name, judged.pod.name, self._place(judged.pod.anchor))
                self.pods[key].append(judged)
        self.not_checked = len(draft.all_not_checked())
        self.findings = Counter(map(self.key_of, _findings(checker, draft)))

    def key_of(self, finding: Finding) -> FindingKey:
        severity = self.checker.project.config.severities.get(finding.rule, finding.severity)
        return FindingKey(finding.rule, finding.pod, self._place(finding.span), severity == "error")

    def readers(self, proposal: Proposal) -> set[PodKey]:
        """The pods that take something from the text that it changes."""
        change = proposal.fix.changes[0]
        if isinstance(change, AddSelector) and not all(isinstance(key, str) for key in change.site.keys):
            # One task's entry in a list: the rest of the mapping is for other pods.
            return self._by_site[change.site.mapping, change.site.keys]
        places, keys = self._places
        found: set[PodKey] = set()
        for node in proposal.targets:
            first = bisect_left(places, FileOffset(proposal.path, node.start))
            found.update(keys[first : bisect_right(places, FileOffset(proposal.path, node.end - 1))])
        return found

    @cached_property
    def _by_site(self) -> dict[object, set[PodKey]]:
        found = defaultdict[object, set[PodKey]](set)
        for key, pods in self.pods.items():
            for site in filter(None, (judged.pod.site for judged in pods)):
                found[site.mapping, site.keys].add(key)
        return found

    @cached_property
    def _places(self) -> tuple[list[FileOffset], list[PodKey]]:
        pairs = sorted(
            {
                (self._place(span), key)
                for key, pods in self.pods.items()
                for judged in pods
                for span in _spans(judged.pod)
            }
        )
        return [place for place, _ in pairs], [key for _, key in pairs]

    def _place(self, span: Span) -> FileOffset:
        path = span.path
        if path not in self._files:
            self._files[path] = TextFile(path, self.checker.project.files.text(path))
        offset = self._files[path].offset(span.line, span.column)
        return FileOffset(path, self._rewinds[path].original(offset) if path in self._rewinds else offset)


def _findings(checker: Checker, tally: ReportDraft) -> Iterator[Finding]:
    """With the copies that a report leaves out, since a fix may cure one caller's and not another's."""
    severities = checker.project.config.severities
    findings = (*tally.findings, *tally.unused_suppression_findings())
    return (finding for finding in findings if not is_off(finding, severities))


def _spans(pod: Pod) -> Iterator[Span]:
    requirements = (*pod.placement.required, *pod.placement.preferred)
    values = (
        pod.os,
        *(container.image for container in pod.containers),
        *(value for one in requirements for value in (one.key, *one.values)),
        *(value for one in pod.host_paths for value in (one.path, one.type)),
    )
    for value in filter(None, values):
        yield value.span
        yield from (origin.span for origin in value.origins)
    yield from (pod.anchor, *(step.span for step in pod.trail))
    if pod.site:
        yield pod.site.mapping
