"""Counts the ResourceSets of Flux Operator, whose templates are not expanded."""

from collections.abc import Iterator

from podfit.apps.common import deployed_by
from podfit.apps.deployment import Deployment
from podfit.apps.kinds import deploys_in
from podfit.render.requests import UnrenderedRequest
from podfit.syntax.resource import Resource


def resource_set_deployments(resource_set: Resource) -> Iterator[Deployment]:
    """Yield one unjudged app if the templates hold a pod or deploy something."""
    text = str(resource_set.node["spec"].plain())
    if deploys_in(text) or "containers" in text:
        reason = f"{resource_set.title} is not expanded; pipe the objects that it makes into `podfit check -`"
        by = deployed_by(resource_set, resource_set.name_node)
        yield Deployment(resource_set.name, UnrenderedRequest(by, reason, "generator"))
