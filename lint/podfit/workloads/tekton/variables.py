"""Tekton's `$(...)` variables. What has no static value stays as written, and so stays unknown."""

import re
from collections.abc import Iterator, Mapping

from podfit.model.record import Record, field
from podfit.syntax.allowance import VALUE_COST, spend
from podfit.syntax.limits import MAX_VALUE_CHARACTERS
from podfit.syntax.transform import filled, map_scalars, merge
from podfit.syntax.tree import Map, Node, Scalar, Seq

_VARIABLE = re.compile(r"\$\(([^()\s]+)\)")
_PARAMETER = re.compile(r"""(?:inputs\.)?params(?:\.([^\[]+)|\[["']([^"']+)["']\])(?:\[(\*|[0-9]{1,9})\])?""")
# Any other `$(...)` in a script belongs to the shell.
_RUN_TIME = re.compile(r"\$\((?:params|inputs|tasks|steps|tt|body|header)[.\[]|\{\{")
# An array that is spliced into itself doubles at each level of nesting.
_MAX_ITEMS = 10_000

# By name. A null node is a parameter whose value is only known at run time.
Values = Mapping[str, Node]


class VariableScope(Record):
    parameters: Values = field(default_factory=dict)
    # By their whole name: "workspaces.source.path".
    variables: Values = field(default_factory=dict)

    def fill(self, node: Node) -> Node:
        """One pass of substitution. A whole array or object stands in for a value that names only it."""
        if isinstance(node, Scalar):
            return self._fill_scalar(node)
        if not (node and (self.parameters or self.variables)):
            return node
        if not isinstance(node, Seq):
            return map_scalars(node, self._fill_scalar)
        items: list[Node] = []
        for item in node.items:
            result = map_scalars(item, self._fill_scalar)
            if not (isinstance(item, Scalar) and isinstance(result, Seq)):
                items.append(result)
            else:
                items += result.items if len(items) + len(result.items) <= _MAX_ITEMS else [item]
        return node if items == node.items else Seq(node.source, node.start, node.end, items)

    def arguments(self, params: Node) -> dict[str, Node]:
        """A list of `{name, value}`, filled in."""
        return {param["name"].text: self.fill(param["value"]) for param in params.items}

    def _fill_scalar(self, scalar: Scalar) -> Node:
        if "$(" not in scalar.text:
            return scalar
        whole = _VARIABLE.fullmatch(scalar.text)
        if whole and isinstance(value := self._look_up(whole[1])[1], Seq | Map):
            members = (*value.items, *value.entries.values())
            spend(sum(VALUE_COST + len(member.text) for member in members))
            # Tekton's arrays and objects hold only strings. Others could nest without end.
            return scalar if any(isinstance(member, Seq | Map) for member in members) else value
        used: dict[str, Node] = {}
        room = MAX_VALUE_CHARACTERS

        def replacement(match: re.Match[str]) -> str:
            nonlocal room
            name, value = self._look_up(match[1])
            if not isinstance(value, Scalar) or (room := room - len(value.text)) < 0:
                return match[0]
            used[name] = value
            return value.text

        return filled(scalar, _VARIABLE.sub(replacement, scalar.text), used)

    def _look_up(self, expression: str) -> tuple[str, Node | None]:
        match = _PARAMETER.fullmatch(expression)
        if match is None:
            return expression.removeprefix("tt.params."), self.variables.get(expression)
        name, index = match[1] or match[2], match[3]
        value = self.parameters.get(name)
        if value is None:
            holder, _, key = name.partition(".")
            return name, self.parameters[holder][key] if holder in self.parameters else None
        if index is None or index == "*":
            return name, value
        return name, value.items[int(index)] if int(index) < len(value.items) else None


def with_defaults(declarations: Node, given: Values) -> dict[str, Node]:
    """What was given, over the defaults. An object keeps the default of each key that was left out."""
    values = {declared["name"].text: declared["default"] for declared in declarations.items}
    for name, value in given.items():
        default = values.get(name)
        values[name] = merge(default, value, {}) if isinstance(default, Map) and value.entries else value
    return values


def starts_unknown(text: str) -> bool:
    return _RUN_TIME.match(text) is not None


def scalars(node: Node) -> Iterator[Node]:
    """Every scalar at or below `node`, keys too."""
    if isinstance(node, Scalar):
        yield node
    for child in (*node.items, *node.keys.values(), *node.entries.values()):
        yield from scalars(child)


def unfilled_parameter(node: Node) -> Node | None:
    """The first value that names a parameter itself, as opposed to being handed such text."""
    for scalar in scalars(node):
        if not scalar.from_parameter and ("$(params." in scalar.text or "$(params[" in scalar.text):
            return scalar
    return None
