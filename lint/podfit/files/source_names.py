"""Replaces the virtual paths of sources by names that a person can read."""

import posixpath
import re
from collections import Counter
from collections.abc import Callable, Mapping
from copy import copy
from typing import Any

from msgspec import Struct
from msgspec.structs import astuple

from podfit.model.source import LockedSource, as_file_name
from podfit.model.source_paths import SOURCE_FOLDER, original_of, stored_name

_SHORT_REVISION = 12


class SourceNames:
    """A file of a local copy goes by its real path, and a stored one by `<NAME@VERSION>/PATH`."""

    def __init__(self, locked_by_folder: Mapping[str, LockedSource]) -> None:
        titles = {folder: _title(locked) for folder, locked in locked_by_folder.items()}
        uses = Counter(titles.values())
        self._names = {
            folder: stored_name(title if uses[title] == 1 else posixpath.basename(folder))
            for folder, title in titles.items()
        }

    def in_text(self, text: str) -> str:
        return SOURCE_FOLDER.sub(self._name, text)

    def _name(self, match: re.Match[str]) -> str:
        folder, slash = match["folder"], match["slash"]
        original = original_of(folder)
        if original is None:
            return self._names.get(folder, folder) + slash
        return original + slash if original else "" if slash else "."


def _title(locked: LockedSource) -> str:
    source, pin = locked.source, locked.pin
    version = pin.version or (source.constraint if source.by in ("tag", "branch", "revision") else "")
    if not version or version == pin.commit:
        version = pin.revision.rpartition(":")[2][:_SHORT_REVISION]
    return f"{source.name}@{as_file_name(version)}"


def with_texts(value: Any, change: Callable[[str], str]) -> Any:
    """Return a copy of plain data, with every string in it changed. Keys of mappings stay."""
    if isinstance(value, str):
        return change(value)
    if isinstance(value, Struct):
        fields = zip(value.__struct_fields__, astuple(value), strict=True)
        return type(value)(**{name: with_texts(field, change) for name, field in fields})
    if type(value) in (tuple, list, set, frozenset):
        return type(value)(with_texts(item, change) for item in value)
    if isinstance(value, dict):
        changed = copy(value)
        for key, item in value.items():
            changed[key] = with_texts(item, change)
        return changed
    return value
