"""Applies an image's layers in memory. It keeps programs and links; other files only hide them."""

import posixpath
from collections.abc import Iterable, Iterator
from typing import TypeAlias

from msgspec import Struct

from podfit.images.executables import windows_path
from podfit.model.record import Record
from podfit.oci.layers import LayerEntry

_WHITEOUT = ".wh."
_OPAQUE = ".wh..wh..opq"
# Linux gives up on a path after this many symbolic links.
_MAX_LINKS = 40


class ProgramFile(Struct, eq=False):
    """A program. It compares by identity, and the hard links to a program share one object."""

    architecture: str


class Symlink(Record):
    target: str


Folder: TypeAlias = dict[str, "Folder | ProgramFile | Symlink"]
Item: TypeAlias = Folder | ProgramFile | Symlink


class FileSystem:
    def __init__(self, windows: bool) -> None:
        self._windows = windows
        self._root: Folder = {}

    def apply(self, layer: Iterable[LayerEntry]) -> None:
        """Apply a layer. Its whiteouts go first, since they hide only what lower layers hold."""
        for change in layer:
            if _WHITEOUT in change.path:
                self._white_out(self._path(change.path))
        for change in layer:
            parent, name = posixpath.split(self._path(change.path))
            if name and not name.startswith(_WHITEOUT):
                self._place(parent, name, change)

    def resolve(self, path: str) -> tuple[str, Item | None]:
        """Return the path without links and what is there, or ("", None) for a loop."""
        pending = path.split("/")[::-1]
        trail: list[tuple[str, Item | None]] = [("", self._root)]
        links = 0
        while pending:
            name = pending.pop()
            if name == ".." and len(trail) > 1:
                trail.pop()
            elif name not in ("", ".", ".."):
                folder = trail[-1][1]
                item = folder.get(name) if isinstance(folder, dict) else None
                if not isinstance(item, Symlink):
                    trail.append((name, item))
                    continue
                links += 1
                if links > _MAX_LINKS:
                    return "", None
                if item.target.startswith("/"):
                    del trail[1:]
                pending += item.target.split("/")[::-1]
        return "/".join(name for name, _ in trail) or "/", trail[-1][1]

    def walk(self) -> Iterator[tuple[str, ProgramFile | Symlink]]:
        """Yield every program and link with its path."""
        folders = [("", self._root)]
        while folders:
            prefix, folder = folders.pop()
            for name, item in folder.items():
                if isinstance(item, dict):
                    folders.append((f"{prefix}/{name}", item))
                else:
                    yield f"{prefix}/{name}", item

    def _path(self, name: str) -> str:
        """Return the absolute path of an archive member, or `/` if the container does not see it."""
        path = posixpath.normpath("/" + (windows_path(name) if self._windows else name).lstrip("/"))
        if not self._windows:
            return path
        # A Windows layer keeps drive C: under Files, beside the registry and the Hyper-V utility VM.
        top, _, rest = path[1:].partition("/")
        if top == "files":
            return f"/{rest}"
        return "/" if top in ("hives", "utilityvm") else path

    def _white_out(self, path: str) -> None:
        parent, name = posixpath.split(path)
        # No link is followed: a layer that turns a link into a folder marks that folder opaque.
        folder: Item | None = self._root
        for step in filter(None, parent.split("/")):
            folder = folder.get(step) if isinstance(folder, dict) else None
        if isinstance(folder, dict) and name == _OPAQUE:
            folder.clear()
        elif isinstance(folder, dict) and name.startswith(_WHITEOUT):
            folder.pop(name.removeprefix(_WHITEOUT), None)

    def _place(self, parent: str, name: str, change: LayerEntry) -> None:
        real_parent, folder = self.resolve(parent)
        item = self._item(change)
        if item is not None and real_parent:
            self._make_folder(real_parent)[name] = item
        elif isinstance(folder, dict) and not (
            change.kind == "folder" and isinstance(folder.get(name), dict)
        ):
            folder.pop(name, None)

    def _item(self, change: LayerEntry) -> ProgramFile | Symlink | None:
        if change.kind == "program":
            return ProgramFile(change.detail)
        if change.kind == "symlink":
            return Symlink(windows_path(change.detail) if self._windows else change.detail)
        if change.kind == "hardlink":
            parent, name = posixpath.split(self._path(change.detail))
            folder = self.resolve(parent)[1]
            linked = folder.get(name) if isinstance(folder, dict) else None
            return None if isinstance(linked, dict) else linked
        return None

    def _make_folder(self, real_path: str) -> Folder:
        folder = self._root
        for name in filter(None, real_path.split("/")):
            child = folder.get(name)
            if not isinstance(child, dict):
                child = folder[name] = {}
            folder = child
        return folder
