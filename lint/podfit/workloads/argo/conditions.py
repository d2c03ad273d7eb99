"""`when`: the part of the govaluate language that compares words and numbers."""

import operator
import re
from collections.abc import Callable
from typing import Any

from podfit.syntax.limits import MAX_DEPTH

# None is a value that is only known at run time.
_Value = str | float | bool | tuple[Any, ...] | None

_TOKEN = re.compile(
    r"""\s*+('[^'\\]*+'|"[^"\\]*+"|(?:\{\{[^{}]*+\}\}|[\w.]|(?!))++|&&|\|\||[=!<>]=|[=!]~|[<>!(),])"""
)
_NUMBER = re.compile(r"\d+(?:\.\d+)?", re.ASCII)
_WORD = re.compile(r"[^\W\d_]\w*")
# Patterns that mean the same to Go and Python, and that cannot backtrack for long.
_PLAIN_PATTERN = re.compile(r"[\w .^$|/:-]*(?:\.[*+][\w .^$|/:-]*+)?")
_LONGEST_CONDITION = 4096
_ORDERS: dict[str, Callable[[Any, Any], bool]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_COMPARISONS = ("==", "!=", "=~", "!~", "in", "IN", *_ORDERS)


def evaluate(condition: str) -> bool | None:
    """None if it hangs on a run-time value. Raises ValueError for what is beyond this reader."""
    tokens = _TOKEN.findall(condition) if len(condition) <= _LONGEST_CONDITION else []
    if not tokens or len(tokens) > MAX_DEPTH or _TOKEN.sub("", condition).strip():
        raise ValueError(condition)
    parser = _Parser(tokens)
    value = parser.either()
    if parser.pending:
        raise ValueError(condition)
    return _truth(value)


class _Parser:
    def __init__(self, tokens: list[str]) -> None:
        self.pending = tokens[::-1]

    def either(self) -> _Value:
        return self._chain("||", self._both, decisive=True)

    def _both(self) -> _Value:
        return self._chain("&&", self._comparison, decisive=False)

    def _chain(self, sign: str, operand: Callable[[], _Value], decisive: bool) -> _Value:
        values = [operand()]
        while self._take(sign):
            values.append(operand())
        if len(values) == 1:
            return values[0]
        truths = [_truth(value) for value in values]
        if decisive in truths:
            return decisive
        return None if None in truths else not decisive

    def _comparison(self) -> _Value:
        left = self._operand()
        sign = self._take(*_COMPARISONS)
        return _compare(left, sign, self._operand()) if sign else left

    def _operand(self) -> _Value:
        if self._take("!"):
            truth = _truth(self._operand())
            return None if truth is None else not truth
        if not self._take("("):
            return _literal(self.pending.pop() if self.pending else "")
        values = [self.either()]
        while self._take(","):
            values.append(self.either())
        if not self._take(")"):
            raise ValueError("a bracket is not closed")
        return values[0] if len(values) == 1 else tuple(values)

    def _take(self, *signs: str) -> str:
        return self.pending.pop() if self.pending and self.pending[-1] in signs else ""


def _literal(token: str) -> _Value:
    if "{{" in token:
        return None
    if token.startswith(("'", '"')):
        return token[1:-1]
    if token in ("true", "false"):
        return token == "true"
    if _NUMBER.fullmatch(token):
        return float(token)
    if _WORD.fullmatch(token):
        return token
    raise ValueError(token)


def _truth(value: _Value) -> bool | None:
    if value is None or isinstance(value, bool):
        return value
    raise ValueError(value)


def _compare(left: _Value, sign: str, right: _Value) -> bool | None:
    if left is None or right is None:
        return None
    same_type = type(left) is type(right)
    if sign in ("==", "!="):
        return (same_type and left == right) == (sign == "==")
    if sign in _ORDERS and same_type and isinstance(left, str | float):
        return _ORDERS[sign](left, right)
    if sign.lower() == "in" and isinstance(right, tuple):
        found = any(_compare(left, "==", one) for one in right)
        return None if not found and None in right else found
    if "~" in sign and isinstance(left, str) and isinstance(right, str) and _PLAIN_PATTERN.fullmatch(right):
        return (re.search(right, left) is not None) == (sign == "=~")
    raise ValueError(sign)
