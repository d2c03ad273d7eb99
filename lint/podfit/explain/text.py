"""Writes `explain` for a terminal. The totals come last, since the end of the output stays on the screen."""

from collections.abc import Iterable, Iterator, Sequence

from podfit.config.pools import platform_text
from podfit.explain.matrix import (
    STATES,
    Cell,
    ContainerView,
    Matrix,
    MatrixRow,
    State,
    UnusedDefinition,
    unreadable_in,
)
from podfit.explain.text_blocks import (
    closing_lines,
    group_list,
    paragraphs,
    place,
    pod_place,
    pod_title,
    safe_line,
    taints_and_labels,
)
from podfit.model.finding import Report
from podfit.report.safe import printable
from podfit.report.style import Style
from podfit.report.table import TableEntry, sparse_table, table
from podfit.verdicts.reasons import VerdictReason
from podfit.verdicts.wording import listed

ASSUMED_POOLS_NOTE = (
    "No pools are declared for some pods, so they are judged on the kinds of node that a cluster might have."
)

# Each state has a word in the matrix, and a role in `Style`.
_WORD_AND_ROLE: dict[State, tuple[str, str]] = {
    "starts": ("starts", "ok"),
    "fails": ("FAILS", "error"),
    "may fail": ("may fail", "warning"),
    "unknown": ("unknown", "note"),
    "kept off": ("-", ""),
}


def render_explain_text(matrix: Matrix, report: Report, style: Style, brief: bool, verbose: bool) -> str:
    blocks = [_matrix_lines(matrix, style)]
    if not brief:
        blocks += (_pod_lines(row, style) for row in matrix.rows)
    blocks += (
        _definition_lines(matrix.definitions, style, brief),
        _total_lines(matrix, style),
        group_list("The images that block the most workloads:", matrix.blockers, style, verbose),
        closing_lines(report, unreadable_in(report), style, verbose),
    )
    return paragraphs(blocks)


def shared_platforms_text(definition: UnusedDefinition) -> str:
    platforms = ", ".join(map(platform_text, definition.platforms))
    if platforms:
        return f"at most {platforms}" if definition.unknown_images else platforms
    has_evidence = any(container.basis != "none" for container in definition.own_containers)
    return "no platform in common" if has_evidence else "not known"


def verdict_text(cell: Cell) -> str:
    if cell.reach == "no":
        return "cannot land"
    return f"{cell.state}, if it lands" if cell.reach == "maybe" else cell.state


def reason_text(reason: VerdictReason, with_help: bool = False) -> str:
    """Return the reason's message, with its rule and its place if it has them."""
    sources = []
    if reason.rule:
        sources.append(reason.rule)
    if reason.span:
        sources.append(place(reason.span))
    text = f"{reason.message} ({', '.join(sources)})" if sources else reason.message
    return f"{text}. Help: {reason.help}" if with_help and reason.help else text


def container_texts(containers: Iterable[ContainerView]) -> Iterator[str]:
    """Yield the evidence about each container's image. Containers that share an image share a line."""
    groups: dict[tuple[str, str], list[str]] = {}
    for container in containers:
        names = groups.setdefault((container.injected, container.evidence), [])
        names.append(f'{container.role} "{container.name}"')
    for (injected, evidence), names in groups.items():
        if injected:
            yield f"injected {listed(names)}: {injected}"
            yield f"  {evidence}"
        else:
            yield f"{listed(names)}: {evidence}"


def _matrix_lines(matrix: Matrix, style: Style) -> Iterator[str]:
    if not matrix.rows:
        return
    positions = matrix.column_positions
    headings = ("POD", *positions, "FILE")
    rows: list[dict[int, TableEntry]] = [{number: (text, "strong") for number, text in enumerate(headings)}]
    for row in matrix.rows:
        words = {1 + positions[name]: _matrix_entry(cell) for name, cell in row.cells.items()}
        rows.append({0: row.pod.name, **words, len(headings) - 1: pod_place(row.pod)})
    yield from sparse_table(rows, style)
    legend = []
    if any(column.totals["kept off"] for column in matrix.columns):
        legend.append("- it cannot land there")
    if any(column.uncertain for column in matrix.columns):
        legend.append("* whether it can land there is not known")
    if legend:
        yield f"({'; '.join(legend)})"


def _matrix_entry(cell: Cell) -> TableEntry:
    word, role = _WORD_AND_ROLE[cell.state]
    return f"{word}*" if cell.reach == "maybe" else word, role


def _pod_lines(row: MatrixRow, style: Style) -> Iterator[str]:
    """Yield a pod's containers and its reasons. Pools with the same reasons are shown together."""
    yield f"{style(safe_line(pod_title(row.pod)), 'strong')}  {printable(pod_place(row.pod))}"
    for text in container_texts(row.containers):
        yield safe_line(text, "  ")
    pools_by_cell: dict[Cell, list[str]] = {}
    for name, cell in row.cells.items():
        pools_by_cell.setdefault(cell, []).append(name)
    for cell, names in pools_by_cell.items():
        _, role = _WORD_AND_ROLE[cell.state]
        verdict = style(verdict_text(cell), role) if role else verdict_text(cell)
        yield f"  on {printable(', '.join(names))}: {verdict}"
        for reason in cell.reach_reasons:
            yield printable(f"    - {reason_text(reason)}")
        if cell.reach != "no" or cell.only_tainted:
            for reason in cell.fit_reasons:
                yield printable(f"    - {cell.fit_preface}{reason_text(reason)}")


def _definition_lines(definitions: Sequence[UnusedDefinition], style: Style, brief: bool) -> Iterator[str]:
    if not definitions:
        return
    heading = "Tasks and templates that nothing here runs, and the platforms that their images share:"
    yield style(heading, "strong")
    rows = [
        (definition.pod.name, shared_platforms_text(definition), place(definition.pod.span))
        for definition in definitions
    ]
    for definition, line in zip(definitions, table(rows, style, "  "), strict=True):
        yield line
        if not brief:
            yield from (safe_line(text, "    ") for text in container_texts(definition.own_containers))


def _total_lines(matrix: Matrix, style: Style) -> Iterator[str]:
    if not matrix.columns:
        return
    headings = ("POOL", "PLATFORM", *map(str.upper, STATES))
    rows: list[Sequence[TableEntry]] = [[(heading, "strong") for heading in headings]]
    for column in matrix.columns:
        totals = (f"{column.totals[state]:,}" for state in STATES)
        rows.append(
            [column.name, platform_text(column.pool.platform), *totals, taints_and_labels(column.pool)]
        )
    yield from table(rows, style)
    if matrix.has_assumed_pools:
        yield ASSUMED_POOLS_NOTE
