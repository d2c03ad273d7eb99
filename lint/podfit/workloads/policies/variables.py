"""Fills in Kyverno's variables that are plain paths into the request, and evaluates preconditions.

The operators follow pkg/engine/variables in kyverno/kyverno.
"""

import json
import re
from collections.abc import Iterator
from typing import Any

from podfit.model.span import has_placeholder
from podfit.syntax.transform import build, map_scalars
from podfit.syntax.tree import Node, Scalar
from podfit.workloads.policies.effects import has_variable
from podfit.workloads.policies.request import (
    Match,
    Request,
    UndecidedError,
    all_of,
    any_of,
    matches,
    matches_any,
    negated,
)

_VARIABLE = re.compile(r"\{\{([^{}]*)\}\}")
_STEP = r'\.(?:(\w+)|"([^"]+)")(\[\*?\])?'
_PATH = re.compile(rf"request(?:{_STEP})+")
# Any other field that the manifest lacks may be filled in by a controller or by the API server.
_NEVER_DEFAULTED = frozenset(
    ("labels", "annotations", "nodeSelector", "affinity", "tolerations", "runtimeClassName", "os")
)


def filled_in(node: Node, request: Request) -> Node:
    """Return the node with its variables filled in. One that cannot be worked out stays as it is written."""

    def fill(scalar: Scalar) -> Node:
        if "{{" not in scalar.text:
            return scalar
        try:
            if whole := _VARIABLE.fullmatch(scalar.text.strip()):
                return build(_evaluate(whole[1], request), scalar)
            return build(_VARIABLE.sub(lambda found: str(_evaluate(found[1], request)), scalar.text), scalar)
        except UndecidedError:
            return scalar

    return map_scalars(node, fill)


def preconditions_hold(preconditions: Node, request: Request) -> Match:
    def answers(conditions: Node) -> Iterator[Match]:
        return (_holds(filled_in(condition, request)) for condition in conditions.items)

    if preconditions.kind != "mapping":
        return None if preconditions.text else all_of(answers(preconditions))
    some = any_of(answers(preconditions["any"])) if preconditions["any"] else True
    return all_of((some, *answers(preconditions["all"])))


def _evaluate(expression: str, request: Request) -> Any:
    value = None
    for alternative in expression.split("||"):
        value = _operand(alternative.strip(), request)
        if value or (value == 0 and value is not False):
            break
    if value is None:
        raise UndecidedError
    return value


def _operand(text: str, request: Request) -> Any:
    if re.fullmatch(r"'[^']*'|\"\"", text):
        return text[1:-1]
    if re.fullmatch(r"`[^`]*`", text):
        try:
            return json.loads(text[1:-1])
        except (ValueError, RecursionError):
            raise UndecidedError from None
    if not _PATH.fullmatch(text):
        raise UndecidedError
    facts = {"object": request.node, "operation": "CREATE", "namespace": request.namespace_name}
    nodes, is_projection = [build(facts, request.node)], False
    keys: list[str] = []
    for word, quoted, brackets in re.findall(_STEP, text):
        key = word or quoted
        may_be_added = keys[-1:] == ["labels"] and request.added_labels.search(key)
        keys.append(key)
        if any(node.text or (may_be_added and key not in node) for node in nodes):
            raise UndecidedError
        nodes = [node[key] for node in nodes]
        if not all(nodes) and _NEVER_DEFAULTED.isdisjoint(keys):
            raise UndecidedError
        if brackets:
            nodes, is_projection = [item for node in nodes for item in node.items], True
    if any(has_placeholder(node.text) for node in nodes):
        raise UndecidedError
    return [node.plain() for node in nodes if node] if is_projection else nodes[0].plain()


def _holds(condition: Node) -> Match:
    key, operator, value = condition["key"], condition["operator"].text.lower(), condition["value"]
    keys, values = _scalars(key), _scalars(value)
    if keys is None or values is None:
        return None
    if operator in ("equal", "equals", "notequal", "notequals"):
        if key.kind != value.kind:
            return None
        is_equal = matches(value.text, key.text) if key.kind == "string" else key.plain() == value.plain()
        return negated(is_equal) if operator.startswith("not") else is_equal
    found = [any_of((matches_any(values, one), *(matches(one, other) for other in values))) for one in keys]
    missing = list(map(negated, found))
    answers = {
        "anyin": any_of(found),
        "allin": all_of(found),
        "in": all_of(found),
        "anynotin": any_of(missing),
        "allnotin": all_of(missing),
        "notin": any_of(missing),
    }
    return answers.get(operator)


def _scalars(node: Node) -> list[str] | None:
    """Return the texts of a scalar or a list of scalars, or None if they are not all known."""
    items = node.items if node.kind == "list" else [node]
    is_known = all(isinstance(item, Scalar) and not has_variable(item.text) for item in items)
    return [item.text for item in items] if is_known else None
