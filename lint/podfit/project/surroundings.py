"""Answers a reader's questions about the objects around a deployer."""

from collections.abc import Callable, Iterable, Sequence

from podfit.apps.search import matching, nearest, written_objects
from podfit.config.loading import Config
from podfit.model.record import Record
from podfit.project.tree import AppNode
from podfit.render.layout import ProjectPaths
from podfit.syntax.resource import Contents, Resource
from podfit.syntax.transform import updated


class Surroundings(Record, eq=False, order=False):
    """Looks in one app, then in those above it, then in the project's files. `Scope` has the details."""

    node: AppNode
    config: Config
    paths: ProjectPaths
    load: Callable[[AppNode], Contents]
    # `search` adds the files in which it has found objects as they are written.
    consulted_files: set[str]

    def search(self, kind: str, name: str, namespace: str, near: Resource) -> Sequence[Resource]:
        for node in self.node.upward():
            if namesakes := matching(self._objects_of(node), kind, name, namespace):
                # Objects are applied in order, so the last definition is the one that stays.
                return namesakes[-1:]
        written = matching(written_objects(self.paths, kind, name), kind, name, "")
        self.consulted_files.update(resource.path for resource in written)
        built, not_built = self._as_applied(written)
        if namesakes := matching(built, kind, name, namespace):
            return list({_content(resource): resource for resource in namesakes}.values())
        # Each cluster's folder may have its own, though the object that refers to it is shared.
        near_paths = [near.path, self.node.step.path, self.node.root.step.path]
        return nearest(matching(not_built, kind, name, namespace), near_paths)

    def _as_applied(self, written: Sequence[Resource]) -> tuple[list[Resource], list[Resource]]:
        """Return the objects of the apps that apply these, and those of them that no render can show."""
        appliers = self.node.appliers
        built, not_built = [], self._on_cluster(item for item in written if item.path not in appliers)
        for resource in written:
            for node in appliers.get(resource.path, ()):
                objects = [item for item in self._objects_of(node) if item.role == "object"]
                # Secrets are dropped from every render.
                if objects and resource.kind != "Secret":
                    built += objects
                else:
                    not_built.append(resource)
        return built, not_built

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


def _content(resource: Resource) -> str:
    """Return a text that is equal for the copies of an object that several apps apply."""
    return ascii(updated(resource.node, {"metadata": None}).plain())
