"""Finds what an app deploys from the project, but podfit's listing of files leaves out."""

import posixpath
import re
from collections.abc import Callable, Iterator

from podfit.files.globs import matches
from podfit.files.names import CONFIG_NAMES
from podfit.model.observation import Skipped
from podfit.model.skip_cause import SkipCause
from podfit.model.source_paths import is_in_source, is_in_stored_source, original_of, top_of
from podfit.model.span import Label
from podfit.render.layout import ProjectPaths, joined
from podfit.render.requests import UnrenderedRequest

_SUBMODULE_PATH = re.compile(r'^[ \t]*path[ \t]*=[ \t]*"?([^"\r\n]*[^"\s/])', re.MULTILINE)
_NOT_CHECKED_OUT = "is a git submodule that is not checked out; run `git submodule update --init`"
_NOT_FETCHED = "is a git submodule, which podfit does not fetch; name a full checkout under `sources`"


def unread_parts(
    by: Label, folder: str, is_deployed: Callable[[str], bool], paths: ProjectPaths
) -> list[Skipped]:
    """Return the gaps of a folder of plain files. `is_deployed` says whether the app takes a file."""
    reasons = dict.fromkeys(_reasons(folder, is_deployed, paths))
    cause = _cause(folder)
    return [Skipped(by.span.path, reason, render=True, cause=cause, span=by.span) for reason in reasons]


def in_absent_submodule(by: Label, path: str | None, paths: ProjectPaths) -> UnrenderedRequest | None:
    """Explain a path that the project lacks, if it lies in a submodule that is not checked out."""
    for submodule in _absent_submodules(path, paths) if path else ():
        if f"{path}/".startswith(f"{submodule}/"):
            return UnrenderedRequest(by, _why_absent(submodule), _cause(submodule))
    return None


def is_unread_folder(folder: str, paths: ProjectPaths) -> bool:
    """Say whether git has a folder that holds no listed file. What git ignores is not in the repository."""
    return any(
        f"{submodule}/".startswith(f"{folder}/") for submodule in _absent_submodules(folder, paths)
    ) or any(
        matches(paths.files.exclude, path) or _nested_project(path, paths)
        for path in paths.files.manifests_below(folder)
    )


def _reasons(folder: str, is_deployed: Callable[[str], bool], paths: ProjectPaths) -> Iterator[str]:
    if not paths.names_in(folder) and not paths.under(folder):
        # git keeps no empty folder.
        yield f"{folder} is empty; if it is a git submodule, run `git submodule update --init`"
        return
    prefix = posixpath.join(folder, "")
    for submodule in _absent_submodules(folder, paths):
        if submodule.startswith(prefix) and is_deployed(f"{submodule}/any.yaml"):
            yield _why_absent(submodule)
    if is_in_source(folder):
        return
    listed = set(paths.under(folder))
    on_disk = paths.files.manifests_below(folder or ".")
    unlisted = [path for path in on_disk if path not in listed and is_deployed(path)]
    if unlisted and not any(map(is_deployed, sorted(listed))):
        yield _why_unlisted(unlisted[0], paths)
    else:
        # Single files are excluded or left untracked on purpose, but a nested project is no such choice.
        nested = (path for path in unlisted if not matches(paths.files.exclude, path))
        yield from (_why_unlisted(path, paths) for path in nested if _nested_project(path, paths))


def _why_unlisted(path: str, paths: ProjectPaths) -> str:
    if matches(paths.files.exclude, path):
        return f"{path} is excluded in the config; take it out of `exclude`"
    if project := _nested_project(path, paths):
        return f"{project} is a project of its own; remove its config, or name this one with `--config`"
    return f"git ignores {path}, or does not track it; commit it"


def _nested_project(path: str, paths: ProjectPaths) -> str:
    """Return the nearest folder above the file that has a config of its own, or nothing."""
    while path := posixpath.dirname(path):
        if any(paths.is_file(f"{path}/{name}") for name in CONFIG_NAMES):
            return path
    return ""


def _cause(path: str) -> SkipCause:
    return "outside-project" if is_in_stored_source(path) else "not-read"


def _why_absent(submodule: str) -> str:
    if is_in_stored_source(submodule):
        return f"{submodule} {_NOT_FETCHED}"
    return f"{original_of(submodule) or submodule} {_NOT_CHECKED_OUT}"


def _absent_submodules(near: str, paths: ProjectPaths) -> list[str]:
    """Return those of the repository that a path lies in."""
    if is_in_source(near):
        top = paths.repository or top_of(near)
        written = _SUBMODULE_PATH.findall(paths.text(f"{top}/.gitmodules"))
        folders = list(filter(None, (joined(top, path) for path in written)))
    else:
        way_down = paths.files.root_in_repository()
        written = _SUBMODULE_PATH.findall(paths.text("../" * way_down.count("/") + ".gitmodules"))
        folders = [path.removeprefix(way_down) for path in written if path.startswith(way_down)]
    return [folder for folder in folders if not paths.names_in(folder)]
