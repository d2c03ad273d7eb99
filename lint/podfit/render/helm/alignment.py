"""Matches the rows of a rendered document to the template lines that wrote them, since helm does not say."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache

from podfit.model.record import Record
from podfit.render.helm.templates import TemplateLine

# A bonus tells apart lines that fit a row equally well.
Bonus = Callable[[TemplateLine, str], int]

# Going back to the start of a `range` has to gain more than this.
_REPEAT_COST = 2
_MAX_CANDIDATES = 200
_REMEMBERED_ROWS = 512


class _Chain(Record):
    """Holds a run of matches as a linked list, whose head is the last match."""

    score: int = 0
    # Of two chains with one score, the one that ends earlier leaves more lines to match.
    rank: tuple[int, int] = (0, 1)
    row_index: int = -1
    line_index: int = -1
    previous: "_Chain | None" = None


class _BestChains:
    """Finds the best chain that ends before a given line, with a Fenwick tree."""

    def __init__(self, line_count: int) -> None:
        self.overall = _Chain()
        self._tree = [self.overall] * (line_count + 1)

    def add(self, chain: _Chain) -> None:
        rank, tree, position = chain.rank, self._tree, chain.line_index + 1
        if rank > self.overall.rank:
            self.overall = chain
        # Each later position covers this one too, so it holds a chain that is at least as good.
        while position < len(tree) and rank > tree[position].rank:
            tree[position] = chain
            position += position & -position

    def before(self, line_index: int) -> _Chain:
        best, position = self._tree[0], line_index
        while position:
            if self._tree[position].rank > best.rank:
                best = self._tree[position]
            position -= position & -position
        return best


class _Document:
    """Holds one document of a template. Many releases write the same rows, so their matches are kept."""

    def __init__(self, lines: Sequence[TemplateLine]) -> None:
        self.lines = lines
        self.matches = lru_cache(maxsize=_REMEMBERED_ROWS)(self._matches)
        self._indexes_by_key: dict[str, list[int]] = defaultdict(list)
        for line_index, line in enumerate(lines):
            if line.pieces[0]:
                self._indexes_by_key[line.pieces[0].partition(":")[0]].append(line_index)

    def _matches(self, row: str) -> list[tuple[int, int]]:
        """Return the index and the weight of each line that may have written the row."""
        indexes = self._indexes_by_key.get(row.strip().partition(":")[0], [])[:_MAX_CANDIDATES]
        return [(index, weight) for index in indexes if (weight := _match_weight(self.lines[index], row))]


class Aligner:
    """Serves one template. That may hold several documents, and the likeliest is taken."""

    def __init__(self, lines: Sequence[TemplateLine]) -> None:
        documents: list[list[TemplateLine]] = [[]]
        for line in lines:
            if line.pieces[0].startswith("---") and not line.indent:
                documents.append([])
            else:
                documents[-1].append(line)
        self._documents = [_Document(document) for document in documents]

    def align(self, rows: Sequence[str], bonus: Bonus) -> list[TemplateLine | None]:
        """Return the line for each row."""
        attempts = ((_best_chain(rows, document, bonus), document) for document in self._documents)
        chain, document = max(attempts, key=lambda attempt: attempt[0].score)
        line_indexes = {}
        while chain.previous is not None:
            line_indexes[chain.row_index] = chain.line_index
            chain = chain.previous
        return _with_gaps_filled(rows, document.lines, line_indexes)


def _best_chain(rows: Sequence[str], document: _Document, bonus: Bonus) -> _Chain:
    """Return the run of matches with the highest score. It only goes forward, except in a loop."""
    best = _BestChains(len(document.lines))
    for row_index, row in enumerate(rows):
        stripped, chains = row.strip(), []
        for line_index, weight in document.matches(row):
            line, previous, cost = document.lines[line_index], best.before(line_index), 0
            if line.repeats and best.overall.score - _REPEAT_COST > previous.score:
                previous, cost = best.overall, _REPEAT_COST
            score = previous.score + weight + bonus(line, stripped) - cost
            chains.append(_Chain(score, (score, -line_index), row_index, line_index, previous))
        # They are added only now, so that no chain matches one row twice.
        for chain in chains:
            best.add(chain)
    return best.overall


def _match_weight(line: TemplateLine, row: str) -> int:
    """Return how much of the line's fixed text is in the row, or 0 if the line cannot have written it."""
    text, first_piece = row.strip(), line.pieces[0]
    if line.indent not in (None, len(row) - len(row.lstrip())):
        return 0
    if len(line.pieces) == 1:
        return len(first_piece) + 2 if text == first_piece else 0
    if not f"{text} ".startswith(first_piece):
        return 0
    # Text that is not in the row counts against the line, though an `if` may have left it out.
    return max(len(first_piece) + sum(len(piece) if piece in text else -1 for piece in line.pieces[1:]), 1)


def _with_gaps_filled(
    rows: Sequence[str], lines: Sequence[TemplateLine], line_indexes: dict[int, int]
) -> list[TemplateLine | None]:
    """Give each unmatched row an action between its neighbours' lines, such as a toYaml."""
    row_lines: list[TemplateLine | None] = []
    previous_index = -1
    for row_index, line_index in [*sorted(line_indexes.items()), (len(rows), len(lines))]:
        if gap := rows[len(row_lines) : row_index]:
            end = line_index if line_index > previous_index else len(lines)
            row_lines += _writers_of(gap, lines[max(previous_index, 0) : end])
        row_lines += lines[line_index : line_index + 1]
        previous_index = line_index
    return row_lines


def _writers_of(rows: Sequence[str], lines: Sequence[TemplateLine]) -> Iterator[TemplateLine | None]:
    writers = [line for line in lines[:_MAX_CANDIDATES] if _may_write_several_rows(line)]
    chosen = next(iter(writers or lines), None)
    for row in rows:
        if len(writers) > 1 and (key := row.strip(" -").partition(":")[0]):
            chosen = next((line for line in writers if f".{key}" in line.code + line.context), chosen)
        yield chosen


def _may_write_several_rows(line: TemplateLine) -> bool:
    return bool(line.code) and (line.pieces[0] in ("", "- ") or bool(re.search(r"indent\b", line.code)))
