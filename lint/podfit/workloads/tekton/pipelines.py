"""Turns a PipelineRun, or a Pipeline that is judged alone, into TaskRuns and affinity assistants."""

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
from podfit.workloads.tekton.affinity_assistant import (
    AffinityAssistants,
    replaced_affinity,
    too_many_volume_claims,
)
from podfit.workloads.tekton.context import TektonContext, TektonDefinition
from podfit.workloads.tekton.pod_templates import (
    PodTemplate,
    run_selector_site,
    task_selector_site,
    task_template_key,
)
from podfit.workloads.tekton.references import find_definition, is_custom_task
from podfit.workloads.tekton.steps import texts_with_variables
from podfit.workloads.tekton.tasks import TaskRun, expand_task_run
from podfit.workloads.tekton.variables import Values, VariableScope, with_defaults
from podfit.workloads.tekton.when_and_matrix import Combination, matrix_combinations, without_skipped

_WORKSPACE_VARIABLE = re.compile(r"\$\(workspaces\.([\w-]+)\.")
_MAX_PIPELINE_NESTING = 20


class TaskRunBudget(Struct):
    """Counts how many more runs podfit will expand for one object, its child PipelineRuns included."""

    remaining: int = MAX_PODS
    is_overrun_reported: bool = False


class PipelineRun(Record):
    """Holds what Tekton runs a Pipeline with. One that is judged alone gets a run that sets nothing."""

    name: str
    # Findings about the whole run point at this node.
    anchor: Node
    context: TektonContext
    pipeline: TektonDefinition
    # The cluster's default is already merged into this template.
    pod_template: PodTemplate
    task_run_specs: Node
    params: Values = field(default_factory=dict)
    # These are the workspace bindings, by the names that the Pipeline uses.
    workspaces: Mapping[str, Node] = field(default_factory=dict)
    # A child PipelineRun has the specs of the Pipelines that lead to it.
    ancestors: tuple[Node, ...] = ()


def pipeline_tasks(pipeline_spec: Node) -> list[Node]:
    """Return the entries of `tasks` and of `finally`."""
    entries = (*pipeline_spec["tasks"].items, *pipeline_spec["finally"].items)
    return [task for task in entries if isinstance(task, Map)]


def expand_pipeline_run(run: PipelineRun, budget: TaskRunBudget) -> Iterator[Product]:
    """Yield the pods of the run's affinity assistants and tasks, and whatever is wrong with them."""
    return _PipelineExpander(run, budget).expand()


class _PipelineExpander:
    def __init__(self, run: PipelineRun, budget: TaskRunBudget) -> None:
        self._run = run
        self._budget = budget
        self._owner = run.context.owner
        self._tekton = run.context.tekton
        self._is_definition = run.context.is_definition
        # A fix can add to a pod template only in a PipelineRun that the user wrote.
        self._is_editable = not (self._is_definition or run.ancestors)
        self._scope = VariableScope(with_defaults(run.pipeline.spec["params"], run.params))
        self._assistants = AffinityAssistants(run.name, run.anchor, run.workspaces, run.context)
        self._tasks = pipeline_tasks(run.pipeline.spec)
        # A run may pass other parameters, so a Pipeline that is judged alone skips no task.
        if not self._is_definition:
            self._tasks = without_skipped(self._tasks, self._scope)
        self._workspaces = {task: self._bound_workspaces(task) for task in self._tasks}
        self._colocations = {
            task: self._assistants.colocations_for(list(self._workspaces[task].values()))
            for task in self._tasks
        }
        self._colocated_names = {_task_anchor(task).text for task in self._tasks if self._colocations[task]}

    def expand(self) -> Iterator[Product]:
        run = self._run
        if not self._is_definition:
            yield from self._assistants.expand(run.pod_template, is_editable=self._is_editable)
        if not run.pipeline.spec:
            yield from self._expand_without_pipeline()
            return
        yield from self._templates_for_missing_tasks()
        for task in self._tasks:
            yield from self._expand_pipeline_task(task)

    def _bound_workspaces(self, task: Node) -> dict[str, str]:
        """Map the task's name for each workspace that it binds to the run's name for it."""
        if not self._run.workspaces:
            return {}
        run_names = {
            binding["name"].text: (binding["workspace"] or binding["name"]).text
            for binding in task["workspaces"].items
        }
        if "taskSpec" in task and self._tekton.has("propagated-workspaces"):
            for name in _workspaces_in_variables(task["taskSpec"]):
                run_names.setdefault(name, name)
        return {name: run_name for name, run_name in run_names.items() if run_name in self._run.workspaces}

    def _templates_for_missing_tasks(self) -> Iterator[Misplaced]:
        """Report each pod template in taskRunSpecs that is for a task which the Pipeline lacks."""
        task_names = {task["name"].text for task in pipeline_tasks(self._run.pipeline.spec)}
        for task_run_spec in self._run.task_run_specs.items:
            name = task_run_spec["pipelineTaskName"]
            if not name.text or name.text in task_names or not task_run_spec[task_template_key(self._owner)]:
                continue
            if not any(map(has_placeholder, (name.text, *task_names))):
                problem = f'the Pipeline has no task "{name.text}" for this pod template, so the run fails'
                advice = "name one of its tasks, or remove the entry"
                yield Misplaced(name.span, problem, advice, refused=False)

    def _expand_pipeline_task(self, task: Node) -> Iterator[Product]:
        anchor = _task_anchor(task)
        context = self._run.pipeline.context.through(anchor, f'pipeline task "{anchor.text}"')
        budget = self._budget
        # One combination more than the budget allows is enough to show an overrun.
        requested = matrix_combinations(task["matrix"], self._scope, budget.remaining + 1)
        combinations = requested[: budget.remaining]
        budget.remaining -= len(combinations)
        if len(combinations) < len(requested) and not budget.is_overrun_reported:
            budget.is_overrun_reported = True
            reason = f"only the first {MAX_PODS} runs of this object were checked"
            yield context.unresolved(anchor.span, reason)
        if not combinations:
            return
        if is_custom_task(task):
            reason = "this is a custom task, whose pods another controller makes"
            yield context.unresolved(anchor.span, reason)
        elif task["pipelineRef"] or task["pipelineSpec"]:
            yield from self._expand_child_pipeline(task, anchor, combinations, context)
        else:
            yield from self._expand_task_runs(task, anchor, combinations, context)

    def _expand_task_runs(
        self, task: Node, anchor: Node, combinations: Sequence[Combination], context: TektonContext
    ) -> Iterator[Product]:
        definition = yield from find_definition(task, "Task", self._scope, context)
        workspaces, colocations = self._workspaces[task], self._colocations[task]
        bindings = [self._run.workspaces[run_name] for run_name in workspaces.values()]
        yield from too_many_volume_claims(bindings, anchor, context)

        task_run = self._task_run(anchor, definition, colocations)
        template = task_run.pod_template
        if colocations and not self._tekton.has("assistant-keeps-affinity"):
            yield from replaced_affinity(template, colocations[0], context)
            template = replace(template, node=updated(template.node, {"affinity": None}))
        inherits_params = definition.is_embedded and self._tekton.propagates_params
        task_run = replace(
            task_run,
            pod_template=template,
            propagated_params=self._scope.params if inherits_params else {},
            bound_workspaces=None if self._is_definition else frozenset(workspaces),
            bindings=bindings,
        )

        params = self._scope.fill_params(task["params"])
        pods = []
        for combination in combinations:
            for product in expand_task_run(replace(task_run, params={**params, **combination})):
                if isinstance(product, Draft):
                    pods.append((combination, product))
                else:
                    yield product
        yield from _distinct_pods(pods)

    def _task_run(
        self, anchor: Node, definition: TektonDefinition, colocations: tuple[Colocation, ...]
    ) -> TaskRun:
        """Return the TaskRun, still without parameters, for the pipeline task whose name is `anchor`."""
        run = self._run
        task_run_spec = run.task_run_specs.named(anchor.text, "pipelineTaskName")
        task_template = PodTemplate(task_run_spec[task_template_key(self._owner)])
        template = task_template.over_run(run.pod_template, self._tekton)
        # The default applies to the TaskRun as well, even where the task's template replaced the run's.
        if not self._is_definition:
            template = template.over_default(self._tekton)
        metadata = [run.pipeline.metadata]
        # The Pipeline's metadata overrides that of a Task that it refers to, but not of one that it embeds.
        if definition.is_embedded:
            metadata.append(definition.metadata)
        return TaskRun(
            name=f"{run.name}/{anchor.text}",
            anchor=anchor,
            task=definition,
            pod_template=template,
            overrides=task_run_spec,
            metadata=(*metadata, self._owner.node["metadata"], task_run_spec["metadata"]),
            site=self._selector_site(anchor.text, task_run_spec, template),
            colocations=colocations,
            overridden_templates=(run.pod_template.node,),
        )

    def _selector_site(
        self, task_name: str, task_run_spec: Node, template: PodTemplate
    ) -> SelectorSite | None:
        """Return where a fix should write this task's node selector.

        That is the task's entry in taskRunSpecs, which moves no other pod. But it is the run's template if
        the task is the only one, or if its affinity assistant has to move with it.
        """
        if not self._is_editable:
            return None
        task_template = task_run_spec[task_template_key(self._owner)]
        inherits_selector = not task_template or (
            not task_template["nodeSelector"] and self._tekton.has("task-template-merges")
        )
        if inherits_selector and (len(self._tasks) == 1 or task_name in self._colocated_names):
            return run_selector_site(self._owner, template.node, self._tekton)
        return task_selector_site(self._owner, task_name, task_run_spec, template.node, self._tekton)

    def _expand_child_pipeline(
        self, task: Node, anchor: Node, combinations: Sequence[Combination], context: TektonContext
    ) -> Iterator[Product]:
        run, tekton = self._run, self._tekton
        if not tekton.has("child-pipelines"):
            yield context.unresolved(anchor.span, f"{tekton.title} does not run a Pipeline as a task")
            return
        pipeline = yield from find_definition(task, "Pipeline", self._scope, context)
        ancestors = (*run.ancestors, run.pipeline.spec)
        if pipeline.spec in ancestors or len(ancestors) > _MAX_PIPELINE_NESTING:
            yield context.unresolved(anchor.span, "these Pipelines run one another, or are nested too deeply")
            return
        null = build(None, anchor)
        inherits_template = self._is_definition or tekton.has("child-inherits-template")
        params = self._scope.fill_params(task["params"])
        if pipeline.is_embedded:
            params = {**self._scope.params, **params}
        # The child has assistants of its own, so their findings point at the task's workspace bindings.
        workspaces = {
            name: updated(run.workspaces[run_name], {"name": task["workspaces"].named(name)["name"]})
            for name, run_name in self._workspaces[task].items()
        }
        child = PipelineRun(
            name=f"{run.name}/{anchor.text}",
            anchor=anchor,
            context=context,
            pipeline=pipeline,
            pod_template=run.pod_template if inherits_template else PodTemplate(null).over_default(tekton),
            task_run_specs=null,
            workspaces=workspaces,
            ancestors=ancestors,
        )
        for combination in combinations:
            yield from expand_pipeline_run(replace(child, params={**params, **combination}), self._budget)

    def _expand_without_pipeline(self) -> Iterator[Product]:
        """Yield a pod for each pod template of a run whose Pipeline was not found, to judge its placement."""
        run = self._run
        colocations = self._assistants.colocations_for([])
        task_names = [entry["pipelineTaskName"] for entry in run.task_run_specs.items[:MAX_PODS]]
        for task_name in filter(None, task_names):
            yield from expand_task_run(self._task_run(task_name, run.pipeline, colocations))
        template = run.pod_template
        if task_names:
            may_be_unused = run.task_run_specs.label("these entries may cover every task of the Pipeline")
            template = replace(template, runtime_unknowns=(*template.runtime_unknowns, may_be_unused))
        other_tasks = TaskRun(
            name=run.name,
            anchor=run.anchor,
            task=run.pipeline,
            pod_template=template,
            overrides=build(None, run.anchor),
            metadata=(self._owner.node["metadata"],),
            site=run_selector_site(self._owner, template.node, self._tekton) if self._is_editable else None,
            colocations=colocations,
        )
        yield from expand_task_run(other_tasks)


def _task_anchor(pipeline_task: Node) -> Node:
    return pipeline_task["name"] or pipeline_task.head


def _workspaces_in_variables(task_spec: Node) -> Iterator[str]:
    """Yield the NAME of each `$(workspaces.NAME...)` in a Task. Tekton binds those for an embedded Task."""
    for container in (*task_spec["steps"].items, *task_spec["sidecars"].items, task_spec["stepTemplate"]):
        for text in texts_with_variables(container):
            yield from _WORKSPACE_VARIABLE.findall(text)


def _distinct_pods(pods: Sequence[tuple[Combination, Draft]]) -> list[Draft]:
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
