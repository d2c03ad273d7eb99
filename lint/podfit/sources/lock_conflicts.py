"""Merges the two sides of a git conflict in the sources lock."""

import os
from pathlib import Path

from podfit.files.locking import exclusively
from podfit.files.source_lock import LOCK_NAME, Lock, encode_lock, parse_lock
from podfit.files.storage import read_file, write_atomically
from podfit.files.stored_json import conflict_sides
from podfit.model.record import Record
from podfit.model.source import Source
from podfit.sources.retrieval import Order, Retriever


class LockConflict(Record):
    ours: Lock
    theirs: Lock

    def disputed(self) -> list[Source]:
        """Return the sources that the sides have locked differently. Neither side is known to be newer."""
        shared = self.ours.keys() & self.theirs.keys()
        return sorted(source for source in shared if self.ours[source] != self.theirs[source])


def read_conflict(root: Path) -> LockConflict | None:
    """Return None if the project's lock has no conflict markers."""
    location = root / LOCK_NAME
    sides = conflict_sides(read_file(location, LOCK_NAME)) if os.path.lexists(location) else None
    return LockConflict(*map(parse_lock, sides)) if sides else None


def resolve_conflict(root: Path, conflict: LockConflict, retriever: Retriever) -> bool:
    """Keep the entries of both sides, and resolve the disputed ones again. Return False if one fails."""
    retriever.retrieve([Order(source, conflict.ours[source], refresh=True) for source in conflict.disputed()])
    if retriever.failures:
        return False
    with exclusively(root / LOCK_NAME):
        # A concurrent run may have done it.
        if read_conflict(root) == conflict:
            merged = {**conflict.theirs, **conflict.ours, **retriever.stored}
            write_atomically(root / LOCK_NAME, encode_lock(merged))
    return True
