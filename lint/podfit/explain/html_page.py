"""`explain` as one page that needs nothing else.

The tables are plain HTML, so they can be read where scripts are off. The reasons are data, which the script
turns into text nodes when a row is opened. No name from a manifest is ever read as markup.
"""

import base64
import hashlib
import json
from collections.abc import Iterable, Iterator
from html import escape
from pathlib import Path
from string import Template

from podfit._version import __version__
from podfit.config.pools import platform_text
from podfit.explain.causes import CauseGroup
from podfit.explain.matrix import STATES, Cell, Column, Matrix, Row, State
from podfit.explain.tables import (
    closing_lines,
    group_size,
    place,
    pod_place,
    pool_traits,
    unreadable_in,
)
from podfit.explain.text import STAND_INS, container_texts, reason_text, shared_text, verdict_text
from podfit.model.finding import Report
from podfit.report.safe import printable
from podfit.report.style import Style

# How many rows are shown at first, and added at a time. A browser takes long to lay out thousands.
PAGE_ROWS = 200
_BLOCKERS_SHOWN = 10
_MARKS = dict(zip(STATES, ("✓", "✕", "!", "?", "\N{EN DASH}"), strict=True))
_PARTS = Path(__file__).parent / "page"


def render_explain_html(matrix: Matrix, report: Report) -> str:
    page, style, script = (
        (_PARTS / name).read_text(encoding="utf-8") for name in ("page.html", "page.css", "page.js")
    )
    closing = list(closing_lines(report, unreadable_in(report), Style(), verbose=True))
    html = Template(page).substitute(
        style=style,
        script=script,
        style_hash=_hash(style),
        script_hash=_hash(script),
        version=__version__,
        headline=_text(closing[0]),
        caveats="\n".join(map(_text, closing[1:])) or "Nothing.",
        stand_ins=f"<p>{STAND_INS}</p>" * any(not column.pool.declared for column in matrix.columns),
        state_headings="".join(f'<th scope="col" class="n">{_state(state)}</th>' for state in STATES),
        totals="\n".join(_totals(position, column) for position, column in enumerate(matrix.columns)),
        blockers=_blockers(matrix.blockers),
        pool_options="".join(
            f'<option value="{position}">{_text(column.name)}</option>'
            for position, column in enumerate(matrix.columns)
        ),
        pool_headings="".join(f'<th scope="col">{_text(column.name)}</th>' for column in matrix.columns),
        rows="\n".join(_row(position, row, matrix.columns) for position, row in enumerate(matrix.rows)),
        definitions=_definitions(matrix),
        data=_data(matrix),
    )
    # Plain ASCII survives any console, pipe and mail client.
    return html.encode("ascii", "xmlcharrefreplace").decode("ascii")


def _text(text: str) -> str:
    return escape(printable(text))


def _hash(text: str) -> str:
    return "sha256-" + base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()


def _state(state: State) -> str:
    return f"{_MARKS[state]} {state}"


def _css_class(state: str) -> str:
    return state.replace(" ", "-")


def _table(headings: Iterable[str], rows: Iterable[Iterable[str]]) -> str:
    head = "".join(f'<th scope="col">{heading}</th>' for heading in headings)
    body = "\n".join("<tr>" + "".join(f"<td>{cell}</td>" for cell in row) + "</tr>" for row in rows)
    return f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"


def _totals(position: int, column: Column) -> str:
    def total(state: State) -> str:
        if not column.totals[state]:
            return '<td class="n kept-off">0</td>'
        button = f'<button data-pool="{position}" data-state="{state}">{column.totals[state]:,}</button>'
        return f'<td class="n {_css_class(state)}">{button}</td>'

    counts = map(total, STATES)
    traits = f"<small>{_text(pool_traits(column.pool))}</small>"
    platform = _text(platform_text(column.pool.platform))
    return f'<tr><th scope="row">{_text(column.name)}</th><td>{platform}{traits}</td>{"".join(counts)}</tr>'


def _blockers(groups: list[CauseGroup]) -> str:
    def row(position: int, group: CauseGroup) -> Iterator[str]:
        yield f'<button data-blocker="{position}">{_text(group.image)}</button><small>{group.rule}</small>'
        yield group_size(group)
        yield _text(", ".join(group.pools))
        yield "<br>or ".join(_text(cure.text) for cure in group.cures)

    if not groups:
        return "<p>No image is known to block a pod.</p>"
    headings, rows = ("Image", "Blocks", "On", "Cure"), [row(*one) for one in enumerate(groups)]
    html, rest = _table(headings, rows[:_BLOCKERS_SHOWN]), rows[_BLOCKERS_SHOWN:]
    return html + f"<details><summary>{len(rest):,} more</summary>{_table(headings, rest)}</details>" * bool(
        rest
    )


def _row(position: int, row: Row, columns: list[Column]) -> str:
    pod = row.pod
    where = " · ".join(filter(None, (pod_place(pod), pod.namespace, pod.cluster)))
    name = f'<button aria-expanded="false">{_text(pod.name)}</button><small>{_text(where)}</small>'
    cells = "".join(_cell(row.cells.get(column.name)) for column in columns)
    return f'<tr{" hidden" * (position >= PAGE_ROWS)}><th scope="row">{name}</th>{cells}</tr>'


def _cell(cell: Cell | None) -> str:
    if cell is None:
        return "<td></td>"
    doubt = "<small>if it lands</small>" * (cell.reach == "maybe")
    return f'<td class="{_css_class(cell.state)}">{_state(cell.state)}{doubt}</td>'


def _definitions(matrix: Matrix) -> str:
    if not matrix.definitions:
        return ""
    rows = (
        (
            f"{_text(one.pod.name)}<small>{_text(place(one.pod.span))}</small>",
            _text(shared_text(one)),
            "<br>".join(dict.fromkeys(_text(use.evidence) for use in one.containers if not use.injected)),
        )
        for one in matrix.definitions
    )
    heading = f"Tasks and templates that nothing here runs ({len(matrix.definitions):,})"
    listing = _table(("Definition", "Its images share", "Evidence"), rows)
    opened = " open" * (len(matrix.definitions) <= PAGE_ROWS)
    return f'<details id="definitions"{opened}><summary><h2>{heading}</h2></summary>{listing}</details>'


def _data(matrix: Matrix) -> str:
    """Most sentences recur, so each is stored once and referred to by its position."""
    texts: dict[str, int] = {}

    def numbers(some: Iterable[str]) -> list[int]:
        return [texts.setdefault(text, len(texts)) for text in some]

    def cell_data(cell: Cell | None) -> object:
        if cell is None:
            return None
        lands = numbers(map(reason_text, cell.why_reach))
        starts = numbers(reason_text(one, with_help=True) for one in cell.why_fit)
        return *numbers((cell.state, verdict_text(cell))), int(cell.reach == "maybe"), lands, starts

    pods = [
        {
            "containers": numbers(container_texts(row.containers)),
            "cells": [cell_data(row.cells.get(column.name)) for column in matrix.columns],
        }
        for row in matrix.rows
    ]
    positions: dict[object, list[int]] = {}
    for position, row in enumerate(matrix.rows):
        positions.setdefault(row.pod, []).append(position)
    data = {
        "pageRows": PAGE_ROWS,
        "pools": [printable(column.name) for column in matrix.columns],
        "pods": pods,
        "blockers": [
            {
                "image": printable(group.image),
                "pods": [one for _, pod in group.places for one in positions[pod]],
            }
            for group in matrix.blockers
        ],
        "texts": list(map(printable, texts)),
    }
    return json.dumps(data, separators=(",", ":")).translate(
        {ord(one): f"\\u{ord(one):04x}" for one in "<>&"}
    )
