"""Works out which tasks of a Pipeline certainly get no pod, and on what the others depend.

Tekton gives each skipped task the first reason that applies: its own `when`, a skipped parent, a missing
result, an empty matrix. The tasks after it are skipped too, unless the reason is its own `when`.
"""

import re
from collections.abc import Iterable, Iterator
from graphlib import CycleError, TopologicalSorter

from podfit.model.observation import ControllerLimit
from podfit.model.pod import Condition
from podfit.model.record import Record, replace
from podfit.syntax.tree import Map, Node
from podfit.workloads.tekton.context import TektonDefinition
from podfit.workloads.tekton.matrix import has_empty_array
from podfit.workloads.tekton.steps import texts_with_variables
from podfit.workloads.tekton.variables import VariableScope, scalars
from podfit.workloads.tekton.when import When, emptied_values, read_when

_RESULT_REFERENCE = re.compile(r"\$\(tasks\.([\w-]+)\.results[.\[]")
_STATUS_REFERENCE = re.compile(r"\$\(tasks\.([\w-]+)\.status\)")
# A long chain of tasks would otherwise hand down ever more conditions.
_MAX_CONDITIONS = 20


class _Fate(Record):
    is_skipped: bool = False
    # This is true only if the tasks after it are certainly skipped too.
    skips_children: bool = False
    # Tekton starts or skips it as soon as the run starts, without waiting for another task.
    is_settled_at_once: bool = False
    # The task runs only if all of these hold.
    conditions: tuple[Condition, ...] = ()
    # The tasks after it run only if all of these hold.
    children_conditions: tuple[Condition, ...] = ()


def pipeline_tasks(pipeline_spec: Node, *sections: str) -> list[Node]:
    """Return the entries of these sections, or else of `tasks` and of `finally`."""
    entries = (task for section in sections or ("tasks", "finally") for task in pipeline_spec[section].items)
    return [task for task in entries if isinstance(task, Map)]


class TaskPlan:
    """Holds the fate of each task of one PipelineRun. A stopped run has only its `finally` tasks."""

    def __init__(self, pipeline: TektonDefinition, scope: VariableScope, *, is_stopped: bool) -> None:
        self._pipeline = pipeline
        self._scope = scope
        self._tekton = pipeline.context.tekton
        self._fates: dict[str, _Fate] = {}
        # These are the reasons for which the run fails or gets stuck.
        self.faults: list[ControllerLimit] = []
        # A run may pass other parameters, so a Pipeline that is judged alone skips no task.
        if pipeline.context.is_definition:
            return
        for task in self._in_order(pipeline_tasks(pipeline.spec, "tasks")):
            self._fates[task["name"].text] = _Fate(is_skipped=True) if is_stopped else self._fate(task)
        statuses = self._possible_statuses()
        for task in pipeline_tasks(pipeline.spec, "finally"):
            self._fates[task["name"].text] = self._final_fate(task, statuses)
        self.faults += self._emptied_when_lists()

    @property
    def tasks(self) -> list[Node]:
        """The tasks that may run, in the order written."""
        tasks = pipeline_tasks(self._pipeline.spec)
        return [task for task in tasks if not self._fate_of(task["name"].text).is_skipped]

    def conditions(self, task: Node) -> tuple[Condition, ...]:
        return self._fate_of(task["name"].text).conditions

    def starts_at_once(self, task: Node) -> bool:
        return self._fate_of(task["name"].text).is_settled_at_once

    def _fate_of(self, name: str) -> _Fate:
        return self._fates.get(name, _Fate())

    def _in_order(self, tasks: list[Node]) -> list[Node]:
        """Return each task after its parents. Tekton refuses a cycle, so any order will do for one."""
        by_name = {task["name"].text: task for task in tasks}
        graph = {name: self._parents(task) for name, task in by_name.items()}
        try:
            return [by_name[name] for name in TopologicalSorter(graph).static_order() if name in by_name]
        except CycleError:
            return tasks

    def _parents(self, task: Node) -> list[str]:
        return [*(name.text for name in task["runAfter"].items), *self._producers(task)]

    def _producers(self, task: Node) -> list[str]:
        """Return the names of the tasks whose results this one uses."""
        texts = list(_texts(task, "params", "matrix", "when"))
        if self._tekton.has("results-in-inline-steps"):
            for container in (*task["taskSpec"]["steps"].items, *task["taskSpec"]["sidecars"].items):
                texts += (container["image"].text, *texts_with_variables(container, with_params=False))
        return _producers_in(texts)

    def _fate(self, task: Node) -> _Fate:
        parents = [self._fate_of(name) for name in self._parents(task)]
        is_empty = has_empty_array(task["matrix"], self._scope) and self._tekton.has("empty-matrix-skips")
        done = [parent for parent in parents if parent.is_skipped and parent.is_settled_at_once]
        # An empty matrix counts as done at once, whatever its `when`. That is invalid if no parent is done.
        if is_empty and parents and not done:
            self.faults.append(_stuck_matrix(task))
        at_once = is_empty or len(done) == len(parents) or any(parent.skips_children for parent in done)
        return replace(self._fate_after(task, parents, is_empty), is_settled_at_once=at_once)

    def _fate_after(self, task: Node, parents: list[_Fate], has_empty_matrix: bool) -> _Fate:
        producers = {name: self._fate_of(name) for name in self._producers(task)}
        missing = [name for name, fate in producers.items() if fate.is_skipped]
        tests = read_when(task, self._scope)
        # If one result is missing, Tekton fills in none, and compares the references as they are written.
        as_written = {text: (text,) for text in _result_operands(tests)} if missing else {}
        outcomes = [test.outcome(as_written) for test in tests]
        guards_children = not self._tekton.when_guards_one_task
        if False in outcomes:
            return _Fate(is_skipped=True, skips_children=guards_children)
        # If its `when` may still be false, that may be the reason for which it is skipped.
        passes_on = guards_children or None not in outcomes
        if any(parent.skips_children for parent in parents):
            return _Fate(is_skipped=True, skips_children=passes_on)
        if missing and passes_on:
            self.faults += self._unchecked_result(task, missing[0])
        if missing or has_empty_matrix:
            return _Fate(is_skipped=True, skips_children=passes_on)
        conditions = _joined(
            (test.condition for test, outcome in zip(tests, outcomes, strict=True) if outcome is None),
            *(producer.conditions for producer in producers.values()),
            *(parent.children_conditions for parent in parents),
        )
        return _Fate(conditions=conditions, children_conditions=conditions if passes_on else ())

    def _possible_statuses(self) -> dict[str, tuple[str, ...]]:
        """Return the values that a `finally` task can see, for the statuses that a skipped task limits."""
        skipped = [name for name, fate in self._fates.items() if fate.is_skipped]
        statuses: dict[str, tuple[str, ...]] = {f"$(tasks.{name}.status)": ("None",) for name in skipped}
        if skipped:
            statuses["$(tasks.status)"] = ("Completed", "Failed")
        return statuses

    def _final_fate(self, task: Node, statuses: dict[str, tuple[str, ...]]) -> _Fate:
        tests = read_when(task, self._scope)
        outcomes = [test.outcome(statuses) for test in tests]
        needed = [self._fate_of(name) for name in (*self._producers(task), *_must_have_run(tests))]
        own = [test.condition for test, outcome in zip(tests, outcomes, strict=True) if outcome is None]
        if any(test.needs_a_skipped_task for test in tests):
            # It then runs where another task's conditions fail, which no list of conditions can say.
            own.append(Condition(""))
        return _Fate(
            is_skipped=False in outcomes or any(fate.is_skipped for fate in needed),
            conditions=_joined(own, *(fate.conditions for fate in needed)),
        )

    def _unchecked_result(self, task: Node, producer: str) -> Iterator[ControllerLimit]:
        """Tekton skips a task for a missing result only if its `params` or its `when` use some result."""
        if self._tekton.has("results-in-inline-steps") and not _producers_in(_texts(task, "params", "when")):
            yield ControllerLimit(
                span=task["name"].head.span,
                problem=f'this task uses a result of "{producer}", which is skipped, so the run fails',
                advice="pass the result in the task's params, so that Tekton skips this task too",
                certain=False,
            )

    def _emptied_when_lists(self) -> Iterator[ControllerLimit]:
        is_embedded = self._pipeline.is_embedded or self._pipeline.context.is_as_code
        if is_embedded or not self._tekton.has("filled-pipeline-validated"):
            return
        for task in pipeline_tasks(self._pipeline.spec):
            if values := emptied_values(task, self._scope):
                yield ControllerLimit(
                    span=values.head.span,
                    problem="an empty array in the when of a referenced Pipeline makes the run fail",
                    advice="add a value that never matches",
                    symptom="invalid value: expecting non-empty values field",
                    certain=False,
                )


def _stuck_matrix(task: Node) -> ControllerLimit:
    return ControllerLimit(
        span=task.key("matrix").span,
        problem="the run gets stuck on an empty matrix in a task that comes after another",
        advice="give each parameter of the matrix a value, and skip the task with when",
        symptom="invalid list of done tasks",
        certain=False,
    )


def _texts(task: Node, *fields: str) -> Iterator[str]:
    return (scalar.text for field in fields for scalar in scalars(task[field]))


def _producers_in(texts: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(name for text in texts for name in _RESULT_REFERENCE.findall(text)))


def _result_operands(tests: Iterable[When]) -> Iterator[str]:
    return (test.operand for test in tests if test.operand and _RESULT_REFERENCE.search(test.operand))


def _must_have_run(tests: Iterable[When]) -> Iterator[str]:
    """Yield the tasks whose status must be another than None, which is that of a skipped task."""
    for test in tests:
        match = _STATUS_REFERENCE.fullmatch(test.operand or "")
        if match and test.outcome({match[0]: ("None",)}) is False:
            yield match[1]


def _joined(*groups: Iterable[Condition]) -> tuple[Condition, ...]:
    return tuple(dict.fromkeys(condition for group in groups for condition in group))[:_MAX_CONDITIONS]
