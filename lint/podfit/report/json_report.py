"""The JSON report, as schemas/report.schema.json describes it."""

import json
from typing import Any

from podfit.model.finding import Finding, Report
from podfit.model.observation import Skipped, Unresolved
from podfit.model.span import Span


def render_json(report: Report) -> str:
    return json.dumps(report_data(report), indent=2) + "\n"


def report_data(report: Report) -> dict[str, Any]:
    summary = report.summary
    return {
        "version": 1,
        "findings": [finding_data(finding) for finding in report.findings],
        "notChecked": [_not_checked(entry) for entry in summary.not_checked],
        "summary": {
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
        },
    }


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


def _not_checked(entry: Skipped | Unresolved) -> dict[str, Any]:
    if isinstance(entry, Skipped):
        return {
            "path": entry.path,
            "line": 1,
            "kind": "render" if entry.render else "file",
            "reason": entry.reason,
        }
    return {"path": entry.span.path, "line": entry.span.line, "kind": "reference", "reason": entry.reason}
