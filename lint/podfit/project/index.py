"""Finds objects across the project, parsing or rendering only the units that could hold them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from podfit.config.cluster import Cluster
from podfit.config.loading import Config
from podfit.files.files import ANY_KIND, ANY_NAME, Files
from podfit.model.span import Value
from podfit.project.units import FileUnit, Unit
from podfit.syntax.resource import Resource

# From this many candidates an answer is kept, so that they are not all parsed again for every reference.
_MANY_NAMESAKES = 8


class Index:
    """The project as one cluster sees it: without the files that belong only to other clusters."""

    def __init__(
        self, config: Config, cluster: Cluster, files: Files, units: Iterable[Unit], remotes: Sequence[Value]
    ) -> None:
        self._config = config
        self._cluster = cluster
        self._files = files
        self._units = [unit for unit in units if not config.clusters or self._visible(unit.path)]
        self._by_kind: dict[str, list[Unit]] | None = None
        self._by_name: dict[tuple[str, ...], dict[str, list[Unit]]] = {}
        self._by_folder: dict[tuple[tuple[str, ...], str], dict[str, list[Unit]]] = {}
        self._crowded: dict[object, list[Resource]] = {}
        self.remotes = [remote for remote in remotes if self._visible(remote.span.path)]

    def units(self, kinds: Sequence[str], *containing: str) -> list[Unit]:
        """The units that may hold one of these kinds. With texts, only those that contain one of them."""
        if self._by_kind is None:
            self._by_kind = defaultdict(list)
            for unit in self._units:
                for kind in self._kinds_of(unit):
                    self._by_kind[kind].append(unit)
        units = dict.fromkeys(unit for kind in (*kinds, ANY_KIND) for unit in self._by_kind.get(kind, ()))
        return [
            unit for unit in units if not containing or any(self._contains(unit, text) for text in containing)
        ]

    def all(self, group: str, kinds: Sequence[str], *containing: str) -> Iterator[Resource]:
        """Every such object, patches too. Pass `containing` for common kinds: it spares parsing the rest."""
        for unit in self.units(kinds, *containing):
            yield from _of_kind(unit, group, kinds)

    def naming(self, kinds: Sequence[str], name: str) -> list[Unit]:
        """The units that may hold one of these kinds and have `name` as the value of some name field."""
        names = self._by_name.get(tuple(kinds))
        if names is None:
            names = self._by_name[tuple(kinds)] = defaultdict(list)
            for unit in self.units(kinds):
                # A render may make up any name.
                for one in self._files.names(unit.path) if isinstance(unit, FileUnit) else (ANY_NAME,):
                    names[one].append(unit)
        return list(dict.fromkeys((*names.get(name, ()), *names.get(ANY_NAME, ()))))

    def find(self, group: str, kinds: Sequence[str], name: str, near: Resource, own: Unit) -> list[Resource]:
        """The nearest objects of that name: in `own`, else by the longest path shared with `near`."""

        def named(units: Iterable[Unit]) -> list[Resource]:
            return [
                resource
                for unit in units
                for resource in _of_kind(unit, group, kinds)
                if resource.name == name and resource.role != "patch" and _same_namespace(resource, near)
            ]

        if found := named([own]):
            # Applied in order, the last definition is the one that stays.
            return found[-1:]
        below, folder = self._units_below(tuple(kinds), name), near.path
        while folder:
            folder = folder.rpartition("/")[0]
            # What lies below a folder that was tried holds no match, so it can do no harm here.
            units = below.get(folder, ())
            if len(units) < _MANY_NAMESAKES:
                found = _without_copies(named(units))
            elif (key := (group, tuple(kinds), name, folder, near.namespace)) in self._crowded:
                found = self._crowded[key]
            else:
                found = self._crowded[key] = _without_copies(named(units))
            if found:
                return found
        return []

    def _units_below(self, kinds: tuple[str, ...], name: str) -> dict[str, list[Unit]]:
        """`naming`, by each folder above each unit. The root is ""."""
        below = self._by_folder.get((kinds, name))
        if below is None:
            below = self._by_folder[kinds, name] = defaultdict(list)
            for unit in self.naming(kinds, name):
                folder = unit.path
                while folder:
                    folder = folder.rpartition("/")[0]
                    below[folder].append(unit)
        return below

    # An editor builds the index after every edit, over thousands of plain files, so those take a short cut.
    def _kinds_of(self, unit: Unit) -> Iterable[str]:
        if type(unit) is FileUnit:
            return self._files.kinds(unit.path)
        return {kind for path in unit.inputs for kind in self._files.kinds(path)}

    def _contains(self, unit: Unit, text: str) -> bool:
        if type(unit) is FileUnit:
            return text in self._files.text(unit.path)
        return any(text in self._files.text(path) for path in unit.inputs)

    def _visible(self, path: str) -> bool:
        owners = self._config.clusters_for(path)
        return self._cluster in owners or self._config.default in owners


def _of_kind(unit: Unit, group: str, kinds: Sequence[str]) -> Iterator[Resource]:
    return (found for found in unit.load().resources if found.kind in kinds and found.group == group)


def _same_namespace(one: Resource, other: Resource) -> bool:
    cluster_wide = one.kind.startswith("Cluster") or one.kind in ("Namespace", "RuntimeClass")
    return cluster_wide or not one.namespace or not other.namespace or one.namespace == other.namespace


def _without_copies(found: list[Resource]) -> list[Resource]:
    """A base that several overlays leave alone is one definition, not a tie."""
    last_in_file = {resource.path: resource for resource in found}
    if len(last_in_file) == 1 and len(found) > 1:
        rendered = len({resource.owner_files for resource in found}) > 1
        if not rendered or all(one.node["spec"].plain() == found[0].node["spec"].plain() for one in found):
            return found[-1:]
    return found
