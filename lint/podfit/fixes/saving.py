"""Writes fixed files."""

import os
import stat
from collections.abc import Sequence
from pathlib import Path

from podfit.files.storage import read_file, write_atomically
from podfit.fixes.rounds import Rewrite
from podfit.model.errors import InputError
from podfit.model.span import Span


def save(rewrites: Sequence[tuple[Path, Rewrite]]) -> None:
    """Fixes were tried together, so none is written if any file is read-only or has changed meanwhile."""
    for location, rewrite in rewrites:
        path = rewrite.old.path
        if read_file(location, path).data != rewrite.old.data:
            raise InputError("it changed while podfit was fixing it; no file was written", Span(path))
        # By its mode, since renaming over it would succeed, and root may write anything.
        if not (location.stat().st_mode & stat.S_IWUSR and os.access(location.parent, os.W_OK)):
            raise InputError("it is read-only, or its folder is; no file was written", Span(path))
    for location, rewrite in rewrites:
        write_atomically(location, rewrite.new_bytes)
