"""Text to documents. Each is parsed apart, so that a broken one hides no other."""

import re
from collections.abc import Callable, Iterator
from itertools import chain, islice, pairwise

from podfit.model.errors import InputError
from podfit.model.record import Record
from podfit.syntax.builder import ComplexKeyError, LimitError, ParseBudget, TreeError
from podfit.syntax.hints import likely_slip
from podfit.syntax.json_text import JSON_START, stream_starts
from podfit.syntax.limits import MAX_DOCUMENTS
from podfit.syntax.masks import mask_placeholders
from podfit.syntax.parsers import Reader, Trees
from podfit.syntax.text import TextFile, with_line_feeds
from podfit.syntax.tree import Node, Source

# Before `---`, after `...`, and before a byte-order mark, which is left by joining files that Windows wrote.
_SEPARATOR = re.compile(r"\n(?:(?=---(?:[\s#]|\Z)|\ufeff)|\.\.\.[ \t]*+(?:#.*+)?\r?(?=\n))")
_BARE_END = re.compile(r"\A(?:\s++|#.*+|(?!))*+\.\.\.(?=\s|\Z)")
_DIRECTIVES = re.compile(r"^%(?:YAML|TAG) .*+(?:\s++|#.*+|%.*+|(?!))*+", re.MULTILINE)
_SURROGATE = re.compile("[\ud800-\udfff]")


class Document(Record):
    start: int
    end: int
    root: Node
    error: TreeError | None = None
    # Why it does not parse as written, if it does once its bare `{{ placeholders }}` are read as text.
    placeholder_error: TreeError | None = None
    # Anchored nodes that an alias uses: an edit inside one changes several places.
    shared: tuple[Node, ...] = ()


def parse_documents(
    text: str, source: Source, wanted: Callable[[int, int], bool] = lambda start, end: True
) -> Iterator[Document]:
    """Yield every document that is not empty. One that does not parse has an `error` and a null root."""
    budget, pieces = ParseBudget(), split_documents(text)
    if len(pieces) > MAX_DOCUMENTS:
        error = LimitError(f"the file is over the limit of {MAX_DOCUMENTS:,} documents", 0)
        yield Document(0, len(text), Node(source, 0, 0), error)
        return
    for start, end in pieces:
        if budget.nodes >= 0 and wanted(start, end):
            yield from parse_piece(text, source, start, end, budget)


def parse_file(file: TextFile) -> Node:
    """The only document of a file that podfit cannot do without, such as the config."""
    documents = list(islice(parse_documents(file.text, file), 2))
    for document in documents:
        if document.error:
            raise InputError(document.error.reason, file.span(document.error.offset, document.error.offset))
    if len(documents) > 1:
        raise InputError("expected one document, and here is a second", documents[1].root.head.span)
    return documents[0].root if documents else Node(file, 0, 0)


def split_documents(text: str) -> list[tuple[int, int]]:
    """Where each starts and ends. Past the limit on documents, the last piece is all the rest."""
    text = with_line_feeds(text)
    marks = chain((0,), (match.end() for match in _SEPARATOR.finditer(text)), (len(text),))
    starts = (
        one for start, end in pairwise(marks) for one in chain((start,), stream_starts(text, start, end))
    )
    return list(pairwise((*islice(starts, MAX_DOCUMENTS + 1), len(text))))


def parse_piece(
    text: str, source: Source, start: int, end: int, budget: ParseBudget | None = None
) -> list[Document]:
    if text.startswith("\ufeff", start, end):
        start += 1
    piece, reader = _readable(text[start:end]), Reader(source, start, budget or ParseBudget(), len(text))

    def documents(trees: Trees, placeholder_error: TreeError | None) -> list[Document]:
        roots, shared = trees
        return [Document(start, end, root, None, placeholder_error, tuple(shared)) for root in roots if root]

    try:
        return documents(reader.trees(piece), None)
    except TreeError as error:
        failure = _bare(error)
    if "{{" in piece and not isinstance(failure, LimitError):
        try:
            return documents(reader.trees(mask_placeholders(piece), masked=True), failure)
        except TreeError as error:
            says_more = isinstance(error, LimitError) or error.offset > failure.offset
            if says_more or isinstance(failure, ComplexKeyError):
                failure = _bare(error)
    if type(failure) is TreeError and (slip := likely_slip(piece, failure.offset - start)):
        failure = TreeError(slip[0], start + slip[1])
    reader.budget.spend(reader.budget.attempted)
    return [Document(start, end, Node(source, start, start), failure)]


def _bare(error: TreeError) -> TreeError:
    """Without its traceback, which holds on to the half-built tree."""
    return type(error)(error.reason, error.offset)


def _readable(piece: str) -> str:
    """The same text, offset for offset, less what only a parser would object to."""
    piece = with_line_feeds(piece)
    if piece.startswith("---#"):
        piece = "#" + piece[1:]
    elif piece.startswith("---") and JSON_START.match(piece, 3):
        piece = "   " + piece[3:]
    if "%YAML" in piece or "%TAG" in piece:
        # They stand before the next `---`, and so at the end of this piece.
        piece = _DIRECTIVES.sub(
            lambda it: it[0].replace("%", "#") if it.end() == len(piece) else it[0], piece
        )
    if bare_end := _BARE_END.match(piece):
        piece = f"{bare_end[0][:-3]}   {piece[bare_end.end() :]}"
    return piece if piece.isascii() else _SURROGATE.sub("\ufffd", piece)
