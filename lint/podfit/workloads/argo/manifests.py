"""The objects that a resource template creates."""

from collections.abc import Iterator

from podfit.model.observation import Unresolved
from podfit.syntax.resource import Resource
from podfit.workloads.argo.run import Call, Run
from podfit.workloads.argo.tags import TagScope
from podfit.workloads.context import inner_resources

# The manifest of any other action may be partial.
_CREATING = ("create", "apply", "replace")
_CREATES = "creates this object"
# Workflows that create workflows, which may well be themselves.
_MAX_GENERATIONS = 3


def created(run: Run, call: Call) -> Iterator[Resource | Unresolved]:
    body = call.template["resource"]
    action, manifest = call.scope.fill(body["action"]), body["manifest"]
    if action.value.known and action.text not in _CREATING:
        return
    span = run.span_at_home(body.key("manifestFrom" if "manifestFrom" in body else "manifest"), call.trail)
    if not (action.value.known and manifest.text):
        yield Unresolved(span, "what this template creates is only known at run time")
        return
    way = body.key("manifest").label(_CREATES)
    if way in run.owner.trail:
        return
    if sum(label.message == _CREATES for label in run.owner.trail) >= _MAX_GENERATIONS:
        yield Unresolved(span, f"workflows create each other more than {_MAX_GENERATIONS} deep")
        return
    # With no caller, a default is only a suggestion.
    scope = TagScope({}) if run.is_definition else call.scope
    for root in scope.documents(manifest):
        objects = list(inner_resources(root, run.owner, *call.trail[len(run.owner.trail) :], way))
        if call.runtime_unknowns or not objects:
            cause = "may never be created" if objects else "cannot be read before run time"
            yield Unresolved(span, f"the object in this manifest {cause}")
        else:
            yield from objects
