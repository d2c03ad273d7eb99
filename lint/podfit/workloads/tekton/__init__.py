"""Tekton: the pods of TaskRuns and PipelineRuns, and of the definitions that they use."""

from collections.abc import Iterator

from podfit.model.version import Version
from podfit.syntax.resource import Resource
from podfit.syntax.transform import build, updated
from podfit.workloads.context import Context
from podfit.workloads.draft import Draft, Product
from podfit.workloads.tekton import triggers
from podfit.workloads.tekton.assistant import claim_limit
from podfit.workloads.tekton.context import TektonContext, TektonDefinition
from podfit.workloads.tekton.fields import misplaced_fields
from podfit.workloads.tekton.installation import read_installation
from podfit.workloads.tekton.pipelines import PipelineRun, TaskBudget, pipeline_pods
from podfit.workloads.tekton.references import definition_of
from podfit.workloads.tekton.steps import action_scope
from podfit.workloads.tekton.tasks import TaskRun, task_pod
from podfit.workloads.tekton.templates import PodTemplate, run_site, written_run_template
from podfit.workloads.tekton.variables import VariableScope


def expand(resource: Resource, context: Context) -> Iterator[Product]:
    """For any object of the groups tekton.dev and triggers.tekton.dev."""
    if resource.group == triggers.GROUP:
        yield from triggers.triggered_objects(resource, context)
        return
    pods = _BY_KIND.get(resource.kind)
    if pods is None:
        return
    yield from misplaced_fields(resource)
    seen = set()
    for product in pods(
        TektonContext(context, context.once(read_installation), resource, resource, resource.trail)
    ):
        # Each task of a Pipeline, and each run of a matrix, may come upon the same thing.
        if isinstance(product, Draft):
            yield product
        elif product not in seen:
            seen.add(product)
            yield product


def installed_version(context: Context) -> Version | None:
    return context.once(read_installation).version


def _task_run(trail: TektonContext) -> Iterator[Product]:
    run, tekton = trail.owner, trail.tekton
    spec = run.node["spec"]
    given = VariableScope().arguments(spec["params"] or spec["inputs"]["params"])
    task = yield from definition_of(spec, "Task", VariableScope(given), trail)
    template = PodTemplate(written_run_template(run)).over_default(tekton)
    if tekton.has("one-claim-in-any-task-run"):
        yield from claim_limit(list(spec["workspaces"].items), spec.key("workspaces"), trail)
    yield from task_pod(
        TaskRun(
            run.title,
            run.name_node,
            task,
            template,
            spec,
            given,
            bound=frozenset(binding["name"].text for binding in spec["workspaces"].items),
            metadata=(run.node["metadata"],),
            site=run_site(run, template.node, tekton),
        )
    )


def _pipeline_run(trail: TektonContext) -> Iterator[Product]:
    run = trail.owner
    spec = run.node["spec"]
    given = VariableScope().arguments(spec["params"])
    pipeline = yield from definition_of(spec, "Pipeline", VariableScope(given), trail)
    template = PodTemplate(written_run_template(run)).over_default(trail.tekton)
    bindings = {
        binding["name"].text: VariableScope(given).fill(binding) for binding in spec["workspaces"].items
    }
    whole = PipelineRun(
        run.title, run.name_node, trail, pipeline, template, spec["taskRunSpecs"], given, bindings
    )
    yield from pipeline_pods(whole, TaskBudget())


def _task(trail: TektonContext) -> Iterator[Product]:
    owner = trail.owner
    spec, scope, absent = owner.node["spec"], None, build(None, owner.name_node)
    if owner.kind == "StepAction" and spec:
        scope = action_scope(spec, {})
        spec = build({"steps": [updated(spec, {"name": owner.name_node})]}, spec)
    task = TektonDefinition(spec, owner.node["metadata"], trail)
    return task_pod(TaskRun(owner.title, owner.name_node, task, PodTemplate(absent), absent, scope=scope))


def _pipeline(trail: TektonContext) -> Iterator[Product]:
    owner = trail.owner
    pipeline, absent = (
        TektonDefinition(owner.node["spec"], owner.node["metadata"], trail),
        build(None, owner.name_node),
    )
    return pipeline_pods(
        PipelineRun(owner.title, owner.name_node, trail, pipeline, PodTemplate(absent), absent), TaskBudget()
    )


_BY_KIND = {
    "TaskRun": _task_run,
    "PipelineRun": _pipeline_run,
    "Task": _task,
    "ClusterTask": _task,
    "StepAction": _task,
    "Pipeline": _pipeline,
}
