"""Which TaskRuns a pipeline task makes: its `when` expressions and its matrix."""

from collections.abc import Iterator
from itertools import islice, product

from podfit.model.span import has_placeholder
from podfit.syntax.allowance import POD_COST, VALUE_COST, spend
from podfit.syntax.tree import Node, Scalar, Seq, nothing
from podfit.workloads.tekton.variables import VariableScope

Combination = dict[str, Node]


def is_skipped(task: Node, scope: VariableScope) -> bool:
    """Whether a `when` expression is false whatever happens at run time."""
    return any(_is_false(expression, scope) for expression in task["when"].items)


def _is_false(expression: Node, scope: VariableScope) -> bool:
    subject, values = scope.fill(expression["input"]), scope.fill(expression["values"]).items
    if not (values and _is_known(subject)):
        return False
    found = any(_is_known(value) and value.text == subject.text for value in values)
    if expression["operator"].text == "notin":
        return found
    return expression["operator"].text == "in" and not found and all(map(_is_known, values))


def combinations(matrix: Node, scope: VariableScope, most: int) -> list[Combination]:
    """The parameters of each TaskRun, cut off at `most`. No matrix means one run that adds none."""
    # The first releases with a matrix took the list of parameters itself.
    axes = scope.arguments(matrix if isinstance(matrix, Seq) else matrix["params"])
    rows = [scope.arguments(row["params"]) for row in matrix["include"].items[:most]]
    if not axes:
        return rows or [{}]
    found = list(islice(_product(axes), most))
    spend(len(found) * (POD_COST + (len(axes) + len(rows)) * VALUE_COST))
    for combination in found:
        for row in rows:
            _extend(combination, row)
    for row in rows:
        if found and row and not any(_may_share_a_value(combination, row) for combination in found):
            found.append(row)
    return found[:most]


def _product(axes: Combination) -> Iterator[Combination]:
    """An array that is only known at run time counts as one unknown item."""
    choices = [axis.items if isinstance(axis, Seq) else [nothing(axis.span)] for axis in axes.values()]
    return (dict(zip(axes, chosen, strict=True)) for chosen in product(*choices))


def _extend(combination: Combination, row: Combination) -> None:
    answers = [_equal(combination[name], value) for name, value in row.items() if name in combination]
    if False in answers:
        return
    for name, value in row.items():
        combination.setdefault(name, nothing(value.span) if None in answers else value)


def _may_share_a_value(combination: Combination, row: Combination) -> bool:
    return any(name in combination and _equal(combination[name], row[name]) is not False for name in row)


def _equal(one: Node, other: Node) -> bool | None:
    if one and one.text == other.text:
        return True
    return False if _is_known(one) and _is_known(other) else None


def _is_known(value: Node) -> bool:
    return isinstance(value, Scalar) and not has_placeholder(value.text)
