"""Resolves a Task's steps and sidecars, by applying StepActions, variables and the stepTemplate."""

from collections.abc import Generator, Iterator
from typing import Literal

from podfit.model.observation import Unresolved
from podfit.model.record import Record, replace
from podfit.syntax.transform import build, merge, picked, updated
from podfit.syntax.tree import Map, Node
from podfit.workloads.tekton.context import TektonContext, TektonDefinition
from podfit.workloads.tekton.parameters import step_action_scope
from podfit.workloads.tekton.references import follow_reference
from podfit.workloads.tekton.variables import VariableScope, is_set, scalars, starts_with_runtime_value

# Rules look only at these fields of a container. Variables are filled into the first group.
_FILLED_FIELDS = ("image", "command", "args", "workingDir", "volumeMounts")
_VERBATIM_FIELDS = ("securityContext", "volumeDevices", "resources", "computeResources")
_WINDOWS_SHEBANG = "#!win"
_ARTIFACTS_PATH = "$(step.artifacts.path)"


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
    # This is the spec of the step's StepAction, or null if that was not found. Any other step is its own.
    action: Node
    script: Script | None
    context: TektonContext
    is_sidecar: bool = False
    # Tekton sees the path of the step's artifacts in it. This is worked out only if a sidecar depends on it.
    writes_artifacts: bool = False

    def container(self, resources: Node) -> Node:
        """Return the step as a pod's container that asks for `resources`."""
        name = build(self.container_name, self.written["name"] or self.written)
        changes: dict[str, Node | None] = {"name": name, "resources": resources, "computeResources": None}
        if self.script:
            changes["command"] = build(self.script.interpreter, self.script.key)
            changes["source"] = self.script.text
        return updated(self.fields, changes)


class StepResolver(Record):
    """Resolves the steps of one run of a Task."""

    task: TektonDefinition
    # This holds all passes over the Task's own text.
    scope: VariableScope
    # This holds only the TaskRun's passes, which also go over what a StepAction brings.
    task_run_scope: VariableScope
    # These are the workspaces that the run binds. None means that it binds them all.
    bound_workspaces: frozenset[str] | None
    # Validating a Pipeline merges the stepTemplate into its inline steps, before any variable is filled in.
    is_inline_in_pipeline: bool

    def resolve(self) -> Generator[Unresolved, None, list[Step]]:
        """Return the task's steps and then its sidecars, and yield each StepAction that cannot be found."""
        spec, context = self.task.spec, self.task.context
        step_template = self._fields(spec["stepTemplate"], self.scope, spec["stepTemplate"])
        steps = []
        for position, written in enumerate(_mappings_in(spec["steps"])):
            steps.append((yield from self._step(written, position, step_template)))
        for position, written in enumerate(_mappings_in(spec["sidecars"])):
            name = _container_name("sidecar", written, position)
            fields = self._fields(written, self.scope, written)
            script = _read_script(written, self.scope, context)
            steps.append(Step(name, fields, written, written, script, context, is_sidecar=True))
        return steps

    def _step(self, written: Node, position: int, step_template: Node) -> Generator[Unresolved, None, Step]:
        action, scope, context = written, self.scope, self.task.context
        if written["ref"]:
            step_action = yield from follow_reference(written["ref"], "StepAction", scope, context)
            action, context = step_action.spec, step_action.context
            scope = step_action_scope(action, scope.fill_params(written["params"]), context.tekton)
            # In a definition, what is left may be a parameter of a Pipeline, which the Task's would hide.
            if not context.is_definition:
                scope = scope.then(self.task_run_scope)
        elif self.is_inline_in_pipeline and self.task.spec["stepTemplate"]:
            action = merge(_set_fields(self.task.spec["stepTemplate"]), _set_fields(written))
        fields = self._fields(action, scope, written)
        if written["ref"]:
            fields = _with_referring_step(fields, self._fields(written, self.scope, written))
        # A StepAction that was not found may set any field, so the stepTemplate says nothing about it.
        if action and step_template.entries:
            fields = merge(step_template, fields)
        return Step(
            container_name=_container_name("step", written, position),
            fields=fields,
            written=written,
            action=action,
            script=_read_script(action, scope, context),
            context=context,
            writes_artifacts=self._writes_artifacts(action, scope, written["name"].text),
        )

    def _fields(self, container: Node, scope: VariableScope, step: Node) -> Node:
        """Return the fields that rules look at, filled in. `step` may have its own workspace paths."""
        fields = {name: scope.fill(container[name]) for name in _FILLED_FIELDS if name in container}
        # The paths come last, since a parameter may hold one too.
        if "workingDir" in fields and "$(workspaces." in fields["workingDir"].text:
            fields["workingDir"] = self._workspace_paths(step, fields["workingDir"]).fill(
                fields["workingDir"]
            )
        return _set_fields(updated(picked(container, (*_FILLED_FIELDS, *_VERBATIM_FIELDS)), fields))

    def _workspace_paths(self, step: Node, at: Node) -> VariableScope:
        bound = self.bound_workspaces
        paths = {name: f"/workspace/{name}" for name in bound or ()}
        for declaration in self.task.spec["workspaces"].items:
            name, mount_path = declaration["name"].text, declaration["mountPath"]
            if self.task.context.tekton.has("mount-path-parameters"):
                mount_path = self.scope.fill(mount_path)
            own_path = step["workspaces"].named(name)["mountPath"]
            is_absent = declaration["optional"].is_true and bound is not None and name not in bound
            paths[name] = "" if is_absent else own_path.text or mount_path.text or f"/workspace/{name}"
        variables = {f"workspaces.{name}.path": build(path, at) for name, path in paths.items()}
        return VariableScope(variables=variables)

    def _writes_artifacts(self, action: Node, scope: VariableScope, step_name: str) -> bool:
        """Whether the pod's builder finds the variable, or the path that it stands for, in the merged step.

        The variable is filled into the step but not into the stepTemplate. In a step with no name it becomes
        another path than the one that the builder looks for.
        """
        if self.task.context.tekton.flags["results-from"].value != "sidecar-logs":
            return False
        own = _set_fields(scope.fill(picked(action, ("script", "command", "args", "env"))))
        path = f"/tekton/steps/step-{step_name}/artifacts/provenance.json"
        if step_name and any(_ARTIFACTS_PATH in text or path in text for text in texts_with_variables(own)):
            return True
        template = self.scope.fill(self.task.spec["stepTemplate"])
        inherited = [
            *(word for name in ("command", "args") if name not in own for word in template[name].items),
            *(entry["value"] for entry in template["env"].items if not own["env"].named(entry["name"].text)),
        ]
        return any(_ARTIFACTS_PATH in value.text for value in inherited)


def texts_with_variables(container: Node, *, with_params: bool = True) -> Iterator[str]:
    """Yield the texts in which Tekton looks for the variables that a step uses."""
    for field in ("script", "command", "args", "workingDir", "env", *(("params",) if with_params else ())):
        if field in container:
            yield from (scalar.text for scalar in scalars(container[field]))


def _mappings_in(sequence: Node) -> list[Node]:
    return [item for item in sequence.items if isinstance(item, Map)]


def _container_name(prefix: str, written: Node, position: int) -> str:
    name = written["name"].text or f"unnamed-{position}"
    return f"{prefix}-{name}"


def _set_fields(container: Node) -> Node:
    """Drop the empty fields, so that the stepTemplate's apply."""
    return picked(container, [name for name, value in container.entries.items() if is_set(value)])


def _with_referring_step(action_fields: Node, step_fields: Node) -> Node:
    """Add to a StepAction's fields those that the step which refers to it may still set."""
    names = ["volumeDevices", "resources", "computeResources"]
    if not action_fields["volumeMounts"]:
        names.append("volumeMounts")
    return merge(picked(step_fields, names), action_fields)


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
