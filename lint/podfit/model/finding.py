"""Findings, the edits that would cure them, and the report that holds them."""

from typing import Literal

from podfit.model.observation import Skipped, Unresolved
from podfit.model.pod import SelectorSite
from podfit.model.record import Record
from podfit.model.span import Label, Span

Severity = Literal["error", "warning", "note"]
SEVERITY_RANK: dict[str, int] = {"note": 0, "warning": 1, "error": 2}


class AddSelector(Record, tag=True):
    site: SelectorSite
    # Each key with the values to allow. A key with several needs node affinity.
    labels: tuple[tuple[str, tuple[str, ...]], ...]


class ReplaceScalar(Record, tag=True):
    """Make the key or value at `span`, which reads `old`, the string `new`."""

    span: Span
    old: str
    new: str


class RemoveEntry(Record, tag=True):
    """Remove the mapping entry whose key or value is at `span`."""

    span: Span


class Fix(Record):
    """What to change. Whether that can be written, and is safe, is found out by trying it."""

    title: str
    changes: tuple[AddSelector | ReplaceScalar | RemoveEntry, ...]


class CauseKey(Record):
    """Identifies a cause among a pod's verdicts. It is the same on every pool where the cause holds."""

    rule: str
    image: str
    # The cause's own message names no pod and no pool.
    message: str


class Finding(Record):
    rule: str
    severity: Severity
    message: str
    span: Span
    # What the primary span has to do with it.
    label: str = ""
    related: tuple[Label, ...] = ()
    pools: tuple[str, ...] = ()
    # The evidence, and the causes that were folded into it.
    notes: tuple[str, ...] = ()
    # What the cluster would print.
    symptom: str = ""
    help: str = ""
    pod: str = ""
    cluster: str = ""
    # The image at fault, as written.
    image: str = ""
    # The ids of the rules that were folded into it. A suppression may name any of them.
    folded_rules: tuple[str, ...] = ()
    fix: Fix | None = None
    # It was folded from these causes on its `pools`. `podfit.verdicts.causes.causes_of` looks them up.
    causes: tuple[CauseKey, ...] = ()
    # If the message names the pod, this is the message with "the pod" in place of the name.
    generic_message: str = ""


class Summary(Record):
    files: int = 0
    pods: int = 0
    # Distinct images with no evidence.
    unknown_images: int = 0
    # Distinct images whose evidence does not settle a pool that they reach.
    partly_known_images: int = 0
    # Pods whose reach is "maybe" on some pool.
    uncertain_pods: int = 0
    # Pods with no OS selector, on a cluster with no declared pools.
    unpinned_pods: int = 0
    not_checked: tuple[Skipped | Unresolved, ...] = ()
    suppressed: int = 0
    baselined: int = 0

    @property
    def skipped(self) -> int:
        return len(self.not_checked)

    @property
    def skipped_renders(self) -> int:
        return sum(isinstance(one, Skipped) and one.render for one in self.not_checked)


class Report(Record):
    findings: tuple[Finding, ...]
    summary: Summary

    def count(self, severity: Severity) -> int:
        return sum(finding.severity == severity for finding in self.findings)

    def fails(self, threshold: Severity = "error") -> bool:
        return any(SEVERITY_RANK[found.severity] >= SEVERITY_RANK[threshold] for found in self.findings)
