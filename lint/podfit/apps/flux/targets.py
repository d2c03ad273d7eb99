"""Finds the folder that a Kustomization's path leads to, in a repository or in an artifact."""

import glob
import posixpath
from collections.abc import Iterator, Sequence

from podfit.apps.deployment import Scope
from podfit.apps.flux.artifacts import Artifact, artifact_with_includes, generated_artifact, overlap
from podfit.apps.flux.folders import Listing, listing_of, not_ignored, outermost, path_in_repository
from podfit.apps.flux.includes import Location, ignore_patterns, includes_of, past_includes
from podfit.apps.flux.origins import Origin, Unavailable, origin_of
from podfit.apps.flux.repositories import has_folder
from podfit.apps.flux.source_objects import title_of
from podfit.apps.unread import in_absent_submodule, unread_parts
from podfit.model.observation import Skipped
from podfit.model.record import Record, replace
from podfit.model.source_paths import is_in_source, top_of
from podfit.model.span import Label
from podfit.render.kustomize.kustomization import Kustomization
from podfit.render.kustomize.overlay import KustomizationIndex
from podfit.render.layout import inside, joined, with_text
from podfit.render.requests import UnrenderedRequest
from podfit.syntax.resource import Resource
from podfit.syntax.transform import map_scalars
from podfit.syntax.tree import Node

_PIPE_ITS_BUILD = "pipe its build into `podfit check -`"


class Target(Record, eq=False, order=False):
    folder: str
    # This is the folder's kustomization, or else what Flux lists in the one that it generates.
    content: Node | Listing
    sources: Sequence[str] = ()
    missing: Sequence[Skipped] = ()


def target_of(deployer: Resource, by: Label, scope: Scope) -> Target | UnrenderedRequest:
    spec = deployer.node["spec"]
    location = Location(spec["sourceRef"], deployer, spec["path"].text)
    try:
        if location.reference["kind"].text == "ExternalArtifact":
            artifact = generated_artifact(location.reference, deployer, scope)
            return _in_artifact(artifact, location, deployer, by, scope)
        return _in_repository(past_includes(location, scope), deployer, by, scope)
    except Unavailable as error:
        return error.as_request(deployer, by)


def relative(path: str, folder: str) -> str:
    return posixpath.relpath(f"/{path}", f"/{folder}")


def _in_repository(
    location: Location, deployer: Resource, by: Label, scope: Scope
) -> Target | UnrenderedRequest:
    reference, user, written = location.reference, location.user, location.path
    is_in_project = has_folder(written, reference, user, scope) or bool(
        in_absent_submodule(by, scope.paths.from_repository(written), scope.paths)
    )
    origin = origin_of(reference, user, scope, is_in_project=is_in_project)
    paths, includes = origin.paths, includes_of(location, scope)
    if includes and any(
        overlap(target, used) for used in _used(written, origin, scope) for target in includes
    ):
        artifact = artifact_with_includes(origin, location, includes, scope)
        return _in_artifact(artifact, location, deployer, by, scope)
    folder = paths.folder(paths.from_repository(written))
    if folder is None:
        return origin.absent(written, "folder", deployer, by)
    if kustomization := scope.kustomizations.at(folder):
        return Target(folder, kustomization.root, origin.read_from)
    ignore = ignore_patterns(location, scope)
    listing = listing_of(not_ignored(paths.under(folder), paths, ignore), scope.kustomizations)

    def is_deployed(path: str) -> bool:
        return path.endswith((".yaml", ".yml")) and bool(not_ignored([path], paths, ignore))

    return Target(folder, listing, origin.read_from, unread_parts(by, folder, is_deployed, paths))


def _used(written: str, origin: Origin, scope: Scope) -> Iterator[str]:
    """Yield the paths of the repository that a build of this folder reads."""
    paths = origin.paths
    pending, seen = [paths.from_repository(written)], set()
    while pending:
        if (path := pending.pop()) is None or path in seen:
            continue
        seen.add(path)
        if kustomization := scope.kustomizations.at(path):
            references = (item for item in kustomization.references if not (item.is_inline or item.is_url))
            pending += (inside(path, reference.written) for reference in references)
        else:
            yield "" if path == paths.repository else path_in_repository(path, paths)


def _in_artifact(
    artifact: Artifact, location: Location, deployer: Resource, by: Label, scope: Scope
) -> Target | UnrenderedRequest:
    index, sources = scope.kustomizations, artifact.read_from
    path = inside("", location.path.lstrip("/"))
    if path is None or not artifact.below(path):
        for copy in artifact.missing_from([path or ""]):
            return replace(copy.problem.as_request(deployer, by), sources=sources)
        what = f"{location.path}, which is no folder of {title_of(location.reference)}; correct the path"
        raise Unavailable(what, "invalid", sources)
    folder, used = artifact.folder_of(path), [path]
    if folder is not None and (kustomization := index.at(folder)):
        root, bases = _relocated(kustomization, path, artifact)
        target = Target(folder, root, sources)
        references = (item for item in kustomization.references if not (item.is_inline or item.is_url))
        referred = list(filter(None, (inside(path, reference.written) for reference in references)))
        for copy in artifact.missing_from(item for item in referred if item not in (*artifact.files, *bases)):
            return replace(
                copy.problem.as_request(deployer, by), sources=sources, may_deploy=glob.escape(folder)
            )
        used += referred
        parts = [artifact.files[item][0] for item in referred if item in artifact.files]
    else:
        files = artifact.below(path)
        folders = {posixpath.dirname(file) for file in files} - {path}
        listing = outermost(files, [inner for inner in folders if artifact.folder_of(inner) is not None])
        bases = list(listing.subfolders)
        parts = [artifact.files[file][0] for file in listing.files]
        origins = Listing(parts, [artifact.folder_of(base) or "" for base in bases])
        # The generated kustomization needs a folder that has none of its own. Only one of the project's can
        # refer to other sources.
        firsts = (artifact.files[file][0] for file in (*listing.files, *files))
        folder = posixpath.dirname(min(firsts, key=is_in_source))
        while folder and index.at(folder):
            folder = posixpath.dirname(folder)
        target = Target(folder, origins, sources)
    problem = _layout_problem(bases, artifact, index)
    parts = [*parts, *(artifact.folder_of(base) or "" for base in bases)]
    if is_in_source(folder) and any(top_of(part) != top_of(folder) for part in parts):
        problem = "a kustomization of one source uses files of another"
    if problem:
        reason = f"{deployer.title} deploys an artifact in which {problem}; {_PIPE_ITS_BUILD}"
        return UnrenderedRequest(by, reason, "limit", folder, sources)
    return replace(target, missing=list(_missing_parts(deployer, used, artifact)))


def _relocated(kustomization: Kustomization, path: str, artifact: Artifact) -> tuple[Node, list[str]]:
    """Return the kustomization at `path` of the artifact with its references turned to the originals.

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
            texts[id(reference.node)] = reference.key_prefix + relative(origin, kustomization.folder)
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


def _missing_parts(deployer: Resource, used: Sequence[str], artifact: Artifact) -> Iterator[Skipped]:
    for copy in artifact.missing_from(used):
        yield copy.problem.as_skipped(deployer, copy.at.span)
    if merged := next((files for files in artifact.files.values() if len(files) > 1), None):
        what = f"an artifact that merges {merged[-1]} into {merged[0]}, which podfit does only for charts"
        reason = f"{deployer.title} deploys {what}; {_PIPE_ITS_BUILD}"
        yield Skipped(artifact.read_from[0], reason, render=True, cause="limit", may_cure=True)
