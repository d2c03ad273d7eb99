"""The objects, and the entries of the config, that deploy charts and kustomizations."""

import posixpath
from collections.abc import Iterable, Iterator

from podfit.apps import argocd, flux
from podfit.apps.kinds import DEPLOYER_GROUPS, is_deployer
from podfit.config.loading import Config
from podfit.model.errors import InputError
from podfit.render.helm.chart import is_chart
from podfit.render.kustomize.overlay import KustomizationIndex
from podfit.render.layout import ProjectPaths, documents, joined
from podfit.render.requests import HelmRequest, PlainFolder, RenderRequest
from podfit.syntax.resource import Resource, resources_in


def deployers_in(layout: ProjectPaths, leave_out: set[str]) -> Iterator[Resource]:
    for path in layout.mentioning(*DEPLOYER_GROUPS):
        if path not in leave_out:
            layout.depend_on(path)
            yield from filter(is_deployer, layout.files.contents(path).resources)


def deployments_of(
    resource: Resource, kustomization_index: KustomizationIndex, find: flux.Finder
) -> Iterable[RenderRequest]:
    if resource.kind == "HelmRelease":
        return [flux.release_of(resource, kustomization_index.layout, find)]
    if resource.kind == "Kustomization":
        return flux.directories_of(resource, kustomization_index)
    return (
        one
        for one in argocd.deployments_of(resource, kustomization_index)
        if not isinstance(one, PlainFolder)
    )


def destination_namespaces(
    deployers: Iterable[Resource], kustomization_index: KustomizationIndex
) -> dict[str, list[str]]:
    """By path, the namespaces into which Argo CD applies a plain file."""
    namespaces: dict[str, list[str]] = {}
    for resource in deployers:
        for one in (
            argocd.deployments_of(resource, kustomization_index) if resource.group == "argoproj.io" else ()
        ):
            if not isinstance(one, PlainFolder):
                continue
            for path in kustomization_index.layout.under(one.folder):
                is_applied = one.recurses or posixpath.dirname(path) == one.folder
                if is_applied and one.namespace not in namespaces.setdefault(path, []):
                    namespaces[path].append(one.namespace)
    return namespaces


def nearest(candidates: Iterable[Resource], kind: str, name: str, near: Resource) -> Resource | None:
    """By the longest shared path. A tie between files is unknown."""
    by_length: dict[int, dict[str, Resource]] = {}
    for one in candidates:
        apart = one.namespace and near.namespace and one.namespace != near.namespace
        if one.kind == kind and one.name == name and not (apart and kind == "ConfigMap"):
            shared = posixpath.commonprefix([one.path.split("/"), near.path.split("/")])
            by_length.setdefault(len(shared), {})[one.path] = one
    found = list(by_length[max(by_length)].values()) if by_length else []
    return found[0] if len(found) == 1 else None


def find_written(layout: ProjectPaths, kind: str, name: str, near: Resource) -> Resource | None:
    # Not through `files.contents`, which is not for threads.
    texts = ((path, layout.text(path)) for path in layout.mentioning(kind))
    roots = ((path, one.root) for path, text in texts if name in text for one in documents(path, text))
    found = (one for path, root in roots for one in resources_in(root, path, frozenset((path,))))
    return nearest(found, kind, name, near)


def configured_releases(config: Config, layout: ProjectPaths) -> Iterator[HelmRequest]:
    for entry in config.tree["helm"].items:
        chart = entry["chart"]
        folder = layout.folder(joined("", chart.text))
        if folder is None or not is_chart(layout, folder):
            raise InputError(f'"{chart.text}" is not a folder of the project with a Chart.yaml', chart.span)
        paths = []
        for item in entry["values"].items:
            path = joined("", item.text)
            if not (path and layout.is_file(path)):
                raise InputError(
                    f'there is no file "{item.text}"; paths start at the project root', item.span
                )
            paths.append(path)
        with_what = " and ".join(paths) or "the chart's default values"
        by = (entry["values"] or chart).label(f"rendered with {with_what}")
        yield HelmRequest(folder, by, entry["release"].text, entry["namespace"].text, paths)
