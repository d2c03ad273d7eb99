"""A Task's steps and sidecars, once StepActions, the stepTemplate and variables are applied."""

from collections.abc import Generator, Iterator
from typing import Literal

from podfit.model.observation import Unresolved
from podfit.model.record import Record, replace
from podfit.syntax.transform import build, merge, picked, updated
from podfit.syntax.tree import Map, Node
from podfit.workloads.tekton.context import TektonContext, TektonDefinition
from podfit.workloads.tekton.references import follow
from podfit.workloads.tekton.variables import VariableScope, scalars, starts_unknown, with_defaults

_FILLED = ("image", "command", "args", "workingDir", "volumeMounts")
_KEPT = ("securityContext", "volumeDevices", "resources", "computeResources")
_WINDOWS_MARK = "#!win"
# A chain of defaults that name one another is followed this far.
_DEFAULT_PASSES = 4


class Script(Record):
    key: Node
    # "unknown": its start is only known at run time.
    kind: Literal["windows", "other", "unknown"]
    interpreter: tuple[str, ...]
    # Its start is in the text itself, where Tekton's webhook sees it.
    literal: bool


class Step(Record):
    """A step or a sidecar."""

    # The container's.
    name: str
    # The fields of a container that matter here, filled in.
    fields: Node
    # As the Task has it, and as its StepAction does; the same where it has none.
    written: Node
    action: Node
    script: Script | None
    trail: TektonContext
    is_sidecar: bool = False

    def container(self, resources: Node) -> Node:
        """`resources` is what the run asks for in place of the Task's."""
        fields = self.fields
        changes: dict[str, Node | None] = {"name": build(self.name, self.written["name"] or self.written)}
        if resources or "computeResources" in fields:
            changes["resources"] = merge(fields["computeResources"] or fields["resources"], resources)
            changes["computeResources"] = None
        if self.script:
            changes["command"] = build(self.script.interpreter, self.script.key)
        return updated(fields, changes)


def steps_of(
    task: TektonDefinition, scope: VariableScope, bound: frozenset[str] | None
) -> Generator[Unresolved, None, list[Step]]:
    """Steps, then sidecars. `bound` names the workspaces that the run binds; None stands for all."""
    template = _fields(task.spec["stepTemplate"], scope)
    steps = []
    for position, written in enumerate(_mappings(task.spec["steps"])):
        action, own_scope, trail = written, scope, task.trail
        if written["ref"]:
            found = yield from follow(written["ref"], "StepAction", scope, trail)
            action, trail = found.spec, found.trail
            own_scope = action_scope(action, scope.arguments(written["params"]))
        fields = _fields(action, own_scope)
        if action is not written:
            fields = merge(picked(written, ("volumeDevices", "resources", "computeResources")), fields)
            if not fields["volumeMounts"]:
                fields = merge(fields, picked(_fields(written, scope), ("volumeMounts",)))
        if action and template.entries:
            fields = merge(template, fields)
        fields = _with_workspace_paths(fields, task.spec, written, bound)
        name = f"step-{written['name'].text or f'unnamed-{position}'}"
        steps.append(Step(name, fields, written, action, _script(action, own_scope, trail), trail))
    for position, written in enumerate(_mappings(task.spec["sidecars"])):
        name = f"sidecar-{written['name'].text or f'unnamed-{position}'}"
        script = _script(written, scope, task.trail)
        steps.append(Step(name, _fields(written, scope), written, written, script, task.trail, True))
    return steps


def action_scope(action: Node, given: dict[str, Node]) -> VariableScope:
    """A StepAction's parameters. Unlike a Task's, its defaults may name other parameters."""
    values = with_defaults(action["params"], given)
    for _ in range(_DEFAULT_PASSES):
        scope = VariableScope(values)
        further = {name: value if name in given else scope.fill(value) for name, value in values.items()}
        if further == values:
            break
        values = further
    return VariableScope(values)


def texts_with_variables(container: Node) -> Iterator[str]:
    """Where Tekton looks for the variables that a step uses."""
    for name, value in container.entries.items():
        if name in ("script", "command", "args", "workingDir", "env", "params"):
            yield from (scalar.text for scalar in scalars(value))


def _mappings(items: Node) -> list[Node]:
    return [item for item in items.items if isinstance(item, Map)]


def _fields(container: Node, scope: VariableScope) -> Node:
    """An empty string counts as unset, and so lets the stepTemplate through."""
    entries = container.entries
    present = [name for name in (*_FILLED, *_KEPT) if name in entries]
    fields = picked(
        container, (name for name in present if entries[name].text or entries[name].kind != "string")
    )
    changes = {
        name: result
        for name, value in fields.entries.items()
        if name in _FILLED and (result := scope.fill(value)) is not value
    }
    return updated(fields, changes) if changes else fields


def _with_workspace_paths(fields: Node, task: Node, step: Node, bound: frozenset[str] | None) -> Node:
    """A pass of its own, because a parameter's value may name a workspace too."""
    directory = fields["workingDir"]
    if "$(workspaces." not in directory.text:
        return fields
    paths = {name: build(f"/workspace/{name}", directory) for name in bound or ()}
    for declared in task["workspaces"].items:
        name = declared["name"].text
        if declared["optional"].is_true and bound is not None and name not in bound:
            paths[name] = build("", directory)
        else:
            mount = step["workspaces"].named(name)["mountPath"] or declared["mountPath"]
            paths[name] = build(mount.text or f"/workspace/{name}", directory)
    scope = VariableScope(variables={f"workspaces.{name}.path": path for name, path in paths.items()})
    return updated(fields, {"workingDir": scope.fill(directory)})


def _script(container: Node, scope: VariableScope, trail: TektonContext) -> Script | None:
    text = container["script"].text
    literal = not starts_unknown(text.lstrip())
    # A caller may pass any script, so a default says nothing about a Task on its own.
    if not (literal or trail.is_definition):
        text = scope.fill(container["script"]).text
    if not text:
        return None
    first_line = text.lstrip().partition("\n")[0]
    script = Script(container.key("script"), "other", ("/bin/sh",), literal)
    if starts_unknown(first_line):
        return replace(script, kind="unknown", interpreter=(first_line,))
    if first_line.startswith(_WINDOWS_MARK):
        return replace(script, kind="windows", interpreter=tuple(first_line.split()[1:]) or ("cmd.exe",))
    if first_line.startswith("#!") and (words := first_line[2:].split()):
        return replace(script, interpreter=tuple(words))
    return script
