"""Reads what a HelmRelease installs."""

import posixpath
from collections.abc import Iterator

from podfit.apps.common import deployed_by, missing_values, not_in_project, not_on_machine
from podfit.apps.deployment import Deployment, Scope
from podfit.apps.flux.artifacts import generated_artifact
from podfit.apps.flux.data_objects import DataObject, read_data
from podfit.apps.flux.patches import patches_in
from podfit.apps.flux.repositories import is_other_repository, local_glob
from podfit.apps.flux.values import values_file_entries, with_settings, without_unknown_switches
from podfit.apps.flux.variables import VARIABLES_ADVICE, unfilled, unfilled_cause
from podfit.apps.search import secret_makers
from podfit.apps.unread import in_absent_submodule
from podfit.model.observation import Skipped
from podfit.model.record import replace
from podfit.model.source import MissingSource, chart_at
from podfit.model.span import Label
from podfit.render.helm.chart import is_chart
from podfit.render.layout import first_document
from podfit.render.requests import HelmRequest, UnrenderedRequest
from podfit.syntax.resource import Resource
from podfit.syntax.transform import picked, updated
from podfit.syntax.tree import Node


def release_deployment(release: Resource, scope: Scope) -> Deployment:
    def read(kind: str, name: str) -> DataObject:
        data = read_data(scope.search(kind, name, release.namespace, release))
        if kind == "Secret" and not data.paths:
            return replace(data, paths=secret_makers(scope.paths, name))
        return data

    spec, chart = release.node["spec"], _chart_request(release, scope)
    if isinstance(chart, UnrenderedRequest):
        references = (entry for entry in spec["valuesFrom"].items if entry["kind"].text == "ConfigMap")
        values = (path for entry in references for path in read("ConfigMap", entry["name"].text).paths)
        return Deployment(release.name, replace(chart, sources=[*chart.sources, *values]))
    request, missing = with_settings(chart, release, read)
    request, unknown_switches = _with_known_switches(request, scope)
    for value in unknown_switches:
        reason = f"{release.title} has {value.text} among its values, which is not known; {VARIABLES_ADVICE}"
        cause, span = unfilled_cause(value.text, scope), value.span
        missing.append(Skipped(span.path, reason, render=True, cause=cause, span=span, may_cure=True))
    request = replace(
        request,
        flags=list(_flags(spec)),
        post_renderers=list(_post_renderers(spec)),
        # A controller that serves a beta version runs Helm 3, which post-renders no hooks.
        post_renders_hooks=spec["postRenderStrategy"].text != "nohooks" and "beta" not in release.version,
    )
    return Deployment(release.name, request, missing=missing)


def _chart_request(release: Resource, scope: Scope) -> HelmRequest | UnrenderedRequest:
    """Return the request for the release's chart, as yet without the release's settings."""
    chart, reference = release.node["spec"]["chart"]["spec"], release.node["spec"]["chartRef"]
    kind, name = reference["kind"].text, reference["name"].text
    by = deployed_by(release, chart["chart"] or release.name_node)
    if not (name or chart["chart"].text):
        reason = f"{release.title} names no chart; give it `chart` or `chartRef`"
        return UnrenderedRequest(by, reason, "invalid")
    if not name:
        return _from_source(chart, release, release, by, scope)
    if kind == "ExternalArtifact" and (request := _from_artifact(release, by, scope)):
        return request
    if kind == "HelmChart":
        namesakes = scope.search(kind, name, reference["namespace"].text or release.namespace, release)
        if len(namesakes) == 1:
            return _from_source(namesakes[0].node["spec"], namesakes[0], release, by, scope)
    return not_in_project(by, release, f"the chart of {kind}/{name}")


def _from_source(
    chart: Node, owner: Resource, release: Resource, by: Label, scope: Scope
) -> HelmRequest | UnrenderedRequest:
    """Follow a chart's spec. Its owner is the release, or the HelmChart that the release refers to."""
    paths, source, written = scope.paths, chart["sourceRef"], chart["chart"].text
    sources = [] if owner is release else [owner.path]
    if source["kind"].text == "HelmRepository":
        namespace = source["namespace"].text or owner.namespace
        for repository in scope.search("HelmRepository", source["name"].text, namespace, owner)[:1]:
            wanted = chart_at(repository.node["spec"]["url"].text, written, chart["version"].text)
            try:
                return HelmRequest(
                    paths.files.sources.folder(wanted), by, sources=[*sources, repository.path]
                )
            except MissingSource as missing:
                return replace(not_on_machine(by, release, missing), sources=[*sources, repository.path])
    is_from_git = source["kind"].text == "GitRepository"
    if is_from_git and "${" in written:
        request = unfilled(release, written, by, scope)
        return replace(request, may_deploy=local_glob(written, source, owner, scope))
    folder = paths.folder(paths.from_repository(written)) if is_from_git else None
    is_absent = is_from_git and (folder is None or not is_chart(paths, folder))
    if is_absent and (absent := in_absent_submodule(by, paths.from_repository(written), paths)):
        return replace(absent, sources=sources)
    if folder is None or not is_chart(paths, folder) or is_other_repository(source, owner, scope):
        what = f"the chart {written} of {source['kind'].text}/{source['name'].text}"
        return replace(not_in_project(by, release, what), sources=sources)
    files = []
    for entry in values_file_entries(chart):
        path = paths.from_repository(entry.text)
        if path and paths.is_file(path):
            files.append(path)
        elif "${" in entry.text:
            return replace(unfilled(release, entry.text, by, scope), folder=folder, sources=sources)
        elif not chart["ignoreMissingValuesFiles"].is_true:
            reason = f"{release.title} {missing_values(entry.text)}"
            return UnrenderedRequest(by, reason, "missing-values", folder, sources)
    return HelmRequest(folder, by, without_defaults=bool(files), values=files, sources=sources)


def _from_artifact(release: Resource, by: Label, scope: Scope) -> HelmRequest | UnrenderedRequest | None:
    artifact = generated_artifact(release.node["spec"]["chartRef"], release, scope)
    if artifact is None or artifact.remote_copies:
        return None
    # As in a chart's archive, the chart may lie in one folder of the artifact.
    for top in dict.fromkeys(("", *(path.partition("/")[0] for path in artifact.files))):
        if (folder := artifact.folder_of(top, ("Chart.yaml",))) is None:
            continue
        sources, prefix = [artifact.generator_path], posixpath.join(top, "")
        copies = {path.removeprefix(prefix): artifact.files[path] for path in artifact.below(top)}
        values = copies.pop("values.yaml", [])
        if any(files != [posixpath.join(folder, name)] for name, files in copies.items()):
            reason = f"{release.title} deploys a chart that is put together from several folders"
            advice = "render it yourself and pipe that into `podfit check -`"
            return UnrenderedRequest(by, f"{reason}; {advice}", "limit", folder, sources)
        if values[:1] == [posixpath.join(folder, "values.yaml")]:
            return HelmRequest(folder, by, values=values[1:], sources=sources)
        return HelmRequest(folder, by, without_defaults=True, values=values, sources=sources)
    return None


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
