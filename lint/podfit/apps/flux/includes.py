"""Reads a GitRepository's `include` and `ignore`, which add files to its artifact and take some out."""

import posixpath

from podfit.apps.deployment import Scope
from podfit.apps.flux.origins import Unavailable
from podfit.apps.flux.repositories import is_git
from podfit.apps.flux.source_objects import identity_of, title_of
from podfit.files.files import Files
from podfit.model.record import Record
from podfit.model.source_paths import is_in_source
from podfit.render.layout import inside
from podfit.syntax.resource import Resource
from podfit.syntax.tree import Node

_MAX_DEPTH = 10


class Location(Record, eq=False, order=False):
    """Names a path in a source object."""

    reference: Node
    # The reference is written in this object, whose namespace it takes.
    user: Resource
    path: str


def includes_of(location: Location, scope: Scope) -> dict[str, Location]:
    """Map each folder that the location's GitRepository includes to where it comes from."""
    files, user = scope.paths.files, location.user
    # Few projects use this, and the others need no look-up.
    may_include = is_in_source(user.path) or _mentions_include(files)
    if not (is_git(location.reference) and may_include):
        return {}
    return {
        _normalized(entry["toPath"].text or entry["repository"]["name"].text): Location(
            entry["repository"], repository, entry["fromPath"].text
        )
        for repository in scope.search(*identity_of(location.reference, user), user)[:1]
        for entry in repository.node["spec"]["include"].items
    }


def _mentions_include(files: Files) -> bool:
    """Flux's own CustomResourceDefinitions hold the word too, and are not among a file's objects."""
    paths = files.mentioning(("GitRepository",), containing="include")
    resources = (resource for path in paths for resource in files.contents(path).resources)
    return any("include" in str(resource.node.plain()) for resource in resources)


def past_includes(location: Location, scope: Scope) -> Location:
    """Return where a path really is, if it lies in an included folder. Raise Unavailable."""
    for _ in range(_MAX_DEPTH):
        path = _normalized(location.path)
        for target, included in reversed(includes_of(location, scope).items()):
            if target and f"{path}/".startswith(f"{target}/"):
                below = _normalized(f"{included.path}/{path.removeprefix(target)}")
                location = Location(included.reference, included.user, below)
                break
        else:
            return location
    raise Unavailable(f"{title_of(location.reference)}, which includes itself; remove that entry", "invalid")


def ignore_patterns(location: Location, scope: Scope) -> list[str]:
    user = location.user
    namesakes = scope.search(*identity_of(location.reference, user), user)
    patterns = {namesake.node["spec"]["ignore"].text for namesake in namesakes}
    return patterns.pop().splitlines() if len(patterns) == 1 else []


def _normalized(path: str) -> str:
    return inside("", posixpath.normpath(f"/{path}").lstrip("/")) or ""
