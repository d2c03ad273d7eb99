"""The formats that CI services read: SARIF, GitHub annotations and GitLab Code Quality."""

import json
import os
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from podfit.engine.identity import identity
from podfit.files.discovery import git_root
from podfit.model.finding import SEVERITY_RANK, Finding
from podfit.report.combined import CombinedReport
from podfit.report.safe import printable
from podfit.report.sarif import render_sarif
from podfit.report.style import Style
from podfit.report.summary import summary_lines
from podfit.report.text import detail_lines

_GITHUB_LEVELS = {"error": "error", "warning": "warning", "note": "notice"}
_GITLAB_LEVELS = {"error": "major", "warning": "minor", "note": "info"}
_GITHUB_MESSAGE_LENGTH = 4096
_SEPARATORS = {ord(":"): "%3A", ord(","): "%2C"}


def repository_root(project_root: Path) -> Path:
    """These services resolve paths from the top of the repository, wherever podfit ran."""
    workspaces = (
        Path(os.environ[name]) for name in ("GITHUB_WORKSPACE", "CI_PROJECT_DIR") if os.environ.get(name)
    )
    return git_root(project_root) or next(filter(project_root.is_relative_to, workspaces), project_root)


def render_for_ci(name: str, outcome: CombinedReport) -> tuple[str, list[str]]:
    """The report, and lines for standard error, since none of these formats can hold the summary."""
    messages = list(summary_lines(outcome.report, Style()))
    # These services drop or hide what comes last, so the worst goes first.
    findings = sorted(_fingerprinted(outcome), key=lambda pair: -SEVERITY_RANK[pair[0].severity])
    if name == "github":
        return "".join(_annotation(finding) for finding, _ in findings), messages
    if name == "gitlab":
        return json.dumps([_code_quality(*pair) for pair in findings], indent=2) + "\n", messages
    text, warning = render_sarif(findings, outcome)
    return text, [*messages, warning] if warning else messages


def _fingerprinted(outcome: CombinedReport) -> Iterator[tuple[Finding, str]]:
    seen: Counter[str] = Counter()
    for finding in outcome.report.findings:
        key = identity(finding, outcome.read(finding.span.path))
        seen[key] += 1
        yield finding, f"{key}:{seen[key]}"


def _annotation(finding: Finding) -> str:
    span = finding.span
    properties: dict[str, object] = {"file": span.path, "line": span.line, "endLine": span.end_line}
    if span.line == span.end_line:
        properties.update(col=span.column, endColumn=span.end_column)
    properties["title"] = f"podfit: {finding.rule}"
    escaped = (f"{key}={_escape(str(value)).translate(_SEPARATORS)}" for key, value in properties.items())
    related = (f"{one.span.path}:{one.span.line}: {one.message}" for one in finding.related)
    message = "\n".join(map(printable, (finding.message, *detail_lines(finding), *related)))
    level = _GITHUB_LEVELS[finding.severity]
    return f"::{level} {','.join(escaped)}::{_escape(message[:_GITHUB_MESSAGE_LENGTH])}\n"


def _escape(text: str) -> str:
    return printable(text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A"))


def _code_quality(finding: Finding, fingerprint: str) -> dict[str, object]:
    return {
        "description": f"{finding.message}; {finding.help}" if finding.help else finding.message,
        "check_name": finding.rule,
        "fingerprint": fingerprint,
        "severity": _GITLAB_LEVELS[finding.severity],
        "location": {
            "path": finding.span.path,
            "lines": {"begin": finding.span.line, "end": finding.span.end_line},
        },
    }
