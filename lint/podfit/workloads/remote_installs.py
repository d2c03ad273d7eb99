"""What the project lays over a controller's remote release: JSON patches, and the values of a Helm chart."""

import posixpath
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from functools import reduce

from podfit.files.names import KUSTOMIZATION_NAMES
from podfit.model.errors import InputError
from podfit.model.record import Record
from podfit.render.layout import first_document, inside
from podfit.syntax.embedded import embedded
from podfit.syntax.limits import MAX_DEPTH
from podfit.syntax.resource import Resource
from podfit.syntax.transform import build, merge
from podfit.syntax.tree import Node
from podfit.workloads.context import Context


class RemoteChart(Record):
    """One deployment of a chart that is not in the project."""

    # The chart's version, as written; perhaps a range, or null.
    version: Node
    values: Node
    # False if it also takes values that podfit cannot read.
    complete: bool

    @classmethod
    def of(cls, version: Node, layers: Sequence[Node | None]) -> "RemoteChart":
        """Later layers win. None stands for one that cannot be read."""
        readable = (layer for layer in layers if layer and layer.entries)
        values = reduce(lambda lower, higher: merge(lower, higher, {}), readable, build({}, version))
        return cls(version, values, all(layer is not None and not layer.text for layer in layers))


def json_patches(kustomization: Resource, context: Context) -> Iterator[tuple[Node, list[Node]]]:
    """Each patch's target, and its operations that set a value."""
    node = kustomization.node
    for entry in (*node["patches"].items, *node["patchesJson6902"].items):
        if not entry["target"]:
            continue
        folder = posixpath.dirname(entry.span.path)
        patch = embedded(entry["patch"]) or _read(folder, entry["path"].text, context)
        if operations := [
            one for one in (patch.items if patch else ()) if one["op"].text in ("add", "replace")
        ]:
            yield entry["target"], operations


def remote_charts(context: Context, name: str) -> Iterator[RemoteChart]:
    """As Argo CD, Flux, a kustomization or another chart deploys the chart of this name."""
    index = context.index
    for one in index.all("argoproj.io", ("Application", "ApplicationSet"), name):
        spec = one.node["spec"]
        if one.role != "patch":
            yield from _by_argo_cd(spec["template"]["spec"] or spec, name, context)
    for one in index.all("helm.toolkit.fluxcd.io", ("HelmRelease",), name):
        if one.role != "patch":
            yield from _by_flux(one, name, context)
    for path in context.files.manifest_paths:
        folder, _, file = path.rpartition("/")
        if (file == "Chart.yaml" or file in KUSTOMIZATION_NAMES) and name in context.files.text(path):
            owners = context.config.clusters_for(path)
            is_seen = context.cluster in owners or context.config.default in owners
            if is_seen and not _is_vendored(folder, name, context) and (root := _read("", path, context)):
                yield from (_as_dependency if file == "Chart.yaml" else _by_kustomize)(root, name, context)


def _by_argo_cd(spec: Node, name: str, context: Context) -> Iterator[RemoteChart]:
    for source in spec["sources"].items or (spec["source"],):
        url, helm = source["repoURL"].text, source["helm"]
        if _last(source["chart"].text or (url if url.startswith("oci://") else "")) == name:
            # "$values/PATH" is in another source's repository; any other file is in the chart.
            written = (item.text for item in helm["valueFiles"].items)
            files = [_read("", one.partition("/")[2], context) if one[:1] == "$" else None for one in written]
            parameters = (_nested(one["name"], one["value"]) for one in helm["parameters"].items)
            inline = helm["valuesObject"] or embedded(helm["values"])
            yield RemoteChart.of(source["targetRevision"], [*files, inline, *parameters])


def _by_flux(release: Resource, name: str, context: Context) -> Iterator[RemoteChart]:
    spec = release.node["spec"]
    chart, reference = spec["chart"]["spec"], spec["chartRef"]
    written, version = chart["chart"], chart["version"]
    if reference:
        found = context.resolve(
            "source.toolkit.fluxcd.io", [reference["kind"].text], reference["name"], release
        )
        chart = found.node["spec"] if isinstance(found, Resource) else chart
        written, version = chart["chart"] or chart["url"], chart["version"] or chart["ref"]["tag"]
    if _last(written.text) == name and chart["sourceRef"]["kind"].text != "GitRepository":
        layers = [_flux_values(one, release, context) for one in spec["valuesFrom"].items]
        # A post-renderer may change anything.
        yield RemoteChart.of(version, [*layers, spec["values"], *[None] * bool(spec["postRenderers"].items)])


def _flux_values(reference: Node, release: Resource, context: Context) -> Node | None:
    found = context.resolve("", ("ConfigMap",), reference["name"], release)
    data = None
    if reference["kind"].text == "ConfigMap" and isinstance(found, Resource):
        data = found.node["data"][reference["valuesKey"].text or "values.yaml"]
    if reference["targetPath"].text:
        return _nested(reference["targetPath"], data or build("$unknown", reference))
    return embedded(data) if data else None


def _by_kustomize(root: Node, name: str, context: Context) -> Iterator[RemoteChart]:
    folder = posixpath.dirname(root.span.path)
    for chart in root["helmCharts"].items:
        if chart["name"].text == name and chart["repo"].text:
            written = (chart["valuesFile"], *chart["additionalValuesFiles"].items)
            first, *more = (_read(folder, one.text, context) if one.text else one for one in written)
            layers = [first, chart["valuesInline"]]
            if chart["valuesMerge"].text == "merge":
                layers.reverse()
            elif chart["valuesMerge"].text == "replace":
                del layers[0]
            yield RemoteChart.of(chart["version"], [*layers, *more])


def _as_dependency(root: Node, name: str, context: Context) -> Iterator[RemoteChart]:
    """Once for each values file beside the chart's own, since any of them may be the one deployed."""
    folder = posixpath.dirname(root.span.path)
    beside = (path for path in context.files.manifest_paths if posixpath.dirname(path) == folder)
    others = [_read("", path, context) for path in beside if fnmatchcase(_last(path), "values[-_.]*.y*ml")]
    own = _read(folder, "values.yaml", context) or build({}, root)
    for dependency in root["dependencies"].items:
        if dependency["name"].text == name and not dependency["repository"].text.startswith("file:"):
            key = dependency["alias"].text or name
            for other in [one[key] for one in others if one and one[key]] or [own[key]]:
                chart = RemoteChart.of(dependency["version"], [own[key], other])
                if chart.values["enabled"].text != "false":
                    yield chart


def _is_vendored(folder: str, name: str, context: Context) -> bool:
    """Then it is rendered, and its objects are read like any others."""
    start = posixpath.join(folder, "charts", name)
    return any(path.startswith(start) for path in context.files.paths)


def _read(folder: str, written: str, context: Context) -> Node | None:
    path = inside(folder, written)
    if path is None or path not in context.files.paths:
        return None
    try:
        return first_document(path, context.files.read(path).text)
    except InputError:
        return None


def _nested(path: Node, value: Node) -> Node:
    """What Helm's `--set PATH=VALUE` adds."""
    for key in reversed(path.text.replace("\\.", "\0").split(".")[:MAX_DEPTH]):
        value = build({key.replace("\0", "."): value}, path)
    return value


def _last(path: str) -> str:
    return path.rstrip("/").rpartition("/")[2]
