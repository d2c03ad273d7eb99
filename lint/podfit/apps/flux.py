"""Reads what a Flux Kustomization or HelmRelease deploys."""

import json
import posixpath
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from podfit.apps.common import added_components, deployed_by, missing_values, not_in_project, split_chart_url
from podfit.apps.deployment import Deployment, Scope
from podfit.files.names import KUSTOMIZATION_NAMES
from podfit.model.record import replace
from podfit.model.span import has_placeholder
from podfit.render.helm.chart import is_chart
from podfit.render.kustomize.overlay import KustomizationIndex
from podfit.render.layout import ProjectPaths
from podfit.render.requests import (
    FilesRequest,
    HelmRequest,
    KustomizeRequest,
    Parameter,
    ReleaseSettings,
    RemoteChartRequest,
    RenderRequest,
    SourceReference,
    UnrenderedRequest,
)
from podfit.render.substitution import Substitution
from podfit.syntax.embedded import embedded
from podfit.syntax.resource import Resource, looks_like_manifest
from podfit.syntax.transform import build
from podfit.syntax.tree import Node

_Release = TypeVar("_Release", bound=ReleaseSettings)

# A finder takes a kind, a name and the object that refers to them. It returns None unless one is nearest.
Finder = Callable[[str, str, Resource], Resource | None]
# A searcher takes the same, and returns all the objects that are nearest.
Searcher = Callable[[str, str, Resource], Sequence[Resource]]

_POST_RENDERER_PROBLEM = "has postRenderers, and podfit runs none; pipe the result into `podfit check -`"


def deployments_of(deployer: Resource, scope: Scope) -> Iterator[Deployment]:
    def find(kind: str, name: str, near: Resource) -> Resource | None:
        nearest = scope.search(kind, name, near.namespace if kind == "ConfigMap" else "", near)
        return nearest[0] if len(nearest) == 1 else None

    if deployer.kind == "HelmRelease":
        yield Deployment(deployer.name, release_request(deployer, scope.paths, find))
    else:
        requests = kustomization_requests(deployer, scope.kustomizations)
        yield from (Deployment(deployer.name, request) for request in requests)


def kustomization_requests(deployer: Resource, kustomizations: KustomizationIndex) -> Iterator[RenderRequest]:
    """Yield what a Flux Kustomization builds. Plain files that it leaves unchanged need no request."""
    spec, paths = deployer.node["spec"], kustomizations.paths
    by, source = deployed_by(deployer, spec["path"] or deployer.name_node), spec["sourceRef"]
    folder = paths.folder(paths.from_repository(spec["path"].text))
    kustomization = None if folder is None else kustomizations.at(folder)
    root = kustomization.root if kustomization else build({}, spec)
    changes = _kustomization_edits(spec, root, folder or "", paths)
    variables = spec["postBuild"]["substitute"].entries
    # Every repository has a root, so that path alone is no sign that this repository is meant.
    is_bare_root = folder == "" and not kustomization and bool(changes or variables)
    if folder is None or is_bare_root or source["kind"].text not in ("GitRepository", ""):
        what = f"{spec['path'].text or './'} of {source['kind'].text}/{source['name'].text}"
        yield not_in_project(by, deployer, what)
    elif kustomization:
        yield KustomizeRequest(folder, by, changes=changes, substitution=Substitution(variables))
    elif changes or variables:
        files, subfolders = _generated_resources(folder, kustomizations)
        manifests = [path for path in files if looks_like_manifest(paths.text(path))]
        changes["resources"] = [posixpath.relpath(path, folder) for path in (*manifests, *subfolders)]
        yield KustomizeRequest(folder, by, changes=changes, substitution=Substitution(variables))
    elif folder:
        files, subfolders = _generated_resources(folder, kustomizations)
        yield FilesRequest(files, by)
        yield from (KustomizeRequest(subfolder, by) for subfolder in subfolders)


def _generated_resources(folder: str, kustomizations: KustomizationIndex) -> tuple[list[str], list[str]]:
    """Return what Flux lists for a folder with no kustomization: YAML files, and subfolders that have one."""
    paths = kustomizations.paths.under(folder)
    candidates = {posixpath.dirname(path) for path in paths if path.endswith(KUSTOMIZATION_NAMES)}
    subfolders = [subfolder for subfolder in candidates if kustomizations.at(subfolder)]
    prefixes = tuple(f"{subfolder}/" for subfolder in subfolders)
    files = [path for path in paths if path.endswith((".yaml", ".yml")) and not path.startswith(prefixes)]
    return files, sorted(subfolder for subfolder in subfolders if not subfolder.startswith(prefixes))


def _kustomization_edits(spec: Node, root: Node, folder: str, paths: ProjectPaths) -> dict[str, object]:
    """Return the fields of the kustomization `root` that Flux edits before it builds."""
    fields = {"namespace": "targetNamespace", "namePrefix": "namePrefix", "nameSuffix": "nameSuffix"}
    edits: dict[str, object] = {key: spec[name] for key, name in fields.items() if spec[name].text}
    patches = [*spec["patches"].items]
    # These two fields of v1beta2 hold trees, whereas `patches` holds text.
    for patch in spec["patchesStrategicMerge"].items:
        patches.append(build({"patch": json.dumps(patch.plain())}, patch))
    for entry in spec["patchesJson6902"].items:
        patches.append(build({"patch": json.dumps(entry["patch"].plain()), "target": entry["target"]}, entry))
    if patches:
        edits["patches"] = [*root["patches"].items, *patches]
    if components := added_components(spec, folder, paths):
        edits["components"] = [*root["components"].items, *components]
    if spec["images"].items:
        images = (*root["images"].items, *spec["images"].items)
        edits["images"] = list({entry["name"].text: entry for entry in images}.values())
    return edits


def release_request(release: Resource, paths: ProjectPaths, find: Finder) -> RenderRequest:
    """Return the request to render a HelmRelease, or the reason why it cannot be rendered."""
    spec = release.node["spec"]
    by = deployed_by(release, spec["chart"]["spec"]["chart"] or release.name_node)
    chart, sources = _chart_spec(release, find)
    folder = paths.folder(paths.from_repository(chart["chart"].text))
    if folder is None or not _is_from_git(chart) or not is_chart(paths, folder):
        return not_in_project(by, release, f"the chart {(chart['chart'] or spec['chartRef']['name']).text}")
    files, file_problems = _values_files(chart, paths)
    request = HelmRequest(folder, by, without_defaults=bool(files), values=files, sources=sources)
    request, problems = _with_settings(request, release, find, lambda reference: True)
    if problems := [*_post_renderer_problems(release), *file_problems, *problems]:
        return UnrenderedRequest(by, f"{release.title} {problems[0]}", "missing-values", folder, sources)
    return request


def remote_charts_of(release: Resource, chart: str, search: Searcher) -> Iterator[RemoteChartRequest]:
    """Yield the release if it installs the remote chart with this name. Other charts' values are not read."""

    def find(kind: str, name: str, near: Resource) -> Resource | None:
        nearest = search(kind, name, near)
        return nearest[0] if len(nearest) == 1 else None

    def is_absent(reference: Node) -> bool:
        name = reference["name"].text
        return not (has_placeholder(name) or search(reference["kind"].text, name, release))

    request = _remote_chart(release, find)
    if request and request.chart == chart:
        request, problems = _with_settings(request, release, find, is_absent)
        yield replace(request, problems=[*_post_renderer_problems(release), *problems])


def _remote_chart(release: Resource, find: Finder) -> RemoteChartRequest | None:
    """Return the chart that a release takes from a Helm or OCI repository, as yet without its settings."""
    reference = release.node["spec"]["chartRef"]
    if reference["kind"].text == "OCIRepository":
        source = find("OCIRepository", reference["name"].text, release)
        if source is None:
            return None
        repository, name = split_chart_url(source.node["spec"]["url"].text)
        return RemoteChartRequest(name, repository, source.node["spec"]["ref"]["tag"], sources=[source.path])
    chart, sources = _chart_spec(release, find)
    if _is_from_git(chart):
        return None
    source_ref = chart["sourceRef"]
    return RemoteChartRequest(
        chart=split_chart_url(chart["chart"].text)[1],
        repository=SourceReference(
            kind=source_ref["kind"].text,
            name=source_ref["name"].text,
            namespace=source_ref["namespace"].text or release.namespace,
        ),
        version=chart["version"],
        default_files=[entry.text for entry in _values_file_entries(chart)],
        sources=sources,
    )


def _chart_spec(release: Resource, find: Finder) -> tuple[Node, list[str]]:
    """Return the spec that names the release's chart, and the file of the HelmChart if one holds it."""
    spec = release.node["spec"]
    reference = spec["chartRef"]
    if reference["kind"].text == "HelmChart" and (
        chart := find("HelmChart", reference["name"].text, release)
    ):
        return chart.node["spec"], [chart.path]
    return spec["chart"]["spec"], []


def _is_from_git(chart: Node) -> bool:
    return chart["sourceRef"]["kind"].text == "GitRepository"


def _post_renderer_problems(release: Resource) -> list[str]:
    return [_POST_RENDERER_PROBLEM] if release.node["spec"]["postRenderers"].items else []


def _values_file_entries(chart: Node) -> list[Node]:
    return [entry for entry in (chart["valuesFile"], *chart["valuesFiles"].items) if entry.text]


def _values_files(chart: Node, paths: ProjectPaths) -> tuple[list[str], list[str]]:
    """Return the paths of a local chart's valuesFiles, and a problem for each that is missing."""
    files, problems = [], []
    for entry in _values_file_entries(chart):
        path = paths.from_repository(entry.text)
        if path and paths.is_file(path):
            files.append(path)
        elif has_placeholder(entry.text) or not chart["ignoreMissingValuesFiles"].is_true:
            problems.append(missing_values(entry.text))
    return files, problems


def _with_settings(
    request: _Release, release: Resource, find: Finder, is_absent: Callable[[Node], bool]
) -> tuple[_Release, list[str]]:
    """Return the request with the release's settings, and the problems of what cannot be read.

    An optional entry of `valuesFrom` that cannot be read is left out if `is_absent` says so.
    """
    spec = release.node["spec"]
    values, sources = [*request.values], [*request.sources]
    parameters, problems = [], []
    for reference in spec["valuesFrom"].items:
        kind, name, target = reference["kind"].text, reference["name"].text, reference["targetPath"]
        data = None
        if kind == "ConfigMap" and (config_map := find(kind, name, release)):
            data = config_map.node["data"][reference["valuesKey"].text or "values.yaml"]
            sources.append(config_map.path)
        if not data and reference["optional"].is_true and is_absent(reference):
            continue
        if target.text:
            # One value that only the cluster knows becomes a placeholder, so the rest can still be judged.
            text = data.text if data else "$unknown"
            parameters.append(
                Parameter("--set", target.text, text, name_node=target, value_node=data or reference)
            )
        elif data:
            values.append(embedded(data))
        else:
            problems.append(
                f"takes values from {kind}/{name}, which podfit cannot read; "
                "list the values under `helm` in podfit.yaml"
            )
    target_namespace = spec["targetNamespace"].text
    request = replace(
        request,
        name=spec["releaseName"].text or "-".join(filter(None, (target_namespace, release.name))),
        namespace=target_namespace or release.namespace,
        values=[*values, spec["values"]],
        parameters=parameters,
        sources=sources,
    )
    return request, problems
