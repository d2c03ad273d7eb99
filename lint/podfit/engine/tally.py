"""What checking one unit comes to, and the report that many such tallies make."""

from collections.abc import Iterable, Mapping
from typing import cast

from msgspec import Struct

from podfit.engine.findings import unused_suppression_findings, without_renamed_copies
from podfit.engine.suppressions import Suppression
from podfit.model.finding import SEVERITY_RANK, Finding, Report, Severity, Summary
from podfit.model.observation import Skipped, Unresolved
from podfit.model.record import field, replace


class Tally(Struct):
    findings: list[Finding] = field(default_factory=list)
    files: set[str] = field(default_factory=set)
    # Pods, each by a key that is equal for equal pods.
    pods: set[str] = field(default_factory=set)
    uncertain_pods: set[str] = field(default_factory=set)
    unpinned_pods: set[str] = field(default_factory=set)
    unknown_images: set[str] = field(default_factory=set)
    partly_known_images: set[str] = field(default_factory=set)
    not_checked: set[Skipped | Unresolved] = field(default_factory=set)
    suppressed: list[Finding] = field(default_factory=list)
    suppressions: set[Suppression] = field(default_factory=set)
    # Those that suppressed something, or might have in a render that was skipped.
    used_suppressions: set[Suppression] = field(default_factory=set)
    # What decides whether the result may be cached.
    read_paths: set[str] = field(default_factory=set)
    failed_renders: set[str] = field(default_factory=set)

    def add(self, other: "Tally") -> None:
        for name in self.__struct_fields__:
            mine, value = getattr(self, name), getattr(other, name)
            (mine.extend if isinstance(mine, list) else mine.update)(value)


def make_report(tally: Tally, severities: Mapping[str, str]) -> Report:
    findings = [*tally.findings, *unused_suppression_findings(tally.suppressions - tally.used_suppressions)]
    kept = [
        replace(finding, severity=cast(Severity, severities[finding.rule]))
        if finding.rule in severities
        else finding
        for finding in findings
        if not is_off(finding, severities)
    ]
    summary = Summary(
        files=len(tally.files),
        pods=len(tally.pods),
        unknown_images=len(tally.unknown_images),
        partly_known_images=len(tally.partly_known_images - tally.unknown_images),
        uncertain_pods=len(tally.uncertain_pods),
        unpinned_pods=len(tally.unpinned_pods),
        not_checked=tuple(sorted(tally.not_checked, key=_place)),
        suppressed=len(_distinct(tally.suppressed)),
    )
    return Report(_distinct(kept), summary)


def is_off(finding: Finding, severities: Mapping[str, str]) -> bool:
    """By its own rule, or by that of every cause that was folded into it."""
    groups = ((finding.rule,), finding.folded_rules)
    return any(rules and all(severities.get(rule) == "off" for rule in rules) for rules in groups)


def finding_order(finding: Finding) -> tuple[object, ...]:
    return finding.span, -SEVERITY_RANK[finding.severity], finding.rule, finding.message, finding.pod


def _distinct(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    """Two overlays of one base, or two runs of one Task, may find the same thing on the same line."""
    kept: dict[object, Finding] = {}
    for finding in sorted(findings, key=finding_order):
        key: object = (finding.rule, finding.span, finding.message, finding.image)
        if finding.rule == "unknown-image" and finding.image:
            # A note is given once an image; an error in each file, so that a file named alone has it too.
            key = (finding.image, finding.span.path if finding.severity == "error" else "")
        kept.setdefault(key, finding)
    return tuple(without_renamed_copies(kept.values()))


def _place(entry: Skipped | Unresolved) -> tuple[str, int, str]:
    return (
        (entry.path, 0, entry.reason)
        if isinstance(entry, Skipped)
        else (entry.span.path, entry.span.line, entry.reason)
    )
