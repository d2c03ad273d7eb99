"""What the controller needs of a template's pod before any node sees it."""

from collections.abc import Iterator

from podfit.model.observation import ControllerLimit
from podfit.model.platform import OS_LABEL, Platform, stable_label
from podfit.model.pod import Lookup
from podfit.model.span import Label, has_placeholder
from podfit.syntax.tree import Node
from podfit.workloads.argo.pods import mounted_names
from podfit.workloads.argo.run import Call, Run
from podfit.workloads.argo.tags import INPUT
from podfit.workloads.argo.templates import LIBRARY_KINDS
from podfit.workloads.draft import Draft

_SET_COMMAND = (
    "give the container a command, or list the image under argo.images if the controller's config has it"
)


def lookups(run: Run, draft: Draft) -> dict[str, Lookup]:
    argo = run.argo
    if not argo.has("entrypoint-lookup") or draft.runtime_unknowns:
        return {}
    architecture = "amd64"
    if argo.has("lookup-own-platform"):
        pinned = {controller.architecture for controller in argo.controllers}
        architecture = pinned.pop() if len(pinned) == 1 else ""
    lookup = Lookup(argo.title, Platform("linux", architecture), argo.assumed("images", "images"))
    return {container["name"].text: lookup for container in _without_entrypoint(run, draft)}


def limits(run: Run, call: Call, draft: Draft) -> Iterator[ControllerLimit]:
    """Nothing is said of a template alone, or of a pod that is in doubt: a caller or a patch may cure it."""
    if not (run.is_definition or draft.runtime_unknowns):
        yield from _missing_commands(run, call, draft)
        if run.owner.kind not in LIBRARY_KINDS:
            # Whoever submits a WorkflowTemplate may bring the volumes.
            yield from _missing_volumes(run, call)
        yield from _unfilled_boundary(run, call, draft)
        yield from _linux_only_features(run, call, draft)


def _without_entrypoint(run: Run, draft: Draft) -> Iterator[Node]:
    index = run.argo.config["images"]
    listed = {*index.entries, *(item.text for item in index.items)}
    for container in draft.spec["containers"].items:
        image = container["image"].text
        injected = container["name"].text in draft.injections
        if image and not (
            injected or container["command"].items or container["command"].text or image in listed
        ):
            yield container


def _missing_commands(run: Run, call: Call, draft: Draft) -> Iterator[ControllerLimit]:
    argo = run.argo
    if run.executor != "emissary" or argo.has("entrypoint-lookup"):
        return
    assumed = argo.assumed("images", "images") or argo.assumed("executor", "containerRuntimeExecutor")
    for image in (container["image"] for container in _without_entrypoint(run, draft)):
        if not has_placeholder(image.text):
            yield ControllerLimit(
                run.span_at_home(image, call.trail),
                f"the emissary executor of {argo.title} cannot start {image.text} without a command",
                f"{_SET_COMMAND}; or set {assumed}" if assumed else _SET_COMMAND,
                symptom="when using the emissary executor you must either explicitly specify the command, "
                "or list the image's command in the index",
                certain=not assumed,
                related=_elsewhere(run, image, "this container has no command"),
            )


def _missing_volumes(run: Run, call: Call) -> Iterator[ControllerLimit]:
    volumes = (*call.template["volumes"].items, *run.spec["volumes"].items)
    claims = (claim["metadata"] for claim in run.spec["volumeClaimTemplates"].items)
    names = {call.scope.fill(volume["name"]).text for volume in (*volumes, *claims)}
    for name in mounted_names(call):
        if name.text and name.text not in names and not any(map(has_placeholder, (name.text, *names))):
            # Only a warning, as the cluster's workflowDefaults may not be in the project.
            yield ControllerLimit(
                run.span_at_home(name, call.trail),
                f'template "{call.anchor.text}" mounts the volume "{name.text}", which the workflow lacks',
                "declare it in the template, or in the spec.volumes of the workflow that runs it",
                symptom=f"volume '{name.text}' not found in workflow spec",
                certain=False,
                related=_elsewhere(run, name, "mounted here"),
            )


def _unfilled_boundary(run: Run, call: Call, draft: Draft) -> Iterator[ControllerLimit]:
    for key, value in call.boundary["nodeSelector"].entries.items():
        name = value.text.strip("{} ")
        if (
            name.startswith(INPUT)
            and name not in call.pod_scope.locals
            and draft.spec["nodeSelector"][key] is value
        ):
            yield ControllerLimit(
                run.span_at_home(value, call.trail),
                f'Argo fills this selector from the inputs of "{call.anchor.text}", which has no '
                f'"{name.removeprefix(INPUT)}", so the tag itself becomes the label value',
                f'pass the parameter on to "{call.anchor.text}"',
                certain=False,
                related=(call.anchor.label("this template gets the selector"),),
            )


def _linux_only_features(run: Run, call: Call, draft: Draft) -> Iterator[ControllerLimit]:
    selector = draft.spec["nodeSelector"].entries
    if not any(stable_label(key) == OS_LABEL and value.text == "windows" for key, value in selector.items()):
        return
    span, related = run.span_at_home(call.anchor, call.trail), _elsewhere(run, call.anchor, "the template")
    if run.executor == "pns":
        problem = "Argo's pns executor needs a shared process namespace, which Windows does not have"
        yield ControllerLimit(span, problem, "use another executor for this workflow", related=related)
    if any(name.startswith(("artifact-plugin-", "init-artifact-")) for name in draft.injections):
        problem = "Argo does not support artifact plugins on Windows"
        yield ControllerLimit(span, problem, "use a built-in artifact store", certain=False, related=related)


def _elsewhere(run: Run, node: Node, message: str) -> tuple[Label, ...]:
    return () if node.span.path in run.owner.owner_files else (node.label(message),)
