"""Answers a reader's questions about the objects around a deployer."""

from collections.abc import Callable, Iterable, Sequence

from podfit.apps.search import matching, nearest, written_objects
from podfit.config.loading import Config
from podfit.model.record import Record
from podfit.project.tree import AppNode
from podfit.render.layout import ProjectPaths
from podfit.syntax.resource import Contents, Resource


class Surroundings(Record, eq=False, order=False):
    """Looks in one app, then in those above it, then in the project's files. `Scope` has the details."""

    node: AppNode
    config: Config
    paths: ProjectPaths
    load: Callable[[AppNode], Contents]

    def search(self, kind: str, name: str, namespace: str, near: Resource) -> Sequence[Resource]:
        nodes = list(self.node.upward())
        for node in nodes:
            if namesakes := matching(self._objects_of(node), kind, name, namespace):
                # Objects are applied in order, so the last definition is the one that stays.
                return namesakes[-1:]
        written = matching(written_objects(self.paths, kind, name), kind, name, namespace)
        # Each cluster's folder may have its own, though the object that refers to it is shared.
        return nearest(self._on_cluster(written), [near.path, self.node.step.path, nodes[-1].step.path])

    def all_of_kind(self, kind: str) -> Sequence[Resource]:
        applied = (resource for node in self.node.upward() for resource in self._objects_of(node))
        written = self._on_cluster(written_objects(self.paths, kind))
        return [resource for resource in (*applied, *written) if resource.kind == kind]

    def _objects_of(self, node: AppNode) -> list[Resource]:
        return [resource for resource in self.load(node).resources if resource.role != "patch"]

    def _on_cluster(self, resources: Iterable[Resource]) -> list[Resource]:
        """Leave out the objects in files that belong only to other clusters."""
        names = {"", self.node.step.cluster}
        return [
            resource
            for resource in resources
            if any(cluster.name in names for cluster in self.config.clusters_for(resource.path))
        ]
