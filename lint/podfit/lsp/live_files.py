"""Files that stay in memory between edits, and notice when the disk has moved on."""

import os
from collections.abc import Iterable, Mapping
from functools import cached_property
from pathlib import Path

from podfit.files.files import Files
from podfit.files.globs import matches
from podfit.files.names import CONFIG_NAMES, is_manifest_name
from podfit.files.storage import file_stamp, read_file
from podfit.model.errors import InputError
from podfit.syntax.text import TextFile

_KEPT_CHARACTERS = 64_000_000


class LiveFiles(Files):
    def __init__(self, root: Path) -> None:
        super().__init__(root, fences=CONFIG_NAMES)
        # Counts the changes that could alter an answer.
        self.revision = 0
        self._saved: dict[str, TextFile] = {}
        self._saved_characters = 0
        self._stamps: dict[str, object] = {}

    @cached_property
    def paths(self) -> list[str]:
        """With the files that have a name but have never been saved."""
        unsaved = (
            path
            for path in self.buffers
            if is_manifest_name(path) and not (self.is_saved(path) or matches(self.exclude, path))
        )
        return sorted({*super().paths, *unsaved})

    def read(self, path: str) -> TextFile:
        return self.buffers.get(path) or self._saved.get(path) or self._from_disk(path)

    def is_saved(self, path: str) -> bool:
        self.watch([path])
        return self._stamps[path] is not None

    def watch(self, paths: Iterable[str]) -> None:
        """Whatever `read` reads is watched already. Call before reading a file in any other way."""
        for path in paths:
            if path not in self._stamps:
                self._stamps[path] = self._stamp(path)

    def lay_over(self, texts: Mapping[str, str]) -> None:
        """Make these the buffers. One that equals its file is left out, so opening a file changes nothing."""
        for path in {*texts, *self.buffers}:
            text, old = texts.get(path), self.buffers.get(path)
            if text is not None and text == self._saved_text(path):
                text = None
            if text != (old.text if old else None):
                self.set_buffer(path, None if text is None else TextFile(path, text))
                self.revision += 1
                if (text is None or old is None) and not self.is_saved(path):
                    self.list_again()

    def refresh(self) -> None:
        """Catch up with the disk."""
        changed = [path for path, stamp in self._stamps.items() if self._stamp(path) != stamp]
        for path in changed:
            del self._stamps[path]
            if old := self._saved.pop(path, None):
                self._saved_characters -= len(old.text)
            self.set_buffer(path, self.buffers.get(path))
        listed = vars(self).get("paths")
        self.list_again()
        if changed or (listed is not None and self.paths != listed):
            self.revision += 1
        elif listed is not None:
            # The render plan is kept for as long as this is the same list.
            self.paths = listed

    def _saved_text(self, path: str) -> str | None:
        try:
            return (self._saved.get(path) or self._from_disk(path)).text
        except InputError:
            return None

    def _from_disk(self, path: str) -> TextFile:
        self.watch([path])
        file = read_file(self.root / path, path)
        if self._saved_characters + len(file.text) <= _KEPT_CHARACTERS:
            self._saved[path] = file
            self._saved_characters += len(file.text)
        return file

    def _stamp(self, path: str) -> object:
        return file_stamp(os.path.join(self.root, path))  # noqa: PTH118 - quicker than pathlib
