"""A project: its files, divided into units of work."""

from collections.abc import Callable, Iterable
from functools import cached_property

from podfit.config.cluster import Cluster
from podfit.config.loading import Config
from podfit.files.cache import Cache
from podfit.files.files import Files
from podfit.files.names import CONFIG_NAMES
from podfit.images.snapshot import SNAPSHOT_NAME
from podfit.project.index import Index
from podfit.project.plan import plan_renders
from podfit.project.units import FileUnit, RenderPlan, Unit

_OWN_FILES = frozenset((*CONFIG_NAMES, SNAPSHOT_NAME))


class Project:
    """Everything is worked out when first needed. After a change to the files, make a new one."""

    def __init__(self, config: Config, files: Files, cache: Cache) -> None:
        self.config = config
        self.files = files
        self.cache = cache
        self._indexes: dict[Cluster, Index] = {}

    @cached_property
    def plan(self) -> RenderPlan:
        return plan_renders(self.config, self.files, self.cache)

    @cached_property
    def units(self) -> list[Unit]:
        return [*self._file_units(self.files.manifest_paths), *self.plan.units]

    def with_clusters(self, change: Callable[[Cluster], Cluster]) -> "Project":
        """The same files on other pools or controllers. No render depends on those, so none is made again."""
        project = Project(self.config.with_clusters(change), self.files, self.cache)
        project.plan, project.units = self.plan, self.units
        return project

    def units_for(self, paths: Iterable[str] | None) -> list[Unit]:
        """The units that any of these files goes into, or all. The files need not be among the project's."""
        if paths is None:
            return self.units
        wanted = set(paths)
        renders = (unit for unit in self.plan.units if not wanted.isdisjoint(unit.inputs))
        return [*self._file_units(sorted(wanted)), *renders]

    def index(self, cluster: Cluster) -> Index:
        if cluster not in self._indexes:
            self._indexes[cluster] = Index(self.config, cluster, self.files, self.units, self.plan.remotes)
        return self._indexes[cluster]

    def is_own_file(self, path: str) -> bool:
        return path == self.config.file.path or path.rpartition("/")[2] in _OWN_FILES

    def _file_units(self, paths: Iterable[str]) -> list[Unit]:
        claimed, namespaces = self.plan.claimed, self.plan.namespaces
        return [
            FileUnit(self.files, path, namespace)
            for path in paths
            if not (path in claimed or self.is_own_file(path))
            for namespace in namespaces.get(path) or ("",)
        ]
