"""Counts the HelmCharts of k3s and the HelmReleases of Flux 1, which are not rendered."""

from collections.abc import Iterator

from podfit.apps.common import deployed_by, not_in_project
from podfit.apps.deployment import Deployment, Scope
from podfit.render.helm.chart import is_chart
from podfit.render.requests import UnrenderedRequest
from podfit.syntax.resource import Resource


def deployments_of(release: Resource, scope: Scope) -> Iterator[Deployment]:
    chart, paths = release.node["spec"]["chart"], scope.paths
    written = chart["path"] or chart["name"] or chart
    by = deployed_by(release, written or release.name_node)
    folder = paths.folder(paths.from_repository(chart["path"].text)) if chart["path"].text else None
    if folder is not None and is_chart(paths, folder):
        reason = (
            f"{release.title} belongs to Flux 1, and is not followed; list it under `helm` in podfit.yaml"
        )
        request = UnrenderedRequest(by, reason, "limit", folder)
    else:
        request = not_in_project(by, release, f"the chart {written.text or release.name}")
    yield Deployment(release.name, request)
