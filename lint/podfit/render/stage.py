"""The files that a program gets to see: vetted copies, with unsaved text in place of the disk's."""

import json

from podfit.files.disk import MAX_STAGED_BYTES
from podfit.render.layout import NotRendered, ProjectPaths
from podfit.syntax.text import TextFile
from podfit.syntax.tree import Node


def as_yaml(node: Node) -> str:
    """Write a node in JSON's syntax, which all parsers read alike. The comment lets more follow."""
    return f"#\n{json.dumps(node.plain(), ensure_ascii=False)}\n"


class Stage:
    def __init__(self, layout: ProjectPaths) -> None:
        self.layout = layout
        self.staged: dict[str, bytes] = {}
        self._read: dict[str, bytes] = {}
        self._size = 0

    @property
    def room(self) -> int:
        return MAX_STAGED_BYTES - self._size

    def put(self, name: str, data: bytes | str) -> None:
        # Files are written in order, so the last one put wins even where names differ only in case.
        self.staged.pop(name, None)
        self.staged[name] = data.encode("utf-8", "replace") if isinstance(data, str) else data

    def count(self, size: int, path: str) -> None:
        if size > self.room:
            raise NotRendered(
                f"{path} takes its files over the limit of {MAX_STAGED_BYTES >> 20} MiB", "limit"
            )
        self._size += size

    def read(self, path: str) -> bytes:
        """Return a project file. It stays as first read, so that spans traced later still fit the render."""
        if path not in self._read:
            files = self.layout.files
            if self.layout.real(path) is None:
                raise NotRendered(f"{path} is a link out of the project; copy the file in", "outside-project")
            try:
                data = files.read_bytes(path)
            except OSError as error:
                raise NotRendered(f"{path} cannot be read: {error.strerror}") from None
            self.count(len(data), path)
            self._read[path] = data
        return self._read[path]

    def text(self, path: str) -> str:
        return TextFile.decode(path, self.read(path)).text
