"""What a Flux Kustomization or HelmRelease deploys."""

import json
import posixpath
from collections.abc import Callable, Iterator

from podfit.files.names import KUSTOMIZATION_NAMES
from podfit.model.record import replace
from podfit.model.span import has_placeholder
from podfit.render.helm.chart import is_chart
from podfit.render.kustomize.overlay import KustomizationIndex
from podfit.render.layout import NotRendered, ProjectPaths
from podfit.render.requests import (
    HelmRequest,
    KustomizeRequest,
    Parameter,
    RenderRequest,
    UnrenderedRequest,
    added_components,
    missing_values,
)
from podfit.syntax.embedded import embedded
from podfit.syntax.resource import Resource, looks_like_manifest
from podfit.syntax.transform import build
from podfit.syntax.tree import Node

# Finds an object by its kind and name, near another.
Finder = Callable[[str, str, Resource], Resource | None]


def directories_of(resource: Resource, kustomization_index: KustomizationIndex) -> Iterator[RenderRequest]:
    spec, layout = resource.node["spec"], kustomization_index.layout
    by = (spec["path"] or resource.name_node).label(f"as {resource.title} deploys it")
    folder = layout.folder(layout.from_repository(spec["path"].text))
    kustomization = None if folder is None else kustomization_index.at(folder)
    changes = _edits(spec, kustomization.root if kustomization else build({}, spec), folder or "", layout)
    variables = spec["postBuild"]["substitute"].entries
    # Every repository has a root, so that path alone is no sign that this one is meant.
    if (
        folder is None
        or spec["sourceRef"]["kind"].text not in ("GitRepository", "")
        or (not folder and not kustomization and (changes or variables))
    ):
        source = spec["sourceRef"]
        what = f"{spec['path'].text or './'} of {source['kind'].text}/{source['name'].text}"
        yield UnrenderedRequest.remote(by, resource, what)
    elif kustomization:
        yield KustomizeRequest(folder, by, changes=changes, variables=variables)
    elif changes or variables:
        files, folders = _scan(folder, kustomization_index)
        manifests = (path for path in files if looks_like_manifest(layout.text(path)))
        changes["resources"] = [posixpath.relpath(path, folder) for path in (*manifests, *folders)]
        yield KustomizeRequest(folder, by, changes=changes, variables=variables)
    elif folder:
        yield from (KustomizeRequest(inner, by) for inner in _scan(folder, kustomization_index)[1])


def _scan(folder: str, kustomization_index: KustomizationIndex) -> tuple[list[str], list[str]]:
    """What Flux lists where there is no kustomization: YAML files, and subfolders that have one."""
    paths = kustomization_index.layout.under(folder)
    found = {posixpath.dirname(path) for path in paths if path.endswith(KUSTOMIZATION_NAMES)}
    starts = tuple(f"{one}/" for one in found if kustomization_index.at(one))
    folders = sorted(start[:-1] for start in starts if not start[:-1].startswith(starts))
    return [
        path for path in paths if path.endswith((".yaml", ".yml")) and not path.startswith(starts)
    ], folders


def _edits(spec: Node, root: Node, folder: str, layout: ProjectPaths) -> dict[str, object]:
    fields = {"namespace": "targetNamespace", "namePrefix": "namePrefix", "nameSuffix": "nameSuffix"}
    edits: dict[str, object] = {key: spec[name] for key, name in fields.items() if spec[name].text}
    patches = [*spec["patches"].items]
    # The two fields that v1beta2 had besides hold trees rather than text.
    patches += (build({"patch": _json(one)}, one) for one in spec["patchesStrategicMerge"].items)
    for one in spec["patchesJson6902"].items:
        patches.append(build({"patch": _json(one["patch"]), "target": one["target"]}, one))
    if patches:
        edits["patches"] = [*root["patches"].items, *patches]
    if components := added_components(spec, folder, layout):
        edits["components"] = [*root["components"].items, *components]
    if spec["images"].items:
        images = (*root["images"].items, *spec["images"].items)
        edits["images"] = list({one["name"].text: one for one in images}.values())
    return edits


def _json(node: Node) -> str:
    return json.dumps(node.plain())


def release_of(resource: Resource, layout: ProjectPaths, find: Finder) -> RenderRequest:
    spec = resource.node["spec"]
    chart, reference = spec["chart"]["spec"], spec["chartRef"]
    by = (chart["chart"] or resource.name_node).label(f"as {resource.title} deploys it")
    sources: list[str] = []
    if reference["kind"].text == "HelmChart" and (
        found := find("HelmChart", reference["name"].text, resource)
    ):
        chart, sources = found.node["spec"], [found.path]
    folder = layout.folder(layout.from_repository(chart["chart"].text))
    if folder is None or chart["sourceRef"]["kind"].text != "GitRepository" or not is_chart(layout, folder):
        return UnrenderedRequest.remote(
            by, resource, f"the chart {(chart['chart'] or reference['name']).text}"
        )
    try:
        return _local_release(resource, chart, HelmRequest(folder, by, sources=sources), layout, find)
    except NotRendered as reason:
        return UnrenderedRequest(by, f"{resource.title} {reason}", folder, sources)


def _local_release(
    resource: Resource, chart: Node, release: HelmRequest, layout: ProjectPaths, find: Finder
) -> HelmRequest:
    spec = resource.node["spec"]
    if spec["postRenderers"].items:
        raise NotRendered("has postRenderers, and podfit runs none; pipe the result into `podfit check -`")
    files = list(_values_files(chart, layout))
    values: list[str | Node] = [*files]
    parameters, sources = [], [*release.sources]
    for reference in spec["valuesFrom"].items:
        kind, name = reference["kind"].text, reference["name"].text
        holder = find(kind, name, resource) if kind == "ConfigMap" else None
        data = holder.node["data"][reference["valuesKey"].text or "values.yaml"] if holder else None
        sources += [holder.path] if holder else []
        if reference["targetPath"].text and (data or not reference["optional"].is_true):
            # One value that only the cluster knows is a placeholder; the rest can still be judged.
            text = data.text if data else "$unknown"
            parameters.append(Parameter("--set", reference["targetPath"].text, text, data or reference))
        elif data:
            values.append(embedded(data))
        elif not reference["optional"].is_true:
            raise NotRendered(
                f"takes values from {kind}/{name}, which podfit cannot read; "
                "list the values under `helm` in podfit.yaml"
            )
    target = spec["targetNamespace"].text
    return replace(
        release,
        name=spec["releaseName"].text or "-".join(filter(None, (target, resource.name))),
        namespace=target or resource.namespace,
        values=[*values, spec["values"]],
        parameters=parameters,
        without_defaults=bool(files),
        sources=sources,
    )


def _values_files(chart: Node, layout: ProjectPaths) -> Iterator[str]:
    for item in (chart["valuesFile"], *chart["valuesFiles"].items):
        path = layout.from_repository(item.text)
        if path and layout.is_file(path):
            yield path
        elif item.text and (has_placeholder(item.text) or not chart["ignoreMissingValuesFiles"].is_true):
            raise missing_values(item.text)
