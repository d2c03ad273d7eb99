"""Version 1 of podfit.lock.json, as schemas/snapshot.schema.json describes it."""

import json
from collections.abc import Mapping
from typing import Any

from podfit.model.image import Entry, Executable, ImageRecord, Scan
from podfit.model.platform import Platform
from podfit.model.reference import ImageRef, is_digest
from podfit.syntax.schema import load_schema, surely_conforms

FORMAT_VERSION = 1

_PLATFORM_KEYS = ("os", "architecture", "variant", "os.version")
_IMAGE_KEYS = frozenset(("kind", "digest", "entries"))


def is_well_formed(document: Any) -> bool:
    """The schema's verdict, several times faster than walking the schema. Every check pays for this."""
    return (
        type(document) is dict
        and document.keys() == {"version", "images"}
        and type(document["version"]) is int
        and document["version"] == FORMAT_VERSION
        and type(document["images"]) is dict
        and all(map(_is_image, document["images"].values()))
    )


def _is_image(image: Any) -> bool:
    return (
        type(image) is dict
        and image.keys() <= _IMAGE_KEYS
        and image.get("kind") in ("index", "manifest")
        and ("digest" not in image or (type(image["digest"]) is str and is_digest(image["digest"])))
        and type(image.get("entries")) is list
        and all(map(_is_entry, image["entries"]))
    )


def _is_entry(entry: Any) -> bool:
    if type(entry) is not dict:
        return False
    for key, value in entry.items():
        if type(value) is str:
            if not (is_digest(value) if key == "digest" else key in _PLATFORM_KEYS):
                return False
        elif not (key == "scan" and value == {}):
            schema = load_schema("snapshot")
            if not surely_conforms(schema["$defs"]["entry"], {key: value}, schema):
                return False
    return True


def decode_record(image: Any) -> ImageRecord:
    entries = tuple(map(_decode_entry, image["entries"]))
    return ImageRecord(entries, image["kind"] == "index", image.get("digest", ""))


def _decode_entry(entry: Any) -> Entry:
    stated = "os" in entry or "architecture" in entry
    return Entry(
        platform=Platform(*(entry.get(key, "") for key in _PLATFORM_KEYS)) if stated else None,
        digest=entry.get("digest", ""),
        os_features=tuple(entry.get("os.features", ())),
        scan=_decode_scan(entry["scan"], entry.get("os", "")) if "scan" in entry else None,
    )


def _decode_scan(scan: Any, os: str) -> Scan:
    return Scan(
        foreign=tuple(
            Executable(one["path"], one["architecture"], tuple(one.get("links", ())))
            for one in scan.get("foreign", ())
        ),
        entrypoint=tuple(scan.get("entrypoint", ())),
        cmd=tuple(scan.get("cmd", ())),
        search_path=tuple(scan.get("path", ())),
        working_dir=scan.get("workingDir", ""),
        shadows=tuple(scan.get("shadows", ())),
        windows=os.lower() == "windows",
    )


def encode_snapshot(records: Mapping[ImageRef, ImageRecord]) -> bytes:
    """Sorted, and one entry a line, so that a diff shows which platform changed."""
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
    entries = [json.dumps(entry_as_json(entry)) for entry in record.entries]
    fields = [
        f'"kind": "{"index" if record.is_index else "manifest"}"',
        *([f'"digest": {json.dumps(record.digest)}'] if record.digest else []),
        f'"entries": {_block("[]", entries, 3)}',
    ]
    return _block("{}", fields, 2)


def entry_as_json(entry: Entry) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    if platform := entry.platform:
        fields = {"os": platform.os, "architecture": platform.architecture}
        fields |= _present({"variant": platform.variant, "os.version": platform.os_version})
    fields |= _present({"os.features": entry.os_features, "digest": entry.digest})
    return fields if entry.scan is None else {**fields, "scan": _encode_scan(entry.scan)}


def _encode_scan(scan: Scan) -> dict[str, Any]:
    foreign = [
        {"path": one.path, "architecture": one.architecture, **_present({"links": one.links})}
        for one in scan.foreign
    ]
    return _present(
        {
            "foreign": foreign,
            "shadows": scan.shadows,
            "entrypoint": scan.entrypoint,
            "cmd": scan.cmd,
            "path": scan.search_path,
            "workingDir": scan.working_dir,
        }
    )


def _present(fields: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in fields.items() if value}
