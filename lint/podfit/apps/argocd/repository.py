"""Tells the project's own repository from others. A path such as `manifests` exists in many of them."""

import posixpath
import re
from collections.abc import Callable, Iterable
from functools import cached_property

from podfit.model.span import has_placeholder
from podfit.render.layout import ProjectPaths

_REMOTE = re.compile(r"^\s*url\s*=\s*(\S+)", re.MULTILINE)
_HOSTED = re.compile(r"(?!file:)\w+://|[\w.-]+@")


class Repository:
    """Compares only the last name of a URL, since forks and mirrors change the host and the owner."""

    def __init__(self, paths: ProjectPaths, urls_above: Callable[[], Iterable[str]] = tuple) -> None:
        self._paths = paths
        # This returns the URLs from which the Application above has deployed a folder of the project.
        self._urls_above = urls_above

    def is_own(self, url: str) -> bool:
        """Say whether there is evidence that the URL is the project's."""
        return _name(url) in self._remotes or {_name(url)} == self._names_above

    def is_foreign(self, url: str, path: str | None = None) -> bool:
        """Say whether there is evidence that the URL is not the project's, though the project has `path`."""
        name = _name(url)
        if not name or name in self._remotes or name in self._names_above:
            return False
        # Every repository has a root, so that path proves nothing.
        if self._names_above or (self._remotes and path == ""):
            return True
        # The repository may have been renamed, unless its manifests use the name that git has.
        if any(remote in self._names_in_use(remote) for remote in sorted(self._remotes)):
            return True
        names = self._names_in_use() if path == "" else set()
        return bool(names) and name not in names

    def may_be_same(self, url: str, other_url: str) -> bool:
        names = {_name(url), _name(other_url)}
        return len(names - {""}) < 2 or names <= self._remotes

    def _names_in_use(self, containing: str = "") -> set[str]:
        """Return the repositories from which the project's Applications deploy a folder that it has."""
        paths = self._paths
        return {
            _name(source["repoURL"].text)
            for path in paths.files.mentioning(("Application", "ApplicationSet"), containing)
            for resource in paths.files.contents(path).resources
            for spec in (resource.node["spec"], resource.node["spec"]["template"]["spec"])
            for source in (spec["source"], *spec["sources"].items)
            if paths.folder(paths.from_repository(source["path"].text))
        } - {""}

    @cached_property
    def _names_above(self) -> set[str]:
        names = set(map(_name, self._urls_above()))
        return set() if "" in names else names

    @cached_property
    def _remotes(self) -> set[str]:
        files = self._paths.files
        top = "../" * files.root_in_repository().count("/")
        folder = f"{top}.git"
        # In a linked worktree, .git is a file that names a folder two levels below the repository's own.
        if files.is_file(folder):
            linked = files.text(folder).removeprefix("gitdir:").strip()
            folder = posixpath.join(top, linked.rpartition("/worktrees/")[0] or linked)
        urls = _REMOTE.findall(files.text(f"{folder}/config"))
        return {_name(url) for url in urls if _HOSTED.match(url)} - {""}


def _name(url: str) -> str:
    """Return the repository's name, or nothing if it is not known."""
    name = re.split("[/:]", url.rstrip("/"))[-1].removesuffix(".git").lower()
    return "" if has_placeholder(name) else name
