"""Works out how often each pipeline task runs: `when` may skip it, and `matrix` fans it out."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice, product

from podfit.model.span import has_placeholder
from podfit.syntax.allowance import POD_COST, VALUE_COST, spend
from podfit.syntax.tree import Node, Scalar, Seq, nothing
from podfit.workloads.tekton.variables import Values, VariableScope, scalars

# A combination holds the parameters that a matrix gives to one TaskRun.
Combination = dict[str, Node]

_RESULT_REFERENCE = re.compile(r"\$\(tasks\.([\w-]+)\.results[.\[]")


def without_skipped(tasks: Sequence[Node], scope: VariableScope) -> list[Node]:
    """Drop the tasks whose `when` is certainly false, and those that need a result of a dropped task."""
    skipped = {task["name"].text for task in tasks if is_skipped(task, scope)}
    if not skipped:
        return list(tasks)
    producers = {task["name"].text: _result_producers(task) for task in tasks}
    while dependents := {name for name, needed in producers.items() if needed & skipped} - skipped:
        skipped |= dependents
    return [task for task in tasks if task["name"].text not in skipped]


def is_skipped(task: Node, scope: VariableScope) -> bool:
    """Whether one of the task's `when` expressions is false, whatever happens at run time."""
    return any(_is_false(expression, scope) for expression in task["when"].items)


def _is_false(expression: Node, scope: VariableScope) -> bool:
    operand, values = scope.fill(expression["input"]), scope.fill(expression["values"]).items
    if not (values and _is_known(operand)):
        return False
    is_listed = any(_is_known(value) and value.text == operand.text for value in values)
    if expression["operator"].text == "notin":
        return is_listed
    return expression["operator"].text == "in" and not is_listed and all(map(_is_known, values))


def _result_producers(task: Node) -> set[str]:
    """Return the names of the tasks whose results this pipeline task uses."""
    values = (value for field in ("params", "matrix", "when") for value in scalars(task[field]))
    return {name for value in values for name in _RESULT_REFERENCE.findall(value.text)}


def matrix_combinations(matrix: Node, scope: VariableScope, limit: int) -> list[Combination]:
    """Return the first `limit` combinations. A task without a matrix has one combination, which is empty."""
    # The first releases with a matrix took the list of parameters itself.
    params = scope.fill_params(matrix if isinstance(matrix, Seq) else matrix["params"])
    includes = [scope.fill_params(include["params"]) for include in matrix["include"].items[:limit]]
    if not params:
        return includes or [{}]
    combinations = list(islice(_cross_product(params), limit))
    spend(len(combinations) * (POD_COST + (len(params) + len(includes)) * VALUE_COST))
    for combination in combinations:
        for include in includes:
            _apply_include(combination, include)
    # An include that matches no combination becomes a combination of its own.
    for include in includes:
        if combinations and include and not any(_may_match(other, include) for other in combinations):
            combinations.append(include)
    return combinations[:limit]


def _cross_product(params: Values) -> Iterator[Combination]:
    # An array that is only known at run time counts as one unknown item.
    arrays = [value.items if isinstance(value, Seq) else [nothing(value.span)] for value in params.values()]
    return (dict(zip(params, values, strict=True)) for values in product(*arrays))


def _apply_include(combination: Combination, include: Combination) -> None:
    """Add the include's other parameters to a combination, if the parameters that both have are equal."""
    matches = [_are_equal(combination[name], value) for name, value in include.items() if name in combination]
    if False in matches:
        return
    is_certain = None not in matches
    for name, value in include.items():
        combination.setdefault(name, value if is_certain else nothing(value.span))


def _may_match(combination: Combination, include: Combination) -> bool:
    """Whether the two may have the same value for at least one parameter."""
    return any(
        name in combination and _are_equal(combination[name], value) is not False
        for name, value in include.items()
    )


def _are_equal(left: Node, right: Node) -> bool | None:
    """Return None if the answer is only known at run time."""
    if left and left.text == right.text:
        return True
    return False if _is_known(left) and _is_known(right) else None


def _is_known(value: Node) -> bool:
    return isinstance(value, Scalar) and not has_placeholder(value.text)
