"""Finds the apps that apply a file, such as that of a ConfigMap from which another app takes its values."""

import posixpath
from collections import defaultdict
from collections.abc import Iterable

from podfit.files.files import Files
from podfit.files.names import KUSTOMIZATION_NAMES
from podfit.project.tree import AppNode


class ApplierSearch:
    """Searches the apps of a finished walk."""

    def __init__(self, nodes: Iterable[AppNode], files: Files) -> None:
        self._files = files
        self._nodes_by_file: dict[str, list[AppNode]] = defaultdict(list)
        for node in nodes:
            if not node.step.skip:
                for path in node.step.applied_files:
                    self._nodes_by_file[path].append(node)

    def around(self, user: AppNode, paths: Iterable[str]) -> dict[str, list[AppNode]]:
        """Map each file to the apps that apply it on the user's cluster. One applied by hand is left out."""
        return {
            path: [node for node in self._nodes_by_file.get(path, ()) if _share_a_cluster(user, node)]
            for path in paths
            if path in self._nodes_by_file or self._is_beside_kustomization(path)
        }

    def _is_beside_kustomization(self, path: str) -> bool:
        folder = posixpath.dirname(path)
        return any(self._files.is_listed(posixpath.join(folder, name)) for name in KUSTOMIZATION_NAMES)


def _share_a_cluster(user: AppNode, applier: AppNode) -> bool:
    if applier.step.cluster:
        return applier.step.cluster == user.step.cluster
    # Where the config does not tell, a cluster's roots are taken to lie in one folder, or one below another.
    folders = [f"{posixpath.dirname(node.root.step.path)}/".lstrip("/") for node in (user, applier)]
    # What nothing deploys may be applied anywhere.
    return applier.parent is None or posixpath.commonprefix(folders) in folders
