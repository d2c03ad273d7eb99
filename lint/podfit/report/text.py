"""Findings as a compiler prints them."""

from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from unicodedata import combining, east_asian_width

from podfit.model.finding import Finding
from podfit.model.span import Label, Span
from podfit.report.combined import CombinedReport
from podfit.report.safe import printable
from podfit.report.style import Style
from podfit.report.summary import summary_lines
from podfit.syntax.text import TextFile

# From this many, findings about one image are shown as one.
_GROUP_FROM = 4
_PLACES_SHOWN = 4
# Minified JSON is one long line, of which a window is shown.
_MAX_LINE = 160


def render_text(outcome: CombinedReport, style: Style, verbose: bool = False) -> str:
    blocks = [
        "\n".join(finding_lines(group, outcome.read, style)) for group in grouped(outcome.report.findings)
    ]
    return "\n\n".join([*blocks, "\n".join(summary_lines(outcome.report, style, verbose))]) + "\n"


def grouped(findings: Sequence[Finding]) -> Iterator[list[Finding]]:
    def key(finding: Finding) -> object:
        return (
            finding.rule,
            finding.severity,
            finding.image or finding.message,
            finding.pools,
            finding.cluster,
        )

    groups: dict[object, list[Finding]] = {}
    for finding in findings:
        groups.setdefault(key(finding), []).append(finding)
    for finding in findings:
        group = groups[key(finding)]
        if len(group) < _GROUP_FROM:
            yield [finding]
        elif finding is group[0]:
            yield group


def finding_lines(group: Sequence[Finding], read: Callable[[str], TextFile], style: Style) -> Iterator[str]:
    finding = group[0]
    labels = [Label(finding.span, finding.label), *finding.related]
    width = len(str(max(label.span.line for label in labels))) + 1
    margin = " " * width
    heading = style(f"{finding.severity}[{finding.rule}]", finding.severity)
    yield heading + style(f": {printable(finding.message)}", "strong")
    paths = list(dict.fromkeys(label.span.path for label in labels))
    for path in paths:
        here = [label for label in labels if label.span.path == path]
        yield f"{margin}{style('-->' if path == paths[0] else ':::', 'frame')} {_place(here[0].span)}"
        for number, on_line in groupby(sorted(here, key=lambda one: one.span), lambda one: one.span.line):
            marks = [(one, finding.severity if one is labels[0] else "frame") for one in on_line]
            yield from _excerpt(read(path).line(number), number, marks, width, style)
    notes = detail_lines(finding)
    if len(group) > 1:
        more = len(group) - 1 - _PLACES_SHOWN
        places = ", ".join(_place(other.span) for other in group[1 : 1 + _PLACES_SHOWN])
        notes.insert(
            0, f"found in {len(group):,} places; also at {places}" + f" and {more:,} more" * (more > 0)
        )
    yield from (f"{margin} {style('=', 'frame')} {printable(note)}" for note in notes)


def detail_lines(finding: Finding) -> list[str]:
    """Why, what the cluster would print, and what to do."""
    closing = (("the pod would show", finding.symptom), ("help", finding.help))
    return [*finding.notes, *(f"{heading}: {text}" for heading, text in closing if text)]


def _place(span: Span) -> str:
    return printable(f"{span.path}:{span.line}:{span.column}")


def _excerpt(
    line: str, number: int, marks: Sequence[tuple[Label, str]], width: int, style: Style
) -> Iterator[str]:
    windows = [marks] if len(line) <= _MAX_LINE else [[mark] for mark in marks]
    for window in windows:
        skip = max(window[0][0].span.column - _MAX_LINE // 4, 0) if len(line) > _MAX_LINE else 0
        shown = printable(line[skip : skip + _MAX_LINE])
        yield f"{style(f'{number:>{width}} |', 'frame')} {shown}".rstrip()
        for label, role in window:
            span = label.span
            start = span.column - 1 - skip
            end = span.end_column - 1 - skip if span.end_line == span.line else len(shown)
            underline = ("-" if role == "frame" else "^") * max(_width(shown[start:end]), 1)
            mark = style(f"{underline} {printable(label.message)}".rstrip(), role)
            yield f"{' ' * width} {style('|', 'frame')} {' ' * _width(shown[:start])}{mark}"


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(0 if combining(one) else 2 if east_asian_width(one) in "WF" else 1 for one in text)
