"""Fills in Tekton's `$(...)` variables. One that has no static value stays as written, and so is unknown."""

import re
from collections.abc import Iterator, Mapping

from podfit.model.record import Record, field
from podfit.syntax.allowance import VALUE_COST, spend
from podfit.syntax.limits import MAX_VALUE_CHARACTERS
from podfit.syntax.transform import filled, map_scalars, merge
from podfit.syntax.tree import Map, Node, Scalar, Seq

_VARIABLE = re.compile(r"\$\(([^()\s]+)\)")
_PARAM = re.compile(
    r"""(?:inputs\.)?params(?:\.(?P<dotted>[^\[]+)|\[["'](?P<quoted>[^"']+)["']\])"""
    r"(?:\[(?P<index>\*|[0-9]{1,9})\])?"
)
# Any other `$(...)` in a script belongs to the shell.
_RUNTIME_VALUE = re.compile(r"\$\((?:params|inputs|tasks|steps|tt|body|header)[.\[]|\{\{")
# An array that is spliced into itself doubles at each level of nesting, so its length needs a limit.
_MAX_ARRAY_ITEMS = 10_000

# Values are kept by name. A null node stands for a value that is only known at run time.
Values = Mapping[str, Node]


class VariableScope(Record):
    """Holds the values of the variables that one part of an object can use."""

    params: Values = field(default_factory=dict)
    # All other variables are kept by their full name, such as "workspaces.source.path".
    variables: Values = field(default_factory=dict)

    def fill(self, node: Node) -> Node:
        """Substitute the variables in `node`, once. An array or object replaces a value that is only it."""
        if isinstance(node, Scalar):
            return self._fill_scalar(node)
        if not (node and (self.params or self.variables)):
            return node
        if isinstance(node, Seq):
            return self._fill_list(node)
        return map_scalars(node, self._fill_scalar)

    def fill_params(self, params: Node) -> dict[str, Node]:
        """Return the values of a list of `{name, value}` by name, with their variables filled in."""
        return {param["name"].text: self.fill(param["value"]) for param in params.items}

    def _fill_list(self, node: Seq) -> Node:
        """Fill in each item, and splice in the array parameters that items refer to."""
        items: list[Node] = []
        for item in node.items:
            filled_item = map_scalars(item, self._fill_scalar)
            if not (isinstance(item, Scalar) and isinstance(filled_item, Seq)):
                items.append(filled_item)
            elif len(items) + len(filled_item.items) <= _MAX_ARRAY_ITEMS:
                items += filled_item.items
            else:
                items.append(item)
        return node if items == node.items else Seq(node.source, node.start, node.end, items)

    def _fill_scalar(self, scalar: Scalar) -> Node:
        if "$(" not in scalar.text:
            return scalar
        if only_variable := _VARIABLE.fullmatch(scalar.text):
            _, value = self._look_up(only_variable[1])
            if isinstance(value, Seq | Map):
                members = (*value.items, *value.entries.values())
                spend(sum(VALUE_COST + len(member.text) for member in members))
                # Tekton's arrays and objects hold only strings. Anything else could nest without end.
                return scalar if any(isinstance(member, Seq | Map) for member in members) else value
        return self._fill_text(scalar)

    def _fill_text(self, scalar: Scalar) -> Node:
        used_values: dict[str, Node] = {}
        characters_left = MAX_VALUE_CHARACTERS

        def replacement(match: re.Match[str]) -> str:
            nonlocal characters_left
            name, value = self._look_up(match[1])
            if not isinstance(value, Scalar):
                return match[0]
            characters_left -= len(value.text)
            if characters_left < 0:
                return match[0]
            used_values[name] = value
            return value.text

        return filled(scalar, _VARIABLE.sub(replacement, scalar.text), used_values)

    def _look_up(self, expression: str) -> tuple[str, Node | None]:
        """Return the name to show for `$(expression)`, and its value if it has one."""
        match = _PARAM.fullmatch(expression)
        if match is None:
            return expression.removeprefix("tt.params."), self.variables.get(expression)
        name, index = match["dotted"] or match["quoted"], match["index"]
        value = self.params.get(name)
        if value is None:
            object_name, _, key = name.partition(".")
            return name, self.params[object_name][key] if object_name in self.params else None
        if index is None or index == "*":
            return name, value
        return name, value.items[int(index)] if int(index) < len(value.items) else None


def param_values(params: Node) -> dict[str, Node]:
    """Return the values of a list of `{name, value}` by name, as they are written."""
    return VariableScope().fill_params(params)


def with_defaults(declarations: Node, params: Values) -> dict[str, Node]:
    """Lay `params` over the declared defaults. An object keeps the default of each key that it leaves out."""
    values = {declaration["name"].text: declaration["default"] for declaration in declarations.items}
    for name, value in params.items():
        default = values.get(name)
        values[name] = merge(default, value, {}) if isinstance(default, Map) and value.entries else value
    return values


def starts_with_runtime_value(text: str) -> bool:
    """Whether the text starts with a Tekton variable or a `{{ placeholder }}`."""
    return _RUNTIME_VALUE.match(text) is not None


def scalars(node: Node) -> Iterator[Node]:
    """Yield every scalar at or below `node`, keys included."""
    if isinstance(node, Scalar):
        yield node
    for child in (*node.items, *node.keys.values(), *node.entries.values()):
        yield from scalars(child)


def first_unfilled_param(node: Node) -> Node | None:
    """Return the first scalar that still refers to a parameter. Text that a parameter gave does not count."""
    for scalar in scalars(node):
        if not scalar.from_parameter and ("$(params." in scalar.text or "$(params[" in scalar.text):
            return scalar
    return None
