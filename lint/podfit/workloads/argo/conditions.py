"""Evaluates a step's `when`, as far as it compares words and numbers. Argo uses govaluate for this."""

import operator
import re
from collections.abc import Callable
from typing import Any

from podfit.model.span import Label
from podfit.syntax.limits import MAX_DEPTH
from podfit.syntax.tree import Node
from podfit.workloads.argo.tags import TagScope, has_tag

# None stands for a value that is only known at run time.
_Value = str | float | bool | tuple["_Value", ...] | None

_TOKEN = re.compile(
    r"""\s*+('[^'\\]*+'|"[^"\\]*+"|(?:\{\{[^{}]*+\}\}|[\w.]|(?!))++|&&|\|\||[=!<>]=|[=!]~|[<>!(),])"""
)
_NUMBER = re.compile(r"\d+(?:\.\d+)?", re.ASCII)
_WORD = re.compile(r"[^\W\d_]\w*")
# This matches the regular expressions that mean the same in Go and Python, and cannot backtrack for long.
_PORTABLE_PATTERN = re.compile(r"[\w .^$|/:-]*(?:\.[*+][\w .^$|/:-]*+)?")
_MAX_CHARACTERS = 4096
_ORDERINGS: dict[str, Callable[[Any, Any], bool]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_COMPARISONS = ("==", "!=", "=~", "!~", "in", "IN", *_ORDERINGS)
# A condition on these variables is usually settled when the workflow is submitted.
_STATIC_VARIABLES = ("item", "inputs.", "workflow.parameters")


def evaluate_when(when: Node, scope: TagScope) -> tuple[bool, tuple[Label, ...]]:
    """Return whether the step may run, and a label if only podfit, not Argo, is unable to tell.

    A condition that waits for a run-time value gets no label, since some run is expected to meet it.
    """
    if not when.text:
        return True, ()
    condition = scope.fill_condition(when)
    try:
        result = evaluate(condition)
    except ValueError:
        result, is_unsupported = None, True
    else:
        is_unsupported = result is None and "{{=" in condition
    is_static = not has_tag(condition) or any(name in when.text for name in _STATIC_VARIABLES)
    if is_unsupported and is_static:
        return True, (when.label("podfit cannot evaluate this condition, so the pod may never exist"),)
    return result is not False, ()


def evaluate(condition: str) -> bool | None:
    """Return the condition's value, or None if it depends on an unfilled tag.

    Raise ValueError if it is malformed, or uses a part of the language that is not supported here.
    """
    tokens = _TOKEN.findall(condition) if len(condition) <= _MAX_CHARACTERS else []
    if not tokens or len(tokens) > MAX_DEPTH or _TOKEN.sub("", condition).strip():
        raise ValueError(condition)
    parser = _ConditionParser(tokens)
    value = parser.or_expression()
    if parser.remaining:
        raise ValueError(condition)
    return _as_boolean(value)


class _ConditionParser:
    """Evaluates tokens by recursive descent, with one method for each level of precedence."""

    def __init__(self, tokens: list[str]) -> None:
        # The next token is the last item.
        self.remaining = tokens[::-1]

    def or_expression(self) -> _Value:
        return self._logical("||", self._and_expression, short_circuit=True)

    def _and_expression(self) -> _Value:
        return self._logical("&&", self._comparison, short_circuit=False)

    def _logical(self, symbol: str, read_operand: Callable[[], _Value], short_circuit: bool) -> _Value:
        """Read operands joined by `symbol`. One that equals `short_circuit` outweighs any unknown ones."""
        operands = [read_operand()]
        while self._take(symbol):
            operands.append(read_operand())
        if len(operands) == 1:
            return operands[0]
        booleans = [_as_boolean(operand) for operand in operands]
        if short_circuit in booleans:
            return short_circuit
        return None if None in booleans else not short_circuit

    def _comparison(self) -> _Value:
        left = self._operand()
        symbol = self._take(*_COMPARISONS)
        return _compare(left, symbol, self._operand()) if symbol else left

    def _operand(self) -> _Value:
        if self._take("!"):
            negated = _as_boolean(self._operand())
            return None if negated is None else not negated
        if not self._take("("):
            return _literal(self.remaining.pop() if self.remaining else "")
        values = [self.or_expression()]
        while self._take(","):
            values.append(self.or_expression())
        if not self._take(")"):
            raise ValueError("a bracket is not closed")
        return values[0] if len(values) == 1 else tuple(values)

    def _take(self, *symbols: str) -> str:
        """Consume and return the next token if it is one of these. Otherwise return ""."""
        return self.remaining.pop() if self.remaining and self.remaining[-1] in symbols else ""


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


def _as_boolean(value: _Value) -> bool | None:
    if value is None or isinstance(value, bool):
        return value
    raise ValueError(value)


def _compare(left: _Value, symbol: str, right: _Value) -> bool | None:
    if left is None or right is None:
        return None
    same_type = type(left) is type(right)
    if symbol in ("==", "!="):
        is_equal = same_type and left == right
        return is_equal if symbol == "==" else not is_equal
    if symbol in _ORDERINGS and same_type and isinstance(left, str | float):
        return _ORDERINGS[symbol](left, right)
    if symbol in ("in", "IN") and isinstance(right, tuple):
        if any(_compare(left, "==", member) for member in right):
            return True
        return None if None in right else False
    is_regex = symbol in ("=~", "!~")
    if is_regex and isinstance(left, str) and isinstance(right, str) and _PORTABLE_PATTERN.fullmatch(right):
        matches = re.search(right, left) is not None
        return matches if symbol == "=~" else not matches
    raise ValueError(symbol)
