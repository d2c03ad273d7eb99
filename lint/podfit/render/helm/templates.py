"""Go templates, read just far enough to tell which line writes what."""

import re
from collections.abc import Iterable, Iterator, Mapping

from podfit.model.record import Record, replace
from podfit.syntax.text import TextFile

_STRING = r""""(?:[^"\\\n]|\\.|(?!))*+"|`[^`]*+`"""
_ACTION = re.compile(
    rf"\{{\{{-?\s*+(/\*.*?\*/|(?:{_STRING}|(?!-?\}}\}}|\{{\{{).|(?!))*+)\s*-?\}}\}}", re.DOTALL
)
_BLOCKS = ("if", "range", "with", "define", "block")
_SILENT = re.compile(r"(?:if|else|end|range|with|define|block|break|continue)\b|/\*|\$\w*\s*:?=")
_CALL = re.compile(r"""(?:include|template)\s+"([^"]+)\"""")
_INDENT = re.compile(r"\bn?indent\s+(\d{1,3})\b")
_MAX_LINES = 20_000
_MAX_CALL_DEPTH = 20

# Random text becomes a placeholder, so an image or a selector made from it is unknown.
_REPEATABLE = {
    **dict.fromkeys(
        ("randAlphaNum", "randAlpha", "randNumeric", "randAscii", "randBytes"), "printf `$random%d`"
    ),
    "uuidv4": "(print `$random`)",
    "randInt": "min",
    "shuffle": "toString",
    "now": "(toDate `2006` `2000`)",
}
_VARYING = re.compile(rf"{_STRING}|(?<![\w.$])({'|'.join(_REPEATABLE)})\b")


def made_repeatable(data: bytes) -> bytes:
    """The template with fixed stand-ins for chance and the clock, line for line."""

    def in_action(action: re.Match[str]) -> str:
        return _VARYING.sub(lambda word: _REPEATABLE[word[1]] if word[1] else word[0], action[0])

    if not any(name.encode() in data for name in _REPEATABLE):
        return data
    return _ACTION.sub(in_action, data.decode("latin-1")).encode("latin-1")


class Line(Record):
    """A line of a template that writes something."""

    file: TextFile
    number: int
    # In the output. None where it cannot be told.
    indent: int | None
    # The text around its actions; one piece if it has none.
    pieces: tuple[str, ...]
    # What its actions say.
    code: str
    # What the `with` and `range` around it say.
    context: str
    repeats: bool
    # For a line of a named template: the line of the rendered file that includes it.
    caller: "Line | None" = None


def lines_in_blocks(file: TextFile) -> set[int]:
    """Those that only some values, or only some callers, make the template write."""
    return GoTemplate(file).in_blocks


class GoTemplate:
    def __init__(self, file: TextFile) -> None:
        self.lines: list[Line] = []
        self.definitions: dict[str, list[Line]] = {}
        self.in_blocks: set[int] = set()
        self._file = file
        # Each open block's keyword and argument.
        self._blocks: list[tuple[str, str]] = []
        self._pieces, self._codes, self._number = [""], list[str](), 1
        self._writes = False
        position = 0
        for action in _ACTION.finditer(file.text):
            self._text(file.text[position : action.start()])
            self._action(action[1].strip())
            if breaks := action[0].count("\n"):
                self._end_line(breaks)
            position = action.end()
        self._text(file.text[position:] + "\n")

    def _text(self, text: str) -> None:
        *ended, rest = text.split("\n")
        for piece in ended:
            self._pieces[-1] += piece
            self._end_line(1)
        self._pieces[-1] += rest

    def _action(self, code: str) -> None:
        if not _SILENT.match(code):
            self._writes = True
        if self._writes or "".join(self._pieces).strip():
            self._pieces.append("")
            self._codes.append(code)
        keyword = re.split(r"\W", code, maxsplit=1)[0]
        if keyword in _BLOCKS:
            self._blocks.append((keyword, code))
        elif keyword == "end" and self._blocks:
            if self._blocks[-1][0] == "define":
                self._end_line(0)
            self._blocks.pop()

    def _end_line(self, breaks: int) -> None:
        pieces, first = self._pieces, self._pieces[0]
        if self._writes or "".join(pieces).strip():
            pieces[0] = first.lstrip()
            pieces[-1] = pieces[-1].rstrip()
            context = " ".join(code for keyword, code in self._blocks if keyword in ("with", "range"))
            repeats = any(keyword == "range" for keyword, _ in self._blocks)
            indent, code = len(first) - len(first.lstrip()), " ".join(self._codes)
            self._body().append(Line(self._file, self._number, indent, tuple(pieces), code, context, repeats))
        if self._blocks:
            self.in_blocks.add(self._number)
        self._pieces, self._codes, self._writes = [""], [], False
        self._number += breaks

    def _body(self) -> list[Line]:
        for keyword, code in self._blocks:
            if keyword == "define":
                return self.definitions.setdefault(code.removeprefix("define").strip(' "`'), [])
        return self.lines


def with_calls_expanded(lines: Iterable[Line], definitions: Mapping[str, list[Line]]) -> list[Line]:
    """A line that only includes a named template is followed by that template's lines."""

    def expand(
        lines: Iterable[Line], shift: int | None, repeats: bool, way: tuple[str, ...], caller: Line | None
    ) -> Iterator[Line]:
        for line in lines:
            indent = None if shift is None or line.indent is None else shift + line.indent
            yield replace(line, indent=indent, repeats=repeats or line.repeats, caller=caller)
            call, indented = _CALL.search(line.code), _INDENT.search(line.code)
            if not call or call[1] in way or len(way) > _MAX_CALL_DEPTH:
                continue
            if indented or not any(line.pieces):
                inner = shift + int(indented[1]) if indented and shift is not None else None
                body = definitions.get(call[1], ())
                yield from expand(body, inner, repeats or line.repeats, (*way, call[1]), caller or line)

    return [line for line, _ in zip(expand(lines, 0, False, (), None), range(_MAX_LINES), strict=False)]
