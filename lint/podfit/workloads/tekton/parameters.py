"""Works out the variables of a Pipeline, a Task and a StepAction, in the order in which Tekton fills them in.

The PipelineRun's controller fills in the Pipeline, its inline Tasks included. The TaskRun's controller then
resolves each StepAction, and fills in what is left of the Task.
"""

from collections.abc import Iterable, Mapping

from podfit.model.record import replace
from podfit.model.span import has_placeholder
from podfit.syntax.transform import build, filled, merge
from podfit.syntax.tree import Map, Node, Seq, nothing
from podfit.workloads.tekton.context import TektonContext, TektonDefinition
from podfit.workloads.tekton.installation import TektonInstallation
from podfit.workloads.tekton.variables import Values, VariableScope, variables_in, with_defaults

# Each pass doubles the length of the chains of defaults that are resolved. Tekton follows ten.
_MAX_DEFAULT_PASSES = 4
# Tekton shortens a longer name of a TaskRun with a hash.
_MAX_NAME_LENGTH = 63


def pipeline_scope(
    pipeline: TektonDefinition, params: Values, run_name: str, bound_workspaces: Iterable[str]
) -> VariableScope:
    """Return a Pipeline's variables. `run_name` is empty if only the cluster will know it."""
    context, declarations = pipeline.context, pipeline.spec["params"]
    values = {**with_defaults(declarations, {}), **params}
    if context.tekton.has("pipeline-defaults-resolved"):
        scope = VariableScope(_with_resolved_defaults(values, params), reads_inputs=False)
    else:
        scope = VariableScope(values, members=with_defaults(declarations, params), reads_inputs=False)
    if context.is_definition:
        return scope
    declared = (workspace["name"].text for workspace in pipeline.spec["workspaces"].items)
    is_bound = dict.fromkeys(declared, "false") | dict.fromkeys(bound_workspaces, "true")
    texts = {f"workspaces.{name}.bound": text for name, text in is_bound.items()}
    texts |= _context_variables("pipeline", pipeline, run_name)
    return scope.then(_scope_of_texts(texts, context.owner.name_node))


def propagated_scope(pipeline: VariableScope, task_params: Values) -> VariableScope:
    """Return the variables that a Pipeline fills into an inline Task that it passes `task_params`.

    Those replace the Pipeline's parameters of the same names, but not the items of its arrays. A matrix
    replaces none, since it is fanned out later.
    """
    params, members = dict(pipeline.params), dict(pipeline.members)
    for name in task_params.keys() & params.keys():
        outer, params[name] = members.get(name, params[name]), task_params[name]
        members[name] = merge(outer, task_params[name], {}) if isinstance(outer, Map) else outer
    return replace(pipeline, params=params, members=members)


def task_scope(task: TektonDefinition, params: Values, run_name: str) -> VariableScope:
    """Return the variables that the TaskRun's controller fills in, but for the paths of workspaces."""
    scope = VariableScope(task_params(task, params))
    if task.context.is_definition:
        return scope
    texts = _context_variables("task", task, run_name)
    return scope.then(_scope_of_texts(texts, task.context.owner.name_node))


def task_params(task: TektonDefinition, params: Values) -> dict[str, Node]:
    """Lay a TaskRun's parameters over its Task's defaults. A default sees only the other defaults."""
    declarations = task.spec["params"] or task.spec["inputs"]["params"]
    values = with_defaults(declarations, params)
    if task.context.tekton.has("task-defaults-resolved"):
        resolved = _task_defaults_that_refer(with_defaults(declarations, {}))
        values |= {name: value for name, value in resolved.items() if name not in params}
    return values


def step_action_scope(action: Node, params: Values, tekton: TektonInstallation) -> VariableScope:
    """Return a StepAction's parameters. Unlike a Task's, its defaults see the values that it is passed."""
    values = with_defaults(action["params"], params)
    if tekton.has("task-defaults-resolved"):
        values = _with_resolved_defaults(values, params)
    return VariableScope(values)


def static_name(context: TektonContext) -> str:
    """Return the run's name, or "" if the API server or Pipelines-as-Code generates one."""
    name = context.owner.node["metadata"]["name"].text
    return "" if context.is_as_code or has_placeholder(name) else name


def child_name(parent_name: str, pipeline_task: Node) -> str:
    """Return the name of the run that a PipelineRun makes for a task, or "" if it is not certain."""
    name = f"{parent_name}-{pipeline_task['name'].text}"
    return name if parent_name and len(name) <= _MAX_NAME_LENGTH and not pipeline_task["matrix"] else ""


def _context_variables(kind: str, definition: TektonDefinition, run_name: str) -> dict[str, str]:
    context = definition.context
    texts = {
        f"context.{kind}Run.name": run_name,
        f"context.{kind}Run.namespace": context.owner.namespace,
        f"context.{kind}.name": run_name if definition.is_embedded else context.current.name,
    }
    return {name: text for name, text in texts.items() if text}


def _scope_of_texts(texts: Mapping[str, str], at: Node) -> VariableScope:
    return VariableScope(variables={name: build(text, at) for name, text in texts.items()})


def _with_resolved_defaults(values: Values, given: Values) -> dict[str, Node]:
    """Fill the parameters into those of `values` that are defaults."""
    resolved = dict(values)
    referring = [name for name, value in values.items() if name not in given and _has_variable(value)]
    for _ in range(_MAX_DEFAULT_PASSES if referring else 0):
        scope = VariableScope(resolved)
        resolved = resolved | {name: scope.fill(resolved[name]) for name in referring}
    return resolved


def _has_variable(value: Node) -> bool:
    members = value.items if isinstance(value, Seq) else value.entries.values()
    return any("$(" in node.text for node in (value, *members))


def _task_defaults_that_refer(defaults: Values) -> dict[str, Node]:
    """Resolve each default that names parameters, in the order written. One that names none it knows is lost.

    Tekton starts from the written text for each name, so only the last one that it knows is filled in.
    """
    referring = {name: default for name, default in defaults.items() if "$(params." in default.text}
    known = {name: default for name, default in defaults.items() if name not in referring}
    scope = VariableScope(known)
    resolved = {}
    for name, default in referring.items():
        resolved[name] = nothing(default.span)
        for expression in reversed(variables_in(default.text)):
            shown_name, value = scope.look_up(expression)
            if value and not (value.items or value.entries):
                text = default.text.replace(f"$({expression})", value.text)
                known[name] = resolved[name] = filled(default, text, {shown_name: value})
                break
    return resolved
