"""Reads what a helmfile deploys."""

from collections.abc import Iterable

from podfit.apps.deployment import Deployment, Scope
from podfit.render.layout import ProjectPaths


def find_helmfiles(paths: ProjectPaths) -> dict[str, frozenset[str]]:
    """Return the helmfiles that no other includes, each with the files that it is read from."""
    return {}


def deployments_in(path: str, scope: Scope) -> Iterable[Deployment]:
    return ()
