"""Each operation as the smallest text edit that follows the style around it."""

import json
import re
from collections.abc import Iterable, Iterator

from podfit.fixes import spelling
from podfit.fixes.edits import LINE_END, NotEditableError, TextEdit, line_end_near
from podfit.fixes.operations import Extend, Operation, Replace
from podfit.fixes.outline import Piece, descendants
from podfit.syntax.tree import Map, Node, Scalar, Seq

_COMMA = re.compile(r"\s*,[ \t]*")
_COMMA_BEFORE = re.compile(r",\s*\Z")


def edits_for(piece: Piece, operation: Operation) -> list[TextEdit]:
    node = operation.node
    piece.require_unshared(node)
    if isinstance(operation, Replace):
        return [_replace(piece, node, operation.text)]
    if not isinstance(operation, Extend):
        return list(_remove(piece, node))
    if not (node.entries or node.items):
        return list(_fill(piece, operation))
    return [_extend_flow(piece, operation) if piece.is_flow(node) else _extend_block(piece, operation)]


def _replace(piece: Piece, node: Node, text: str) -> TextEdit:
    written = piece.text[node.start : node.end]
    if written[:1] in "|>" or LINE_END.search(written):
        raise NotEditableError("the value takes several lines")
    quote = '"' if piece.is_json else written[0] if written[0] in "\"'" else ""
    return TextEdit(node.start, node.end, spelling.scalar(text, quote))


def _extend_block(piece: Piece, operation: Extend) -> TextEdit:
    node = operation.node
    column = piece.column(piece.opening(node))
    # Above the first nested block, a new field is seen; below it, it would hang at the end of a long list.
    following = next((key for key in _keys_of_blocks(piece, node) if piece.starts_line(key.start)), None)
    after = _end_of_lines_above(piece, following.start) if following else _end_of_block(piece, node, column)
    return _lines_after(piece, after, column, _block(piece, operation))


def _block(piece: Piece, operation: Extend) -> Iterator[str]:
    return spelling.block(operation.members, piece.indent, piece.dash_indent)


def _keys_of_blocks(piece: Piece, mapping: Node) -> Iterator[Node]:
    column = piece.column(piece.opening(mapping))
    for name, key in mapping.keys.items():
        is_own = key.start >= mapping.start and piece.column(key.start) == column
        if is_own and isinstance(mapping.entries[name], Map | Seq):
            yield key


def _end_of_lines_above(piece: Piece, offset: int) -> int:
    """Comments directly above a key belong to it."""
    file, column = piece.file, piece.column(offset)
    number = file.span(offset, offset).line - 1
    while number > 1 and file.line(number)[: column + 1].lstrip().startswith("#"):
        number -= 1
    if number < 1:
        raise NotEditableError("there is no line above it")
    return file.offset(number, 1) + len(file.line(number))


def _end_of_block(piece: Piece, node: Node, column: int) -> int:
    """The end of its last line. An alias has no position in the tree, so indentation decides."""
    file = piece.file
    last = max(
        piece.opening(node), *(one.end for one, _ in descendants([node]) if isinstance(one, Scalar)), 0
    )
    number = file.span(last, last).line
    for following in range(number + 1, len(file.line_starts) + 1):
        line = file.line(following)
        content = line.lstrip()
        if content and not content.startswith("#"):
            depth = len(line) - len(content)
            if depth < column or (depth == column and isinstance(node, Seq) and content[0] != "-"):
                break
            if file.offset(following, 1) >= piece.end:
                break
            number = following
    return file.offset(number, 1) + len(file.line(number))


def _end_of_line(piece: Piece, offset: int) -> int:
    found = LINE_END.search(piece.text, offset)
    return found.start() if found else len(piece.text)


def _lines_after(piece: Piece, line_end: int, column: int, lines: Iterable[str]) -> TextEdit:
    ending = line_end_near(piece.text, line_end)
    return TextEdit(line_end, line_end, "".join(f"{ending}{' ' * column}{line}" for line in lines))


def _extend_flow(piece: Piece, operation: Extend) -> TextEdit:
    node = operation.node
    own = [one for one in (*node.keys.values(), *node.items) if node.start < one.start < node.end]
    if not own:
        raise NotEditableError("it holds only aliases")
    if piece.starts_line(own[0].start):
        # Before a member, there is no comma to add to another line, nor a comment to step over.
        first = own[0].start
        break_line = line_end_near(piece.text, first) + piece.margin(first)
        members = _spread_members(piece, operation, own[0])
        return TextEdit(first, first, "".join(f"{one},\n" for one in members).replace("\n", break_line))
    joined = ", ".join(spelling.flow_members(operation.members, _quote_in(piece, node)))
    inside = piece.text[node.start : node.end - 1]
    if LINE_END.search(inside):
        return TextEdit(own[0].start, own[0].start, f"{joined}, ")
    last = node.start + len(inside.rstrip().removesuffix(","))
    return TextEdit(last, last, f", {joined}")


def _spread_members(piece: Piece, operation: Extend, first: Node) -> list[str]:
    if not piece.is_json:
        return spelling.flow_members(operation.members, _quote_in(piece, operation.node))
    return spelling.json_members(operation.members, _json_step(piece, first))


def _json_step(piece: Piece, member: Node) -> str:
    """What one level of indentation is: some spaces, or a tab."""
    outer = piece.margin((piece.parent(member) or member).start)
    return piece.margin(member.start).removeprefix(outer) or "  "


def _quote_in(piece: Piece, node: Node) -> str:
    """Double quotes where the keys around it have them, as in JSON."""
    keys = (key for one in (node, *piece.ancestors(node)) for key in one.keys.values())
    nearest = next(keys, None)
    return '"' if piece.is_json or (nearest and piece.text[nearest.start] == '"') else ""


def _fill(piece: Piece, operation: Extend) -> Iterator[TextEdit]:
    """For a null, a `{}` or a `[]`."""
    node, parent = operation.node, piece.parent(operation.node)
    if parent is None or not isinstance(parent, Map):
        raise NotEditableError("it is empty, and has no key")
    written = piece.text[node.start : node.end]
    if "#" in written or written[:1] in ("&", "!"):
        raise NotEditableError("it holds a comment, an anchor or a tag")
    key = parent.keys[piece.name_of(node)]
    if piece.is_flow(parent):
        gap = " " if piece.text[node.start - 1] == ":" and not written else ""
        yield TextEdit(node.start, node.end, gap + _flow_value(piece, operation, key))
        return
    if written:
        yield TextEdit(key.end + len(piece.text[key.end : node.start].rstrip()), node.end, "")
    step = piece.indent if isinstance(operation.members, dict) else piece.dash_indent
    after = _end_of_line(piece, node.end if written else key.end)
    yield _lines_after(piece, after, piece.column(key.start) + step, _block(piece, operation))


def _flow_value(piece: Piece, operation: Extend, key: Node) -> str:
    if not (piece.is_json and piece.starts_line(key.start)):
        return spelling.flow(operation.members, _quote_in(piece, operation.node))
    text = json.dumps(operation.members, indent=_json_step(piece, key))
    return text.replace("\n", line_end_near(piece.text, key.start) + piece.margin(key.start))


def _remove(piece: Piece, key: Node) -> Iterator[TextEdit]:
    mapping, text = piece.parent(key), piece.text
    assert mapping is not None
    value = mapping.entries[key.text]
    start, end = key.start, value.end
    if not isinstance(value, Scalar) or end < start or "#" in text[key.end : value.start]:
        raise NotEditableError("its value is an alias or a collection, or stands below a comment")
    if piece.is_flow(mapping):
        if comma := _COMMA.match(text, end):
            end = comma.end()
        elif comma := _COMMA_BEFORE.search(text, mapping.start, start):
            yield TextEdit(comma.start(), end, "")
            return
    rest = text[end : _end_of_line(piece, end)]
    if piece.starts_line(start) and not rest.strip():
        above = text[: piece.line_start(start)].removesuffix("\n").removesuffix("\r")
        yield TextEdit(len(above), end + len(rest), "")
    else:
        # A comment after it stays, on the same line.
        yield TextEdit(start, end + len(rest) - len(rest.lstrip()), "")
