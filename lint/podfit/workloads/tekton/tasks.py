"""The pod of one TaskRun, whether a user or a PipelineRun creates it."""

from collections.abc import Iterator, Mapping, Sequence
from functools import reduce

from podfit.model.pod import Colocation, SelectorSite
from podfit.model.record import Record, field
from podfit.model.span import Value
from podfit.syntax.transform import build, merge, picked, updated
from podfit.syntax.tree import Node
from podfit.workloads.displaced import lost_keys
from podfit.workloads.draft import Draft, Product
from podfit.workloads.tekton.context import TektonContext, TektonDefinition
from podfit.workloads.tekton.helpers import Helper, has_native_sidecars, helpers_of
from podfit.workloads.tekton.restrictions import script_limits, unfilled_placement, windows_limits
from podfit.workloads.tekton.steps import Step, steps_of
from podfit.workloads.tekton.templates import FIELDS, PodTemplate
from podfit.workloads.tekton.variables import Values, VariableScope, with_defaults

_METADATA = ("labels", "annotations")


class TaskRun(Record):
    name: str
    anchor: Node
    task: TektonDefinition
    template: PodTemplate
    # What overrides parts of the Task: a TaskRun's spec, or an entry of taskRunSpecs.
    overrides: Node
    given: Values = field(default_factory=dict)
    # A Pipeline's parameters, which reach the steps of an inline Task but not its pod template.
    propagated: Values = field(default_factory=dict)
    # The names of the workspaces that it binds. None: a Task on its own, for which all count as bound.
    bound: frozenset[str] | None = None
    # Labels and annotations that the pod gets besides the Task's; the last wins.
    metadata: tuple[Node, ...] = ()
    site: SelectorSite | None = None
    colocations: tuple[Colocation, ...] = ()
    # The templates that its own outranks, other than the default.
    beneath: tuple[Node, ...] = ()
    # In place of the usual way to the parameters of the steps.
    scope: VariableScope | None = None


def task_pod(run: TaskRun) -> Iterator[Product]:
    task, trail = run.task, run.task.trail
    tekton = trail.tekton
    if not (task.spec or _placement_matters(run)):
        return
    declared = task.spec["params"] or task.spec["inputs"]["params"]
    scope = run.scope or VariableScope(with_defaults(declared, {**run.propagated, **run.given}))
    steps = yield from steps_of(task, scope, run.bound)
    written = run.template.node
    template = picked(written, filter(written.__contains__, FIELDS))
    if template.entries and tekton.has("template-parameters"):
        template = VariableScope(with_defaults(declared, run.given)).fill(template)
    metadata = _pod_metadata((task.metadata, *run.metadata))

    # A Task that a Pipeline only refers to answers for itself.
    if not trail.is_definition or trail.here is trail.owner:
        yield from script_limits(steps, tekton)
        yield from windows_limits(steps, template, metadata, trail)
    if task.spec:
        yield from unfilled_placement(template, trail)

    helpers = list(helpers_of(task.spec, steps, run.overrides["debug"], run.anchor, tekton))
    volumes = [*scope.fill(task.spec["volumes"]).items, *template["volumes"].items]
    spec = updated(template, {**_containers(run, steps, helpers), "volumes": build(volumes, run.anchor)})
    lost = lost_keys(template, *run.beneath, tekton.default_template)
    to_actions = (label for step in steps for label in step.trail.labels)
    yield Draft(
        run.name,
        trail.owner,
        run.anchor,
        spec,
        metadata,
        trail=tuple(dict.fromkeys((*lost, *trail.labels, *to_actions))),
        site=run.site,
        injections={helper.name: helper.injection for helper in helpers},
        runs={helper.name: helper.runs for helper in helpers if helper.runs},
        is_definition=trail.is_definition,
        declared_platforms=_claim(trail) if trail.is_definition else None,
        colocations=run.colocations,
        runtime_unknowns=run.template.runtime_unknowns,
    )


def _placement_matters(run: TaskRun) -> bool:
    """Of a Task that cannot be seen, only the placement that its run gives it can be judged."""
    trail, template = run.task.trail, run.template.node
    placed = any(template[name] for name in ("nodeSelector", "affinity", "runtimeClassName"))
    return not trail.is_definition and (placed or bool(trail.context.cluster.require_selector))


def _containers(run: TaskRun, steps: Sequence[Step], helpers: Sequence[Helper]) -> Mapping[str, Node]:
    init = [helper.container for helper in helpers if helper.is_init]
    main = [step.container(_resources(run.overrides, step)) for step in steps if not step.is_sidecar]
    sidecars = [step.container(_resources(run.overrides, step)) for step in steps if step.is_sidecar]
    sidecars += [helper.container for helper in helpers if not helper.is_init]
    main = main or [build({"name": "steps"}, run.anchor)]
    if has_native_sidecars(run.task.trail.tekton):
        init += [updated(sidecar, {"restartPolicy": "Always"}) for sidecar in sidecars]
    else:
        main += sidecars
    return {"initContainers": build(init, run.anchor), "containers": build(main, run.anchor)}


def _resources(overrides: Node, step: Step) -> Node:
    if not overrides:
        return overrides
    role = "sidecar" if step.is_sidecar else "step"
    entry = (overrides[f"{role}Specs"] or overrides[f"{role}Overrides"]).named(step.written["name"].text)
    own = entry["computeResources"] or entry["resources"]
    return own if own or step.is_sidecar else overrides["computeResources"]


def _pod_metadata(levels: Sequence[Node]) -> Node:
    given = [picked(level, _METADATA) for level in levels if "labels" in level or "annotations" in level]
    return reduce(merge, given) if given else picked(levels[0], ())


def _claim(trail: TektonContext) -> Value | None:
    annotation = trail.owner.node["metadata"]["annotations"]["tekton.dev/platforms"]
    return annotation.value if annotation.text else None
