"""Finds among the sources what a helmfile names by URL, in go-getter's forms or as plain HTTP."""

import posixpath
import re
from urllib.parse import parse_qs, unquote

from podfit.apps.common import can_be_fetched
from podfit.apps.helmfile.gaps import RENDER_IT_YOURSELF, Unreadable, require_known
from podfit.model.source import MissingSource, Source, source_at, without_secrets
from podfit.render.layout import ProjectPaths, with_text
from podfit.render.remote import NAME_A_COPY, is_unfilled
from podfit.syntax.tree import Node

HTTP = ("https://", "http://")
_GETTER = re.compile(r"\w+::")


def is_remote(written: str) -> bool:
    return "://" in written or "::" in written


def shown(written: str) -> str:
    """Return a URL with no secret in it. Any other text stays as it is."""
    getter = _GETTER.match(written)
    prefix = getter[0] if getter else ""
    return prefix + without_secrets(written.removeprefix(prefix)) if is_remote(written) else written


def remote_path(entry: Node, paths: ProjectPaths, subject: str = "the helmfile reads") -> str | None:
    """Return the file or folder that a URL names, which may not exist. Raise Unreadable."""
    url = shown(entry.text.strip())
    if url.startswith(HTTP):
        source = source_at("file", url)
        return source_paths(source, entry, paths, subject).from_repository(source.name)
    if not url.startswith("git::"):
        require_known(with_text(entry, url))
        reason = f"{subject} {url}, which podfit cannot fetch; {RENDER_IT_YOURSELF}"
        raise Unreadable(entry.span, reason, "outside-project")
    address, _, query = url.removeprefix("git::").partition("?")
    scheme, _, rest = address.partition("://")
    host, _, path = rest.partition("/")
    if path.count("@") != 1:
        require_known(with_text(entry, url))
        raise Unreadable(
            entry.span, f"{subject} {url}; write it as git::SCHEME://HOST/REPOSITORY@PATH?ref=REF"
        )
    repository, _, file = path.partition("@")
    # go-getter takes what follows two slashes for a folder of the repository.
    repository, _, folder = repository.partition("//")
    source = source_at(
        "git", f"{scheme}://{host}/{repository}", "revision", parse_qs(query).get("ref", [""])[0]
    )
    in_repository = posixpath.join(folder, require_known(with_text(entry, unquote(file))).lstrip("/"))
    return source_paths(source, entry, paths, subject).from_repository(in_repository)


def source_paths(source: Source, at: Node, paths: ProjectPaths, subject: str) -> ProjectPaths:
    """Return paths that count from the top of a source. Raise Unreadable if it is not on this machine."""
    try:
        return paths.of_source(source)
    except MissingSource as missing:
        require_known(with_text(at, str(source)))
        if is_unfilled(str(source)):
            reason = f"{subject} {source}, in which a variable is left; write its value there"
            raise Unreadable(at.span, reason, "variable") from None
        if not can_be_fetched(source):
            reason = f"{subject} {source}, which podfit cannot fetch; {NAME_A_COPY}"
            raise Unreadable(at.span, reason, "outside-project") from None
        raise Unreadable(at.span, f"{subject} {source}, which {missing}", missing.cause, source) from None
