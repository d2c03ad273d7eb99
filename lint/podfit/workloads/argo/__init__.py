"""Argo Workflows: from an object to the pods that the workflow controller creates for it."""

from collections.abc import Iterator

from podfit.model.observation import Unresolved
from podfit.model.span import Span
from podfit.syntax.resource import Resource
from podfit.workloads.argo.events import own_pod, submitted_by_event
from podfit.workloads.argo.expansion import products
from podfit.workloads.argo.ignored import misplaced
from podfit.workloads.argo.installation import installed_version
from podfit.workloads.argo.run import Call, Run, alone, submitted
from podfit.workloads.argo.templates import EVENT_KINDS, LIBRARY_KINDS, by_name, called_names, written_spec
from podfit.workloads.argo.usage import is_used
from podfit.workloads.argo.walk import Walk, named_from_entrypoint
from podfit.workloads.context import Context
from podfit.workloads.draft import Product

__all__ = ["expand", "installed_version"]


def expand(resource: Resource, context: Context) -> Iterator[Product]:
    if resource.kind in ("Sensor", "EventSource"):
        yield from own_pod(resource, context.cluster)
    if resource.kind in EVENT_KINDS:
        yield from submitted_by_event(resource)
        return
    spec, is_library = written_spec(resource), resource.kind in LIBRARY_KINDS
    # An object that another file's template creates is checked for these where it is written.
    found = misplaced(resource, context)
    yield from {one.span: one for one in found if one.span.path in resource.owner_files}.values()
    templates, reached = by_name(spec), set[Span]()
    if not is_library or (spec["entrypoint"].text and not is_used(resource, context)):
        for run in submitted(resource, context):
            if isinstance(run, Run):
                walk = Walk(run)
                yield from products(run, walk.from_entrypoint())
                # What only a false condition keeps from running makes no pod at all.
                named = named_from_entrypoint(run.spec)
                templates = {name: template for name, template in templates.items() if name not in named}
                reached = walk.reached
            else:
                yield run
    names = [name for name, template in templates.items() if template["name"].span not in reached]
    if names:
        run = alone(resource, context)
        yield from products(run, _each_alone(run, names))


def _each_alone(run: Run, names: list[str]) -> Iterator[Call | Unresolved]:
    """Each template through those that call it, and by itself if none does."""
    templates, walk = run.library.templates, Walk(run)
    called = {callee for name in names for callee in called_names(templates[name])}
    for name in sorted(names, key=called.__contains__):
        if templates[name]["name"].span not in walk.reached:
            yield from walk.from_template(templates[name])
