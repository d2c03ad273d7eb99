"""Reads what a Flux Kustomization builds."""

import posixpath
from collections.abc import Iterator, Sequence

from podfit.apps.common import added_components, deployed_by, not_in_project
from podfit.apps.deployment import Deployment, Scope
from podfit.apps.flux.artifacts import Artifact, generated_artifact
from podfit.apps.flux.folders import Listing, listing_of, not_ignored, outermost
from podfit.apps.flux.patches import patches_in
from podfit.apps.flux.repositories import (
    has_this_root,
    is_git,
    is_other_repository,
    is_this_repository,
    local_glob,
)
from podfit.apps.flux.variables import substitution_of, unfilled
from podfit.apps.unread import in_absent_submodule, unread_parts
from podfit.model.observation import Skipped
from podfit.model.record import Record, replace
from podfit.model.span import Label
from podfit.render.kustomize.kustomization import Kustomization
from podfit.render.kustomize.overlay import KustomizationIndex
from podfit.render.layout import ProjectPaths, inside, joined, with_text
from podfit.render.requests import FilesRequest, KustomizeRequest, RenderRequest, UnrenderedRequest
from podfit.syntax.resource import Resource, looks_like_manifest
from podfit.syntax.transform import build, map_scalars
from podfit.syntax.tree import Node


class _Target(Record, eq=False, order=False):
    """Says where in the project a Kustomization's path leads."""

    folder: str
    # This is the folder's kustomization, or else what Flux lists in the one that it generates.
    content: Node | Listing
    sources: Sequence[str] = ()
    missing: Sequence[Skipped] = ()


def kustomization_deployments(deployer: Resource, scope: Scope) -> Iterator[Deployment]:
    spec = deployer.node["spec"]
    by = deployed_by(deployer, spec["path"] or deployer.name_node)
    target: _Target | UnrenderedRequest
    if "${" in spec["path"].text:
        target = unfilled(deployer, spec["path"].text, by, scope)
        target = replace(target, may_deploy=local_glob(spec["path"].text, spec["sourceRef"], deployer, scope))
    elif spec["sourceRef"]["kind"].text == "ExternalArtifact":
        target = _in_artifact(deployer, by, scope)
    else:
        target = _in_repository(deployer, by, scope)
    if isinstance(target, UnrenderedRequest):
        yield Deployment(deployer.name, target)
        return
    for request in _requests(deployer, by, target, scope):
        yield Deployment(deployer.name, request, missing=target.missing)


def _requests(deployer: Resource, by: Label, target: _Target, scope: Scope) -> Iterator[RenderRequest]:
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
        if resources := [_relative(path, target.folder) for path in (*manifests, *content.subfolders)]:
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


def _in_repository(deployer: Resource, by: Label, scope: Scope) -> _Target | UnrenderedRequest:
    spec, paths = deployer.node["spec"], scope.paths
    source = spec["sourceRef"]
    if not is_git(source):
        return _remote(deployer, by)
    folder = paths.folder(paths.from_repository(spec["path"].text))
    if folder is None:
        if absent := in_absent_submodule(by, paths.from_repository(spec["path"].text), paths):
            return absent
        if paths.files.root_in_repository() or not is_this_repository(source, deployer, scope):
            return _remote(deployer, by)
        reason = f"{deployer.title} deploys {spec['path'].text}, which is no folder of this repository"
        return UnrenderedRequest(by, f"{reason}; correct the path", "invalid")
    if is_other_repository(source, deployer, scope):
        return _remote(deployer, by)
    if kustomization := scope.kustomizations.at(folder):
        return _Target(folder, kustomization.root)
    if not folder and not has_this_root(source, deployer, scope):
        return _remote(deployer, by)
    listing = listing_of(folder, scope.kustomizations)

    def is_deployed(path: str) -> bool:
        return path.endswith((".yaml", ".yml")) and bool(not_ignored([path], paths))

    return _Target(folder, listing, missing=unread_parts(by, folder, is_deployed, paths))


def _in_artifact(deployer: Resource, by: Label, scope: Scope) -> _Target | UnrenderedRequest:
    spec, index = deployer.node["spec"], scope.kustomizations
    artifact = generated_artifact(spec["sourceRef"], deployer, scope)
    path = inside("", spec["path"].text.lstrip("/"))
    if artifact is None or path is None or not artifact.below(path):
        return _remote(deployer, by)
    sources = [artifact.generator_path]
    folder = artifact.folder_of(path)
    if folder is not None and (kustomization := index.at(folder)):
        root, bases = _relocated(kustomization, path, artifact)
        target = _Target(folder, root, sources)
    else:
        files = artifact.below(path)
        folders = {posixpath.dirname(file) for file in files} - {path}
        listing = outermost(files, [inner for inner in folders if artifact.folder_of(inner) is not None])
        bases = list(listing.subfolders)
        origins = Listing(
            [artifact.files[file][0] for file in listing.files],
            [artifact.folder_of(base) or "" for base in bases],
        )
        # The generated kustomization needs a folder that has none of its own.
        folder = posixpath.dirname(artifact.files[(*listing.files, *files)[0]][0])
        while folder and index.at(folder):
            folder = posixpath.dirname(folder)
        target = _Target(folder, origins, sources)
    if problem := _layout_problem(bases, artifact, index):
        reason = (
            f"{deployer.title} deploys an artifact in which {problem}; pipe its build into `podfit check -`"
        )
        return UnrenderedRequest(by, reason, "limit", folder, sources)
    return replace(target, missing=list(_missing_parts(deployer, path, artifact)))


def _relocated(kustomization: Kustomization, path: str, artifact: Artifact) -> tuple[Node, list[str]]:
    """Return the kustomization at `path` of the artifact with its references turned to the project's files.

    Also return the artifact's folders that it uses.
    """
    texts, bases = {}, []
    for reference in kustomization.references:
        used = None if reference.is_inline or reference.is_url else inside(path, reference.written)
        if used is None:
            continue
        origin = artifact.files[used][0] if used in artifact.files else artifact.folder_of(used)
        if origin is not None and used not in artifact.files:
            bases.append(used)
        if origin is not None and origin != joined(kustomization.folder, reference.written):
            texts[id(reference.node)] = reference.key_prefix + _relative(origin, kustomization.folder)
    root = map_scalars(
        kustomization.root, lambda node: with_text(node, texts[id(node)]) if id(node) in texts else node
    )
    return root, bases


def _layout_problem(bases: list[str], artifact: Artifact, index: KustomizationIndex) -> str:
    """Only the outermost kustomization can be edited, so each base must find its files where they lie."""
    pending, seen = list(bases), set(bases)
    while pending:
        path = pending.pop()
        if base := index.at(artifact.folder_of(path) or ""):
            root, inner = _relocated(base, path, artifact)
            if root is not base.root:
                return f"the base {base.path} uses files that were moved"
            pending += sorted(set(inner) - seen)
            seen.update(inner)
    return ""


def _missing_parts(deployer: Resource, path: str, artifact: Artifact) -> Iterator[Skipped]:
    subject, advice = f"{deployer.title} deploys an artifact", "pipe its build into `podfit check -`"
    if copy := artifact.remote_copy_into(path):
        span, reason = copy["from"].span, f"{subject} with {copy['from'].text}, which is not in the project"
        yield Skipped(span.path, f"{reason}; {advice}", render=True, cause="remote-source", span=span)
    if merged := next((files for files in artifact.files.values() if len(files) > 1), None):
        reason = f"{subject} that merges {merged[-1]} into {merged[0]}, which podfit does only for charts"
        yield Skipped(
            artifact.generator_path, f"{reason}; {advice}", render=True, cause="limit", may_cure=True
        )


def _remote(deployer: Resource, by: Label) -> UnrenderedRequest:
    spec = deployer.node["spec"]
    source = f"{spec['sourceRef']['kind'].text}/{spec['sourceRef']['name'].text}"
    return not_in_project(by, deployer, f"{spec['path'].text or './'} of {source}")


def _relative(path: str, folder: str) -> str:
    return posixpath.relpath(f"/{path}", f"/{folder}")
