"""Finds the login or token that a project writes in a URL. A source and the lock never hold it."""

import re

from podfit.files.files import Files
from podfit.model.source import without_secrets

_URL = re.compile(r"""(?<![a-z])(?:https?|oci)://[^\s"'<>`]+""", re.I)
_COMMENT = re.compile(r"(?:^|\s)#.*")
_LOGIN = re.compile(r"(?<=://)[^/]*@")
_PLACEHOLDER = re.compile(r"\$[{(]|\{\{")


class WrittenUrls:
    """`as_written` reads no file, so any thread may call it."""

    def __init__(self, files: Files) -> None:
        self._files = files
        self._has_searched = False
        # This maps a URL without its secrets to the first form in which it is written with some.
        self._written: dict[str, str] = {}

    def search_project(self) -> None:
        if self._has_searched:
            return
        self._has_searched = True
        for path in (*self._files.manifest_paths, *self._files.helmfiles):
            text = self._files.text(path)
            for url in _URL.findall(_COMMENT.sub("", text)) if "://" in text else ():
                # A flow mapping or list may end right behind it.
                url = url if _PLACEHOLDER.search(url) else url.rstrip(",]}")
                if _has_secrets(url) and not _PLACEHOLDER.search(url):
                    self._written.setdefault(without_secrets(url), url)

    def as_written(self, url: str) -> str:
        """Return the URL with the secrets of the closest one that is written, on the same scheme and host."""
        if url in self._written:
            return self._written[url]
        address = url.partition("?")[0]
        # A chart's URL is longer than its repository's, and a repository's is shorter than its base's.
        related = [other for other in self._written if _are_nested(address, other.partition("?")[0])]
        if not related:
            return url
        written = self._written[min(related, key=lambda other: abs(len(other) - len(url)))]
        login = _LOGIN.search(written.partition("?")[0])
        with_login = url.replace("://", f"://{login[0]}", 1) if login else url
        bare_address, _, query = _LOGIN.sub("", written, 1).partition("?")
        is_below = address.startswith(f"{bare_address.rstrip('/')}/")
        return f"{with_login}?{query}" if query and is_below and "?" not in url else with_login


def _has_secrets(url: str) -> bool:
    address, mark, query = url.partition("?")
    return without_secrets(url) != f"{address.rstrip('/')}{mark}{query}"


def _are_nested(one: str, other: str) -> bool:
    shorter, longer = sorted((one, other), key=len)
    # Behind a bare host, anything but a slash would name another host.
    separators = ("/", ".git", "@") if "/" in shorter.partition("://")[2] else ("/",)
    return longer == shorter or longer.startswith(tuple(shorter + separator for separator in separators))
