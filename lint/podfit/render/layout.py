"""Paths that charts and kustomizations name, resolved inside the project."""

# ruff: noqa: PTH208 - os is several times quicker than pathlib, and a plan asks often

import os
import posixpath
import re
from bisect import bisect_left
from collections.abc import Callable, Iterator
from functools import cached_property, lru_cache
from typing import Any, TypeVar

from podfit.files.discovery import git_root
from podfit.files.files import Files
from podfit.files.storage import file_stamp
from podfit.syntax.parse import Document, parse_documents
from podfit.syntax.resource import is_crd
from podfit.syntax.text import TextFile
from podfit.syntax.tree import Node, Scalar

_ABSOLUTE = re.compile(r"/|[A-Za-z]:")
_ABOVE = re.compile(r"\.\.(?:/|$)")

_T = TypeVar("_T")


class NotRendered(Exception):
    """Why a chart or kustomization goes unchecked, with the next step."""


def joined(folder: str, written: str) -> str | None:
    """`written`, from `folder`, as a path from the root, which is "". None if it is absolute."""
    path = posixpath.normpath(posixpath.join(folder, written.replace("\\", "/")))
    if _ABSOLUTE.match(path) or "\0" in path:
        return None
    return "" if path == "." else path


def inside(folder: str, written: str) -> str | None:
    """As `joined`, but None if it leaves the root."""
    path = joined(folder, written)
    return None if path is None or _ABOVE.match(path) else path


def shown(folder: str) -> str:
    return f"{folder or '.'}/"


@lru_cache(maxsize=1024)
def documents(path: str, text: str) -> tuple[Document, ...]:
    file = TextFile(path, text)
    return tuple(parse_documents(text, file, lambda start, end: not is_crd(text, start, end)))


def first_document(path: str, text: str) -> Node:
    found = documents(path, text)
    return found[0].root if found else Node(TextFile(path, text), 0, 0)


def select(node: Node, pattern: str) -> Iterator[Node]:
    """The nodes at a dotted path, where `*` is each item. Keys match in any case, as Go decodes them."""
    step, _, rest = pattern.partition(".")
    step = step.casefold()
    children = node.items if step == "*" else [v for k, v in node.entries.items() if k.casefold() == step]
    for child in children:
        if rest:
            yield from select(child, rest)
        else:
            yield child


def with_text(node: Node, text: str) -> Scalar:
    return Scalar(node.source, node.start, node.end, text)


class ProjectPaths:
    """Answers from the listing where it can. Ignored and excluded files still go into a render.

    It notes whatever it has looked at, so that it can tell whether its answers still hold.
    """

    def __init__(self, files: Files) -> None:
        self.files = files
        self._paths = files.paths
        self._unsaved = self._new_buffers()
        self._listed = {*self._paths, *self._unsaved}
        self.paths = sorted((*self._paths, *self._unsaved))
        self._seen: dict[tuple[Callable[[Any], object], object], object] = {}

    @property
    def is_current(self) -> bool:
        if self.files.paths is not self._paths or self._new_buffers() != self._unsaved:
            return False
        return all(ask(question) == answer for (ask, question), answer in list(self._seen.items()))

    def stamp(self, path: str) -> object:
        """Changes when the file does."""
        if buffer := self.files.buffers.get(path):
            return buffer.text
        return file_stamp(self._location(path))

    def depend_on(self, path: str) -> None:
        self._look(self.stamp, path)

    def text(self, path: str) -> str:
        self.depend_on(path)
        return self.files.text(path)

    def mentioning(self, *kinds: str) -> list[str]:
        return self._look(self.files.mentioning, kinds)

    def under(self, folder: str) -> list[str]:
        """The listed files below a folder."""
        paths = self.paths
        if not folder:
            return [path for path in paths if not path.startswith("../")]
        # "0" is the character after "/".
        return paths[bisect_left(paths, f"{folder}/") : bisect_left(paths, f"{folder}0")]

    def is_file(self, path: str) -> bool:
        if path in self._listed:
            return True
        if _ABOVE.match(path) or self._is_listed_folder(path):
            return False
        return self._look(os.path.isfile, self._location(path))

    def folder(self, path: str | None) -> str | None:
        """Where a folder really is, past any links. None if there is none in the project."""
        if path is None or self._is_listed_folder(path):
            return path
        return self.real(path) if self._look(os.path.isdir, self._location(path)) else None

    def real(self, path: str) -> str | None:
        """The path past any links. Above the root, only a folder that the user named is in the project."""
        try:
            real = joined("", os.path.relpath(os.path.realpath(self._location(path)), self._real_root))
        except (OSError, ValueError):
            return None
        is_outside = (
            real and _ABOVE.match(real) and not (real in self._listed or self._is_listed_folder(real))
        )
        return None if is_outside else real

    def names_in(self, folder: str) -> list[str]:
        return self._look(_names_in, self._location(folder))

    def from_repository(self, written: str) -> str | None:
        """A path that Argo CD or Flux counts from the git root, which may lie above the project's."""
        path = inside("", written.lstrip("/"))
        if path is not None and f"{path}/".startswith(self._prefix):
            return path[len(self._prefix) :]
        return path or None

    def anchored(self, path: str) -> str:
        """The path from a folder high enough that no listed file starts with "../"."""
        return posixpath.normpath(f"{self._anchor}/{path}")

    @cached_property
    def _anchor(self) -> str:
        levels = max((path.count("../") for path in self.under("..")), default=0)
        return "/".join((".", *self.files.root.parts[len(self.files.root.parts) - levels :]))

    @cached_property
    def _prefix(self) -> str:
        root = self.files.root
        top = git_root(root) or root
        return "" if top == root else f"{root.relative_to(top).as_posix()}/"

    @cached_property
    def _real_root(self) -> str:
        return os.path.realpath(self.files.root)

    def _new_buffers(self) -> set[str]:
        """Files that are not saved yet. A buffer may also be standard input, or a file from elsewhere."""
        new = (path for path in self.files.buffers if path not in self._paths)
        return {path for path in new if "." in path and inside("", path) == path}

    def _look(self, ask: Callable[[Any], _T], question: object) -> _T:
        answer = ask(question)
        self._seen.setdefault((ask, question), answer)
        return answer

    def _is_listed_folder(self, path: str) -> bool:
        at = bisect_left(self.paths, f"{path}/")
        return not path or (at < len(self.paths) and self.paths[at].startswith(f"{path}/"))

    def _location(self, path: str) -> str:
        return f"{self.files.root}/{path}"


def _names_in(location: str) -> list[str]:
    try:
        return sorted(os.listdir(location))
    except (OSError, ValueError):
        return []
