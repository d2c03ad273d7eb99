"""Finds the objects that a deployer refers to. The index cannot be asked before the apps are known."""

import posixpath
from collections.abc import Iterable, Iterator, Sequence

from podfit.render.layout import ProjectPaths, documents
from podfit.syntax.resource import Resource, resources_in


def written_objects(paths: ProjectPaths, kind: str, name: str = "") -> Iterator[Resource]:
    """Yield the objects, as they are written, of the files that may hold one of this kind and name."""
    for path in paths.files.mentioning((kind,), containing=name):
        for document in documents(path, paths.text(path)):
            yield from resources_in(document.root, path, frozenset((path,)))


def matching(resources: Iterable[Resource], kind: str, name: str, namespace: str) -> list[Resource]:
    """Return the objects of this kind and name. An empty namespace, on either side, matches any."""
    return [
        resource
        for resource in resources
        if resource.kind == kind
        and resource.name == name
        and (not namespace or resource.namespace in ("", namespace))
    ]


def nearest(namesakes: Iterable[Resource], near_paths: Sequence[str]) -> list[Resource]:
    """Return the objects that share the longest path with one of these files, one for each file."""

    def shared_depths(path: str) -> list[int]:
        shared = (posixpath.commonprefix([path.split("/"), near.split("/")]) for near in near_paths)
        return sorted(map(len, shared), reverse=True)

    by_path = {resource.path: resource for resource in namesakes}
    deepest = max(map(shared_depths, by_path), default=None)
    return [resource for path, resource in by_path.items() if shared_depths(path) == deepest]
