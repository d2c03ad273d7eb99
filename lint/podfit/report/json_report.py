"""Writes the JSON report, as schemas/report.schema.json describes it."""

import json
from typing import Any

import msgspec

from podfit.model.finding import Finding, Report
from podfit.model.observation import Skipped, Unresolved
from podfit.model.span import Span

# Python escapes a stray byte in a file name as a lone surrogate, which msgspec refuses to format. The mask
# is valid wherever the escape can stand, and cannot occur otherwise, since Python escapes DEL too.
_SURROGATE_ESCAPE = "\\ud"
_SURROGATE_MASK = "\\/\x7f"


def json_text(data: object, indent: int = 2) -> str:
    """Return what `json.dumps(data, indent=indent)` does, and a newline.

    Python's own encoder takes several times as long when it has to indent.
    """
    compact = json.dumps(data, check_circular=False).replace(_SURROGATE_ESCAPE, _SURROGATE_MASK)
    return msgspec.json.format(compact, indent=indent).replace(_SURROGATE_MASK, _SURROGATE_ESCAPE) + "\n"


def render_json(report: Report) -> str:
    return json_text(report_data(report))


def report_data(report: Report) -> dict[str, Any]:
    return {
        "version": 1,
        "findings": [finding_data(finding) for finding in report.findings],
        "notChecked": not_checked_data(report),
        "summary": summary_data(report),
    }


def summary_data(report: Report) -> dict[str, int]:
    summary = report.summary
    return {
        "files": summary.files,
        "pods": summary.pods,
        "errors": report.count("error"),
        "warnings": report.count("warning"),
        "notes": report.count("note"),
        "unknownImages": summary.unknown_images,
        "partlyKnownImages": summary.partly_known_images,
        "uncertainPods": summary.uncertain_pods,
        "unpinnedPods": summary.unpinned_pods,
        "skipped": summary.skipped,
        "skippedRenders": summary.skipped_renders,
        "suppressed": summary.suppressed,
        "baselined": summary.baselined,
    }


def not_checked_data(report: Report) -> list[dict[str, Any]]:
    return [_not_checked_entry(entry) for entry in report.summary.not_checked]


def finding_data(finding: Finding) -> dict[str, Any]:
    return {
        "rule": finding.rule,
        "severity": finding.severity,
        "message": finding.message,
        **span_data(finding.span),
        "label": finding.label,
        "pod": finding.pod,
        "cluster": finding.cluster,
        "image": finding.image,
        "pools": list(finding.pools),
        "causes": list(finding.folded_rules),
        "related": [{"message": label.message, **span_data(label.span)} for label in finding.related],
        "notes": list(finding.notes),
        "symptom": finding.symptom,
        "help": finding.help,
    }


def span_data(span: Span) -> dict[str, Any]:
    return {
        "path": span.path,
        "line": span.line,
        "column": span.column,
        "endLine": span.end_line,
        "endColumn": span.end_column,
    }


def _not_checked_entry(entry: Skipped | Unresolved) -> dict[str, Any]:
    if isinstance(entry, Skipped):
        return {
            "path": entry.path,
            "line": 1,
            "kind": "render" if entry.render else "file",
            "reason": entry.reason,
        }
    return {"path": entry.span.path, "line": entry.span.line, "kind": "reference", "reason": entry.reason}
