"""A store of JSON by content key. Anything wrong with it is a miss, never an error."""

import hashlib
import json
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from podfit.files.storage import write_atomically
from podfit.model.errors import InputError

_KEEP_SECONDS = 30 * 24 * 3600


def content_key(*parts: str | bytes) -> str:
    digest = hashlib.sha256()
    for part in parts:
        data = part.encode("utf-8", "surrogatepass") if isinstance(part, str) else part
        digest.update(len(data).to_bytes(8, "big"))
        digest.update(data)
    return digest.hexdigest()


class Cache:
    """With no folder, as under --no-cache, it keeps nothing."""

    def __init__(self, folder: Path | None) -> None:
        self.folder = folder
        # The keys of work that failed, perhaps only this once. What rests on it must not be kept either.
        self.failures: set[str] = set()

    def get(self, key: str) -> Any:
        if self.folder is None:
            return None
        try:
            checksum, _, body = (self.folder / key).read_bytes().partition(b"\n")
            return json.loads(body) if checksum == content_key(key, body).encode() else None
        except (OSError, ValueError, RecursionError):
            return None

    def put(self, key: str, value: Any) -> None:
        if self.folder is None:
            return
        body = json.dumps(value, separators=(",", ":")).encode()
        with suppress(OSError, InputError):
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            write_atomically(self.folder / key, content_key(key, body).encode() + b"\n" + body)
            # One write in 16 tidies up, which spares the others a directory listing.
            if key.startswith("0"):
                _drop_old_entries(self.folder)


def _drop_old_entries(folder: Path) -> None:
    for entry in folder.glob("[0-9a-f]" * 64):
        if entry.stat().st_mtime < time.time() - _KEEP_SECONDS:
            entry.unlink()
