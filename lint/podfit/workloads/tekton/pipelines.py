"""The pods of a PipelineRun, or of a Pipeline on its own."""

import re
from collections.abc import Iterator, Mapping, Sequence

from msgspec import Struct

from podfit.model.observation import Misplaced
from podfit.model.pod import Colocation, SelectorSite
from podfit.model.record import Record, field, replace
from podfit.model.span import has_placeholder
from podfit.syntax.limits import MAX_PODS
from podfit.syntax.transform import build, updated
from podfit.syntax.tree import Map, Node
from podfit.workloads.draft import Draft, Product
from podfit.workloads.tekton.assistant import Assistants, claim_limit, lost_affinity
from podfit.workloads.tekton.context import TektonContext, TektonDefinition
from podfit.workloads.tekton.matrix import Combination, combinations, is_skipped
from podfit.workloads.tekton.references import definition_of, is_custom_task
from podfit.workloads.tekton.steps import texts_with_variables
from podfit.workloads.tekton.tasks import TaskRun, task_pod
from podfit.workloads.tekton.templates import PodTemplate, run_site, task_site, task_template_key
from podfit.workloads.tekton.variables import Values, VariableScope, scalars, with_defaults

_WORKSPACE = re.compile(r"\$\(workspaces\.([\w-]+)\.")
_RESULT = re.compile(r"\$\(tasks\.([\w-]+)\.results[.\[]")
_MAX_NESTING = 20


class TaskBudget(Struct):
    """How many more runs one object may start."""

    left: int = MAX_PODS
    reported: bool = False


class PipelineRun(Record):
    name: str
    anchor: Node
    trail: TektonContext
    pipeline: TektonDefinition
    # With the cluster's default beneath it.
    template: PodTemplate
    task_run_specs: Node
    given: Values = field(default_factory=dict)
    # Workspace bindings, by the Pipeline's names.
    bindings: Mapping[str, Node] = field(default_factory=dict)
    # The Pipelines that lead to this one, if it is a child.
    parents: tuple[Node, ...] = ()


def pipeline_tasks(spec: Node) -> list[Node]:
    return [task for key in ("tasks", "finally") for task in spec[key].items if isinstance(task, Map)]


def pipeline_pods(run: PipelineRun, budget: TaskBudget) -> Iterator[Product]:
    return _Expansion(run, budget).pods()


class _Expansion:
    def __init__(self, run: PipelineRun, budget: TaskBudget) -> None:
        self._run, self._budget = run, budget
        self._owner, self._tekton = run.trail.owner, run.trail.tekton
        self._scope = VariableScope(with_defaults(run.pipeline.spec["params"], run.given))
        self._assistants = Assistants(run.name, run.anchor, run.bindings, run.trail)
        self._editable = not (run.trail.is_definition or run.parents)
        self._tasks = self._running_tasks()
        self._bound = {task: self._workspaces(task) for task in self._tasks}
        self._ties = {
            task: self._assistants.ties_of(list(self._bound[task].values())) for task in self._tasks
        }
        self._one_node = len(self._tasks) == 1 or (
            len(set(self._ties.values())) == 1 and all(self._ties.values())
        )

    def pods(self) -> Iterator[Product]:
        run = self._run
        if not run.trail.is_definition:
            yield from self._assistants.pods(run.template, self._editable)
        if not run.pipeline.spec:
            yield from self._unseen_tasks()
        else:
            yield from self._templates_of_no_task()
        for task in self._tasks:
            yield from self._task(task)

    def _templates_of_no_task(self) -> Iterator[Misplaced]:
        names = {task["name"].text for task in pipeline_tasks(self._run.pipeline.spec)}
        for entry in self._run.task_run_specs.items:
            name = entry["pipelineTaskName"]
            is_stray = name.text and name.text not in names and entry[task_template_key(self._owner)]
            if is_stray and not any(map(has_placeholder, (name.text, *names))):
                problem = f'the Pipeline has no task "{name.text}" for this pod template, so the run fails'
                yield Misplaced(
                    name.span, problem, "name one of its tasks, or remove the entry", refused=False
                )

    def _running_tasks(self) -> list[Node]:
        """A caller may pass other parameters, so no task of a Pipeline on its own counts as skipped."""
        tasks = pipeline_tasks(self._run.pipeline.spec)
        if self._run.trail.is_definition:
            return tasks
        skipped = {task["name"].text for task in tasks if is_skipped(task, self._scope)}
        # So is a task that needs a result of a skipped one.
        needs = {task["name"].text: _results_needed(task) for task in tasks} if skipped else {}
        while more := {name for name, needed in needs.items() if needed & skipped} - skipped:
            skipped |= more
        return [task for task in tasks if task["name"].text not in skipped]

    def _workspaces(self, task: Node) -> dict[str, str]:
        """The run's workspace behind each of the task's."""
        if not self._run.bindings:
            return {}
        names = {one["name"].text: (one["workspace"] or one["name"]).text for one in task["workspaces"].items}
        if "taskSpec" in task and self._tekton.has("propagated-workspaces"):
            spec = task["taskSpec"]
            for container in (*spec["steps"].items, *spec["sidecars"].items, spec["stepTemplate"]):
                for text in texts_with_variables(container):
                    for name in _WORKSPACE.findall(text) if "$(workspaces." in text else ():
                        names.setdefault(name, name)
        return {own: shared for own, shared in names.items() if shared in self._run.bindings}

    def _task(self, task: Node) -> Iterator[Product]:
        anchor = task["name"] or task.head
        trail = self._run.pipeline.trail.through(anchor, f'pipeline task "{anchor.text}"')
        budget = self._budget
        wanted = combinations(task["matrix"], self._scope, budget.left + 1)
        runs = wanted[: budget.left]
        budget.left -= len(runs)
        if len(runs) < len(wanted) and not budget.reported:
            budget.reported = True
            yield trail.unresolved(anchor.span, f"only the first {MAX_PODS} runs of this object were checked")
        if not runs:
            return
        if is_custom_task(task):
            yield trail.unresolved(anchor.span, "this is a custom task, whose pods another controller makes")
        elif task["pipelineRef"] or task["pipelineSpec"]:
            yield from self._child(task, anchor, runs, trail)
        else:
            yield from self._task_runs(task, anchor, runs, trail)

    def _task_runs(
        self, task: Node, anchor: Node, runs: list[Combination], trail: TektonContext
    ) -> Iterator[Product]:
        definition = yield from definition_of(task, "Task", self._scope, trail)
        bound, colocations = self._bound[task], self._ties[task]
        yield from claim_limit([self._run.bindings[name] for name in bound.values()], anchor, trail)
        first = self._task_run(anchor, definition, colocations)
        if colocations and not self._tekton.has("assistant-keeps-affinity"):
            yield from lost_affinity(first.template, colocations[0], trail)
            first = replace(
                first, template=replace(first.template, node=updated(first.template.node, {"affinity": None}))
            )
        propagated = self._scope.parameters if definition.inline and self._propagates() else {}
        first = replace(first, propagated=propagated, bound=None if trail.is_definition else frozenset(bound))
        given = self._scope.arguments(task["params"])
        drafts = []
        for combination in runs:
            for product in task_pod(replace(first, given={**given, **combination})):
                if isinstance(product, Draft):
                    drafts.append((combination, product))
                else:
                    yield product
        yield from _distinct(drafts)

    def _task_run(
        self, anchor: Node, definition: TektonDefinition, colocations: tuple[Colocation, ...]
    ) -> TaskRun:
        run, tekton = self._run, self._tekton
        entry = run.task_run_specs.named(anchor.text, "pipelineTaskName")
        own = PodTemplate(entry[task_template_key(self._owner)])
        template = own.over(run.template, tekton, "task-template-merges")
        if not run.trail.is_definition:
            template = template.over_default(tekton)
        # An inline Task's metadata outranks the Pipeline's.
        levels = (
            (run.pipeline.metadata, definition.metadata) if definition.inline else (run.pipeline.metadata,)
        )
        return TaskRun(
            f"{run.name}/{anchor.text}",
            anchor,
            definition,
            template,
            entry,
            metadata=(*levels, self._owner.node["metadata"], entry["metadata"]),
            site=self._site(anchor.text, entry, template),
            colocations=colocations,
            beneath=(run.template.node,),
        )

    def _site(self, task: str, entry: Node, template: PodTemplate) -> SelectorSite | None:
        """The run's own template where the assistant must move too; else one that moves no other pod."""
        if not self._editable:
            return None
        own = entry[task_template_key(self._owner)]
        inherits = not own or (not own["nodeSelector"] and self._tekton.has("task-template-merges"))
        is_tied = any(colocations for one, colocations in self._ties.items() if one["name"].text == task)
        if inherits and (self._one_node or is_tied):
            return run_site(self._owner, template.node, self._tekton)
        return task_site(self._owner, task, entry, template.node, self._tekton)

    def _propagates(self) -> bool:
        tekton = self._tekton
        return tekton.has("propagated-parameters") or (
            tekton.alpha and tekton.has("alpha-propagated-parameters")
        )

    def _child(
        self, task: Node, anchor: Node, runs: list[Combination], trail: TektonContext
    ) -> Iterator[Product]:
        run, tekton = self._run, self._tekton
        if not tekton.has("child-pipelines"):
            yield trail.unresolved(anchor.span, f"{tekton.title} does not run a Pipeline as a task")
            return
        pipeline = yield from definition_of(task, "Pipeline", self._scope, trail)
        parents = (*run.parents, run.pipeline.spec)
        if pipeline.spec in parents or len(parents) > _MAX_NESTING:
            yield trail.unresolved(anchor.span, "these Pipelines run one another, or are nested too deeply")
            return
        absent = build(None, anchor)
        inherits = trail.is_definition or tekton.has("child-inherits-template")
        template = run.template if inherits else PodTemplate(absent).over_default(tekton)
        given = {
            **(self._scope.parameters if pipeline.inline else {}),
            **self._scope.arguments(task["params"]),
        }
        # The child's assistants are its own, so they stand where it is handed its workspaces.
        bindings = {
            own: updated(run.bindings[shared], {"name": task["workspaces"].named(own)["name"]})
            for own, shared in self._bound[task].items()
        }
        for combination in runs:
            name, values = f"{run.name}/{anchor.text}", {**given, **combination}
            child = PipelineRun(name, anchor, trail, pipeline, template, absent, values, bindings, parents)
            yield from pipeline_pods(child, self._budget)

    def _unseen_tasks(self) -> Iterator[Product]:
        """Of a Pipeline that cannot be seen, the run's templates still say where its pods go."""
        run = self._run
        colocations = self._assistants.ties_of([])
        named = [entry["pipelineTaskName"] for entry in run.task_run_specs.items[:MAX_PODS]]
        for anchor in filter(None, named):
            yield from task_pod(self._task_run(anchor, run.pipeline, colocations))
        template = run.template
        if named:
            doubt = run.task_run_specs.label("these entries may cover every task of the Pipeline")
            template = replace(template, runtime_unknowns=(*template.runtime_unknowns, doubt))
        site = run_site(self._owner, template.node, self._tekton) if self._editable else None
        absent, metadata = build(None, run.anchor), (self._owner.node["metadata"],)
        yield from task_pod(
            TaskRun(
                run.name,
                run.anchor,
                run.pipeline,
                template,
                absent,
                metadata=metadata,
                site=site,
                colocations=colocations,
            )
        )


def _results_needed(task: Node) -> set[str]:
    values = (value for key in ("params", "matrix", "when") for value in scalars(task[key]))
    return {name for value in values for name in _RESULT.findall(value.text)}


def _distinct(drafts: Sequence[tuple[Combination, Draft]]) -> Iterator[Draft]:
    """One of each different pod of a matrix, named after its combination if there are several."""
    by_content: dict[str, tuple[Combination, Draft]] = {}
    for combination, draft in drafts:
        by_content.setdefault(repr(draft.spec.plain()) if len(drafts) > 1 else "", (combination, draft))
    if len(by_content) == 1:
        yield drafts[0][1]
        return
    names = _telling_names([combination for combination, _ in by_content.values()])
    for name, (_, draft) in zip(names, by_content.values(), strict=True):
        yield replace(draft, name=f"{draft.name} ({name})")


def _telling_names(runs: Sequence[Combination]) -> list[str]:
    """As few of each run's first values as tell them all apart."""
    values = [[f"{name}={value.text or '?'}" for name, value in run.items()] for run in runs]
    longest = max(map(len, values), default=0)
    enough = (n for n in range(1, longest) if len({tuple(one[:n]) for one in values}) == len(values))
    count = next(enough, longest)
    return [", ".join(one[:count]) for one in values]
