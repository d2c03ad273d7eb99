"""Adds up the results of many units, and makes one report of them."""

from collections import defaultdict
from collections.abc import Iterable

from msgspec import Struct

from podfit.config.loading import Config
from podfit.engine.coverage import app_coverage, idle_patterns
from podfit.engine.findings import unused_suppression_findings, without_renamed_copies
from podfit.engine.identity import duplicate_key
from podfit.engine.result import PodCounts, UnitResult
from podfit.engine.severity import apply_config
from podfit.engine.suppressions import Suppression
from podfit.model.app import App
from podfit.model.coverage import AppCoverage
from podfit.model.finding import SEVERITY_RANK, Finding, Report, Summary
from podfit.model.observation import Skipped, Unresolved
from podfit.model.record import field, replace
from podfit.model.span import Span
from podfit.project.project import Project


class ReportDraft(Struct):
    """Findings and counts so far. Pods go by their key, so a pod that two units make counts once."""

    findings: list[Finding] = field(default_factory=list)
    suppressed: list[Finding] = field(default_factory=list)
    suppressions: set[Suppression] = field(default_factory=set)
    used_suppressions: set[Suppression] = field(default_factory=set)
    # Some release reads these lines of values, so it does no harm that another one does not.
    read_values: set[Span] = field(default_factory=set)
    files: set[str] = field(default_factory=set)
    not_checked: set[Skipped | Unresolved] = field(default_factory=set)
    counts: list[PodCounts] = field(default_factory=list)
    # An app that is a folder of plain files has a part for each file.
    app_parts: list[tuple[App, UnitResult]] = field(default_factory=list)
    # These files belong to no named cluster. Each holds pods, or else stands for the app beside it.
    unmatched_files: set[tuple[str, App | None]] = field(default_factory=set)

    def add(self, other: "ReportDraft") -> None:
        self.findings += other.findings
        self.suppressed += other.suppressed
        self.suppressions |= other.suppressions
        self.used_suppressions |= other.used_suppressions
        self.read_values |= other.read_values
        self.files |= other.files
        self.not_checked |= other.not_checked
        self.counts += other.counts
        self.app_parts += other.app_parts
        self.unmatched_files |= other.unmatched_files

    def apps(self) -> list[AppCoverage]:
        results = defaultdict(list)
        for app, result in self.app_parts:
            results[app].append(result)
        in_order = sorted(results, key=lambda app: (app.cluster, app.span, app.name))
        return list(filter(None, (app_coverage(app, results[app]) for app in in_order)))

    def all_not_checked(self) -> set[Skipped | Unresolved]:
        return self.not_checked.union(*(counts.refused_daemons for counts in self.counts))

    def unused_suppression_findings(self) -> list[Finding]:
        return list(unused_suppression_findings(self.suppressions - self.used_suppressions))

    def report(self, project: Project, is_whole: bool) -> Report:
        """`is_whole` says that the draft covers all of the project."""
        config = project.config
        standing = (
            finding for finding in self.findings if finding.pod or finding.span not in self.read_values
        )
        findings = (*standing, *self.unused_suppression_findings())
        kept = filter(None, (apply_config(finding, config.severities) for finding in findings))
        summary = replace(self._summary(), is_routine=not is_whole or project.files.tracked is not None)
        if config.clusters:
            summary = self._with_clusters(summary, config)
        if config.clusters and is_whole:
            summary = replace(summary, unmatched_patterns=tuple(idle_patterns(config, project.files.paths)))
        return Report(_distinct(kept), summary)

    def _with_clusters(self, summary: Summary, config: Config) -> Summary:
        pods: dict[str, set[str]] = {cluster.name: set() for cluster in (*config.clusters, config.default)}
        for counts in self.counts:
            pods[counts.cluster] |= counts.pods
        counted = {coverage.app for coverage in summary.apps}
        unmatched = {path for path, app in self.unmatched_files if app is None or app in counted}
        return replace(
            summary,
            cluster_pods=tuple((name, len(keys)) for name, keys in pods.items()),
            unmatched_files=tuple(sorted(unmatched)),
        )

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
            apps=tuple(self.apps()),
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
        return entry.path, entry.line, entry.reason, entry.render
    return entry.span.path, entry.span.line, entry.reason, entry.span.column
