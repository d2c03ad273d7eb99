"""Builds the pod of one TaskRun, whether a user or a PipelineRun creates it."""

from collections.abc import Iterator, Mapping, Sequence
from functools import reduce

from podfit.model.pod import Colocation, SelectorSite
from podfit.model.record import Record, field
from podfit.model.source_paths import is_in_source
from podfit.model.span import Value
from podfit.syntax.resource import Resource
from podfit.syntax.transform import build, merge, picked, updated
from podfit.syntax.tree import Node
from podfit.workloads.displaced import lost_keys
from podfit.workloads.draft import Draft, Product
from podfit.workloads.tekton.context import TektonDefinition
from podfit.workloads.tekton.controller_limits import script_limits, unfilled_selector, windows_limits
from podfit.workloads.tekton.helper_containers import HelperContainer, helper_containers
from podfit.workloads.tekton.pod_templates import POD_TEMPLATE_FIELDS, PodTemplate, claim_volumes
from podfit.workloads.tekton.steps import Step, resolve_steps
from podfit.workloads.tekton.variables import Values, VariableScope, with_defaults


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
    # A Pipeline's parameters reach the steps of an embedded Task, but not its pod template.
    propagated_params: Values = field(default_factory=dict)
    # None means that every workspace counts as bound.
    bound_workspaces: frozenset[str] | None = None
    # These are the run's bindings of those workspaces.
    bindings: Sequence[Node] = ()
    # The pod gets the labels and annotations of these, over the Task's own. The last one wins.
    metadata: tuple[Node, ...] = ()
    site: SelectorSite | None = None
    colocations: tuple[Colocation, ...] = ()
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
    declarations = task.spec["params"] or task.spec["inputs"]["params"]
    scope = run.step_scope or VariableScope(
        with_defaults(declarations, {**run.propagated_params, **run.params})
    )
    steps = yield from resolve_steps(task, scope, run.bound_workspaces)
    written_template = run.pod_template.node
    template = picked(written_template, [name for name in POD_TEMPLATE_FIELDS if name in written_template])
    if template.entries and tekton.has("template-parameters"):
        template = VariableScope(with_defaults(declarations, run.params)).fill(template)
    metadata = _pod_metadata((task.metadata, *run.metadata))

    # A Pipeline that is judged alone leaves these to the Task that it refers to, which is judged alone too.
    # A fetched Task is not.
    if not context.is_definition or context.current is context.owner or is_in_source(context.current.path):
        yield from script_limits(steps, tekton)
        yield from windows_limits(steps, template, metadata, context)
    if task.spec:
        yield from unfilled_selector(template, context)

    helpers = list(helper_containers(task.spec, steps, run.overrides["debug"], run.anchor, tekton))
    volumes = [
        *scope.fill(task.spec["volumes"]).items,
        *template["volumes"].items,
        *claim_volumes(run.bindings),
    ]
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
        is_definition=context.is_definition,
        declared_platforms=_declared_platforms(context.owner) if context.is_definition else None,
        colocations=run.colocations,
        runtime_unknowns=run.pod_template.runtime_unknowns,
    )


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
    containers = [
        step.container(_run_resources(run.overrides, step)) for step in steps if not step.is_sidecar
    ]
    sidecars = [step.container(_run_resources(run.overrides, step)) for step in steps if step.is_sidecar]
    sidecars += [helper.container for helper in helpers if not helper.is_init]
    if not containers:
        # One container with an unknown image stands for the steps that podfit cannot see.
        containers.append(build({"name": "steps"}, run.anchor))
    if run.task.context.tekton.uses_native_sidecars:
        init_containers += [updated(sidecar, {"restartPolicy": "Always"}) for sidecar in sidecars]
    else:
        containers += sidecars
    return {"initContainers": build(init_containers, run.anchor), "containers": build(containers, run.anchor)}


def _run_resources(overrides: Node, step: Step) -> Node:
    """Return the resources that the run sets for a step or sidecar, or a null node."""
    if not overrides:
        return overrides
    if step.is_sidecar:
        entries = overrides["sidecarSpecs"] or overrides["sidecarOverrides"]
    else:
        entries = overrides["stepSpecs"] or overrides["stepOverrides"]
    entry = entries.named(step.written["name"].text)
    resources = entry["computeResources"] or entry["resources"]
    # The resources of the whole task apply only to steps.
    return resources if resources or step.is_sidecar else overrides["computeResources"]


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
