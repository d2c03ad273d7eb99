"""Reads the names that git has for the project's repository."""

import posixpath
import re

from podfit.files.files import Files
from podfit.model.span import has_placeholder

_REMOTE = re.compile(r"^\s*url\s*=\s*(\S+)", re.MULTILINE)
_HOSTED = re.compile(r"(?!file:)\w+://|[\w.-]+@")


def remote_names(files: Files) -> set[str]:
    top = "../" * files.root_in_repository().count("/")
    folder = f"{top}.git"
    # In a linked worktree, .git is a file that names a folder two levels below the repository's own.
    if files.is_file(folder):
        linked = files.text(folder).removeprefix("gitdir:").strip()
        folder = posixpath.join(top, linked.rpartition("/worktrees/")[0] or linked)
    urls = _REMOTE.findall(files.text(f"{folder}/config"))
    return {repository_name(url) for url in urls if _HOSTED.match(url)} - {""}


def repository_name(url: str) -> str:
    """Return the repository's name, or nothing if it is not known."""
    name = re.split("[/:]", url.rstrip("/"))[-1].removesuffix(".git").lower()
    return "" if has_placeholder(name) else name
