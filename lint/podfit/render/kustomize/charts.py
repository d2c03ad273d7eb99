"""Reads the entries of `helmCharts` as kustomize's HelmChartInflationGenerator does."""

import posixpath
from collections.abc import Iterator

from podfit.model.record import Record
from podfit.render.helm.chart import is_chart
from podfit.render.kustomize.kustomization import Kustomization, is_url
from podfit.render.kustomize.parts import Problem
from podfit.render.layout import ProjectPaths, joined, select
from podfit.render.requests import HelmRequest
from podfit.syntax.transform import updated
from podfit.syntax.tree import Node

# The older field `helmChartInflationGenerator` has other names for these.
_OLDER_NAMES = {
    "name": "chartName",
    "version": "chartVersion",
    "repo": "chartRepoUrl",
    "valuesFile": "values",
    "valuesInline": "valuesLocal",
}
_SWITCHES = {"skipTests": "--skip-tests", "skipHooks": "--no-hooks"}


class LocalChart(Record):
    """Holds an entry whose chart is in the project."""

    entry: Node
    request: HelmRequest
    # The objects become resources of the kustomization at this path.
    user: str


def chart_entries(kustomization: Node) -> Iterator[Node]:
    """Yield the entries, each with its `chartHome`, as the config of the built-in plugin has them."""
    home = next(select(kustomization, "helmGlobals.chartHome"), None)
    older_entries = list(select(kustomization, "helmChartInflationGenerator.*"))
    home = next((entry["chartHome"] for entry in reversed(older_entries) if entry["chartHome"]), home)
    for entry in select(kustomization, "helmCharts.*"):
        yield updated(entry, {"chartHome": home})
    for entry in older_entries:
        renamed = {name: entry[older] for name, older in _OLDER_NAMES.items()}
        yield updated(entry, {**renamed, "chartHome": home})


def value_layers(entry: Node) -> list[Node]:
    """Return the names of the values files and the inline values. Later layers win."""
    layers = [entry["valuesFile"], entry["valuesInline"]]
    if entry["valuesMerge"].text == "merge":
        layers.reverse()
    elif entry["valuesMerge"].text == "replace" and entry["valuesInline"].entries:
        del layers[0]
    layers += entry["additionalValuesFiles"].items
    return [layer for layer in layers if layer.text or layer.entries]


def read_chart(
    entry: Node, folder: str, user: Kustomization, namespace: str, paths: ProjectPaths
) -> LocalChart | Problem:
    """Read an entry whose chart is in `folder`. `namespace` is that of the kustomizations above it."""
    values: list[str | Node] = []
    for layer in value_layers(entry):
        path = joined(user.folder, layer.text)
        if layer.entries:
            values.append(layer)
        elif is_url(layer.text):
            return Problem(layer, f"{layer.text} is remote; copy it into the project", "remote-source")
        elif path is None or not paths.is_file(path):
            return Problem(layer, f"there is no values file {layer.text}; correct the path", "missing-values")
        else:
            values.append(path)
    defaults = posixpath.join(folder, "values.yaml")
    if entry["valuesMerge"].text == "merge" and not entry["valuesFile"] and paths.is_file(defaults):
        # The chart's own values.yaml is then the values file, and so wins over the inline values.
        values.insert(1 if entry["valuesInline"].entries else 0, defaults)
    request = HelmRequest(
        folder,
        entry["name"].label("rendered for this entry of helmCharts"),
        name=entry["releaseName"].text or entry["nameTemplate"].text,
        namespace=entry["namespace"].text or namespace,
        values=values,
        flags=list(_flags(entry)),
    )
    return LocalChart(entry, request, user.path)


def chart_folder(entry: Node, user_folder: str, paths: ProjectPaths) -> str | Problem:
    """Return the folder of the entry's chart, or why the project has none."""
    name, version, repository = entry["name"], entry["version"].text, entry["repo"].text
    if not name.text:
        return Problem(entry, "an entry of helmCharts has no name; give it one", "invalid")
    home = entry["chartHome"].text or "charts"
    # kustomize takes a chart that it has pulled before from here, too.
    written = f"{home}/{name.text}-{version}/{name.text}" if version and repository else f"{home}/{name.text}"
    path = joined(user_folder, written)
    folder = paths.folder(path)
    if folder is not None and is_chart(paths, folder):
        return folder
    if repository:
        reason = f"the chart {name.text} is in {repository}; put a copy in {path or written}/"
        return Problem(name, reason, "remote-source")
    if path is None or paths.real(path) is None:
        reason = f"the chart {written} is outside the project; put podfit.yaml above both"
        return Problem(name, reason, "remote-source")
    return Problem(name, f"there is no chart in {path}/; correct the name, or add a repo", "invalid")


def _flags(entry: Node) -> Iterator[str]:
    yield from (flag for field, flag in _SWITCHES.items() if entry[field].is_true)
    yield from (f"--api-versions={item.text}" for item in entry["apiVersions"].items)
    if version := entry["kubeVersion"].text:
        yield f"--kube-version={version}"
