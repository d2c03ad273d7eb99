"""Lays out rows of text in columns."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from podfit.report.safe import printable, without_command
from podfit.report.style import Style

# A column is no wider than this, so that one long name does not push every other row to the right.
_MAX_PADDING = 64

# An entry is text, alone or with its role in `Style`.
TableEntry = str | tuple[str, str]


def table(rows: Iterable[Sequence[TableEntry]], style: Style, indent: str = "") -> Iterator[str]:
    """Yield a line for each row. The text is made printable."""
    return sparse_table((dict(enumerate(row)) for row in rows), style, indent)


def sparse_table(rows: Iterable[Mapping[int, TableEntry]], style: Style, indent: str = "") -> Iterator[str]:
    """Yield a line for each row, which maps column numbers to entries.

    A blank cell costs next to nothing. With many clusters, nearly all of `explain`'s cells are blank.
    """
    measured_rows = [[(number, *_measure(entry, style)) for number, entry in row.items()] for row in rows]
    widths: dict[int, int] = {}
    for row in measured_rows:
        for number, _, width in row:
            if width >= widths.get(number, 0):
                widths[number] = min(width, _MAX_PADDING)
    blanks = [" " * widths.get(number, 0) for number in range(max(widths, default=-1) + 1)]
    for row in measured_rows:
        cells = blanks.copy()
        for number, text, width in row:
            cells[number] = text + blanks[number][width:]
        yield without_command(indent + "  ".join(cells).rstrip())


def _measure(entry: TableEntry, style: Style) -> tuple[str, int]:
    """Return the entry as it is printed, and the number of terminal cells that it fills."""
    text, role = (entry, "") if isinstance(entry, str) else entry
    text = printable(text)
    styled = style(text, role) if role else text
    if text.isascii():
        return styled, len(text)
    # Few tables need rich, so it is not imported at start-up.
    from rich.cells import cell_len

    return styled, cell_len(text)
