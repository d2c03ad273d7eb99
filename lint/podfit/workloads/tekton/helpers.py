"""The containers that Tekton adds to a task's pod."""

import posixpath
from collections.abc import Iterator, Sequence

from podfit.model.pod import Injection
from podfit.model.record import Record, replace
from podfit.model.span import has_placeholder
from podfit.syntax.transform import build
from podfit.syntax.tree import Node
from podfit.workloads.tekton.installation import TektonInstallation
from podfit.workloads.tekton.steps import Step, texts_with_variables

_LINUX_ONLY = ("shell", "sidecarlogresults")
_PROGRAMS = {"shell": "sh", "workingdirinit": "workingdirinit"}


class Helper(Record):
    name: str
    container: Node
    injection: Injection
    runs: frozenset[str]
    is_init: bool = True


def helper(
    tekton: TektonInstallation,
    name: str,
    image_name: str,
    at: Node,
    title: str,
    purpose: str,
    advice: str = "",
) -> Helper:
    """A container that runs the helper image `image_name`. `purpose` ends "Tekton adds IMAGE ..."."""
    image, sources = tekton.images.get(image_name, ("", ()))
    only_os = "linux" if image_name in _LINUX_ONLY else "windows" if image_name == "shell-win" else ""
    why = f"{tekton.title} adds {image.partition('@')[0] or 'a container'} {purpose}"
    container = build({"name": name, "image": image} if image else {"name": name}, at)
    runs = frozenset((_PROGRAMS[image_name],) if image_name in _PROGRAMS else ())
    injection = Injection(title, why, advice, only_os, sources=sources, controller="tekton")
    return Helper(name, container, injection, runs)


def helpers_of(
    task: Node, steps: Sequence[Step], debug: Node, at: Node, tekton: TektonInstallation
) -> Iterator[Helper]:
    """In the order in which they start. `debug` is the TaskRun's field of that name."""
    names = ["place-tools" if tekton.has("place-tools") else "prepare"]
    for name in (*names, "step-init") if tekton.has("step-init") else names:
        yield helper(tekton, name, "entrypoint", at, "Tekton's entrypoint", "to this pod")
    yield from _script_placer(steps, debug, tekton)
    yield from _directory_maker(steps, tekton)
    yield from _results_sidecar(task, steps, tekton)
    if not has_native_sidecars(tekton) and any(step.is_sidecar for step in steps):
        # Not a container of its own: the image that each sidecar is switched to.
        title, purpose = "Tekton's nop image", "in place of each sidecar, to stop it"
        yield replace(
            helper(tekton, "stop-sidecars", "nop", task.key("sidecars"), title, purpose), is_init=False
        )


def has_native_sidecars(tekton: TektonInstallation) -> bool:
    return tekton.has("native-sidecars") and tekton.flags["enable-kubernetes-sidecar"].is_on


def _script_placer(steps: Sequence[Step], debug: Node, tekton: TektonInstallation) -> Iterator[Helper]:
    keys = {step.script.kind: step.script.key for step in reversed(steps) if step.script}
    name, title, purpose = "place-scripts", "Tekton's place-scripts container", "to write this script"
    supported = tekton.has("windows-scripts")
    if supported and "windows" in keys:
        advice = "on Linux, remove #!win; on Windows, use command, or set a -shell-image-win that fits"
        yield helper(tekton, name, "shell-win", keys["windows"], title, f"{purpose}, by its #!win", advice)
    elif supported and "unknown" in keys:
        yield helper(tekton, name, "", keys["unknown"], title, purpose)
    elif keys:
        advice = (
            "on Windows, start the script with #!win, which needs enable-api-fields: alpha, or use command"
            if supported
            else f"on Windows, use command in place of script: {tekton.title} does not know #!win"
        )
        yield helper(tekton, name, "shell", min(keys.values(), key=_position), title, purpose, advice)
    elif tekton.alpha and (debug["breakpoint"].items or debug["breakpoints"].entries):
        advice = "on Windows, remove the breakpoints"
        yield helper(tekton, name, "shell", debug, title, "to write the debug scripts", advice)


def _position(node: Node) -> int:
    return node.start


def _directory_maker(steps: Sequence[Step], tekton: TektonInstallation) -> Iterator[Helper]:
    for step in steps:
        if not step.is_sidecar and _must_be_made(step.fields["workingDir"].text):
            image = "workingdirinit" if tekton.has("workingdirinit-image") else "shell"
            title, at = "Tekton's working-dir-initializer", step.fields.key("workingDir")
            advice = "remove workingDir, and change directory in the step itself"
            yield helper(
                tekton, "working-dir-initializer", image, at, title, "to create this directory", advice
            )
            return


def _must_be_made(directory: str) -> bool:
    """The controller runs on Linux, so to it `C:\\src` is a relative path."""
    if not directory or has_placeholder(directory[0]):
        return False
    return not directory.startswith("/") or posixpath.normpath("/" + directory.lstrip("/")).startswith(
        "/workspace/"
    )


def _results_sidecar(task: Node, steps: Sequence[Step], tekton: TektonInstallation) -> Iterator[Helper]:
    flag = tekton.flags["results-from"]
    if flag.value != "sidecar-logs" or not tekton.has("results-sidecar"):
        return
    causes = [task.key("results")] if task["results"].items else []
    if not causes and tekton.has("artifacts-sidecar"):
        causes = [step.written for step in steps if not step.is_sidecar and _writes_artifacts(step)]
    if causes:
        name, title = "sidecar-tekton-log-results", "Tekton's results sidecar"
        added = helper(tekton, name, "sidecarlogresults", causes[0], title, "to collect these results")
        injection = replace(
            added.injection,
            advice="set Tekton's results-from to termination-message, or pass the data through a workspace",
            assumed=flag.assumed,
            sources=(*flag.sources, *added.injection.sources),
        )
        yield replace(added, injection=injection, is_init=False)


def _writes_artifacts(step: Step) -> bool:
    return any("$(step.artifacts.path)" in text for text in texts_with_variables(step.action))
