"""Reads what a Flux Kustomization builds."""

from collections.abc import Iterator

from podfit.apps.common import added_components, deployed_by
from podfit.apps.deployment import Deployment, Scope
from podfit.apps.flux.patches import patches_in
from podfit.apps.flux.repositories import local_glob
from podfit.apps.flux.targets import Target, relative, target_of
from podfit.apps.flux.variables import substitution_of, unfilled
from podfit.model.record import replace
from podfit.model.span import Label
from podfit.render.layout import ProjectPaths
from podfit.render.requests import FilesRequest, KustomizeRequest, RenderRequest, UnrenderedRequest
from podfit.syntax.resource import Resource, looks_like_manifest
from podfit.syntax.transform import build
from podfit.syntax.tree import Node


def kustomization_deployments(deployer: Resource, scope: Scope) -> Iterator[Deployment]:
    spec = deployer.node["spec"]
    by = deployed_by(deployer, spec["path"] or deployer.name_node)
    target: Target | UnrenderedRequest
    if "${" in spec["path"].text:
        target = unfilled(deployer, spec["path"].text, by, scope)
        target = replace(target, may_deploy=local_glob(spec["path"].text, spec["sourceRef"], deployer, scope))
    else:
        target = target_of(deployer, by, scope)
    if isinstance(target, UnrenderedRequest):
        yield Deployment(deployer.name, target)
        return
    for request in _requests(deployer, by, target, scope):
        yield Deployment(deployer.name, request, missing=target.missing)


def _requests(deployer: Resource, by: Label, target: Target, scope: Scope) -> Iterator[RenderRequest]:
    spec, paths, content = deployer.node["spec"], scope.paths, target.content
    substitution, variable_files = substitution_of(deployer, scope)
    sources = [*target.sources, *variable_files]
    request = KustomizeRequest(target.folder, by, substitution=substitution, sources=sources)
    if isinstance(content, Node):
        written = scope.kustomizations.at(target.folder)
        moved = {
            key: value for key, value in content.entries.items() if written and value is not written.root[key]
        }
        yield replace(request, changes=moved | _edits(spec, content, target.folder, paths))
        return
    changes = _edits(spec, build({}, spec), target.folder, paths)
    # Files that Flux leaves unchanged stay plain, so they need no kustomize, and can be fixed in place.
    has_variables = substitution and any("${" in paths.text(path) for path in content.files)
    if changes or has_variables:
        manifests = [path for path in content.files if looks_like_manifest(paths.text(path))]
        if resources := [relative(path, target.folder) for path in (*manifests, *content.subfolders)]:
            changes["resources"] = resources
        if resources or "components" in changes:
            yield replace(request, changes=changes)
        else:
            yield FilesRequest([], by, sources=sources)
    else:
        yield FilesRequest(content.files, by, sources=sources)
        yield from (replace(request, folder=subfolder) for subfolder in content.subfolders)


def _edits(spec: Node, root: Node, folder: str, paths: ProjectPaths) -> dict[str, object]:
    """Return the fields of the kustomization `root` that Flux edits before it builds."""
    fields = {"namespace": "targetNamespace", "namePrefix": "namePrefix", "nameSuffix": "nameSuffix"}
    edits: dict[str, object] = {key: spec[name] for key, name in fields.items() if spec[name].text}
    if patches := patches_in(spec):
        edits["patches"] = [*root["patches"].items, *patches]
    if components := added_components(spec, folder, paths):
        edits["components"] = [*root["components"].items, *components]
    if spec["images"].items:
        images = (*root["images"].items, *spec["images"].items)
        edits["images"] = list({entry["name"].text: entry for entry in images}.values())
    return edits
