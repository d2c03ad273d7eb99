"""Matches paths against Argo CD's patterns, whose dialect differs from one field to the next."""

import posixpath
import re
from fnmatch import fnmatchcase

from podfit.apps.unread import is_unread_folder
from podfit.render.layout import ProjectPaths

# Each `**` of a glob multiplies the ways in which a path can match.
_MAX_DOUBLE_STARS = 3
_MAX_ALTERNATIVES = 256
_BRACES = re.compile(r"\{([^{}]*)\}")


def fixed_folder(pattern: str) -> str:
    """Return the folder below which every match lies."""
    return posixpath.dirname(re.split(r"[*?[]", pattern, maxsplit=1)[0])


def matching_files(pattern: str, paths: ProjectPaths) -> list[str]:
    """Return the matches in Argo CD's order, which puts a folder's files before its subfolders'."""
    if not re.search(r"[*?[]", pattern):
        return []
    matches = (path for path in paths.under(fixed_folder(pattern)) if matches_by_name(pattern, path))
    return sorted(matches, key=lambda path: (path.split("/")[:-1], path))


def matching_folders(pattern: str, paths: ProjectPaths) -> list[str]:
    """Return the folders that match name by name, as in Go's `path.Match`. Hidden ones never do."""
    top = paths.repository or ""
    folders = [top]
    for step in filter(None, pattern.removeprefix(top).split("/")):
        candidates = (
            posixpath.join(folder, name)
            for folder in folders
            for name in paths.names_in(folder)
            if not name.startswith(".") and _matches_name(step, name)
        )
        folders = [
            path for path in candidates if paths.files.is_listed_folder(path) or is_unread_folder(path, paths)
        ]
    return [folder for folder in folders if folder != top]


def matches_by_name(pattern: str, path: str) -> bool:
    """Match with a `*` that stays within one name, and a `**` that stands for any number of folders."""
    return pattern.count("**") <= _MAX_DOUBLE_STARS and _matches_names(pattern.split("/"), path.split("/"))


def matches_pathspec(pattern: str, path: str) -> bool:
    """Match as `git ls-files` does: a `*` takes slashes too, and a folder stands for all that is in it."""
    return _matches_name(pattern, path) or path.startswith(f"{pattern}/")


def matches_with_braces(pattern: str, path: str) -> bool:
    """Match as `directory.include` does: a `*` takes slashes too, and `{a,b}` is either."""
    patterns = [pattern]
    for candidate in patterns:
        if (braces := _BRACES.search(candidate)) and len(patterns) < _MAX_ALTERNATIVES:
            before, after = candidate[: braces.start()], candidate[braces.end() :]
            patterns += (before + choice + after for choice in braces[1].split(","))
        elif fnmatchcase(path, candidate):
            return True
    return False


def _matches_name(pattern: str, name: str) -> bool:
    return fnmatchcase(name, pattern.replace("[^", "[!"))


def _matches_names(patterns: list[str], names: list[str]) -> bool:
    if not patterns or not names:
        return patterns == names
    if patterns[0] == "**":
        return any(_matches_names(patterns[1:], names[skipped:]) for skipped in range(len(names) + 1))
    return _matches_name(patterns[0], names[0]) and _matches_names(patterns[1:], names[1:])
