"""Finds what a URL in a kustomization names, in a local copy or in the store."""

import posixpath

from podfit.model.record import Record, replace
from podfit.model.source import MissingSource, Source, without_secrets
from podfit.render.kustomize.urls import Takes, is_url, remote_part
from podfit.render.layout import ProjectPaths, inside, joined
from podfit.render.remote import Absence, absence_of, unfilled


class Found(Record):
    """Says where a remote file or folder is read."""

    path: str
    # This is the folder of its source, or None for this repository.
    top: str | None


def find_remote(url: str, takes: Takes, paths: ProjectPaths) -> Found | Absence:
    part = remote_part(url, takes)
    if part is None:
        reason = f"podfit cannot fetch {without_secrets(url)}; correct the URL, or copy it into the project"
        return Absence(reason, "outside-project")
    source, subject = part.source, str(part.source)
    if absence := unfilled(subject, source, paths):
        return absence
    if inside("", part.path) is None:
        return Absence(f"{part.path} leads out of {subject}; correct the path", "invalid")
    try:
        if source.kind == "file":
            return _file(source, paths)
        repository = paths.of_source(source)
    except MissingSource as missing:
        return absence_of(subject, missing)
    folder = paths.folder(repository.from_repository(part.path))
    if folder is None:
        return Absence(f"{subject} has no folder {part.path}; correct the path or the ref", "invalid")
    return Found(folder, repository.repository)


def named_file(paths: ProjectPaths, folder: str, written: str) -> str | None:
    """Return the path for a field that names a file by a path or a URL. No file need be there."""
    if "://" not in written or not is_url(written):
        return joined(folder, written)
    found = find_remote(written, "file", paths)
    return found.path if isinstance(found, Found) else None


def _file(source: Source, paths: ProjectPaths) -> Found | Absence:
    """A local copy is a folder, so it may also be given for the URL without the file's name."""
    sources = paths.files.sources
    above, _, name = source.url.partition("?")[0].rpartition("/")
    if sources.has_copy(above) and not sources.has_copy(source.url):
        folder = sources.folder(replace(source, url=above))
        if (path := joined(folder, name)) and paths.is_file(path):
            return Found(path, folder)
    folder = sources.folder(source)
    if paths.is_file(path := posixpath.join(folder, source.name)):
        return Found(path, folder)
    return Absence(f"the copy of {source} has no {source.name}; correct `sources` in podfit.yaml", "not-read")
