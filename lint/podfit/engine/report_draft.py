"""Adds up the results of many units, and makes one report of them."""

from collections.abc import Iterable, Mapping

from msgspec import Struct

from podfit.engine.findings import unused_suppression_findings, without_renamed_copies
from podfit.engine.identity import duplicate_key
from podfit.engine.result import PodCounts
from podfit.engine.severity import apply_config
from podfit.engine.suppressions import Suppression
from podfit.model.finding import SEVERITY_RANK, Finding, Report, Summary
from podfit.model.observation import Skipped, Unresolved
from podfit.model.record import field


class ReportDraft(Struct):
    """Findings and counts so far. Pods go by their key, so a pod that two units make counts once."""

    findings: list[Finding] = field(default_factory=list)
    suppressed: list[Finding] = field(default_factory=list)
    suppressions: set[Suppression] = field(default_factory=set)
    used_suppressions: set[Suppression] = field(default_factory=set)
    files: set[str] = field(default_factory=set)
    not_checked: set[Skipped | Unresolved] = field(default_factory=set)
    counts: list[PodCounts] = field(default_factory=list)

    def add(self, other: "ReportDraft") -> None:
        self.findings += other.findings
        self.suppressed += other.suppressed
        self.suppressions |= other.suppressions
        self.used_suppressions |= other.used_suppressions
        self.files |= other.files
        self.not_checked |= other.not_checked
        self.counts += other.counts

    def all_not_checked(self) -> set[Skipped | Unresolved]:
        return self.not_checked.union(*(counts.refused_daemons for counts in self.counts))

    def unused_suppression_findings(self) -> list[Finding]:
        return list(unused_suppression_findings(self.suppressions - self.used_suppressions))

    def report(self, severities: Mapping[str, str]) -> Report:
        """`severities` is the `rules` block of the config."""
        findings = (*self.findings, *self.unused_suppression_findings())
        kept = filter(None, (apply_config(finding, severities) for finding in findings))
        return Report(_distinct(kept), self._summary())

    def _summary(self) -> Summary:
        unknown_images = _union(counts.unknown_images for counts in self.counts)
        return Summary(
            files=len(self.files),
            pods=len(_union(counts.pods for counts in self.counts)),
            unknown_images=len(unknown_images),
            partly_known_images=len(
                _union(counts.partly_known_images for counts in self.counts) - unknown_images
            ),
            uncertain_pods=len(_union(counts.uncertain_pods for counts in self.counts)),
            unpinned_pods=len(_union(counts.unpinned_pods for counts in self.counts)),
            not_checked=tuple(sorted(self.all_not_checked(), key=_place)),
            suppressed=len(_distinct(self.suppressed)),
        )


def finding_order(finding: Finding) -> tuple[object, ...]:
    return finding.span, -SEVERITY_RANK[finding.severity], finding.rule, finding.message, finding.pod


def _union(sets: Iterable[frozenset[str]]) -> set[str]:
    return set[str]().union(*sets)


def _distinct(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    """Two overlays of one base, or two runs of one Task, may find the same thing on the same line."""
    kept: dict[object, Finding] = {}
    for finding in sorted(findings, key=finding_order):
        kept.setdefault(duplicate_key(finding), finding)
    return tuple(without_renamed_copies(kept.values()))


def _place(entry: Skipped | Unresolved) -> tuple[str, int, str, int]:
    if isinstance(entry, Skipped):
        return entry.path, 0, entry.reason, entry.render
    return entry.span.path, entry.span.line, entry.reason, entry.span.column
