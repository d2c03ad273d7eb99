"""Matches the lines of a rendered document to the template lines that wrote them. helm does not say."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence

from podfit.model.record import Record
from podfit.render.helm.templates import Line

# Going back to the start of a `range` has to gain more than this.
_REPEAT_COST = 2
_MAX_CANDIDATES = 200


class _Chain(Record):
    """Matches so far: the last one, and the chain before it."""

    score: int = 0
    row: int = -1
    at: int = -1
    before: "_Chain | None" = None

    @property
    def rank(self) -> tuple[int, int]:
        return self.score, -self.at


def align(rows: Sequence[str], lines: Sequence[Line], bonus: Callable[[Line, str], int]) -> list[Line | None]:
    """For each row, its line. `bonus` tells apart lines that fit a row equally well."""
    parts: list[list[Line]] = [[]]
    for line in lines:
        if line.pieces[0].startswith("---") and not line.indent:
            parts.append([])
        else:
            parts[-1].append(line)
    chain, part = max(((_best_chain(rows, one, bonus), one) for one in parts), key=lambda one: one[0].score)
    matched = {}
    while chain.before is not None:
        matched[chain.row] = chain.at
        chain = chain.before
    return _with_gaps_filled(rows, part, matched)


def _best_chain(rows: Sequence[str], lines: Sequence[Line], bonus: Callable[[Line, str], int]) -> _Chain:
    """The heaviest run of matches that only goes forward, but for loops."""
    by_start: dict[str, list[int]] = defaultdict(list)
    for at, line in enumerate(lines):
        if line.pieces[0]:
            by_start[line.pieces[0].partition(":")[0]].append(at)
    # A Fenwick tree: the best chain that ends before each line.
    best = _Chain()
    tree = [best] * (len(lines) + 1)
    for row, text in enumerate(rows):
        stripped, grown = text.strip(), []
        for at in by_start.get(stripped.partition(":")[0], [])[:_MAX_CANDIDATES]:
            if weight := _weight(lines[at], text):
                before, cost = _best_before(tree, at), 0
                if lines[at].repeats and best.score - _REPEAT_COST > before.score:
                    before, cost = best, _REPEAT_COST
                grown.append(
                    _Chain(before.score + weight + bonus(lines[at], stripped) - cost, row, at, before)
                )
        for chain in grown:
            best = chain if chain.rank > best.rank else best
            node = chain.at + 1
            while node < len(tree):
                tree[node] = chain if chain.rank > tree[node].rank else tree[node]
                node += node & -node
    return best


def _best_before(tree: Sequence[_Chain], at: int) -> _Chain:
    found = tree[0]
    while at:
        found = tree[at] if tree[at].rank > found.rank else found
        at -= at & -at
    return found


def _weight(line: Line, row: str) -> int:
    text, first = row.strip(), line.pieces[0]
    if line.indent not in (None, len(row) - len(row.lstrip())):
        return 0
    if len(line.pieces) == 1:
        return len(first) + 2 if text == first else 0
    if not f"{text} ".startswith(first):
        return 0
    # Text that is not in the row counts against the line, though an `if` may have left it out.
    return max(len(first) + sum(len(piece) if piece in text else -1 for piece in line.pieces[1:]), 1)


def _with_gaps_filled(
    rows: Sequence[str], lines: Sequence[Line], matched: dict[int, int]
) -> list[Line | None]:
    """A row that no line spells out comes from an action between its neighbours, such as a toYaml."""
    found: list[Line | None] = []
    previous = -1
    for row, following in [*sorted(matched.items()), (len(rows), len(lines))]:
        between = lines[max(previous, 0) : following if following > previous else len(lines)]
        writers = [line for line in between[:_MAX_CANDIDATES] if _writes_rows(line)]
        chosen = next(iter(writers or between), None)
        for text in rows[len(found) : row]:
            key = text.strip(" -").partition(":")[0]
            chosen = next((one for one in writers if key and f".{key}" in one.code + one.context), chosen)
            found.append(chosen)
        found += lines[following : following + 1]
        previous = following
    return found


def _writes_rows(line: Line) -> bool:
    return bool(line.code) and (line.pieces[0] in ("", "- ") or bool(re.search(r"indent\b", line.code)))
