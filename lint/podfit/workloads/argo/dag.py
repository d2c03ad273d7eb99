"""Finds the tasks of a DAG that never run, given its `target` and each task's `depends` and `when`."""

import re
from collections.abc import Iterator, Mapping
from graphlib import CycleError, TopologicalSorter

from podfit.syntax.tree import Node
from podfit.workloads.argo import conditions
from podfit.workloads.argo.installation import ArgoInstallation
from podfit.workloads.argo.loops import has_loop, iterations
from podfit.workloads.argo.tags import TagScope, has_tag

# This is a task's name, and perhaps one of its results: "build" or "build.Succeeded".
_DEPENDENCY = re.compile(r"([a-zA-Z0-9][-a-zA-Z0-9]*+)(?:\.([A-Z][a-zA-Z]++))?")
# A task's outcomes are "Skipped", "Omitted", and this one, which stands for every result of a task that ran.
_RAN = "Ran"
# These outcomes can meet a dependency with this result. Any other result needs a task that ran.
_ACCEPTED = {"": {_RAN, "Skipped"}, "Skipped": {"Skipped"}, "Omitted": {"Omitted"}}
# Argo gives no status to a task that the target does not need.
_NOT_NEEDED = "NotNeeded"
_UNKNOWN = "{{?}}"


def left_out_tasks(dag: Node, scope: TagScope, argo: ArgoInstallation) -> dict[Node, str]:
    """Return the tasks that run in no run of the workflow, each with its status if it gets one."""
    tasks = dag["tasks"].items
    if not (dag["target"].text or any(task["depends"].text or task["hooks"] for task in tasks)):
        return {}
    by_name = {task["name"].text: task for task in tasks}
    depends = {name: _depends(task, scope) for name, task in by_name.items()}
    graph = {name: {match[1] for match in _DEPENDENCY.finditer(text)} for name, text in depends.items()}
    try:
        order = list(TopologicalSorter(graph).static_order())
    except CycleError:
        return {}
    # A name that is missing, repeated or filled in at run time leaves the graph unknown.
    if not len(order) == len(by_name) == len(tasks) or any(map(has_tag, depends.values())):
        return {}

    outcomes: dict[str, set[str]] = {}
    for name in order:
        is_met = _evaluate_depends(depends[name], outcomes)
        outcomes[name] = set() if is_met is False else _outcomes_if_met(by_name[name], scope, argo)
        if not is_met:
            outcomes[name].add("Omitted")

    needed = set(scope.fill(dag["target"]).text.split())
    if not (needed and needed <= by_name.keys()):
        needed = set(by_name)
    for name in reversed(order):
        if name in needed:
            needed |= graph[name]
    statuses = {name: min(possible) for name, possible in outcomes.items() if _RAN not in possible}
    statuses |= dict.fromkeys(by_name.keys() - needed, _NOT_NEEDED)
    return {by_name[name]: status for name, status in statuses.items()}


def hooks_that_still_run(task: Node, status: str) -> Iterator[Node]:
    """Yield the hooks whose expression holds for a task that ends as "Skipped" or "Omitted"."""
    name = task["name"].text
    for event, hook in task["hooks"].entries.items() if status in ("Skipped", "Omitted") else ():
        expression = hook["expression"].text
        for variable in (f"tasks.{name}.status", f"tasks['{name}'].status", f'tasks["{name}"].status'):
            expression = expression.replace(variable, f"'{status}'")
        if event != "exit" and _evaluate(expression):
            yield hook


def _depends(task: Node, scope: TagScope) -> str:
    names = (name.text for name in scope.fill(task["dependencies"]).items)
    return scope.fill(task["depends"]).text or " && ".join(names)


def _evaluate_depends(depends: str, outcomes: Mapping[str, set[str]]) -> bool | None:
    """Return None if the answer depends on how the earlier tasks end."""

    def truth(dependency: re.Match[str]) -> str:
        possible, accepted = outcomes[dependency[1]], _ACCEPTED.get(dependency[2] or "", {_RAN})
        if not possible & accepted:
            return "false"
        return "true" if possible <= accepted - {_RAN} else _UNKNOWN

    return _evaluate(_DEPENDENCY.sub(truth, depends)) if depends else True


def _outcomes_if_met(task: Node, scope: TagScope, argo: ArgoInstallation) -> set[str]:
    if has_loop(task):
        # A loop with items counts as having run, even if `when` skips them all.
        is_empty = next(iterations(task, scope), None) is None
        return {"Skipped"} if is_empty and argo.has("empty-loops-skip") else {_RAN, "Skipped"}
    runs = _evaluate(scope.fill_condition(task["when"])) if task["when"].text else True
    return {_RAN, "Skipped"} if runs is None else {_RAN if runs else "Skipped"}


def _evaluate(condition: str) -> bool | None:
    try:
        return conditions.evaluate(condition)
    except ValueError:
        return None
