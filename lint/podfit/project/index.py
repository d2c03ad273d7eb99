"""Finds objects across the project, parsing or rendering only the units that could hold them."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any

from podfit.files.files import Files
from podfit.files.reads import ReadLog, Reads
from podfit.files.text_search import ANY_KIND, ANY_NAME
from podfit.model.span import Value
from podfit.project.units import FileUnit, Unit
from podfit.syntax.resource import Resource

# From this many candidates an answer is kept, so that they are not all parsed again for every reference.
_MANY_NAMESAKES = 8
# This is the number of the config's top-level cluster. Every cluster sees its files.
DEFAULT_CLUSTER = 0
_CLUSTER_WIDE = ("Namespace", "RuntimeClass", "PersistentVolume", "StorageClass")


class Candidates:
    """The units that may hold what was asked for."""

    def __init__(self, units: Iterable[Unit]) -> None:
        self.units = list(dict.fromkeys(units))
        # Look-ups among many namesakes are kept here.
        self.memory: dict[Any, tuple[Any, Reads]] = {}

    def __repr__(self) -> str:
        # The cache compares answers by this text.
        return repr([unit.key for unit in self.units])

    @cached_property
    def by_folder(self) -> dict[str, list[Unit]]:
        """The units by each folder above them. The root is ""."""
        below = defaultdict(list)
        for unit in self.units:
            folder = unit.path
            while folder:
                folder = folder.rpartition("/")[0]
                below[folder].append(unit)
        return below


class UnitSearch:
    """Answers an index's questions from the text of the files. Clusters go by their number in the config."""

    def __init__(
        self,
        files: Files,
        units: list[Unit],
        remotes: Sequence[Value],
        owners: Callable[[str, str], list[int]],
    ) -> None:
        self.all_units = units
        self._files = files
        self._remotes = remotes
        self._owners = owners
        self._by_name: dict[tuple[int, tuple[str, ...]], dict[str, list[Unit]]] = {}

    def units(self, cluster: int, kinds: tuple[str, ...], texts: tuple[str, ...]) -> Candidates:
        units = (unit for kind in (*kinds, ANY_KIND) for unit in self._of_kind(cluster, kind))
        return Candidates(unit for unit in dict.fromkeys(units) if not texts or self._contains(unit, texts))

    def naming(self, cluster: int, kinds: tuple[str, ...], name: str) -> Candidates:
        by_name = self._by_name.get((cluster, kinds))
        if by_name is None:
            by_name = self._by_name[cluster, kinds] = defaultdict(list)
            for unit in self.units(cluster, kinds, ()).units:
                # A render may make up any name.
                for written in self._files.names(unit.path) if isinstance(unit, FileUnit) else (ANY_NAME,):
                    by_name[written].append(unit)
        return Candidates((*by_name.get(name, ()), *by_name.get(ANY_NAME, ())))

    def remotes(self, cluster: int) -> list[Value]:
        return [remote for remote in self._remotes if self.sees(cluster, remote.span.path)]

    def sees(self, cluster: int, path: str) -> bool:
        return not {cluster, DEFAULT_CLUSTER}.isdisjoint(self._owners(path, ""))

    def _of_kind(self, cluster: int, kind: str) -> list[Unit]:
        positions = self._positions.get((DEFAULT_CLUSTER, kind), [])
        if cluster != DEFAULT_CLUSTER:
            positions = sorted((*positions, *self._positions.get((cluster, kind), ())))
        return [self.all_units[position] for position in positions]

    @cached_property
    def _positions(self) -> dict[tuple[int, str], list[int]]:
        """The positions in `all_units`, by the cluster that a unit belongs to and by each kind in it."""
        positions, kinds_in = defaultdict(list), self._files.kinds
        for position, unit in enumerate(self.all_units):
            # An editor builds this after every edit, so the many plain files take a short cut.
            if type(unit) is FileUnit:
                kinds = kinds_in(unit.path)
            else:
                kinds = frozenset[str]().union(*map(kinds_in, unit.inputs))
            for owner in self._owners(unit.path, unit.cluster):
                for kind in kinds:
                    positions[owner, kind].append(position)
        return positions

    def _contains(self, unit: Unit, texts: tuple[str, ...]) -> bool:
        return any(wanted in text for text in map(self._files.text, unit.inputs) for wanted in texts)


class Index:
    """The project as one cluster sees it: without the files that belong only to other clusters.

    An asker depends on which units are candidates and on those that it loads, not on the files searched.
    """

    def __init__(self, reads: ReadLog, cluster: int) -> None:
        self._reads = reads
        self._cluster = cluster

    @property
    def remotes(self) -> list[Value]:
        """The URLs of remote resources in kustomizations."""
        remotes: list[Value] = self._reads.ask("remotes", self._cluster)
        return remotes

    def sees(self, path: str) -> bool:
        """Say whether the file belongs to this cluster, or to none in particular."""
        return bool(self._reads.ask("sees", self._cluster, path))

    def units(self, kinds: Sequence[str], *containing: str) -> list[Unit]:
        """Return the units that may hold one of these kinds; with texts, only those that contain one."""
        candidates: Candidates = self._reads.ask("units", self._cluster, tuple(kinds), containing)
        return candidates.units

    def all(self, group: str, kinds: Sequence[str], *containing: str) -> Iterator[Resource]:
        """Yield every such object, patches too. For a common kind, `containing` spares parsing the rest."""
        for unit in self.units(kinds, *containing):
            yield from _objects_of_kind(unit, group, kinds)

    def naming(self, kinds: Sequence[str], name: str) -> list[Unit]:
        """Return the units that may hold one of these kinds and have `name` in some name field."""
        return self._naming(kinds, name).units

    def find(self, group: str, kinds: Sequence[str], name: str, near: Resource, own: Unit) -> list[Resource]:
        """Return the nearest objects of that name: in `own`, else by the longest path shared with `near`."""

        def named(units: Iterable[Unit]) -> list[Resource]:
            return [
                resource
                for unit in units
                for resource in _objects_of_kind(unit, group, kinds)
                if resource.name == name and resource.role != "patch" and _same_namespace(resource, near)
            ]

        def named_below(folder: str) -> list[Resource]:
            # What lies below a folder that was tried before holds no match, so it can do no harm here.
            units = candidates.by_folder.get(folder, ())
            if len(units) < _MANY_NAMESAKES:
                return _without_copies(named(units))
            key = (group, folder, near.namespace)
            return self._reads.remember(candidates.memory, key, lambda: _without_copies(named(units)))

        if in_own_unit := named([own]):
            # Objects are applied in order, so the last definition is the one that stays.
            return in_own_unit[-1:]
        candidates, folder = self._naming(kinds, name), near.path
        while folder:
            folder = folder.rpartition("/")[0]
            if nearest := named_below(folder):
                return nearest
        return []

    def _naming(self, kinds: Sequence[str], name: str) -> Candidates:
        candidates: Candidates = self._reads.ask("units_naming", self._cluster, tuple(kinds), name)
        return candidates


def _objects_of_kind(unit: Unit, group: str, kinds: Sequence[str]) -> Iterator[Resource]:
    resources = unit.load().resources
    return (resource for resource in resources if resource.kind in kinds and resource.group == group)


def _same_namespace(candidate: Resource, user: Resource) -> bool:
    is_cluster_wide = candidate.kind.startswith("Cluster") or candidate.kind in _CLUSTER_WIDE
    return is_cluster_wide or not candidate.namespace or user.namespace in ("", candidate.namespace)


def _without_copies(namesakes: list[Resource]) -> list[Resource]:
    """A base that several overlays leave alone is one definition, not a tie."""
    if len(namesakes) > 1 and len({resource.path for resource in namesakes}) == 1:
        is_rendered = len({resource.owner_files for resource in namesakes}) > 1
        spec = namesakes[0].node["spec"].plain()
        if not is_rendered or all(resource.node["spec"].plain() == spec for resource in namesakes):
            return namesakes[-1:]
    return namesakes
