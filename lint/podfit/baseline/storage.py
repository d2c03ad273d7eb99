"""Version 1 of the baseline file, as schemas/baseline.schema.json describes it."""

import json
import re
from collections import Counter
from pathlib import Path
from typing import Any

from msgspec.structs import asdict

from podfit.baseline.entries import BaselineEntry
from podfit.files.storage import read_file, write_atomically
from podfit.model.errors import InputError
from podfit.syntax.schema import read_json
from podfit.syntax.text import TextFile

FORMAT_VERSION = 1

_VERSION = re.compile(r'\s*\{\s*"version"\s*:\s*([0-9]{1,9})\b')
_CONFLICT = re.compile(r"^<{7} ", re.MULTILINE)
_ENTRY_LINE = re.compile(r'^ +(\{".*\}),?\r?$', re.MULTILINE)


def read_baseline(location: Path) -> Counter[BaselineEntry]:
    return _decode(read_file(location, str(location)))


def read_for_rewriting(location: Path) -> Counter[BaselineEntry]:
    """Takes both sides of a merge conflict. Raises InputError for any other file, which is not to be lost."""
    file = read_file(location, str(location)) if location.is_file() else TextFile(str(location), "")
    if not file.text.strip():
        return Counter()
    if _CONFLICT.search(file.text) and (version := _VERSION.match(file.text)):
        rows = ",".join(dict.fromkeys(_ENTRY_LINE.findall(file.text)))
        file = TextFile(file.path, f'{version[0]}, "findings": [{rows}]}}')
    try:
        return _decode(file)
    except InputError as error:
        raise InputError(
            f"not replaced, as it cannot be read as a baseline: {error.message}", error.span
        ) from None


def write_baseline(location: Path, entries: Counter[BaselineEntry]) -> None:
    """One entry a line, in order, so that two branches merge unless they change neighbouring entries."""
    rows = ",".join(f"\n    {json.dumps(_encode(entry, entries[entry]))}" for entry in sorted(entries))
    text = f'{{\n  "version": {FORMAT_VERSION},\n  "findings": [{rows}\n  ]\n}}\n'
    write_atomically(location, text.encode("ascii"))


def _encode(entry: BaselineEntry, count: int) -> dict[str, Any]:
    row = {key: value for key, value in asdict(entry).items() if value}
    return row | {"count": count} if count > 1 else row


def _decode(file: TextFile) -> Counter[BaselineEntry]:
    version = _VERSION.match(file.text)
    if version and int(version[1]) > FORMAT_VERSION:
        message = f"this baseline has version {version[1]}, which needs a newer podfit"
        raise InputError(message, file.span(*version.span(1)))
    entries: Counter[BaselineEntry] = Counter()
    for row in read_json(file, "baseline")["findings"]:
        count, pools = int(row.pop("count", 1)), tuple(sorted(row.pop("pools", ())))
        entries[BaselineEntry(**row, pools=pools)] += count
    return entries
