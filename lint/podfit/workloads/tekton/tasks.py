"""Builds the pod of one TaskRun, whether a user or a PipelineRun creates it."""

from collections.abc import Iterator, Mapping, Sequence
from functools import reduce

from podfit.model.pod import Colocation, Condition, SelectorSite
from podfit.model.record import Record, field
from podfit.model.source_paths import is_in_source
from podfit.model.span import Value
from podfit.syntax.resource import Resource
from podfit.syntax.transform import build, merge, picked, updated
from podfit.syntax.tree import Node
from podfit.workloads.displaced import lost_keys
from podfit.workloads.draft import Draft, Product
from podfit.workloads.tekton.command_lookup import command_lookups
from podfit.workloads.tekton.context import TektonDefinition
from podfit.workloads.tekton.controller_limits import script_limits, windows_limits
from podfit.workloads.tekton.helper_containers import HelperContainer, helper_containers
from podfit.workloads.tekton.parameters import task_params, task_scope
from podfit.workloads.tekton.pod_templates import POD_TEMPLATE_FIELDS, PodTemplate, claim_volumes
from podfit.workloads.tekton.steps import Step, StepResolver
from podfit.workloads.tekton.unfilled import undefined_in_images, unfilled_placement, unfilled_volumes
from podfit.workloads.tekton.variables import Values, VariableScope, is_set


class TaskRun(Record):
    """Holds what Tekton builds one pod from. A Task that is judged alone gets a run that sets nothing."""

    name: str
    # Findings about the whole pod point at this node.
    anchor: Node
    task: TektonDefinition
    pod_template: PodTemplate
    # A TaskRun's spec, or an entry of taskRunSpecs, may override resources and set breakpoints.
    overrides: Node
    params: Values = field(default_factory=dict)
    # This is the TaskRun's own name. It is empty if only the cluster will know it.
    object_name: str = ""
    # A Pipeline fills these variables into its inline Task, but not into the pod template.
    propagated: VariableScope | None = None
    # A referenced Pipeline is filled in again while it runs, so one of these that is left is no fault.
    late_params: Values = field(default_factory=dict)
    # None means that every workspace counts as bound.
    bound_workspaces: frozenset[str] | None = None
    # These are the run's bindings of those workspaces.
    bindings: Sequence[Node] = ()
    # The pod gets the labels and annotations of these, over the Task's own. The last one wins.
    metadata: tuple[Node, ...] = ()
    site: SelectorSite | None = None
    colocations: tuple[Colocation, ...] = ()
    conditions: tuple[Condition, ...] = ()
    # Its own pod template overrides these, as well as the cluster's default.
    overridden_templates: tuple[Node, ...] = ()
    # This replaces the steps' parameters for a StepAction that is judged alone.
    step_scope: VariableScope | None = None


def expand_task_run(run: TaskRun) -> Iterator[Product]:
    """Yield the run's pod, after whatever is wrong or cannot be found."""
    task, context = run.task, run.task.context
    tekton = context.tekton
    if not (task.spec or _has_placement_to_judge(run)):
        return
    resolver = _step_resolver(run)
    steps = yield from resolver.resolve()
    written_template = run.pod_template.node
    template = picked(written_template, [name for name in POD_TEMPLATE_FIELDS if name in written_template])
    template_scope = VariableScope()
    if template.entries and tekton.has("template-parameters"):
        template_scope = VariableScope(task_params(task, run.params))
    if task.spec:
        yield from unfilled_placement(template, template_scope, context)
    task_volumes = _filled_volumes(task.spec["volumes"], resolver.scope)
    template_volumes = _filled_volumes(template["volumes"], template_scope)
    template = template_scope.fill(template)
    metadata = _pod_metadata((task.metadata, *run.metadata))

    # A Pipeline that is judged alone leaves these to the Task that it refers to, which is judged alone too.
    # A fetched Task is not.
    if not context.is_definition or context.current is context.owner or is_in_source(context.current.path):
        yield from script_limits(steps, tekton)
        yield from windows_limits(steps, template, metadata, context)
        yield from unfilled_volumes((*task_volumes, *template_volumes), steps, context)
    if context.is_whole_run:
        yield from undefined_in_images(steps, resolver.scope.then(VariableScope(run.late_params)))

    helpers = list(helper_containers(task.spec, steps, run.overrides["debug"], run.anchor, tekton))
    volumes = [*task_volumes, *template_volumes, *claim_volumes(run.bindings)]
    spec = updated(template, {**_containers(run, steps, helpers), "volumes": build(volumes, run.anchor)})
    lost_selector_keys = lost_keys(template, *run.overridden_templates, tekton.default_pod_template.node)
    step_action_references = (label for step in steps for label in step.context.trail)
    injections = {helper.name: helper.injection for helper in helpers}
    own_names = (
        *(step.written["name"] for step in steps if step.container_name in injections),
        *(volume["name"] for volume in volumes if volume["name"].text in injections),
    )
    yield Draft(
        name=run.name,
        owner=context.owner,
        anchor=run.anchor,
        spec=spec,
        metadata=metadata,
        trail=tuple(dict.fromkeys((*lost_selector_keys, *context.trail, *step_action_references))),
        site=run.site,
        injections=injections,
        namesakes=frozenset(name.span for name in own_names),
        runs={helper.name: helper.programs for helper in helpers if helper.programs},
        lookups=command_lookups(steps, context),
        is_definition=context.is_definition,
        declared_platforms=_declared_platforms(context.owner) if context.is_definition else None,
        colocations=run.colocations,
        conditions=run.conditions,
        runtime_unknowns=run.pod_template.runtime_unknowns,
    )


def _step_resolver(run: TaskRun) -> StepResolver:
    params = run.params
    if run.propagated:
        # The Pipeline fills in a parameter whose value is unknown here, so the Task's own never applies.
        params = {**params, **{name: value for name, value in run.propagated.params.items() if not value}}
    own_scope = run.step_scope or task_scope(run.task, params, run.object_name)
    scope = run.propagated.then(own_scope) if run.propagated else own_scope
    return StepResolver(run.task, scope, own_scope, run.bound_workspaces, run.propagated is not None)


def _filled_volumes(volumes: Node, scope: VariableScope) -> list[Node]:
    """Of the fields that rules look at, Tekton fills in only a volume's name and its claim's."""
    return [
        updated(volume, scope.fill(picked(volume, ("name", "persistentVolumeClaim"))).entries)
        for volume in volumes.items
    ]


def _has_placement_to_judge(run: TaskRun) -> bool:
    """A run whose Task was not found is still worth a pod if it sets placement, or is required to."""
    context, template = run.task.context, run.pod_template.node
    if context.is_definition:
        return False
    sets_placement = any(template[name] for name in ("nodeSelector", "affinity", "runtimeClassName"))
    return sets_placement or bool(context.project.cluster.require_selector)


def _containers(
    run: TaskRun, steps: Sequence[Step], helpers: Sequence[HelperContainer]
) -> Mapping[str, Node]:
    """Return the pod's `initContainers` and `containers`."""
    init_containers = [helper.container for helper in helpers if helper.is_init]
    containers = [step.container(_resources(run, step)) for step in steps if not step.is_sidecar]
    sidecars = [step.container(_resources(run, step)) for step in steps if step.is_sidecar]
    sidecars += [helper.container for helper in helpers if not helper.is_init]
    if not containers:
        # One container with an unknown image stands for the steps that podfit cannot see.
        containers.append(build({"name": "steps"}, run.anchor))
    if run.task.context.tekton.uses_native_sidecars:
        init_containers += [updated(sidecar, {"restartPolicy": "Always"}) for sidecar in sidecars]
    else:
        containers += sidecars
    return {"initContainers": build(init_containers, run.anchor), "containers": build(containers, run.anchor)}


def _resources(run: TaskRun, step: Step) -> Node:
    """Return what a step or sidecar asks for. A run merges those it sets by name, and the task's replace."""
    own, overrides = step.fields["computeResources"] or step.fields["resources"], run.overrides
    if not overrides:
        return own
    if step.is_sidecar:
        entries = overrides["sidecarSpecs"] or overrides["sidecarOverrides"]
    else:
        entries = overrides["stepSpecs"] or overrides["stepOverrides"]
        of_task = overrides["computeResources"]
        if any(map(is_set, of_task.entries.values())) and run.task.context.tekton.has("task-level-resources"):
            return of_task
    entry = entries.named(step.written["name"].text)
    return merge(own, entry["computeResources"] or entry["resources"])


def _pod_metadata(levels: Sequence[Node]) -> Node:
    """Merge the labels and annotations of several `metadata` mappings. The last one wins."""
    contributions = [
        picked(level, ("labels", "annotations"))
        for level in levels
        if "labels" in level or "annotations" in level
    ]
    return reduce(merge, contributions) if contributions else picked(levels[0], ())


def _declared_platforms(definition: Resource) -> Value | None:
    annotation = definition.node["metadata"]["annotations"]["tekton.dev/platforms"]
    return annotation.value if annotation.text else None
