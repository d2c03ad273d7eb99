"""Tells whether a source is the repository that is being checked."""

import re
from itertools import pairwise, starmap

from podfit.apps.common import folder_glob
from podfit.apps.deployment import Scope
from podfit.apps.flux.source_objects import identity_of, kind_of
from podfit.apps.git_remotes import remote_names, repository_name
from podfit.model.record import Record, field
from podfit.model.source import without_secrets
from podfit.model.source_paths import is_in_source
from podfit.model.span import has_placeholder
from podfit.render.remote import is_unfilled
from podfit.syntax.resource import Resource
from podfit.syntax.tree import Node

# `flux bootstrap` gives this name to the repository that it commits to.
_BOOTSTRAP_NAME = "flux-system"
_URL = re.compile(r"(?:\w+://)?(?:[^@/]*@)?([^/:]+)(?::\d+)?[/:]++(.+)")


class _Above(Record, eq=False, order=False):
    """Holds the GitRepositories of the Kustomizations above, each as a reference and its user."""

    own: list[tuple[Node, Resource]] = field(default_factory=list)
    other: list[tuple[Node, Resource]] = field(default_factory=list)


def is_git(reference: Node) -> bool:
    return kind_of(reference) == "GitRepository"


def is_own(reference: Node, user: Resource, scope: Scope) -> bool | None:
    """Return whether a source is the project's repository, or None if the project does not tell."""
    return _is_own(reference, user, _above(user, scope), scope)


def is_surely_own(reference: Node, user: Resource, scope: Scope) -> bool:
    """Return whether the config says so, or a Kustomization above reads the project through this source."""
    configured = _by_config(reference, user, scope)
    return _is_among(reference, user, _above(user, scope).own) if configured is None else configured


def local_glob(written: str, reference: Node, user: Resource, scope: Scope) -> str:
    """Return a glob of the project's folders that a path of the source may name, or else nothing."""
    return "" if is_own(reference, user, scope) is False else folder_glob(written, scope.paths)


def has_folder(written: str, reference: Node, user: Resource, scope: Scope) -> bool:
    """Return whether the project has the folder that a Kustomization names."""
    return _has_folder(written, reference, is_own(reference, user, scope), scope)


def _has_folder(written: str, reference: Node, is_own: bool | None, scope: Scope) -> bool:
    folder = scope.paths.folder(scope.paths.from_repository(written))
    if folder is None or is_own is False:
        return False
    # Every repository has a root, so that path alone is no sign that this repository is meant.
    return bool(folder or is_own or scope.kustomizations.at("") or reference["name"].text == _BOOTSTRAP_NAME)


def _above(user: Resource, scope: Scope) -> _Above:
    above, chain = _Above(), [user, *scope.deployers_above()]
    for deployed, deployer in reversed(list(pairwise(chain))):
        spec = deployer.node["spec"]
        reference = spec["sourceRef"]
        if reference["kind"].text == "GitRepository":
            # An object that lies in a source may also have come through a remote base of the project's.
            reads_project = not is_in_source(deployed.path) or _has_folder(
                spec["path"].text, reference, _is_own(reference, deployer, above, scope), scope
            )
            (above.own if reads_project else above.other).append((reference, deployer))
    return above


def _is_own(reference: Node, user: Resource, above: _Above, scope: Scope) -> bool | None:
    if (configured := _by_config(reference, user, scope)) is not None:
        return configured
    if not is_git(reference):
        return False
    # These two need no look-up.
    if _is_among(reference, user, above.own):
        return True
    if _is_among(reference, user, above.other):
        return False
    url = _url(reference, user, scope)
    verdict = None if url is None else _is_own_url(url, above, scope)
    if verdict is None and is_in_source(user.path) and reference["name"].text != _BOOTSTRAP_NAME:
        # Other people's objects mean the project only by way of a GitRepository that the project defines.
        namesakes = scope.search(*identity_of(reference, user), user)
        return None if any(not is_in_source(namesake.path) for namesake in namesakes) else False
    return verdict


def _by_config(reference: Node, user: Resource, scope: Scope) -> bool | None:
    sources = scope.paths.files.sources
    if not sources.settings.copies or kind_of(reference) not in ("GitRepository", "OCIRepository"):
        return None
    namesakes = scope.search(*identity_of(reference, user), user)
    urls = [namesake.node["spec"]["url"].text for namesake in namesakes] or _made_by_operator(
        reference, scope
    )
    verdicts = {
        bool(sources.is_this_repository(url)) if sources.has_copy(url) else sources.is_this_repository(url)
        for url in map(without_secrets, urls)
        if url and not is_unfilled(url)
    }
    return verdicts.pop() if len(verdicts) == 1 else None


def _made_by_operator(reference: Node, scope: Scope) -> list[str]:
    """Return the URL of a source that Flux Operator creates, and that no file holds."""
    syncs = ((instance.node["spec"]["sync"], instance) for instance in scope.all_of_kind("FluxInstance"))
    return [
        sync["url"].text
        for sync, instance in syncs
        if kind_of(sync) == kind_of(reference)
        and reference["name"].text == (sync["name"].text or instance.namespace or _BOOTSTRAP_NAME)
    ]


def _is_own_url(url: tuple[str, str], above: _Above, scope: Scope) -> bool | None:
    own = [known for reference, user in above.own if (known := _url(reference, user, scope))]
    if own := own or _synced_urls(scope):
        return any(_may_be_same(url, known) for known in own)
    if any(url == _url(reference, user, scope) for reference, user in above.other):
        return False
    remotes = remote_names(scope.paths.files)
    if not remotes:
        return None
    if repository_name(url[1]) in remotes:
        return True
    # The repository may have been renamed, unless another source is known to stand for it.
    names = (repository_name(git.node["spec"]["url"].text) for git in scope.all_of_kind("GitRepository"))
    return False if above.own or not remotes.isdisjoint(names) else None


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


def _is_among(reference: Node, user: Resource, sources: list[tuple[Node, Resource]]) -> bool:
    return identity_of(reference, user) in starmap(identity_of, sources)


def _url(reference: Node, user: Resource, scope: Scope) -> tuple[str, str] | None:
    """Return the host and the path of a GitRepository of the project."""
    namesakes = scope.search(*identity_of(reference, user), user)
    urls = {_split(namesake.node["spec"]["url"].text) for namesake in namesakes}
    return urls.pop() if len(urls) == 1 else None


def _split(url: str) -> tuple[str, str] | None:
    match = _URL.fullmatch(url.lower().rstrip("/"))
    return (match[1], match[2].removesuffix(".git")) if match and not has_placeholder(match[0]) else None
