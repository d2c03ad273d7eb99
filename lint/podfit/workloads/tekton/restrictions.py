"""What Tekton cannot do with a task, on any node."""

from collections.abc import Iterator, Sequence

from podfit.model.observation import ControllerLimit, Misplaced
from podfit.syntax.tree import Node
from podfit.workloads.tekton.context import TektonContext
from podfit.workloads.tekton.installation import TektonInstallation
from podfit.workloads.tekton.steps import Step
from podfit.workloads.tekton.variables import unfilled_parameter

_HERMETIC = "experimental.tekton.dev/execution-mode"


def unless_assumed(advice: str, assumed: str) -> str:
    return (
        f"{advice}; this rests on an assumed setting, so set {assumed} in podfit.yaml" if assumed else advice
    )


def script_limits(steps: Sequence[Step], tekton: TektonInstallation) -> Iterator[ControllerLimit]:
    scripts = [(step, step.script) for step in steps if step.script]
    windows = [(step, script) for step, script in scripts if script.kind == "windows"]
    if not (windows and tekton.has("windows-scripts")):
        return
    if not tekton.alpha:
        gate = tekton.flags["enable-api-fields"]
        # The webhook checks steps as written. Others get past it, to a pod with no shell image.
        refused = [(step, script) for step, script in windows if script.literal and not step.is_sidecar]
        step, script = (refused or windows)[0]
        symptom = 'windows script support requires "enable-api-fields" feature gate to be "alpha" but it is '
        yield step.trail.remark(
            ControllerLimit(
                script.key.span,
                f"a #!win script needs enable-api-fields: alpha, and {tekton.title} has {gate.value}",
                unless_assumed("set that feature flag, or use command in place of script", gate.assumed),
                f'{symptom}"{gate.value}"' if refused else "",
                certain=bool(refused) and not gate.assumed,
                related=gate.sources,
            )
        )
    for step, script in scripts:
        if script.kind == "other":
            yield step.trail.remark(
                ControllerLimit(
                    script.key.span,
                    "this script lacks #!win but another in the Task has it, and PowerShell must write both",
                    "start every script of the Task with #!win, or move this one to a Task of its own",
                    certain=False,
                    related=(windows[0][1].key.label("this one starts with #!win"),),
                )
            )
            return


def windows_limits(
    steps: Sequence[Step], template: Node, metadata: Node, trail: TektonContext
) -> Iterator[ControllerLimit]:
    """What the entrypoint lacks on Windows, for a task that can only run there."""
    tekton = trail.tekton
    has_script = any(step.script and step.script.kind == "windows" for step in steps)
    if not (has_script or template["nodeSelector"]["kubernetes.io/os"].text == "windows"):
        return
    for step in steps if tekton.has("step-output-files") else ():
        for name in ("stdoutConfig", "stderrConfig"):
            if step.written[name]["path"].text:
                yield trail.remark(
                    ControllerLimit(
                        step.written.key(name).span,
                        f"Tekton's entrypoint does not support {name} on Windows",
                        "redirect the output in the step itself",
                        "step.StdoutPath and step.StderrPath not supported on Windows",
                    )
                )
    mode = metadata["annotations"][_HERMETIC]
    if mode.text == "hermetic" and tekton.alpha:
        problem = "Tekton's hermetic mode is implemented only for Linux"
        yield trail.remark(ControllerLimit(mode.span, problem, "remove the annotation", certain=False))


def unfilled_placement(template: Node, trail: TektonContext) -> Iterator[Misplaced]:
    """A parameter that is still in a task pod's node selector after Tekton has filled in what it will."""
    value = unfilled_parameter(template["nodeSelector"])
    if value is None:
        return
    if trail.tekton.has("template-parameters"):
        problem = (
            "a pod template is filled in from the task's parameters, and this task has no such parameter"
        )
        advice = "pass the parameter to the task"
    else:
        problem = f"{trail.tekton.title} does not fill in parameters in a pod template"
        advice = "write the value itself, or use a newer Tekton"
    yield trail.remark(Misplaced(value.span, problem, advice, refused=False))
