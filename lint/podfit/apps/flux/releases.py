"""Reads what a HelmRelease installs."""

import posixpath
from collections.abc import Iterator

from podfit.apps.deployment import Deployment, Scope
from podfit.apps.flux.charts import chart_request
from podfit.apps.flux.data_objects import DataObject, read_data
from podfit.apps.flux.patches import patches_in
from podfit.apps.flux.values import with_settings, without_unknown_switches
from podfit.apps.flux.variables import VARIABLES_ADVICE, unfilled_cause
from podfit.apps.search import secret_makers
from podfit.model.observation import Skipped
from podfit.model.record import replace
from podfit.render.layout import first_document
from podfit.render.requests import HelmRequest, ReleaseSettings, UnrenderedRequest
from podfit.syntax.resource import Resource
from podfit.syntax.transform import picked, updated
from podfit.syntax.tree import Node


def release_deployment(release: Resource, scope: Scope) -> Deployment:
    def read(kind: str, name: str) -> DataObject:
        data = read_data(scope.search(kind, name, release.namespace, release))
        if kind == "Secret" and not data.paths:
            return replace(data, paths=secret_makers(scope.paths, name))
        return data

    spec, chart = release.node["spec"], chart_request(release, scope)
    if isinstance(chart, UnrenderedRequest):
        settings, _ = with_settings(ReleaseSettings(sources=chart.sources), release, read)
        unrendered = replace(chart, sources=settings.sources, settings=settings)
        return Deployment(release.name, unrendered)
    request, missing = with_settings(chart, release, read)
    request, unknown_switches = _with_known_switches(request, scope)
    for value in unknown_switches:
        reason = f"{release.title} has {value.text} among its values, which is not known; {VARIABLES_ADVICE}"
        cause, span = unfilled_cause(value.text, scope), value.span
        missing.append(Skipped(span.path, reason, render=True, cause=cause, span=span, may_cure=True))
    request = replace(
        request,
        flags=list(_flags(spec)),
        lacks_values=bool(missing),
        post_renderers=list(_post_renderers(spec)),
        # A controller that serves a beta version runs Helm 3, which post-renders no hooks.
        post_renders_hooks=spec["postRenderStrategy"].text != "nohooks" and "beta" not in release.version,
    )
    return Deployment(release.name, request, missing=missing)


def _with_known_switches(request: HelmRequest, scope: Scope) -> tuple[HelmRequest, list[Node]]:
    layers, unknown = list(request.values), []
    for position, layer in enumerate(layers):
        if isinstance(layer, Node) and "${" in str(layer.plain()):
            path = posixpath.join(request.folder, "values.yaml")
            layers[position], removed = without_unknown_switches(
                layer, first_document(path, scope.paths.text(path))
            )
            unknown += removed
    return replace(request, values=layers), unknown


def _flags(spec: Node) -> Iterator[str]:
    if not spec["test"]["enable"].is_true:
        yield "--skip-tests"
        if spec["install"]["disableHooks"].is_true and spec["upgrade"]["disableHooks"].is_true:
            yield "--no-hooks"


def _post_renderers(spec: Node) -> Iterator[Node]:
    for entry in spec["postRenderers"].items:
        kustomize = entry["kustomize"]
        renderer = updated(picked(kustomize, ("images",)), {"patches": patches_in(kustomize) or None})
        if renderer.entries:
            yield renderer
