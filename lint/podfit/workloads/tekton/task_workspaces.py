"""Works out which of a PipelineRun's workspaces each of its tasks is bound to."""

import re
from collections.abc import Iterator, Mapping

from podfit.syntax.transform import picked, updated
from podfit.syntax.tree import Node
from podfit.workloads.tekton.installation import TektonInstallation
from podfit.workloads.tekton.steps import texts_with_variables
from podfit.workloads.tekton.variables import VariableScope

_WORKSPACE_VARIABLE = re.compile(r"\$\(workspaces\.([\w-]+)\.")
_SEARCHED_FIELDS = ("script", "command", "args", "workingDir", "env", "params")


def bound_workspaces(
    task: Node, bindings: Mapping[str, Node], propagated: VariableScope, tekton: TektonInstallation
) -> dict[str, str]:
    """Map the task's name for each workspace that it binds to the run's name for it.

    An inline Task is also bound to those that its variables name, once `propagated` is filled into it.
    """
    if not bindings:
        return {}
    run_names = {
        binding["name"].text: binding["workspace"].text or binding["name"].text
        for binding in task["workspaces"].items
    }
    if "taskSpec" in task and tekton.has("propagated-workspaces"):
        for name in _workspaces_in_variables(task["taskSpec"], propagated):
            run_names.setdefault(name, name)
    return {name: run_name for name, run_name in run_names.items() if run_name in bindings}


def child_binding(binding: Node, name: Node) -> Node:
    """Return the binding that a child PipelineRun gets under `name`. A template is a claim by then."""
    if not binding["volumeClaimTemplate"]:
        return updated(binding, {"name": name})
    claim = {"claimName": f"the claim of workspace {binding['name'].text}"}
    return updated(
        binding, {"name": name, "persistentVolumeClaim": binding["persistentVolumeClaim"] or claim}
    )


def _workspaces_in_variables(task_spec: Node, scope: VariableScope) -> Iterator[str]:
    for container in (*task_spec["steps"].items, *task_spec["sidecars"].items, task_spec["stepTemplate"]):
        for text in texts_with_variables(scope.fill(picked(container, _SEARCHED_FIELDS))):
            yield from _WORKSPACE_VARIABLE.findall(text)
