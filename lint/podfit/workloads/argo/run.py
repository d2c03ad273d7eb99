"""One run of a workflow: its effective spec, and the calls in it that make pods."""

from collections.abc import Iterator, Mapping

from podfit.model.observation import ControllerLimit, Misplaced, Observation, Unresolved
from podfit.model.record import Record
from podfit.model.span import Label, Span
from podfit.syntax.resource import Resource
from podfit.syntax.transform import build, picked, updated
from podfit.syntax.tree import Node
from podfit.workloads.argo.installation import ArgoInstallation, installation
from podfit.workloads.argo.merging import overlaid, overlaid_spec
from podfit.workloads.argo.parameters import Parameters
from podfit.workloads.argo.tags import TagScope
from podfit.workloads.argo.templates import (
    GROUP,
    LIBRARY_KINDS,
    SCHEDULING_FIELDS,
    by_name,
    library_kind,
    written_spec,
)
from podfit.workloads.context import Context
from podfit.workloads.misplaced import PLACEMENT_FIELDS

# What a template's pods keep of their WorkflowTemplate when they are seen with no caller.
_KEPT_ALONE = ("arguments", "templates", "podSpecPatch", "podMetadata")


class Library(Record, eq=False, order=False):
    """The templates among which a plain `template:` name is looked up."""

    title: str
    templates: Mapping[str, Node]
    pod_metadata: Node


class Run(Record):
    owner: Resource
    context: Context
    argo: ArgoInstallation
    # After workflowTemplateRef and workflowDefaults.
    spec: Node
    library: Library
    scope: TagScope
    executor: str
    # The workflow-level podSpecPatch that this release applies to template pods.
    patch: Node
    trail: tuple[Label, ...]
    runtime_unknowns: tuple[Label, ...]
    is_definition: bool

    def span_at_home(self, node: Node, trail: tuple[Label, ...]) -> Span:
        """Where the node is, or else the last reference on the way to it that is in the owner's file."""
        spans = (node.head.span, *(label.span for label in reversed(trail)))
        return next(
            (span for span in spans if span.path in self.owner.owner_files), self.owner.name_node.span
        )


class Call(Record):
    """A template, as one step, task or hook runs it."""

    written: Node
    # After templateDefaults.
    template: Node
    type: str
    # Its name or, if it is inline, its step's.
    anchor: Node
    library: Library
    # For the template's own text. An inline template also sees its parent's inputs and its step's item.
    scope: TagScope
    # For what comes from the boundary and the workflow, which is filled from the template's own inputs.
    pod_scope: TagScope
    # The steps or dag template that calls it; null at the top.
    boundary: Node
    trail: tuple[Label, ...]
    runtime_unknowns: tuple[Label, ...]


def submitted(owner: Resource, context: Context) -> Iterator[Run | Observation]:
    """The run that submitting `owner` starts, unless its workflowTemplateRef leads nowhere."""
    argo, own = context.once(installation), written_spec(owner)
    reference = own["workflowTemplateRef"]
    if not reference:
        yield _run(owner, context, own, owner.trail)
        return
    target = context.resolve(GROUP, (library_kind(reference),), reference["name"], owner)
    if isinstance(target, Unresolved):
        yield target
        return
    yield from _refused_overrides(own, argo)
    inherited = written_spec(target)
    if not (argo.has("patches-in-turn") or own["podSpecPatch"].text) and places(inherited["podSpecPatch"]):
        yield Misplaced(
            reference["name"].span,
            f"{argo.title} does not apply the podSpecPatch of {target.title} to a workflow that refers to it",
            "repeat the patch here, or move it to the templates",
            refused=False,
            related=(inherited.key("podSpecPatch").label("the patch"),),
        )
    trail = (*owner.trail, reference["name"].label(f"runs {target.title}"))
    yield _run(owner, context, overlaid_spec(inherited, own), trail)


def alone(owner: Resource, context: Context) -> Run:
    """The setting of templates that nothing is known to run."""
    spec = written_spec(owner)
    if owner.kind in LIBRARY_KINDS:
        # A templateRef leaves the rest behind.
        defaults = picked(spec["templateDefaults"], ("container", "script"))
        spec = updated(picked(spec, _KEPT_ALONE), {"templateDefaults": defaults})
    return _run(owner, context, spec, owner.trail, is_definition=True)


def places(patch: Node) -> bool:
    """Whether the text of a podSpecPatch bears on placement."""
    return any(name in patch.text for name in PLACEMENT_FIELDS)


def _run(
    owner: Resource, context: Context, spec: Node, trail: tuple[Label, ...], is_definition: bool = False
) -> Run:
    argo, own = context.once(installation), written_spec(owner)
    defaults = argo.config["workflowDefaults"]
    spec = overlaid_spec(_spec_of_defaults(defaults), spec)
    if not argo.has("template-defaults"):
        spec = updated(spec, {"templateDefaults": None})
    metadata = overlaid(defaults["metadata"], overlaid(_metadata(owner), spec["workflowMetadata"]))
    patch = (own if own["workflowTemplateRef"] and not argo.has("patches-in-turn") else spec)["podSpecPatch"]
    return Run(
        owner=owner,
        context=context,
        argo=argo,
        spec=spec,
        library=Library(owner.title, by_name(spec), build(None, spec)),
        scope=Parameters(owner, context).globals(spec, metadata),
        executor=argo.executor(metadata["labels"]),
        patch=patch,
        trail=trail,
        runtime_unknowns=_disputed_defaults(argo),
        is_definition=is_definition,
    )


def _spec_of_defaults(defaults: Node) -> Node:
    return defaults["spec"] if "spec" in defaults or "metadata" in defaults else defaults


def _metadata(owner: Resource) -> Node:
    """That of the Workflow which the object becomes."""
    if owner.kind == "CronWorkflow":
        return owner.node["spec"]["workflowMetadata"]
    return owner.node["metadata"] if owner.kind == "Workflow" else build(None, owner.node)


def _disputed_defaults(argo: ArgoInstallation) -> tuple[Label, ...]:
    message = "the project's ConfigMaps disagree on these defaults; set argo.workflowDefaults"
    specs = map(_spec_of_defaults, argo.disputed.get("workflowDefaults", ()))
    return tuple(
        spec.label(message)
        for spec in specs
        if any(
            places(level["podSpecPatch"]) or any(level[name] for name in SCHEDULING_FIELDS)
            for level in (spec, spec["templateDefaults"])
        )
    )[:1]


def _refused_overrides(own: Node, argo: ArgoInstallation) -> Iterator[ControllerLimit]:
    mode = argo.config["workflowRestrictions"]["templateReferencing"]
    for name in (*SCHEDULING_FIELDS, "podSpecPatch", "templateDefaults"):
        if own[name] and argo.refuses_override(name):
            yield ControllerLimit(
                own.key(name).span,
                f"{argo.title} refuses a workflow that sets {name} over its workflowTemplateRef",
                f"move {name} to the template that it refers to",
                symptom="not permitted when using workflowTemplateRef with templateReferencing restriction",
                certain=argo.version is not None,
                related=(mode.label(f"templateReferencing is {mode.text}"),),
            )
