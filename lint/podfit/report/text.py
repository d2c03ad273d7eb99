"""Prints findings as a compiler does, each with an excerpt of its file."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from unicodedata import combining, east_asian_width

from podfit.model.finding import Finding
from podfit.model.source import with_secrets_starred
from podfit.model.span import Label, Span
from podfit.report.combined import CombinedReport
from podfit.report.safe import printable
from podfit.report.style import Style
from podfit.report.summary import summary_lines
from podfit.syntax.text import TextFile

# This many findings that are alike, or more, are shown as one.
_MIN_GROUP_SIZE = 4
_MAX_OTHER_PLACES = 4
# Minified JSON is one long line, of which only a window this wide is shown.
_MAX_LINE = 160


def render_text(combined: CombinedReport, style: Style, verbose: bool = False) -> str:
    groups = _grouped(combined.report.findings)
    blocks = ["\n".join(finding_lines(group, combined.read, style)) for group in groups]
    blocks.append("\n".join(summary_lines(combined.report, style, verbose)))
    return "\n\n".join(blocks) + "\n"


def _grouped(findings: Sequence[Finding]) -> Iterator[list[Finding]]:
    """Yield each finding alone, except that many about one image, or with one message, come together."""
    groups: dict[object, list[Finding]] = {}
    group_of_each = []
    for finding in findings:
        # A finding about no pod may name an app, and is grouped with those on other apps.
        subject = finding.image or (not finding.pod and finding.generic_message) or finding.message
        group = groups.setdefault(
            (finding.rule, finding.severity, subject, finding.pools, finding.cluster), []
        )
        group.append(finding)
        group_of_each.append(group)
    for finding, group in zip(findings, group_of_each, strict=True):
        if len(group) < _MIN_GROUP_SIZE:
            yield [finding]
        elif finding is group[0]:
            yield group


def finding_lines(group: Sequence[Finding], read: Callable[[str], TextFile], style: Style) -> Iterator[str]:
    """Yield the first finding of a group in full, with a note on where the others are."""
    finding = group[0]
    primary = Label(finding.span, finding.label)
    labels = [primary, *finding.related]
    margin = " " * (len(str(max(label.span.line for label in labels))) + 1)
    yield heading(finding.severity, finding.rule, finding.message, style)
    for path in dict.fromkeys(label.span.path for label in labels):
        in_file = [label for label in labels if label.span.path == path]
        arrow = "-->" if path == primary.span.path else ":::"
        yield f"{margin}{style(arrow, 'frame')} {_place(in_file[0].span)}"
        in_file.sort(key=lambda label: label.span)
        for number, on_line in groupby(in_file, lambda label: label.span.line):
            marks = [(label, finding.severity if label is primary else "frame") for label in on_line]
            line = with_secrets_starred(read(path).line(number))
            yield from _excerpt(line, number, marks, margin, style)
    notes = detail_lines(finding)
    if len(group) > 1:
        notes.insert(0, _other_places(group))
    yield from (f"{margin} {style('=', 'frame')} {printable(note)}" for note in notes)


def heading(severity: str, rule: str, message: str, style: Style) -> str:
    """Return a line such as `error[RULE]: MESSAGE`."""
    return style(f"{severity}[{rule}]", severity) + style(f": {printable(message)}", "strong")


def detail_lines(finding: Finding) -> list[str]:
    """Return the finding's notes, what the cluster would print, and what to do."""
    lines = list(finding.notes)
    if finding.symptom:
        lines.append(f"the pod would show: {finding.symptom}")
    if finding.help:
        lines.append(f"help: {finding.help}")
    return lines


def _other_places(group: Sequence[Finding]) -> str:
    named = group[1 : 1 + _MAX_OTHER_PLACES]
    uses = Counter(finding.span for finding in group)
    places = (_place(other.span) + (_subject(other) if uses[other.span] > 1 else "") for other in named)
    note = f"found in {len(group):,} places; also at {', '.join(places)}"
    if unnamed := len(group) - 1 - len(named):
        note += f" and {unnamed:,} more"
    return note


def _subject(finding: Finding) -> str:
    """Tell apart the findings that one line brings in from sources."""
    if finding.in_source is None:
        return ""
    app = f" in {finding.app.name}" if finding.app else ""
    return f" ({finding.pod or _place(finding.in_source)}{app})"


def _place(span: Span) -> str:
    return printable(f"{span.path}:{span.line}:{span.column}")


def _excerpt(
    line: str, number: int, marks: Sequence[tuple[Label, str]], margin: str, style: Style
) -> Iterator[str]:
    """Yield a line of a file with its underlines. Each mark is a label with its role in `Style`."""
    is_long = len(line) > _MAX_LINE
    windows = [[mark] for mark in marks] if is_long else [marks]
    for window in windows:
        first_label, _ = window[0]
        offset = max(first_label.span.column - _MAX_LINE // 4, 0) if is_long else 0
        shown = printable(line[offset : offset + _MAX_LINE])
        yield f"{style(f'{number:>{len(margin)}} |', 'frame')} {shown}".rstrip()
        for label, role in window:
            span = label.span
            start = span.column - 1 - offset
            end = span.end_column - 1 - offset if span.end_line == span.line else len(shown)
            underline = ("-" if role == "frame" else "^") * max(_width(shown[start:end]), 1)
            mark = style(f"{underline} {printable(label.message)}".rstrip(), role)
            yield f"{margin} {style('|', 'frame')} {' ' * _width(shown[:start])}{mark}"


def _width(text: str) -> int:
    """Return how many terminal cells the text fills. `check` must start quickly, so it does without rich."""
    if text.isascii():
        return len(text)
    spacing = (character for character in text if not combining(character))
    return sum(2 if east_asian_width(character) in "WF" else 1 for character in spacing)
