"""Chooses the files of a chart's folder that helm gets to see.

helm reads the whole folder, whatever git ignores. That may include a huge .git or node_modules, so an
unlisted file is taken only if helm needs it, or if a template may ask for it through `.Files`.
"""

import posixpath
import re
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from functools import cached_property
from itertools import islice

from podfit.files.globs import matches
from podfit.model.source_paths import is_in_source
from podfit.render.layout import NotRendered, ProjectPaths, inside
from podfit.render.stage import Stage

_MAX_DEPTH = 100
# Links can multiply the folders at each level, so they are followed less deeply.
_MAX_LINKED_DEPTH = 12
# A file or folder that a template only might ask for is left out if it is larger than this.
_MAX_GUESSED_FILES = 500
_MAX_GUESSED_BYTES = 4 * 1024 * 1024

_NEEDED_FILES = (
    "Chart.yaml",
    "Chart.lock",
    "values.yaml",
    "requirements.yaml",
    "requirements.lock",
    ".helmignore",
)
# helm gives these a meaning of its own, so `.Files` must not be a way to stage them unchecked.
_RESERVED_NAMES = frozenset((*map(str.casefold, _NEEDED_FILES), "values.schema.json", "templates", "charts"))

FILES_USE = re.compile(r'\.Files\b|"Files"')
# The quotes are escaped where the template is a string in the values.
_LITERAL_CALL = re.compile(r'\.Files\.(Get|GetBytes|Lines|Glob)\s+\\?["`]([^"`\\\n]*)\\?["`]')
_ALL_FILES_USE = re.compile(r"\.Files\.As[A-Z]|\brange\b[^{}]{,200}\.Files[\s-]*\}\}")
_PATH_LIKE = re.compile(r"[\w./*%-]+")
_WILDCARD = re.compile(r"[*?[{]")


def real_folder(paths: ProjectPaths, path: str) -> str:
    """Return the folder past any links. Raise NotRendered if it lies outside the project."""
    real = paths.real(path)
    if real is None:
        raise NotRendered(f"{path} is a link out of the project; copy the folder in", "outside-project")
    return real


class ChartFolder:
    """Reads one chart's files, by their names inside the chart. Its subcharts are left to the caller."""

    def __init__(self, stage: Stage, folder: str) -> None:
        self._stage = stage
        self._paths = stage.layout
        self._folder = folder
        self._prefix = posixpath.join(folder, "")

    def read(self, name: str) -> bytes:
        return self._stage.read(self._prefix + name)

    def base_names(self) -> list[str]:
        """Return the listed files, and those that helm needs even if git or the config leaves them out."""
        names = {path.removeprefix(self._prefix) for path in self._paths.under(self._folder)}
        names.update(filter(self._is_file, _NEEDED_FILES), self._walk("templates", prune=False))
        if self._was_packed:
            names.discard(".helmignore")
        return sorted(
            name
            for name in names
            if not name.startswith("charts/")
            and (name.endswith((".yaml", ".lock")) or not self._is_ignored(name))
        )

    def requested_names(self, templates: str, other_texts: Iterable[str]) -> set[str]:
        """Return the files that the text of `templates` may ask for through `.Files`.

        In a large folder, a path that a template computes is taken to start with a word of `other_texts`.
        """
        calls = _LITERAL_CALL.findall(templates)
        globs = [argument for function, argument in calls if function == "Glob"]
        literal_names = (argument for function, argument in calls if function != "Glob")
        names = {name for name in literal_names if self._is_offered(name) and self._is_file(name)}
        if len(FILES_USE.findall(templates)) > len(calls):
            words = {word for text in (templates, *other_texts) for word in _PATH_LIKE.findall(text)}
            names.update(self._guessed_names(words))
        if _ALL_FILES_USE.search(templates):
            globs = ["**"]
        for glob in sorted(set(globs)):
            names.update(self._matching(glob))
        return names

    def _guessed_names(self, words: set[str]) -> Iterator[str]:
        """Yield the files that a computed path could name. A wrong guess must stay cheap."""
        for name in sorted({name for word in words for name in self._names_starting_with(word)}):
            yield from self._files_if_small(name)
        # A template may change the case of a word or read it from a file, so all that fits is taken too.
        room = _MAX_GUESSED_BYTES
        for name in sorted(self._top_names - {".git"}):
            names = self._files_if_small(name)
            if (size := self._unlisted_size(names)) <= room:
                room -= size
                yield from names

    def _matching(self, glob: str) -> Iterator[str]:
        """Yield the files that match one of helm's globs, and perhaps more."""
        start = posixpath.dirname(_WILDCARD.split(glob, maxsplit=1)[0])
        if start and not self._is_offered(f"{start}/"):
            return
        # Only `**` matches a slash.
        max_slashes = None if "**" in glob else glob.count("/")
        pattern = _fnmatch_pattern(glob)
        yield from (name for name in self._walk(start, max_slashes) if fnmatchcase(name, pattern))

    def _names_starting_with(self, word: str) -> Iterator[str]:
        """Yield the files and folders whose names start with a whole word, or with a format's fixed part."""
        fixed, *varying = re.split(r"[*%]", word, maxsplit=1)
        folder, _, stem = fixed.rpartition("/")
        if folder and not (folder.partition("/")[0] in self._top_names and self._is_offered(f"{folder}/")):
            return
        if not stem.strip(".-"):
            if folder:
                yield folder
            return
        names = self._paths.names_in(self._prefix + folder) if folder else self._top_names
        for name in names:
            if name.startswith(stem) and (varying or not _splits_word(name, len(stem))):
                yield posixpath.join(folder, name)

    def _files_if_small(self, name: str) -> list[str]:
        """Return the files at or below `name`, unless they are too large or cannot be read."""
        is_file = self._is_file(name)
        if not self._is_offered(name if is_file else f"{name}/"):
            return []
        try:
            names = [name] if is_file else list(islice(self._walk(name), _MAX_GUESSED_FILES + 1))
            if len(names) > _MAX_GUESSED_FILES:
                return []
            names = [name for name in names if self._paths.real(self._prefix + name) is not None]
            return names if self._unlisted_size(names) <= _MAX_GUESSED_BYTES else []
        except (NotRendered, OSError):
            return []

    def _unlisted_size(self, names: Iterable[str]) -> int:
        """Add up bytes until they are over the limit. A listed file is staged anyway, so it is free."""
        files, size = self._paths.files, 0
        for path in (self._prefix + name for name in names):
            if size <= _MAX_GUESSED_BYTES and not files.is_listed(path):
                size += len(files.read_bytes(path))
        return size

    def _walk(self, folder: str, max_slashes: int | None = None, prune: bool = True) -> Iterator[str]:
        """Yield the files on disk below a folder. With `prune`, only those that `.Files` offers count."""
        path = (self._prefix + folder).rstrip("/")
        entries = self._paths.names_in(path)
        real = real_folder(self._paths, path) if entries else path
        max_depth = _MAX_DEPTH if real == path else _MAX_LINKED_DEPTH
        links_upward = real != path and f"{path}/".startswith(posixpath.join(real, ""))
        if links_upward or folder.count("/") > max_depth:
            raise NotRendered(f"the links in {path} form a cycle", "limit")
        may_descend = max_slashes is None or posixpath.join(folder, "").count("/") < max_slashes
        for name in (posixpath.join(folder, entry) for entry in entries):
            if self._is_file(name):
                if not prune or self._is_offered(name):
                    yield name
            elif may_descend and (not prune or self._is_offered(f"{name}/")):
                yield from self._walk(name, max_slashes, prune)

    def _is_offered(self, name: str) -> bool:
        """Return whether `.Files` would hold a file of this name. A folder's name ends in a slash."""
        is_normal = bool(name) and inside("", name) == name.removesuffix("/")
        is_reserved = name.partition("/")[0].casefold() in _RESERVED_NAMES
        return is_normal and not (is_reserved or self._is_ignored(name))

    def _is_ignored(self, name: str) -> bool:
        return matches(self._ignore_rules, name)

    def _is_file(self, name: str) -> bool:
        return self._paths.is_file(self._prefix + name)

    @cached_property
    def _was_packed(self) -> bool:
        """Return whether it comes from an archive, where helm ignores nothing."""
        locked = self._paths.files.sources.locked_at(self._folder) if is_in_source(self._folder) else None
        return locked is not None and locked.source.kind in ("helm", "archive")

    @cached_property
    def _top_names(self) -> frozenset[str]:
        return frozenset(self._paths.names_in(self._folder))

    @cached_property
    def _ignore_rules(self) -> list[str]:
        """Return the rules of .helmignore. They only spare copies, since helm applies them again."""
        if self._was_packed or not self._is_file(".helmignore"):
            return []
        rules = self._stage.text(f"{self._prefix}.helmignore").splitlines()
        # helm reads a negation otherwise than git does, so the rules are then left to helm alone.
        return [] if any(rule.startswith("!") for rule in rules) else rules


def _fnmatch_pattern(glob: str) -> str:
    """Widen one of helm's globs. Alternatives in braces, and the verbs of printf, may then be anything."""
    return re.sub(r"\{.*\}|%\w", "*", glob)


def _splits_word(text: str, position: int) -> bool:
    return re.fullmatch(r"\w\w", text[position - 1 : position + 1]) is not None
