"""Finds the values that an app gives to charts which are not on this machine."""

import posixpath
from collections.abc import Iterator, Sequence

from podfit.apps.common import listed_document
from podfit.apps.dependencies import helm_charts_request
from podfit.apps.deployment import Deployment
from podfit.apps.partial_pods import partial_pods
from podfit.apps.release_values import merged_values
from podfit.files.files import Files
from podfit.model.observation import Observation, Skipped
from podfit.model.record import replace
from podfit.model.span import Span
from podfit.render.kustomize.charts import chart_entries
from podfit.render.requests import HelmRequest, UnrenderedRequest
from podfit.syntax.resource import Resource
from podfit.syntax.tree import Node, nothing


def objects_from_values(
    deployment: Deployment, observations: Sequence[Observation], files: Files
) -> Iterator[Resource]:
    """Yield what the values say about pods. The observations tell which charts a render lacks."""
    request = deployment.request
    if isinstance(request, UnrenderedRequest):
        if request.settings:
            values, _ = merged_values(request.settings, nothing(request.by.span), files)
            yield from partial_pods(values, deployment.name, request.settings.namespace, request.by)
        return
    gaps = (seen for seen in observations if isinstance(seen, Skipped))
    places = (gap.place for gap in gaps if gap.cause == "missing-dependency" or gap.source)
    for place in dict.fromkeys(places):
        folder, root = posixpath.dirname(place.path), listed_document(files, "", place.path) or nothing(place)
        for entry in _named_at(place, list(chart_entries(root))):
            settings = helm_charts_request(entry, folder, files)
            values, _ = merged_values(settings, entry, files)
            yield from _of_entry(entry, values, settings.name or settings.chart, settings.namespace)
        if isinstance(request, HelmRequest) and folder == request.folder:
            layers = [posixpath.join(folder, "values.yaml"), *request.values]
            values, _ = merged_values(replace(request, values=layers), root, files)
            for entry in _named_at(place, root["dependencies"].items):
                key = (entry["alias"] or entry["name"]).text
                yield from _of_entry(entry, values[key], key, request.namespace)


def _named_at(place: Span, entries: Sequence[Node]) -> list[Node]:
    return [entry for entry in entries if entry["name"].span == place]


def _of_entry(entry: Node, values: Node, name: str, namespace: str) -> Iterator[Resource]:
    return partial_pods(values, name, namespace, entry["name"].label("the values are for this chart"))
