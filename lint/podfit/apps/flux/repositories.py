"""Tells whether a GitRepository is the repository that is being checked."""

import re

from podfit.apps.common import folder_glob
from podfit.apps.deployment import Scope
from podfit.apps.git_remotes import remote_names, repository_name
from podfit.model.span import has_placeholder
from podfit.syntax.resource import Resource
from podfit.syntax.tree import Node

# `flux bootstrap` gives this name to the repository that it commits to.
_BOOTSTRAP_NAME = "flux-system"
_URL = re.compile(r"(?:\w+://)?(?:[^@/]*@)?([^/:]+)(?::\d+)?[/:]++(.+)")


def is_git(reference: Node) -> bool:
    return reference["kind"].text in ("GitRepository", "")


def is_this_repository(reference: Node, user: Resource, scope: Scope) -> bool:
    """Return whether a Kustomization above has the same source. This needs no look-up."""
    identity = _identity(reference, user)
    return any(_identity(source, above) == identity for source, above in _sources_above(scope))


def is_other_repository(reference: Node, user: Resource, scope: Scope) -> bool:
    """Return whether the URL shows another repository than the project's."""
    return _has_same_url(reference, user, scope) is False


def local_glob(written: str, reference: Node, user: Resource, scope: Scope) -> str:
    """Return a glob of the project's folders that a path of the source may name, or else nothing."""
    may_be_local = is_git(reference) and not is_other_repository(reference, user, scope)
    return folder_glob(written, scope.paths) if may_be_local else ""


def has_this_root(reference: Node, user: Resource, scope: Scope) -> bool:
    """Every repository has a root, so that path alone is no sign that this repository is meant."""
    is_same = _has_same_url(reference, user, scope)
    return reference["name"].text == _BOOTSTRAP_NAME if is_same is None else is_same


def _has_same_url(reference: Node, user: Resource, scope: Scope) -> bool | None:
    """Return None if the project does not tell."""
    if is_this_repository(reference, user, scope):
        return True
    own = _url(reference, user, scope)
    if own is None:
        return None
    sources = _sources_above(scope)
    urls = [url for source, above in sources if (url := _url(source, above, scope))]
    if urls := urls or _synced_urls(scope):
        return any(_may_be_same(own, url) for url in urls)
    remotes = remote_names(scope.paths.files)
    if not remotes:
        return None
    if repository_name(own[1]) in remotes:
        return True
    # The repository may have been renamed, unless another source is known to stand for it.
    names = (repository_name(git.node["spec"]["url"].text) for git in scope.all_of_kind("GitRepository"))
    return False if sources or not remotes.isdisjoint(names) else None


def _synced_urls(scope: Scope) -> list[tuple[str, str]]:
    """Return the repositories from which Flux Operator syncs a folder that the project has."""
    paths = scope.paths
    syncs = (instance.node["spec"]["sync"] for instance in scope.all_of_kind("FluxInstance"))
    return [
        url
        for sync in syncs
        if is_git(sync)
        and paths.folder(paths.from_repository(sync["path"].text))
        and (url := _split(sync["url"].text))
    ]


def _may_be_same(first: tuple[str, str], second: tuple[str, str]) -> bool:
    """A mirror, or a host's name for SSH, may keep the same repository under another path."""
    if first[0] == second[0]:
        return first[1] == second[1]
    return first[1].rpartition("/")[2] == second[1].rpartition("/")[2]


def _sources_above(scope: Scope) -> list[tuple[Node, Resource]]:
    sources = ((above.node["spec"]["sourceRef"], above) for above in scope.deployers_above())
    return [(source, above) for source, above in sources if source["kind"].text == "GitRepository"]


def _identity(reference: Node, user: Resource) -> tuple[str, str]:
    return reference["name"].text, reference["namespace"].text or user.namespace


def _url(reference: Node, user: Resource, scope: Scope) -> tuple[str, str] | None:
    """Return the host and the path of a GitRepository of the project."""
    namesakes = scope.search("GitRepository", *_identity(reference, user), user)
    urls = {_split(namesake.node["spec"]["url"].text) for namesake in namesakes}
    return urls.pop() if len(urls) == 1 else None


def _split(url: str) -> tuple[str, str] | None:
    match = _URL.fullmatch(url.lower().rstrip("/"))
    return (match[1], match[2].removesuffix(".git")) if match and not has_placeholder(match[0]) else None
