"""Tables, pools and groups of causes, as `explain` and `impact` print them."""

from collections.abc import Iterable, Iterator, Sequence

from rich.cells import cell_len

from podfit.explain.causes import CauseGroup, quoted
from podfit.explain.naming import PodName
from podfit.model.finding import Finding, Report
from podfit.model.pool import Pool
from podfit.model.span import Span
from podfit.report.safe import printable
from podfit.report.style import Style
from podfit.report.summary import counted, summary_lines

# One long name does not push every other row to the right.
_MAX_PADDING = 64
_LISTED = 8
_NOTES = 4

# Text, alone or with its role in `Style`.
Field = str | tuple[str, str]


def table(rows: Sequence[Sequence[Field]], style: Style, indent: str = "") -> Iterator[str]:
    fields = [
        [(printable(one), "") if isinstance(one, str) else (printable(one[0]), one[1]) for one in row]
        for row in rows
    ]
    widths = [
        min(max(cell_len(text) for text, _ in column), _MAX_PADDING) for column in zip(*fields, strict=True)
    ]
    for row in fields:
        padded = (
            (style(text, role) if role else text) + " " * (width - cell_len(text))
            for (text, role), width in zip(row, widths, strict=True)
        )
        yield _inert(indent + "  ".join(padded).rstrip())


def _inert(line: str) -> str:
    """GitHub's runner obeys a line that starts with two colons, however far it is indented."""
    return line.replace("::", ": :", 1) if line.lstrip().startswith("::") else line


def line(text: str, indent: str = "") -> str:
    return _inert(indent + printable(text))


def place(span: Span) -> str:
    return f"{span.path}:{span.line}"


def pod_place(pod: PodName) -> str:
    """A chart's template lies in the chart, but nothing in a base's path tells which overlay is meant."""
    folder = pod.render.rpartition("/")[0]
    is_plain = not pod.render or (folder and pod.span.path.startswith(f"{folder}/"))
    return place(pod.span) if is_plain else f"{place(pod.span)} by {pod.render}"


def pod_title(pod: PodName) -> str:
    where = [f"namespace {pod.namespace}"] * bool(pod.namespace) + [f"cluster {pod.cluster}"] * bool(
        pod.cluster
    )
    return f"{pod.name} ({', '.join(where)})" if where else pod.name


def pool_traits(pool: Pool) -> str:
    labels = [f"{key}={'|'.join(values)}" for key, values in pool.labels.items() if values]
    return "; ".join(
        f"{noun}{'s' * (len(some) > 1)} {', '.join(some)}"
        for noun, some in (("taint", [str(taint) for taint in pool.taints]), ("label", labels))
        if some
    )


def abridged(rows: Sequence[Sequence[Field]], style: Style, verbose: bool, indent: str) -> Iterator[str]:
    shown = rows if verbose or len(rows) <= _LISTED + 1 else rows[:_LISTED]
    yield from table(shown, style, indent)
    if len(shown) < len(rows):
        yield f"{indent}and {len(rows) - len(shown):,} more, which --verbose lists"


def place_lines(
    places: Iterable[tuple[Span, PodName | None]], style: Style, verbose: bool, indent: str
) -> Iterator[str]:
    """The pods that several overlays make of one line are one row."""
    rows = dict.fromkeys((pod_title(pod), place(span)) if pod else (place(span), "") for span, pod in places)
    return abridged(list(rows), style, verbose, indent)


def group_title(group: CauseGroup) -> str:
    return f"{group.message} on {quoted(group.pools)}" if group.is_clause else group.message


def group_size(group: CauseGroup) -> str:
    if not group.pods:
        return counted(len(group.places), "place")
    pods = f" ({counted(group.pods, 'pod')})" if group.pods != group.workloads else ""
    return counted(group.workloads, "workload") + pods


def group_lines(group: CauseGroup, style: Style, verbose: bool) -> Iterator[str]:
    heading = style(f"{group.severity}[{group.rule}]", group.severity)
    yield heading + style(f": {printable(group_title(group))}", "strong")
    yield f"  in {group_size(group)}:"
    yield from place_lines(group.places, style, verbose, "    ")
    notes = group.notes if verbose else group.notes[:_NOTES]
    more = [f"and {counted(len(group.notes) - len(notes), 'more note')}"] * (len(notes) < len(group.notes))
    cures = (f"{'or' if position else 'cure'}: {cure.text}" for position, cure in enumerate(group.cures))
    yield from (f"  {style('=', 'frame')} {printable(text)}" for text in (*notes, *more, *cures))


def group_list(heading: str, groups: Sequence[CauseGroup], style: Style, verbose: bool) -> Iterator[str]:
    """One line a group, with its cure if that is a tag or a release."""
    if groups:
        yield style(heading, "strong")
        rows = [
            (
                group_size(one),
                group_title(one) + "".join(f"; {cure.text}" for cure in one.cures[:1] if cure.use),
            )
            for one in groups
        ]
        yield from abridged(rows, style, verbose, "  ")


def unreadable_in(report: Report) -> list[Finding]:
    return [finding for finding in report.findings if finding.rule == "invalid-yaml"]


def finding_list(heading: str, findings: Sequence[Finding], style: Style, verbose: bool) -> Iterator[str]:
    if findings:
        yield heading
        yield from abridged([(place(one.span), one.message) for one in findings], style, verbose, "  ")


def closing_lines(
    report: Report, unreadable: Sequence[Finding], style: Style, verbose: bool, only_new: bool = False
) -> Iterator[str]:
    """What was checked and what was not, as `check` counts it."""
    yield from summary_lines(report, style, verbose, only_new)
    files = counted(len({finding.span.path for finding in unreadable}), "file")
    yield from finding_list(f"Could not read {files}, so pods may be missing:", unreadable, style, verbose)


def paragraphs(blocks: Iterable[Iterable[str]]) -> str:
    return "\n\n".join(filter(None, map("\n".join, blocks))) + "\n"
