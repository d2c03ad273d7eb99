"""The objects that Tekton Triggers creates from a TriggerTemplate."""

from collections import defaultdict
from collections.abc import Iterator

from podfit.model.observation import Unresolved
from podfit.syntax.limits import MAX_PODS
from podfit.syntax.resource import Resource
from podfit.syntax.tree import Node
from podfit.workloads.context import Context, inner_resources
from podfit.workloads.draft import Product
from podfit.workloads.tekton.variables import Values, VariableScope, with_defaults

GROUP = "triggers.tekton.dev"

_Use = tuple[Resource, Node]


def triggered_objects(resource: Resource, context: Context) -> Iterator[Product]:
    if resource.kind == "TriggerTemplate":
        uses = [use for use in context.once(_uses).get(resource.name, ()) if _may_use(use[0], resource)]
        yield from _objects(resource, resource.node["spec"], uses, context)
    for trigger in _triggers(resource):
        template = trigger["template"]
        if template["spec"]:
            yield from _objects(resource, template["spec"], [(resource, trigger)], context)
        elif name := _template_name(trigger):
            # A template that is found is expanded in its own right, with this trigger's bindings.
            found = context.resolve(GROUP, ["TriggerTemplate"], name, resource)
            if isinstance(found, Unresolved):
                yield found


def _objects(holder: Resource, spec: Node, uses: list[_Use], context: Context) -> Iterator[Product]:
    """Once for each different set of values that triggers give it; with its defaults if none uses it."""
    # Go's decoder ignores case, and both spellings are in use.
    key = "resourcetemplates" if "resourcetemplates" in spec else "resourceTemplates"
    way = spec.key(key).label("each event creates these objects")
    declared = [param["name"].text for param in spec["params"].items]
    distinct: dict[tuple[str, ...], dict[str, Node]] = {}
    for given in [_bound(*use, context) for use in uses] or [{}]:
        values = {} if given is None else with_defaults(spec["params"], given)
        values = {name: values[name] for name in declared if _is_static(values.get(name))}
        if not uses:
            # An empty default is the usual way to ask a trigger for the value.
            values = {name: value for name, value in values.items() if value.text}
        distinct.setdefault(tuple(f"{name}={value.text}" for name, value in values.items()), values)
    if len(distinct) > MAX_PODS:
        yield Unresolved(way.span, f"only the first {MAX_PODS} uses of this template were checked")
    for values in list(distinct.values())[:MAX_PODS]:
        scope = VariableScope(variables={f"tt.params.{name}": value for name, value in values.items()})
        for template in spec[key].items:
            yield from inner_resources(scope.fill(template), holder, way)


def _is_static(value: Node | None) -> bool:
    return bool(value and not any(f"$({root}" in value.text for root in ("body", "header", "extensions")))


def _bound(holder: Resource, trigger: Node, context: Context) -> Values | None:
    """What a trigger's bindings give. None if one cannot be seen, since it may set any parameter."""
    values: dict[str, Node] = {}
    for binding in trigger["bindings"].items:
        if "value" in binding:
            values[binding["name"].text] = binding["value"]
            continue
        spec = binding["spec"]
        if not spec:
            kind = binding["kind"].text or "TriggerBinding"
            found = context.index.find(
                GROUP, [kind], (binding["ref"] or binding["name"]).text, holder, context.unit
            )
            if len(found) != 1:
                return None
            spec = found[0].node["spec"]
        values |= VariableScope().arguments(spec["params"])
    return values


def _triggers(resource: Resource) -> list[Node]:
    spec = resource.node["spec"]
    return {"Trigger": [spec], "EventListener": list(spec["triggers"].items)}.get(resource.kind, [])


def _template_name(trigger: Node) -> Node:
    return trigger["template"]["ref"] or trigger["template"]["name"]


def _uses(context: Context) -> dict[str, list[_Use]]:
    """Every trigger of the project, by the name of its template."""
    uses = defaultdict(list)
    for resource in context.index.all(GROUP, ["Trigger", "EventListener"]):
        for trigger in _triggers(resource) if resource.role != "patch" else ():
            uses[_template_name(trigger).text].append((resource, trigger))
    return uses


def _may_use(user: Resource, template: Resource) -> bool:
    return not (user.namespace and template.namespace) or user.namespace == template.namespace
