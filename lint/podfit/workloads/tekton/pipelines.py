"""Turns a PipelineRun, or a Pipeline that is judged alone, into TaskRuns and affinity assistants."""

from collections.abc import Iterator, Mapping, Sequence

from msgspec import Struct

from podfit.model.pod import Colocation, SelectorSite
from podfit.model.record import Record, field, replace
from podfit.syntax.limits import MAX_PODS
from podfit.syntax.transform import build, updated
from podfit.syntax.tree import Node
from podfit.workloads.draft import Draft, Product
from podfit.workloads.tekton.affinity_assistant import (
    AffinityAssistants,
    replaced_affinity,
    too_many_volume_claims,
)
from podfit.workloads.tekton.context import TektonContext, TektonDefinition
from podfit.workloads.tekton.controller_limits import child_pipeline_limits
from podfit.workloads.tekton.matrix import Combination, distinct_pods, matrix_combinations
from podfit.workloads.tekton.parameters import child_name, pipeline_scope, propagated_scope
from podfit.workloads.tekton.pod_templates import (
    PodTemplate,
    run_selector_site,
    task_selector_site,
    task_template_key,
)
from podfit.workloads.tekton.references import find_definition, is_custom_task
from podfit.workloads.tekton.skipping import TaskPlan, pipeline_tasks
from podfit.workloads.tekton.task_run_specs import entries_by_task, entries_for_missing_tasks, task_template
from podfit.workloads.tekton.task_workspaces import bound_workspaces, child_binding
from podfit.workloads.tekton.tasks import TaskRun, expand_task_run
from podfit.workloads.tekton.variables import Values, VariableScope, is_set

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
    # This is the PipelineRun's own name. It is empty if only the cluster will know it.
    object_name: str = ""
    # A stopped run has only its `finally` tasks.
    is_stopped: bool = False
    # These are the workspace bindings, by the names that the Pipeline uses.
    workspaces: Mapping[str, Node] = field(default_factory=dict)
    # A child PipelineRun has the specs of the Pipelines that lead to it.
    ancestors: tuple[Node, ...] = ()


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
        self._scope = pipeline_scope(run.pipeline, run.params, run.object_name, run.workspaces)
        self._assistants = AffinityAssistants(run.name, run.anchor, run.workspaces, run.context)
        self._entries = entries_by_task(run.task_run_specs)
        self._plan = TaskPlan(run.pipeline, self._scope, is_stopped=run.is_stopped)
        self._tasks = self._plan.tasks
        self._params = {task: self._scope.fill_params(task["params"]) for task in self._tasks}
        self._propagated = {task: self._propagated_scope(task) for task in self._tasks}
        self._workspaces = {
            task: bound_workspaces(task, run.workspaces, self._propagated[task], self._tekton)
            for task in self._tasks
        }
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
        yield from entries_for_missing_tasks(run.task_run_specs, run.pipeline.spec, run.context)
        yield from child_pipeline_limits(pipeline_tasks(run.pipeline.spec), run.pipeline.context)
        yield from map(run.pipeline.context.at_owner, self._plan.faults)
        for task in self._tasks:
            yield from self._expand_pipeline_task(task)

    def _propagated_scope(self, task: Node) -> VariableScope:
        """Return the variables that the Pipeline fills into the task's inline Task."""
        is_reached = (
            self._tekton.has("propagation-to-finally") or task in self._run.pipeline.spec["tasks"].items
        )
        if not (task["taskSpec"] and self._tekton.propagates_params and is_reached):
            return VariableScope()
        return propagated_scope(self._scope, self._params[task])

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
            yield from self._expand_child_pipeline(task, anchor, context)
        else:
            yield from self._expand_task_runs(task, anchor, combinations, context)

    def _expand_task_runs(
        self, task: Node, anchor: Node, combinations: Sequence[Combination], context: TektonContext
    ) -> Iterator[Product]:
        definition = yield from find_definition(task, "Task", self._scope, context)
        workspaces, colocations = self._workspaces[task], self._colocations[task]
        bindings = [self._run.workspaces[run_name] for run_name in workspaces.values()]
        yield from too_many_volume_claims(bindings, anchor, context)
        yield from map(context.at_owner, self._assistants.never_made(colocations, anchor))

        task_run = self._task_run(anchor, definition, colocations)
        template = task_run.pod_template
        run_affinity = self._run.pod_template.node["affinity"]
        if run_affinity and template.node["affinity"] is run_affinity and self._plan.starts_at_once(task):
            limits = self._assistants.shared_anti_affinity(template.node.key("affinity"))
            yield from map(self._run.context.at_owner, limits)
        if colocations and not self._tekton.has("assistant-keeps-affinity"):
            yield from replaced_affinity(template, colocations[0], context)
            template = replace(template, node=updated(template.node, {"affinity": None}))
        task_run = replace(
            task_run,
            pod_template=template,
            object_name=child_name(self._run.object_name, task),
            propagated=self._propagated[task] if definition.is_embedded else None,
            late_params={} if self._run.pipeline.is_embedded else self._scope.params,
            conditions=self._plan.conditions(task),
            bound_workspaces=None if self._is_definition else frozenset(workspaces),
            bindings=bindings,
        )

        params = self._params[task]
        pods = []
        for combination in combinations:
            for product in expand_task_run(replace(task_run, params={**params, **combination})):
                if isinstance(product, Draft):
                    pods.append((combination, product))
                else:
                    yield product
        yield from distinct_pods(pods)

    def _task_run(
        self, anchor: Node, definition: TektonDefinition, colocations: tuple[Colocation, ...]
    ) -> TaskRun:
        """Return the TaskRun, still without parameters, for the pipeline task whose name is `anchor`."""
        run = self._run
        entries = self._entries.get(anchor.text, [])
        task_run_spec = entries[-1] if entries else build(None, anchor)
        template = task_template(entries, run.pod_template, run.context)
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
        # A fix names an entry by its task, so it cannot choose among several.
        if not self._is_editable or len(self._entries.get(task_name, ())) > 1:
            return None
        written = task_run_spec[task_template_key(self._owner)]
        inherits_selector = not written or (
            not is_set(written["nodeSelector"]) and self._tekton.has("task-template-merges")
        )
        if inherits_selector and (len(self._tasks) == 1 or task_name in self._colocated_names):
            return run_selector_site(self._owner, template.node, self._tekton)
        return task_selector_site(self._owner, task_name, task_run_spec, template.node, self._tekton)

    def _expand_child_pipeline(self, task: Node, anchor: Node, context: TektonContext) -> Iterator[Product]:
        """Expand the child once. It gets its task's `params`, and neither a matrix's nor the parent's."""
        run, tekton = self._run, self._tekton
        has_inputs = tekton.has("child-inputs")
        if not (has_inputs or (task["pipelineSpec"] and tekton.has("child-pipelines"))):
            field_name = "pipelineSpec" if task["pipelineSpec"] else "pipelineRef"
            yield context.unresolved(anchor.span, f"{tekton.title} does not run a task's {field_name}")
            return
        pipeline = yield from find_definition(task, "Pipeline", self._scope, context)
        ancestors = (*run.ancestors, run.pipeline.spec)
        if pipeline.spec in ancestors or len(ancestors) > _MAX_PIPELINE_NESTING:
            yield context.unresolved(anchor.span, "these Pipelines run one another, or are nested too deeply")
            return
        null = build(None, anchor)
        inherits_template = self._is_definition or tekton.has("child-inherits-template")
        # The child has assistants of its own, so their findings point at the task's workspace bindings.
        workspaces = {
            name: child_binding(run.workspaces[run_name], task["workspaces"].named(name)["name"])
            for name, run_name in self._workspaces[task].items()
        }
        child = PipelineRun(
            name=f"{run.name}/{anchor.text}",
            anchor=anchor,
            context=context,
            pipeline=pipeline,
            pod_template=run.pod_template if inherits_template else PodTemplate(null).over_default(tekton),
            task_run_specs=null,
            params=self._params[task] if has_inputs else {},
            object_name=child_name(run.object_name, task),
            workspaces=workspaces if has_inputs else {},
            ancestors=ancestors,
        )
        yield from expand_pipeline_run(child, self._budget)

    def _expand_without_pipeline(self) -> Iterator[Product]:
        """Yield a pod for each pod template of a run whose Pipeline was not found, to judge its placement."""
        run = self._run
        colocations = self._assistants.colocations_for([])
        task_names = [entries[0]["pipelineTaskName"] for entries in self._entries.values()][:MAX_PODS]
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
