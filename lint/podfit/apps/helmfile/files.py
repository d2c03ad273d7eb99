"""Finds and reads the files that a helmfile names, and remembers which they were."""

import posixpath
import re
from fnmatch import fnmatchcase

from podfit.apps.helmfile.gaps import Unreadable, require_known
from podfit.apps.helmfile.remote import is_remote, remote_path, shown
from podfit.model.errors import InputError
from podfit.model.span import Span
from podfit.render.layout import ProjectPaths, joined
from podfit.syntax.text import TextFile
from podfit.syntax.tree import Node

_WILDCARD = re.compile(r"[*?\[]")
_FORGIVING_HANDLERS = ("Warn", "Info", "Debug")


class HelmfileFiles:
    def __init__(self, paths: ProjectPaths) -> None:
        self.paths = paths
        # This lists a file each time that it is used, so that a slice says what one release is made from.
        self.used: list[str] = []

    def is_file(self, path: str | None) -> bool:
        """Say whether the project has this file, and it is no link out of the project."""
        return bool(path and self.paths.is_file(path) and self.paths.real(path) is not None)

    def matching(self, folder: str, pattern: str) -> list[str]:
        """Return the files and folders that a pattern names. As in Go, `*` stays within one name."""
        path = joined(folder, pattern)
        if path is None:
            return []
        candidates = [""]
        for part in path.split("/"):
            if _WILDCARD.search(part):
                candidates = [
                    posixpath.join(parent, name)
                    for parent in candidates
                    if self.paths.folder(parent) is not None
                    for name in self.paths.names_in(parent)
                    if fnmatchcase(name, part.replace("[^", "[!"))
                ]
            else:
                candidates = [posixpath.join(parent, part) for parent in candidates]
        return [path for path in candidates if self.is_file(path) or self.paths.folder(path) is not None]

    def named_by(self, folder: str, entry: Node) -> list[str]:
        """Return what a pattern or a URL names. Raise Unreadable if its source is not on this machine."""
        if not is_remote(entry.text):
            return self.matching(folder, entry.text)
        path = remote_path(entry, self.paths)
        return [] if path is None else [path]

    def resolve(self, folder: str, entry: Node, handler: str = "", *, is_secret: bool = False) -> list[str]:
        """Return the files that an entry names. Raise Unreadable if `handler` refuses that there are none."""
        if is_remote(entry.text):
            return self._remote(entry, handler)
        written = require_known(entry)
        if not written:
            raise Unreadable(entry.head.span, "this entry names no file; write a path here")
        paths = list(filter(self.is_file, self.matching(folder, written)))
        if not paths and "{{" in written:
            reason = f"helmfile 1 leaves a template in the path {written}; end the helmfile's name in .gotmpl"
            raise Unreadable(entry.span, reason, "missing-values")
        if not paths and handler not in _FORGIVING_HANDLERS:
            reason = f"{written} is not in the project"
            raise Unreadable(entry.span, reason, "secret" if is_secret else "missing-values")
        self.used += paths
        return paths

    def _remote(self, entry: Node, handler: str) -> list[str]:
        paths = list(filter(self.is_file, self.named_by("", entry)))
        if not paths and handler not in _FORGIVING_HANDLERS:
            reason = f"there is no file at {shown(entry.text)}; correct the path"
            raise Unreadable(entry.span, reason, "missing-values")
        self.used += paths
        return paths

    def read(self, path: str) -> TextFile:
        self.used.append(path)
        try:
            return self.paths.files.read(path)
        except InputError as error:
            raise Unreadable(Span(path), f"{path} cannot be read: {error.message}") from None
