"""The project's files, with unsaved text laid over them."""

import hashlib
import os
import re
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path

from podfit.files.discovery import walk
from podfit.files.names import is_manifest_name
from podfit.files.storage import read_file
from podfit.model.errors import InputError
from podfit.model.observation import Skipped, Unparsable
from podfit.syntax.limits import MAX_FILE_BYTES
from podfit.syntax.resource import Contents, read_manifests
from podfit.syntax.text import TextFile

# Any kind at all: the file spells one in a way that only a parser can read, such as an alias.
ANY_KIND = "*"
ANY_NAME = "*"

# From a key to its value, past comments, anchors and tags. Bounded, so that no input makes it backtrack.
_TO_VALUE = r"""["']?[ \t]*+:\s*+(?:#.{,1000}+\s++|(?!)){,50}+(?:[&!]\S{,200}+\s++|(?!)){,2}+["']?"""
_KIND = re.compile(rf"kind{_TO_VALUE}([A-Z]\w*|\*|[|>](?=[-+\s]))")
_NAME = re.compile(rf"[nN]ame{_TO_VALUE}([\w.-]+|\*|[|>])")
# Parsed trees take about 15 times the memory of their text.
_KEPT_CHARACTERS = 3_000_000
_KEPT_TEXT_CHARACTERS = 96_000_000


class Files:
    """Paths are relative to `root`, with `/`."""

    def __init__(self, root: Path, exclude: Sequence[str] = (), fences: Sequence[str] = ()) -> None:
        self.root = root
        # The names of the files that make a folder a project of its own.
        self._fences = fences
        self._folders = [root]
        # If set, the only files that count.
        self.tracked: frozenset[str] | None = None
        self.exclude = exclude
        # Text that stands in for the disk: an editor's buffer, standard input, a fix that is being tried.
        self.buffers: dict[str, TextFile] = {}
        self._texts: dict[str, TextFile] = {}
        self._room_for_texts = -1
        # What has been read since the engine last took note.
        self.read_paths: set[str] = set()
        self._kinds: dict[str, frozenset[str]] = {}
        self._names: dict[str, tuple[str, ...]] = {}
        self._parsed: dict[str, tuple[Contents, int]] = {}
        self._parsed_characters = 0

    def __getstate__(self) -> dict[str, object]:
        """Parsing again is quicker than sending trees to a worker."""
        return {**vars(self), "_texts": {}, "_parsed": {}, "_parsed_characters": 0}

    @cached_property
    def _listing(self) -> list[str | Skipped]:
        listing: list[str | Skipped] = []
        for folder in self._folders:
            prefix = "" if folder == self.root else f"{self.relative(folder)}/"
            for found in walk(folder, prefix, self.exclude, self._fences):
                # A folder above the root holds the root's own files too.
                is_above = isinstance(found, str) and found.startswith("../")
                listing.append(self.relative(self.root / str(found)) if is_above else found)
        return [found for found in map(self._unless_untracked, dict.fromkeys(listing)) if found]

    def _unless_untracked(self, found: str | Skipped) -> str | Skipped | None:
        if self.tracked is None or not isinstance(found, str) or found in self.tracked or found.endswith("/"):
            return found
        return Skipped(found, "not tracked by git") if is_manifest_name(found) else None

    def include(self, folder: Path) -> None:
        """Add a folder that lies outside the root, or that git ignores."""
        self._folders.append(folder)
        self.list_again()

    def list_again(self) -> None:
        """Call when files have been added or removed."""
        for name in ("_listing", "paths", "manifest_paths"):
            vars(self).pop(name, None)

    @property
    def nested_projects(self) -> list[str]:
        return sorted(found for found in self._listing if isinstance(found, str) and found.endswith("/"))

    @cached_property
    def paths(self) -> list[str]:
        """Every file on disk that is neither ignored nor excluded, whatever its type."""
        return sorted(found for found in self._listing if isinstance(found, str) and not found.endswith("/"))

    @cached_property
    def manifest_paths(self) -> list[str]:
        """Those of `paths` that are named like YAML or JSON."""
        return [path for path in self.paths if is_manifest_name(path)]

    @property
    def unlisted(self) -> list[Skipped]:
        return [found for found in self._listing if isinstance(found, Skipped)]

    def manifests_below(self, folder: str) -> list[str]:
        """The YAML and JSON files below a folder, even if the config excludes them."""
        if not os.path.isdir(self.root / folder):  # noqa: PTH112
            return []
        listed = walk(self.root / folder, "" if folder == "." else f"{folder}/", (), ())
        return sorted(path for path in listed if isinstance(path, str) and is_manifest_name(path))

    def relative(self, location: Path) -> str:
        try:
            return Path(os.path.relpath(location, self.root)).as_posix()
        except ValueError:  # on another Windows drive
            return location.as_posix()

    def read(self, path: str) -> TextFile:
        """Raises InputError for a file that cannot be read or is too large."""
        self.read_paths.add(path)
        file = self.buffers.get(path) or self._texts.get(path)
        if file is None:
            file = read_file(self.root / path, path)
            if len(file.text) <= self._room_for_texts:
                self._room_for_texts -= len(file.text)
                self._texts[path] = file
        return file

    def keep_texts(self) -> None:
        """For one run, in which the disk is taken not to change: most files are searched many times."""
        self._room_for_texts = _KEPT_TEXT_CHARACTERS

    def digest(self, path: str) -> bytes:
        """Of the file's bytes, or of why it cannot be read."""
        # What is kept is what will be checked, even if the disk has changed since.
        if file := self.buffers.get(path) or (is_manifest_name(path) and self._texts.get(path)):
            return hashlib.sha256(file.text.encode("utf-8", "surrogatepass")).digest()
        try:
            location = self.root / path
            if not location.is_file():
                return b"not a file"
            with location.open("rb") as stream:
                is_huge = os.fstat(stream.fileno()).st_size > MAX_FILE_BYTES
                return b"over the limit" if is_huge else hashlib.sha256(stream.read()).digest()
        except (OSError, ValueError) as error:
            return str(error).encode("utf-8", "replace")

    def text(self, path: str) -> str:
        """For searching: empty if the file cannot be read."""
        try:
            return self.read(path).text
        except InputError:
            return ""

    def kinds(self, path: str) -> frozenset[str]:
        """Found without parsing, so that templates work too: every kind in the file, and perhaps more."""
        if path not in self._kinds:
            found = set(_KIND.findall(self.text(path)))
            if path.rpartition("/")[2].startswith(("kustomization.", "Kustomization")):
                # It need not state its kind, and its generators and patches make others.
                found.update(("Kustomization", "ConfigMap"))
            typed_lists = (kind.removesuffix("List") for kind in found)
            self._kinds[path] = frozenset(
                kind if kind[:1].isalpha() else ANY_KIND for kind in typed_lists if kind
            )
        return self._kinds[path]

    def names(self, path: str) -> tuple[str, ...]:
        """Likewise: the value of every field whose key ends in "name", and perhaps more."""
        if path not in self._names:
            found = _NAME.findall(self.text(path))
            self._names[path] = tuple({ANY_NAME if name in "|>" else name for name in found})
        return self._names[path]

    def mentioning(self, kinds: Iterable[str]) -> list[str]:
        wanted = {ANY_KIND, *kinds}
        return [path for path in self.manifest_paths if not wanted.isdisjoint(self.kinds(path))]

    def contents(self, path: str) -> Contents:
        """The file's objects as written. The most recently used files stay parsed."""
        kept = self._parsed.pop(path, None)
        if kept is None:
            try:
                file = self.read(path)
            except InputError as error:
                assert error.span is not None
                return Contents(observations=[Unparsable(error.span, error.message)])
            kept = (read_manifests(file), len(file.text))
            self._parsed_characters += kept[1]
            while self._parsed and self._parsed_characters > _KEPT_CHARACTERS:
                self._parsed_characters -= self._parsed.pop(next(iter(self._parsed)))[1]
        self._parsed[path] = kept
        return kept[0]

    def set_buffer(self, path: str, file: TextFile | None) -> None:
        """Lay text over a file. None goes back to the disk, and reads it afresh."""
        if file is None:
            self.buffers.pop(path, None)
        else:
            self.buffers[path] = file
        self._texts.pop(path, None)
        self._kinds.pop(path, None)
        self._names.pop(path, None)
        self._parsed_characters -= self._parsed.pop(path, (None, 0))[1]
