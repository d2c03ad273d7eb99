"""Finds what keeps the controller from creating a template's pod, whichever node would run it."""

from collections.abc import Iterator

from podfit.model.observation import ControllerLimit
from podfit.model.platform import OS_LABEL, Platform, stable_label
from podfit.model.pod import Lookup
from podfit.model.span import Label, has_placeholder
from podfit.syntax.tree import Node
from podfit.workloads.argo.patches import unparsable_patch
from podfit.workloads.argo.pod_builder import PLUGIN_INIT_PREFIX, PLUGIN_SIDECAR_PREFIX
from podfit.workloads.argo.run import TemplateCall, WorkflowRun
from podfit.workloads.argo.tags import INPUT_PREFIX
from podfit.workloads.argo.template_pods import mounted_volume_names
from podfit.workloads.argo.templates import WORKFLOW_TEMPLATE_KINDS
from podfit.workloads.draft import Draft

_COMMAND_ADVICE = (
    "give the container a command, or list the image under argo.images if the controller's config has it"
)


def entrypoint_lookups(run: WorkflowRun, draft: Draft) -> dict[str, Lookup]:
    """Return, by container name, the entrypoints that the controller must read from a registry."""
    argo = run.argo
    if not argo.has("entrypoint-lookup") or draft.runtime_unknowns:
        return {}
    architecture = "amd64"
    if argo.has("lookup-own-platform"):
        architectures = {controller.architecture for controller in argo.controllers}
        architecture = architectures.pop() if len(architectures) == 1 else ""
    lookup = Lookup(argo.title, Platform("linux", architecture), argo.assumed_setting("images", "images"))
    return {container["name"].text: lookup for container in _containers_without_command(run, draft)}


def controller_limits(run: WorkflowRun, call: TemplateCall, draft: Draft) -> Iterator[ControllerLimit]:
    yield from unparsable_patch(run, call, call.template["podSpecPatch"], call.scope)
    if not run.is_definition:
        yield from unparsable_patch(run, call, run.pod_spec_patch, call.pod_scope)
    if run.is_definition or draft.runtime_unknowns:
        # A caller, or a patch that is only known at run time, may put the problem right.
        return
    yield from _missing_commands(run, call, draft)
    yield from _taken_names(run, call, draft)
    # Whoever submits a WorkflowTemplate may bring the volumes.
    if run.owner.kind not in WORKFLOW_TEMPLATE_KINDS:
        yield from _missing_volumes(run, call)
    yield from _unfilled_boundary_selectors(run, call, draft)
    yield from _linux_only_features(run, call, draft)


def _containers_without_command(run: WorkflowRun, draft: Draft) -> Iterator[Node]:
    """Yield the user's containers whose command is neither in the pod nor in the controller's `images`."""
    images = run.argo.config["images"]
    # The ConfigMap has a mapping here, and podfit.yaml may have a list.
    listed_images = {*images.entries, *(item.text for item in images.items)}
    for container in draft.spec["containers"].items:
        image, command = container["image"].text, container["command"]
        is_injected = draft.key_of(container) in draft.injections
        if image and not (is_injected or command.items or command.text or image in listed_images):
            yield container


def _taken_names(run: WorkflowRun, call: TemplateCall, draft: Draft) -> Iterator[ControllerLimit]:
    """Report a container named like one of Argo's. Argo keeps both, and the API server refuses the pod."""
    names = [item["name"] for key in ("initContainers", "containers") for item in draft.spec[key].items]
    for name in names if draft.namesakes else ():
        if name.span in draft.namesakes and sum(other.text == name.text for other in names) > 1:
            yield ControllerLimit(
                run.span_in_owner(name, call.trail),
                f'{run.argo.title} adds a container called "{name.text}" too, so the pod is refused',
                "give this container another name",
                symptom=f'Duplicate value: "{name.text}"',
                certain=not run.argo.assumed_setting("executor", "containerRuntimeExecutor"),
                related=_label_if_in_other_file(run, name, "the container"),
            )


def _missing_commands(run: WorkflowRun, call: TemplateCall, draft: Draft) -> Iterator[ControllerLimit]:
    argo = run.argo
    if run.executor != "emissary" or argo.has("entrypoint-lookup"):
        return
    assumed = argo.assumed_setting("images", "images")
    assumed = assumed or argo.assumed_setting("executor", "containerRuntimeExecutor")
    for container in _containers_without_command(run, draft):
        image = container["image"]
        if not has_placeholder(image.text):
            yield ControllerLimit(
                run.span_in_owner(image, call.trail),
                f"the emissary executor of {argo.title} cannot start {image.text} without a command",
                f"{_COMMAND_ADVICE}; or set {assumed}" if assumed else _COMMAND_ADVICE,
                symptom="when using the emissary executor you must either explicitly specify the command, "
                "or list the image's command in the index",
                certain=not assumed,
                related=_label_if_in_other_file(run, image, "this container has no command"),
            )


def _missing_volumes(run: WorkflowRun, call: TemplateCall) -> Iterator[ControllerLimit]:
    volumes = (*call.template["volumes"].items, *run.spec["volumes"].items)
    claims = (claim["metadata"] for claim in run.spec["volumeClaimTemplates"].items)
    declared = {call.scope.fill(volume["name"]).text for volume in (*volumes, *claims)}
    for name in mounted_volume_names(call):
        if name.text and name.text not in declared and not any(map(has_placeholder, (name.text, *declared))):
            # This is not certain, since the cluster's workflowDefaults may not be in the project.
            yield ControllerLimit(
                run.span_in_owner(name, call.trail),
                f'template "{call.anchor.text}" mounts the volume "{name.text}", which the workflow lacks',
                "declare it in the template, or in the spec.volumes of the workflow that runs it",
                symptom=f"volume '{name.text}' not found in workflow spec",
                certain=False,
                related=_label_if_in_other_file(run, name, "mounted here"),
            )


def _unfilled_boundary_selectors(
    run: WorkflowRun, call: TemplateCall, draft: Draft
) -> Iterator[ControllerLimit]:
    """Report a selector that the pod inherits from its boundary, with an input that only the boundary has."""
    for key, value in call.boundary["nodeSelector"].entries.items():
        variable = value.text.strip("{} ")
        is_missing_input = variable.startswith(INPUT_PREFIX) and variable not in call.pod_scope.locals
        if is_missing_input and draft.spec["nodeSelector"][key] is value:
            yield ControllerLimit(
                run.span_in_owner(value, call.trail),
                f'Argo fills this selector from the inputs of "{call.anchor.text}", which has no '
                f'"{variable.removeprefix(INPUT_PREFIX)}", so the tag itself becomes the label value',
                f'pass the parameter on to "{call.anchor.text}"',
                certain=False,
                related=(call.anchor.label("this template gets the selector"),),
            )


def _linux_only_features(run: WorkflowRun, call: TemplateCall, draft: Draft) -> Iterator[ControllerLimit]:
    selector = draft.spec["nodeSelector"].entries
    if not any(stable_label(key) == OS_LABEL and value.text == "windows" for key, value in selector.items()):
        return
    span = run.span_in_owner(call.anchor, call.trail)
    related = _label_if_in_other_file(run, call.anchor, "the template")
    if run.executor == "pns":
        problem = "Argo's pns executor needs a shared process namespace, which Windows does not have"
        yield ControllerLimit(span, problem, "use another executor for this workflow", related=related)
    if any(name.startswith((PLUGIN_SIDECAR_PREFIX, PLUGIN_INIT_PREFIX)) for name in draft.injections):
        problem = "Argo does not support artifact plugins on Windows"
        yield ControllerLimit(span, problem, "use a built-in artifact store", certain=False, related=related)


def _label_if_in_other_file(run: WorkflowRun, node: Node, message: str) -> tuple[Label, ...]:
    return () if node.span.path in run.owner.owner_files else (node.label(message),)
