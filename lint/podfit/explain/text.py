"""`explain` for a terminal: the matrix, the reasons, and last, where the eye lands, the totals."""

from collections.abc import Iterable, Iterator, Sequence

from podfit.config.pools import platform_text
from podfit.explain.matrix import STATES, Cell, ContainerView, Definition, Matrix, Row
from podfit.explain.tables import (
    Field,
    closing_lines,
    group_list,
    line,
    paragraphs,
    place,
    pod_place,
    pod_title,
    pool_traits,
    table,
    unreadable_in,
)
from podfit.model.finding import Report
from podfit.report.safe import printable
from podfit.report.style import Style
from podfit.verdicts.reasons import VerdictReason
from podfit.verdicts.wording import listed

STAND_INS = (
    "No pools are declared for some pods, so they are judged on the kinds of node that a cluster might have."
)

_WORDS = {
    "starts": ("starts", "ok"),
    "fails": ("FAILS", "error"),
    "may fail": ("may fail", "warning"),
    "unknown": ("unknown", "note"),
    "kept off": ("-", ""),
}


def render_explain_text(matrix: Matrix, report: Report, style: Style, brief: bool, verbose: bool) -> str:
    return paragraphs(
        (
            _matrix(matrix, style),
            *(() if brief else (_reasons(row, style) for row in matrix.rows)),
            _definitions(matrix.definitions, style, brief),
            _totals(matrix, style),
            group_list("The images that block the most workloads:", matrix.blockers, style, verbose),
            closing_lines(report, unreadable_in(report), style, verbose),
        )
    )


def shared_text(definition: Definition) -> str:
    """The platforms that its images share."""
    platforms, unknown = ", ".join(map(platform_text, definition.platforms)), definition.unknown_images
    known = any(one.basis != "none" and not one.injected for one in definition.containers)
    if not platforms:
        return "no platform in common" if known else "not known"
    return f"at most {platforms}" if unknown else platforms


def verdict_text(cell: Cell) -> str:
    return "cannot land" if cell.reach == "no" else cell.state + ", if it lands" * (cell.reach == "maybe")


def reason_text(reason: VerdictReason, with_help: bool = False) -> str:
    tail = [reason.rule] * bool(reason.rule) + ([place(reason.span)] if reason.span else [])
    text = f"{reason.message} ({', '.join(tail)})" if tail else reason.message
    return f"{text}. Help: {reason.help}" if with_help and reason.help else text


def container_texts(containers: Iterable[ContainerView]) -> Iterator[str]:
    """Containers that share an image share a line."""
    alike: dict[tuple[str, str], list[str]] = {}
    for one in containers:
        alike.setdefault((one.injected, one.evidence), []).append(f'{one.role} "{one.name}"')
    for (injected, evidence), names in alike.items():
        yield f"injected {listed(names)}: {injected}" if injected else f"{listed(names)}: {evidence}"
        if injected:
            yield f"  {evidence}"


def _matrix(matrix: Matrix, style: Style) -> Iterator[str]:
    if not matrix.rows:
        return
    names = [column.name for column in matrix.columns]
    rows: list[Sequence[Field]] = [[(name, "strong") for name in ("POD", *names, "FILE")]]
    rows += (
        [row.pod.name, *(_word(row.cells.get(name)) for name in names), pod_place(row.pod)]
        for row in matrix.rows
    )
    yield from table(rows, style)
    legend = ["- it cannot land there"] * any(column.totals["kept off"] for column in matrix.columns)
    legend += ["* whether it can land there is not known"] * any(one.uncertain for one in matrix.columns)
    if legend:
        yield f"({'; '.join(legend)})"


def _word(cell: Cell | None) -> Field:
    if cell is None:
        return ""
    word, role = _WORDS[cell.state]
    return word + "*" * (cell.reach == "maybe"), role


def _reasons(row: Row, style: Style) -> Iterator[str]:
    yield f"{style(line(pod_title(row.pod)), 'strong')}  {printable(pod_place(row.pod))}"
    yield from _containers(row.containers, "  ")
    alike: dict[Cell, list[str]] = {}
    for name, cell in row.cells.items():
        alike.setdefault(cell, []).append(name)
    for cell, names in alike.items():
        verdict, role = verdict_text(cell), _WORDS[cell.state][1]
        yield f"  on {printable(', '.join(names))}: {style(verdict, role) if role else verdict}"
        yield from (line(f"- {reason_text(reason)}", "    ") for reason in cell.why_reach)
        if cell.reach != "no" or cell.only_tainted:
            start = "if it could land there, " * (cell.reach == "no")
            yield from (line(f"- {start}{reason_text(reason)}", "    ") for reason in cell.why_fit)


def _containers(containers: Sequence[ContainerView], indent: str) -> Iterator[str]:
    return (line(text, indent) for text in container_texts(containers))


def _definitions(definitions: Sequence[Definition], style: Style, brief: bool) -> Iterator[str]:
    if not definitions:
        return
    yield style(
        "Tasks and templates that nothing here runs, and the platforms that their images share:", "strong"
    )
    rows = [(one.pod.name, shared_text(one), place(one.pod.span)) for one in definitions]
    for definition, text in zip(definitions, table(rows, style, "  "), strict=True):
        yield text
        if not brief:
            yield from _containers([one for one in definition.containers if not one.injected], "    ")


def _totals(matrix: Matrix, style: Style) -> Iterator[str]:
    if not matrix.columns:
        return
    traits = [pool_traits(column.pool) for column in matrix.columns]
    headings = ("POOL", "PLATFORM", *map(str.upper, STATES), "")
    rows: list[Sequence[Field]] = [[(heading, "strong") for heading in headings]]
    rows += (
        [one.name, platform_text(one.pool.platform), *(f"{one.totals[state]:,}" for state in STATES), trait]
        for one, trait in zip(matrix.columns, traits, strict=True)
    )
    yield from table(rows, style)
    if not all(column.pool.declared for column in matrix.columns):
        yield STAND_INS
