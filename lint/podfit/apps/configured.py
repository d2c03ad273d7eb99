"""Reads the releases that the config lists under `helm`."""

from collections.abc import Iterator

from podfit.apps.deployment import Deployment
from podfit.config.loading import Config, HelmEntry
from podfit.model.errors import InputError
from podfit.render.helm.chart import is_chart
from podfit.render.layout import ProjectPaths, joined
from podfit.render.requests import HelmRequest, Parameter
from podfit.syntax.tree import Node


def configured_releases(config: Config, paths: ProjectPaths) -> Iterator[Deployment]:
    """Yield the release of each `helm` entry. Raise InputError if one names a missing chart or file."""
    return (_release(entry, paths) for entry in config.helm)


def _release(entry: HelmEntry, paths: ProjectPaths) -> Deployment:
    folder = paths.folder(joined("", entry.chart.text))
    if folder is None or not is_chart(paths, folder):
        message = f'"{entry.chart.text}" is not a folder of the project with a Chart.yaml'
        raise InputError(message, entry.chart.span)
    files = [_values_file(item, paths) for item in entry.values.items]
    parameters = [_parameter(entry.set.key(name), value) for name, value in entry.set.entries.items()]
    given = [*files, "the values under `set`"] if parameters else files
    described_values = " and ".join(given) or "the chart's default values"
    request = HelmRequest(
        folder,
        (entry.values or entry.chart).label(f"rendered with {described_values}"),
        name=entry.release,
        namespace=entry.namespace,
        values=files,
        parameters=parameters,
    )
    return Deployment(entry.release or folder or ".", request, entry.cluster)


def _values_file(item: Node, paths: ProjectPaths) -> str:
    path = joined("", item.text)
    if not (path and paths.is_file(path)):
        raise InputError(f'there is no file "{item.text}"; paths start at the project root', item.span)
    return path


def _parameter(name: Node, value: Node) -> Parameter:
    """Keep the type that the value has in YAML, so that "2" and "true" stay strings."""
    if value.kind == "string":
        return Parameter("--set-string", name.text, value.text, name, value)
    text = str(value.is_true).lower() if value.kind == "boolean" else value.text or "null"
    return Parameter("--set", name.text, text, name, value)
