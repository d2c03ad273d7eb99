"""Fans a pipeline task out by its `matrix`, and names the pods that result."""

from collections.abc import Iterator, Sequence
from itertools import islice, product

from podfit.model.record import replace
from podfit.syntax.allowance import POD_COST, VALUE_COST, spend
from podfit.syntax.tree import Node, Seq, nothing
from podfit.workloads.draft import Draft
from podfit.workloads.tekton.variables import Values, VariableScope, is_known

# A combination holds the parameters that a matrix gives to one TaskRun.
Combination = dict[str, Node]


def has_empty_array(matrix: Node, scope: VariableScope) -> bool:
    """Whether a parameter of the matrix has no values, so that there is no combination."""
    arrays = scope.fill_params(matrix["params"]).values()
    return any(isinstance(array, Seq) and not array.items for array in arrays)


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
    return False if is_known(left) and is_known(right) else None


def distinct_pods(pods: Sequence[tuple[Combination, Draft]]) -> list[Draft]:
    """Keep one of each different pod of a matrix. If several remain, name them after their combinations."""
    if len(pods) < 2:
        return [pod for _, pod in pods]
    by_spec: dict[str, tuple[Combination, Draft]] = {}
    for combination, pod in pods:
        by_spec.setdefault(repr(pod.spec.plain()), (combination, pod))
    distinct = [pod for _, pod in by_spec.values()]
    if len(distinct) == 1:
        return distinct
    suffixes = _short_descriptions([combination for combination, _ in by_spec.values()])
    return [
        replace(pod, name=f"{pod.name} ({suffix})") for pod, suffix in zip(distinct, suffixes, strict=True)
    ]


def _short_descriptions(combinations: Sequence[Combination]) -> list[str]:
    """Describe each combination by as few of its first parameters as are needed to tell them all apart."""
    descriptions = [
        tuple(f"{name}={value.text or '?'}" for name, value in combination.items())
        for combination in combinations
    ]
    longest = max(map(len, descriptions))
    length = 1
    while length < longest and len({parts[:length] for parts in descriptions}) < len(descriptions):
        length += 1
    return [", ".join(parts[:length]) for parts in descriptions]
