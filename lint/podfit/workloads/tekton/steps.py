"""Resolves a Task's steps and sidecars, by applying StepActions, the stepTemplate and variables."""

from collections.abc import Generator, Iterator
from typing import Literal

from podfit.model.observation import Unresolved
from podfit.model.record import Record, replace
from podfit.syntax.transform import build, merge, picked, updated
from podfit.syntax.tree import Map, Node
from podfit.workloads.tekton.context import TektonContext, TektonDefinition
from podfit.workloads.tekton.references import follow_reference
from podfit.workloads.tekton.variables import (
    Values,
    VariableScope,
    scalars,
    starts_with_runtime_value,
    with_defaults,
)

# Rules look only at these fields of a container. Variables are filled into the first group.
_FILLED_FIELDS = ("image", "command", "args", "workingDir", "volumeMounts")
_VERBATIM_FIELDS = ("securityContext", "volumeDevices", "resources", "computeResources")
_WINDOWS_SHEBANG = "#!win"
# A chain of parameter defaults that refer to one another is followed this far.
_MAX_DEFAULT_PASSES = 4


class Script(Record):
    """The `script` field of a step or sidecar."""

    key: Node
    # The kind is "unknown" if the script's first line is only known at run time.
    kind: Literal["windows", "other", "unknown"]
    interpreter: tuple[str, ...]
    # A literal script does not start with a variable, so Tekton's webhook sees its first line.
    is_literal: bool
    text: Node


class Step(Record):
    """A step or a sidecar."""

    container_name: str
    # These are the container's fields, with variables filled in.
    fields: Node
    # This is the step as the Task has it.
    written: Node
    # This is the spec of the step's StepAction. A step that refers to none is its own action.
    action: Node
    script: Script | None
    context: TektonContext
    is_sidecar: bool = False

    def container(self, run_resources: Node) -> Node:
        """Return the step as a pod's container. `run_resources` override the step's own resources."""
        fields = self.fields
        name = build(self.container_name, self.written["name"] or self.written)
        changes: dict[str, Node | None] = {"name": name}
        if run_resources or "computeResources" in fields:
            changes["resources"] = merge(fields["computeResources"] or fields["resources"], run_resources)
            changes["computeResources"] = None
        if self.script:
            changes["command"] = build(self.script.interpreter, self.script.key)
            changes["source"] = self.script.text
        return updated(fields, changes)


def resolve_steps(
    task: TektonDefinition, scope: VariableScope, bound_workspaces: frozenset[str] | None
) -> Generator[Unresolved, None, list[Step]]:
    """Return the task's steps and then its sidecars, and yield each StepAction that cannot be found.

    `bound_workspaces` names the workspaces that the run binds. None means that it binds them all.
    """
    step_template = _container_fields(task.spec["stepTemplate"], scope)
    steps = []
    for position, written in enumerate(_mappings_in(task.spec["steps"])):
        action, action_scope, context = written, scope, task.context
        if written["ref"]:
            step_action = yield from follow_reference(written["ref"], "StepAction", scope, context)
            action, context = step_action.spec, step_action.context
            action_scope = step_action_scope(action, scope.fill_params(written["params"]))
        fields = _container_fields(action, action_scope)
        if action is not written:
            fields = _with_referring_step(fields, written, scope)
        # A StepAction that was not found may set any field, so the stepTemplate says nothing about it.
        if action and step_template.entries:
            fields = merge(step_template, fields)
        steps.append(
            Step(
                container_name=_container_name("step", written, position),
                fields=_with_workspace_paths(fields, task.spec, written, bound_workspaces),
                written=written,
                action=action,
                script=_read_script(action, action_scope, context),
                context=context,
            )
        )
    for position, written in enumerate(_mappings_in(task.spec["sidecars"])):
        steps.append(
            Step(
                container_name=_container_name("sidecar", written, position),
                fields=_container_fields(written, scope),
                written=written,
                action=written,
                script=_read_script(written, scope, task.context),
                context=task.context,
                is_sidecar=True,
            )
        )
    return steps


def step_action_scope(action: Node, params: Values) -> VariableScope:
    """Return a StepAction's parameters. Unlike a Task's, its defaults may refer to other parameters."""
    values = with_defaults(action["params"], params)
    for _ in range(_MAX_DEFAULT_PASSES):
        scope = VariableScope(values)
        filled = {name: value if name in params else scope.fill(value) for name, value in values.items()}
        if filled == values:
            break
        values = filled
    return VariableScope(values)


def texts_with_variables(container: Node) -> Iterator[str]:
    """Yield the texts in which Tekton looks for the variables that a step uses."""
    for field, value in container.entries.items():
        if field in ("script", "command", "args", "workingDir", "env", "params"):
            yield from (scalar.text for scalar in scalars(value))


def _mappings_in(sequence: Node) -> list[Node]:
    return [item for item in sequence.items if isinstance(item, Map)]


def _container_name(prefix: str, written: Node, position: int) -> str:
    name = written["name"].text or f"unnamed-{position}"
    return f"{prefix}-{name}"


def _container_fields(container: Node, scope: VariableScope) -> Node:
    """Return the fields that rules look at, with variables filled in."""
    entries = container.entries
    # An empty string counts as unset, so that the stepTemplate's value applies.
    set_fields = [
        name
        for name in (*_FILLED_FIELDS, *_VERBATIM_FIELDS)
        if name in entries and (entries[name].text or entries[name].kind != "string")
    ]
    fields = picked(container, set_fields)
    changes = {
        name: filled
        for name, value in fields.entries.items()
        if name in _FILLED_FIELDS and (filled := scope.fill(value)) is not value
    }
    return updated(fields, changes) if changes else fields


def _with_referring_step(action_fields: Node, step: Node, scope: VariableScope) -> Node:
    """Add to a StepAction's fields those that the step which refers to it may still set."""
    fields = merge(picked(step, ("volumeDevices", "resources", "computeResources")), action_fields)
    if fields["volumeMounts"]:
        return fields
    return merge(fields, picked(_container_fields(step, scope), ("volumeMounts",)))


def _with_workspace_paths(
    fields: Node, task_spec: Node, step: Node, bound_workspaces: frozenset[str] | None
) -> Node:
    """Fill `$(workspaces.NAME.path)` into workingDir. It comes last, since a parameter may hold one too."""
    working_dir = fields["workingDir"]
    if "$(workspaces." not in working_dir.text:
        return fields
    paths = {name: f"/workspace/{name}" for name in bound_workspaces or ()}
    for declaration in task_spec["workspaces"].items:
        name = declaration["name"].text
        is_bound = bound_workspaces is None or name in bound_workspaces
        if declaration["optional"].is_true and not is_bound:
            paths[name] = ""
        else:
            mount_path = step["workspaces"].named(name)["mountPath"] or declaration["mountPath"]
            paths[name] = mount_path.text or f"/workspace/{name}"
    variables = {f"workspaces.{name}.path": build(path, working_dir) for name, path in paths.items()}
    return updated(fields, {"workingDir": VariableScope(variables=variables).fill(working_dir)})


def _read_script(container: Node, scope: VariableScope, context: TektonContext) -> Script | None:
    text = container["script"].text
    is_literal = not starts_with_runtime_value(text.lstrip())
    # A run may pass any script, so a parameter's default says nothing about a Task that is judged alone.
    if not (is_literal or context.is_definition):
        text = scope.fill(container["script"]).text
    if not text:
        return None
    first_line = text.lstrip().partition("\n")[0]
    source = _script_text(container["script"], scope)
    script = Script(container.key("script"), "other", ("/bin/sh",), is_literal, source)
    if starts_with_runtime_value(first_line):
        return replace(script, kind="unknown", interpreter=(first_line,))
    if first_line.startswith(_WINDOWS_SHEBANG):
        return replace(script, kind="windows", interpreter=tuple(first_line.split()[1:]) or ("cmd.exe",))
    if first_line.startswith("#!") and (words := first_line[2:].split()):
        return replace(script, interpreter=tuple(words))
    return script


def _script_text(script: Node, scope: VariableScope) -> Node:
    """Fill in a script only if it downloads a program. Runs that differ in other scripts stay one pod."""
    if "curl" in script.text or "wget" in script.text:
        from podfit.images.downloads import downloads_run

        filled = scope.fill(script)
        return filled if downloads_run(filled.text) else script
    return script
