"""The paths under which the files of sources are read. No such path exists on the disk.

A stored source is `@sources/NAME-VERSION-HASH`. A local copy lies below `@sources/local`, which stands for
the project's root, or below `@sources/localN`, which stands for the folder N levels above it.
"""

import posixpath
import re

from podfit.model.source import LockedSource, as_file_name

_PREFIX = "@sources/"
_LOCAL = re.compile(r"@sources/local(\d{0,3})(?:/|$)")


def is_in_source(path: str) -> bool:
    return path.startswith(_PREFIX)


def top_of(path: str) -> str:
    """Return the folder that a path in a source cannot leave."""
    return "/".join(path.split("/", 2)[:2])


def stored_folder(locked: LockedSource) -> str:
    parts = (locked.source.name, as_file_name(locked.pin.version), locked.content.partition(":")[2][:12])
    return _PREFIX + "-".join(filter(None, parts))


def local_folder(levels_up: int, path_from_there: str) -> str:
    return posixpath.normpath(f"{_PREFIX}local{levels_up or ''}/{path_from_there}")


def original_of(path: str) -> str | None:
    """Return the real path, from the project's root, of a path in a local copy. Any other gives None."""
    match = _LOCAL.match(path)
    return ("../" * int(match[1] or 0) + path[match.end() :]).rstrip("/") if match else None
