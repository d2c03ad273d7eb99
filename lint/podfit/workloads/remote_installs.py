"""Finds what the project lays over a controller's remote release: JSON patches, and a chart's values.

Every Argo and Tekton unit depends on the questions that are asked here, so they are kept narrow.
"""

import posixpath
from collections.abc import Iterator
from functools import partial

from podfit.apps.common import listed_document
from podfit.apps.dependencies import remote_charts_in
from podfit.apps.kinds import is_deployer
from podfit.apps.release_values import merged_values
from podfit.files.names import RENDERED_NAMES
from podfit.model.record import Record
from podfit.model.source_paths import is_in_source
from podfit.project.units import RenderUnit, Unit
from podfit.render.layout import first_document
from podfit.render.requests import RemoteChartRequest
from podfit.syntax.embedded import embedded
from podfit.syntax.resource import Resource
from podfit.syntax.tree import Node
from podfit.workloads.context import Context

_CHART_DEPLOYERS = ("Application", "ApplicationSet", "HelmRelease")
_FLUX_SOURCE_GROUP = "source.toolkit.fluxcd.io"


class RemoteChart(Record):
    """Describes one release of a chart that is not in the project."""

    # The chart's version is kept as written, so it may be a range or null.
    version: Node
    # These are all the values that podfit can read, merged as helm merges them.
    values: Node
    # This is false if something that podfit cannot read may change the release too.
    complete: bool


def json_patches(kustomization: Resource, context: Context) -> Iterator[tuple[Node, list[Node]]]:
    """Yield each JSON patch's target, with those of its operations that set a value."""
    root = kustomization.node
    for entry in (*root["patches"].items, *root["patchesJson6902"].items):
        if not entry["target"]:
            continue
        folder = posixpath.dirname(entry.span.path)
        patch = embedded(entry["patch"]) or listed_document(context.files, folder, entry["path"].text)
        if patch is None:
            continue
        if operations := [item for item in patch.items if item["op"].text in ("add", "replace")]:
            yield entry["target"], operations


def remote_charts(context: Context, name: str) -> Iterator[RemoteChart]:
    """Yield each release of this chart that Argo CD, Flux, a kustomization or another chart installs.

    A release that is rendered from a source is left out, since its objects are read like any others.
    """
    for request in (*_deployed_charts(context, name), *_depended_on_charts(context, name)):
        if not _is_rendered(request, context):
            values, is_whole = merged_values(request, request.version, context.files)
            yield RemoteChart(request.version, values, complete=is_whole and not request.problems)


def _is_rendered(request: RemoteChartRequest, context: Context) -> bool:
    written_in = request.version.span.path
    for unit in context.index.units(("Deployment",), request.chart):
        if isinstance(unit, RenderUnit) and written_in in unit.inputs | unit.deployed_through:
            charts = (path for path in unit.inputs if is_in_source(path) and path.endswith("/Chart.yaml"))
            names = (first_document(path, context.files.text(path))["name"].text for path in charts)
            has_objects = any(resource.role == "object" for resource in unit.load().resources)
            if has_objects and request.chart in names:
                return True
    return False


def _deployed_charts(context: Context, name: str) -> Iterator[RemoteChartRequest]:
    # A git generator may read the chart's name from another file.
    generating = context.index.units(("ApplicationSet",), "files:", '"files"')
    for unit in dict.fromkeys((*context.index.units(_CHART_DEPLOYERS, name), *generating)):
        for resource in unit.load().resources:
            if is_deployer(resource) and resource.role != "patch":
                yield from _charts_of(resource, name, unit, context)


def _charts_of(deployer: Resource, name: str, unit: Unit, context: Context) -> Iterator[RemoteChartRequest]:
    # Most projects never get here, and so never pay for importing the readers.
    from podfit.apps import flux
    from podfit.apps.argocd import reader as argocd

    if deployer.kind == "HelmRelease":
        yield from flux.remote_charts_of(deployer, name, partial(_nearest_objects, context, unit))
    elif deployer.group == "argoproj.io":
        yield from argocd.remote_charts_of(
            deployer, name, context.config, context.cluster, context.paths, context.programs
        )


def _nearest_objects(context: Context, unit: Unit, kind: str, name: str, near: Resource) -> list[Resource]:
    group = "" if kind in ("ConfigMap", "Secret") else _FLUX_SOURCE_GROUP
    return context.index.find(group, (kind,), name, near, unit)


def _depended_on_charts(context: Context, name: str) -> Iterator[RemoteChartRequest]:
    for path in context.files.named(RENDERED_NAMES, containing=name):
        if context.index.sees(path):
            yield from remote_charts_in(path, name, context.files)
