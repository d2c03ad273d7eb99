"""Makes the objects that Tekton Triggers creates from a TriggerTemplate."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from podfit.model.observation import Unresolved
from podfit.model.record import Record
from podfit.syntax.limits import MAX_PODS
from podfit.syntax.resource import Resource
from podfit.syntax.tree import Node
from podfit.workloads.context import Context, inner_resources
from podfit.workloads.draft import Product
from podfit.workloads.tekton.variables import Values, VariableScope, param_values, with_defaults

GROUP = "triggers.tekton.dev"

_EVENT_VARIABLES = ("$(body", "$(header", "$(extensions")


class _Trigger(Record):
    # The owner is the Trigger or the EventListener in which the spec is written.
    owner: Resource
    spec: Node

    @property
    def template_name(self) -> Node:
        return self.spec["template"]["ref"] or self.spec["template"]["name"]


def triggered_objects(resource: Resource, context: Context) -> Iterator[Product]:
    """Yield the objects that a TriggerTemplate creates, or that the templates embedded in triggers do."""
    if resource.kind == "TriggerTemplate":
        candidates = context.once(_triggers_by_template).get(resource.name, ())
        triggers = [trigger for trigger in candidates if _may_share_namespace(trigger.owner, resource)]
        yield from _expand_template(resource, resource.node["spec"], triggers, context)
    for trigger in _triggers_in(resource):
        if embedded_spec := trigger.spec["template"]["spec"]:
            yield from _expand_template(resource, embedded_spec, [trigger], context)
        elif trigger.template_name:
            # A TriggerTemplate that exists is expanded in its own file, with this trigger's bindings.
            template = context.resolve(GROUP, ["TriggerTemplate"], trigger.template_name, resource)
            if isinstance(template, Unresolved):
                yield template


def _expand_template(
    owner: Resource, spec: Node, triggers: Sequence[_Trigger], context: Context
) -> Iterator[Product]:
    """Yield the template's objects once for each set of parameters that the triggers give it."""
    # Go's decoder ignores case, and both spellings are in use.
    key = "resourcetemplates" if "resourcetemplates" in spec else "resourceTemplates"
    origin = spec.key(key).label("each event creates these objects")
    param_sets = _distinct_param_sets(spec["params"], triggers, context)
    if len(param_sets) > MAX_PODS:
        yield Unresolved(origin.span, f"only the first {MAX_PODS} uses of this template were checked")
    for params in param_sets[:MAX_PODS]:
        scope = VariableScope(variables={f"tt.params.{name}": value for name, value in params.items()})
        for resource_template in spec[key].items:
            yield from inner_resources(scope.fill(resource_template), owner, origin)


def _distinct_param_sets(declarations: Node, triggers: Sequence[_Trigger], context: Context) -> list[Values]:
    """Return each different set of static values for a template. With no trigger, those are its defaults."""
    if not triggers:
        # An empty default is the usual way to leave the value to a trigger, so it counts as unknown.
        return [{name: value for name, value in _static_params(declarations, {}).items() if value.text}]
    distinct: dict[tuple[tuple[str, str], ...], Values] = {}
    for trigger in triggers:
        bound = _bound_params(trigger, context)
        params = {} if bound is None else _static_params(declarations, bound)
        distinct.setdefault(tuple((name, value.text) for name, value in params.items()), params)
    return list(distinct.values())


def _static_params(declarations: Node, bound: Values) -> Values:
    """Return the declared parameters whose values do not come from the event."""
    values = with_defaults(declarations, bound)
    names = (declaration["name"].text for declaration in declarations.items)
    return {name: values[name] for name in names if _is_static(values[name])}


def _is_static(value: Node) -> bool:
    return bool(value) and not any(variable in value.text for variable in _EVENT_VARIABLES)


def _bound_params(trigger: _Trigger, context: Context) -> Values | None:
    """Return what a trigger's bindings set, or None if one is not found, since it may set any parameter."""
    params: dict[str, Node] = {}
    for binding in trigger.spec["bindings"].items:
        if "value" in binding:
            params[binding["name"].text] = binding["value"]
            continue
        spec = binding["spec"]
        if not spec:
            kind, name = binding["kind"].text or "TriggerBinding", (binding["ref"] or binding["name"]).text
            matches = context.index.find(GROUP, [kind], name, trigger.owner, context.unit)
            if len(matches) != 1:
                return None
            spec = matches[0].node["spec"]
        params |= param_values(spec["params"])
    return params


def _triggers_in(resource: Resource) -> list[_Trigger]:
    spec = resource.node["spec"]
    if resource.kind == "Trigger":
        return [_Trigger(resource, spec)]
    if resource.kind == "EventListener":
        return [_Trigger(resource, trigger_spec) for trigger_spec in spec["triggers"].items]
    return []


def _triggers_by_template(context: Context) -> dict[str, list[_Trigger]]:
    """Return every trigger of the project, by the name of the template that it refers to."""
    # A search for each template's name would be narrower, but it would miss the names that a chart or an
    # overlay makes up, and its cost would grow with the number of templates times that of triggers.
    triggers = defaultdict(list)
    for resource in context.index.all(GROUP, ["Trigger", "EventListener"]):
        if resource.role != "patch":
            for trigger in _triggers_in(resource):
                triggers[trigger.template_name.text].append(trigger)
    return triggers


def _may_share_namespace(first: Resource, second: Resource) -> bool:
    return not (first.namespace and second.namespace) or first.namespace == second.namespace
