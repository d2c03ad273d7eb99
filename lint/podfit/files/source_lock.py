"""Version 1 of podfit.sources.json, as schemas/sources.schema.json describes it."""

import json
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated

from msgspec import Meta, Struct, to_builtins

from podfit.files.locking import exclusively
from podfit.files.storage import read_file, write_atomically
from podfit.files.stored_json import Digest, Version1, decode_stored, load_stored, span_of_key, stated_version
from podfit.model.errors import InputError
from podfit.model.source import LockedSource, Pin, Selector, Source, SourceKind, without_secrets
from podfit.model.span import Span
from podfit.syntax.parse import parse_file
from podfit.syntax.text import TextFile

LOCK_NAME = "podfit.sources.json"
FORMAT_VERSION = 1

Lock = Mapping[Source, LockedSource]

_CONFLICT_ADVICE = "run `podfit update`, which merges both sides"
_SELECTORS: Mapping[SourceKind, tuple[Selector, ...]] = {
    "helm": ("version", "tag", "digest"),
    "archive": ("url",),
    "oci": ("version", "tag", "digest"),
    "git": ("version", "tag", "branch", "commit", "revision"),
    "bundle": ("tag", "digest", "url"),
    "file": ("url",),
}


class _Entry(Struct, forbid_unknown_fields=True, omit_defaults=True, rename="camel", kw_only=True):
    """A test holds this in agreement with the schema."""

    url: Annotated[str, Meta(min_length=1)]
    kind: SourceKind
    by: Selector = "url"
    constraint: str = ""
    tag_filter: str = ""
    media_type: str = ""
    version: str = ""
    digest: Digest = ""
    commit: Annotated[str, Meta(pattern=r"^([0-9a-f]{40}|[0-9a-f]{64})$")] = ""
    content: Annotated[str, Meta(pattern=r"^sha256:[0-9a-f]{64}$")]


class _StoredLock(Struct, forbid_unknown_fields=True):
    version: Version1
    sources: tuple[_Entry, ...]


def parse_lock(file: TextFile) -> Lock:
    """Raise InputError at the line of a fault."""
    document = load_stored(file, _CONFLICT_ADVICE)
    if (version := stated_version(document)) > FORMAT_VERSION:
        message = f"the file has version {version}, which a newer podfit wrote; upgrade podfit"
        raise InputError(message, span_of_key(file, "version"))
    lock: dict[Source, LockedSource] = {}
    for number, locked in enumerate(_entries(file, document)):
        if fault := _fault_of(locked, lock):
            raise InputError(f"{fault}; delete this entry, and run `podfit update`", _spans(file)[number])
        lock[locked.source] = locked
    return lock


def read_lock(root: Path, shown_as: str = LOCK_NAME) -> Lock:
    location = root / LOCK_NAME
    return parse_lock(read_file(location, shown_as)) if os.path.lexists(location) else {}


def entry_spans(root: Path, shown_as: str = LOCK_NAME) -> dict[Source, Span]:
    """Return the place of each entry of a valid lock."""
    if not os.path.lexists(root / LOCK_NAME):
        return {}
    file = read_file(root / LOCK_NAME, shown_as)
    sources = (locked.source for locked in _entries(file, load_stored(file, _CONFLICT_ADVICE)))
    return dict(zip(sources, _spans(file), strict=True))


def change_lock(root: Path, change: Callable[[Lock], Lock]) -> None:
    """Apply a change to the lock as it is now, so that a concurrent run loses nothing."""
    with exclusively(root / LOCK_NAME):
        old = read_lock(root)
        if (new := change(old)) != old:
            write_atomically(root / LOCK_NAME, encode_lock(new))


def encode_lock(lock: Lock) -> bytes:
    """Return the file's bytes. Each source has its own line, so that changes to two sources merge."""
    ordered = sorted(lock.values(), key=lambda locked: (locked.source.url, locked.source))
    lines = ",\n".join(f"    {json.dumps(to_builtins(_encoded(locked)))}" for locked in ordered)
    sources = f"[\n{lines}\n  ]" if lines else "[]"
    return f'{{\n  "version": {FORMAT_VERSION},\n  "sources": {sources}\n}}\n'.encode()


def _entries(file: TextFile, document: object) -> list[LockedSource]:
    return list(map(_decoded, decode_stored(file, document, _StoredLock, "sources").sources))


def _spans(file: TextFile) -> list[Span]:
    return [entry.span for entry in parse_file(file)["sources"].items]


def _fault_of(locked: LockedSource, earlier: Lock) -> str:
    """Say what the schema cannot: why an entry makes no sense. Return "" for a good one."""
    source, pin = locked.source, locked.pin
    needed, other = ("commit", "digest") if source.kind == "git" else ("digest", "commit")
    if not getattr(pin, needed) or getattr(pin, other):
        return f'a source of the kind "{source.kind}" needs a "{needed}", and has no "{other}"'
    if "\n" in pin.revision + locked.content:
        return "a digest or commit ends in a line break"
    if source.by not in _SELECTORS[source.kind]:
        return f'a source of the kind "{source.kind}" cannot be chosen by "{source.by}"'
    if source.url != without_secrets(source.url):
        return "the URL has a login, a token or a closing slash, which podfit never writes"
    if earlier.get(source, locked) != locked:
        return f"{source} is locked twice, to different content"
    return ""


def _decoded(entry: _Entry) -> LockedSource:
    source = Source(entry.kind, entry.url, entry.by, entry.constraint, entry.tag_filter, entry.media_type)
    return LockedSource(source, Pin(entry.version, entry.digest, entry.commit), entry.content)


def _encoded(locked: LockedSource) -> _Entry:
    source, pin = locked.source, locked.pin
    return _Entry(
        url=source.url,
        kind=source.kind,
        by=source.by,
        constraint=source.constraint,
        tag_filter=source.tag_filter,
        media_type=source.media_type,
        version=pin.version,
        digest=pin.digest,
        commit=pin.commit,
        content=locked.content,
    )
