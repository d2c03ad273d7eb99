"""Drops what nothing uses from the lock, and from a store that is kept in the repository."""

import os
from collections.abc import Collection, Iterator
from pathlib import Path

from podfit.files.discovery import git_root, walk
from podfit.files.files import Files
from podfit.files.locking import exclusively
from podfit.files.source_lock import LOCK_NAME, change_lock, parse_lock
from podfit.files.storage import read_file
from podfit.model.errors import InputError
from podfit.model.source import Source


def prune_lock(root: Path, unused: Collection[Source]) -> None:
    change_lock(root, lambda lock: {source: lock[source] for source in lock if source not in unused})


def prune_store(files: Files) -> tuple[int, list[str]]:
    """Remove what no lock in the repository names. Return the number of files, and any warning.

    The store in the cache is left alone, since it serves every project of the user.
    """
    if not files.sources.settings.store:
        return 0, []
    store, top = files.sources.store, Path(os.path.realpath(git_root(files.root) or files.root))
    if not Path(os.path.realpath(store.folder)).is_relative_to(top):
        return 0, ["note: the store is not pruned, since it lies outside the repository and may serve others"]
    # This keeps a concurrent run from locking a file that is about to go.
    with exclusively(files.root / LOCK_NAME):
        try:
            unused = set(store.contents()).difference(_locked_contents(top, files))
        except InputError as error:
            return 0, [f"warning: the store is not pruned, since another lock may need it: {error}"]
        for content in unused:
            store.remove(content)
    return len(unused), []


def _locked_contents(top: Path, files: Files) -> Iterator[str]:
    names = (entry for entry in walk(top, "", ()) if isinstance(entry, str))
    # git may ignore the project's own lock.
    locations = {files.root / LOCK_NAME, *(top / name for name in names if Path(name).name == LOCK_NAME)}
    for location in sorted(filter(os.path.lexists, locations)):
        lock = parse_lock(read_file(location, files.relative(location)))
        yield from (locked.content for locked in lock.values())
