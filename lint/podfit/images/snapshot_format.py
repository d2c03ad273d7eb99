"""Version 1 of podfit.lock.json, as schemas/snapshot.schema.json describes it."""

import json
from collections.abc import Mapping
from typing import Any, Literal

from msgspec import UNSET, Struct, UnsetType, field

from podfit.files.stored_json import Digest, Version1
from podfit.model.image import Entry, Executable, ImageRecord, Scan
from podfit.model.platform import Platform
from podfit.model.reference import ImageRef

FORMAT_VERSION = 1


class _SnapshotPart(Struct, forbid_unknown_fields=True, gc=False):
    """The base of the types that mirror the schema. A test holds the two in agreement."""


class StoredExecutable(_SnapshotPart):
    path: str
    architecture: str
    links: tuple[str, ...] = ()


class StoredScan(_SnapshotPart):
    foreign: tuple[StoredExecutable, ...] = ()
    shadows: tuple[str, ...] = ()
    entrypoint: tuple[str, ...] = ()
    cmd: tuple[str, ...] = ()
    path: tuple[str, ...] = ()
    working_dir: str = field(default="", name="workingDir")


class StoredEntry(_SnapshotPart):
    os: str | UnsetType = UNSET
    architecture: str | UnsetType = UNSET
    variant: str = ""
    os_version: str = field(default="", name="os.version")
    os_features: tuple[str, ...] = field(default=(), name="os.features")
    digest: Digest = ""
    scan: StoredScan | UnsetType = UNSET


class StoredImage(_SnapshotPart):
    kind: Literal["index", "manifest"]
    entries: tuple[StoredEntry, ...]
    digest: Digest = ""


class StoredSnapshot(_SnapshotPart):
    version: Version1
    images: dict[str, StoredImage]


def decode_record(image: StoredImage) -> ImageRecord:
    entries = tuple(map(_decode_entry, image.entries))
    return ImageRecord(entries, is_index=image.kind == "index", digest=image.digest)


def _decode_entry(entry: StoredEntry) -> Entry:
    platform = Platform(entry.os or "", entry.architecture or "", entry.variant, entry.os_version)
    return Entry(
        platform=None if entry.os is UNSET and entry.architecture is UNSET else platform,
        digest=entry.digest,
        os_features=entry.os_features,
        scan=None if entry.scan is UNSET else _decode_scan(entry.scan, platform.os),
    )


def _decode_scan(scan: StoredScan, os: str) -> Scan:
    return Scan(
        foreign=tuple(
            Executable(program.path, program.architecture, program.links) for program in scan.foreign
        ),
        entrypoint=scan.entrypoint,
        cmd=scan.cmd,
        search_path=scan.path,
        working_dir=scan.working_dir,
        shadows=scan.shadows,
        windows=os.lower() == "windows",
    )


def encode_snapshot(records: Mapping[ImageRef, ImageRecord]) -> bytes:
    """Return the file's bytes. Each entry has its own line, so that a diff shows which platform changed."""
    images = [f"{json.dumps(str(ref))}: {_encode_record(records[ref])}" for ref in sorted(records, key=str)]
    fields = [f'"version": {FORMAT_VERSION}', f'"images": {_block("{}", images, 1)}']
    return f"{_block('{}', fields, 0)}\n".encode()


def _block(brackets: str, lines: list[str], depth: int) -> str:
    if not lines:
        return brackets
    indent = "  " * depth
    body = ",\n".join(f"{indent}  {line}" for line in lines)
    return f"{brackets[0]}\n{body}\n{indent}{brackets[1]}"


def _encode_record(record: ImageRecord) -> str:
    entries = [json.dumps(_encode_entry(entry)) for entry in record.entries]
    fields = [f'"kind": "{"index" if record.is_index else "manifest"}"']
    if record.digest:
        fields.append(f'"digest": {json.dumps(record.digest)}')
    fields.append(f'"entries": {_block("[]", entries, 3)}')
    return _block("{}", fields, 2)


def _encode_entry(entry: Entry) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    if platform := entry.platform:
        fields = {"os": platform.os, "architecture": platform.architecture}
        fields |= _without_empty({"variant": platform.variant, "os.version": platform.os_version})
    fields |= _without_empty({"os.features": entry.os_features, "digest": entry.digest})
    return fields if entry.scan is None else {**fields, "scan": _encode_scan(entry.scan)}


def _encode_scan(scan: Scan) -> dict[str, Any]:
    foreign = [
        {
            "path": program.path,
            "architecture": program.architecture,
            **_without_empty({"links": program.links}),
        }
        for program in scan.foreign
    ]
    return _without_empty(
        {
            "foreign": foreign,
            "shadows": scan.shadows,
            "entrypoint": scan.entrypoint,
            "cmd": scan.cmd,
            "path": scan.search_path,
            "workingDir": scan.working_dir,
        }
    )


def _without_empty(fields: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in fields.items() if value}
