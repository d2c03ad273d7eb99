"""Finds the placement in a release's values, and tells whether it reaches a pod."""

import difflib
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property, reduce
from operator import getitem

from podfit.model.observation import ValuesPlacement
from podfit.model.record import Record
from podfit.render.helm.placement_values import Setting, settings_in
from podfit.render.helm.spans import ReleaseSources
from podfit.render.helm.staging import KeyPath
from podfit.render.helm.unseen import TEST_HOOK
from podfit.render.helm.usage import ChartTemplate, ReleaseTemplates, Usage, is_workload
from podfit.render.output import scalars
from podfit.syntax.resource import Resource

# People guess that a chart keeps its placement under such a key. Any other key may be another chart's.
_GUESSED_SECTION = re.compile(
    r"(?i)global|default.*|pod.*|.*pod|spec|template|deployment|statefulset|daemonset|(?:cron)?job"
    r"|controller|server|app|workload|schedul(?:ing|er)|placement|node|values"
)
# Values with this many keys that the chart does not know, and more than it knows, serve other charts too.
_FOREIGN_KEYS = 3
_MAX_NAMED_KEYS = 3


class RenderedObject(Record, eq=False, order=False):
    resource: Resource
    text: str
    template_key: tuple[KeyPath, str]


class _Reader(Record, eq=False, order=False):
    """A template with all that it uses, and the workloads that it has written."""

    scope: KeyPath
    usage: Usage
    has_workload: bool
    workloads: Sequence[RenderedObject] = ()

    def own_path(self, path: KeyPath) -> KeyPath:
        """Return the path as this template would name it, or () if it cannot see it."""
        if path[0] == "global":
            return path
        return path[len(self.scope) :] if path[: len(self.scope)] == self.scope else ()

    def reads(self, path: KeyPath) -> bool:
        return bool(own := self.own_path(path)) and self.usage.reads(own)

    def may_read(self, path: KeyPath) -> bool:
        return bool(own := self.own_path(path)) and self.usage.may_read(own)

    def paths_of(self, *fields: str) -> list[KeyPath]:
        """Return the paths, from the top of the release's values, at which it reads these fields."""
        paths = (path for path in self.usage.paths if path[-1:] and path[-1] in fields)
        return [path if path[0] == "global" else (*self.scope, *path) for path in paths]


class PlacementCheck:
    """Judges the placement in the values of one release. In doubt, a value counts as read."""

    def __init__(
        self, sources: ReleaseSources, templates: ReleaseTemplates, objects: Sequence[RenderedObject]
    ) -> None:
        self._chart = sources.chart
        self._values = sources.values
        self._templates = templates
        self._objects = objects

    def observations(self) -> Iterator[ValuesPlacement]:
        missed = {
            setting: self._missed_workloads(setting) for setting in settings_in(self._chart, self._values)
        }
        unread = Counter(setting.value for setting, workloads in missed.items() if workloads)
        for setting, workloads in missed.items():
            name = ".".join(setting.path)
            # An anchor may stand anywhere, since its aliases do the work.
            if workloads and setting.count_uses() <= unread[setting.value]:
                titles = frozenset(workload.resource.title for workload in workloads)
                yield ValuesPlacement(setting.span, name, titles, self._advice(setting, workloads))
            elif not self._is_for_one_app(setting):
                yield ValuesPlacement(setting.span, name)

    def _missed_workloads(self, setting: Setting) -> list[RenderedObject]:
        """Return the workloads that a value is meant for, if it is sure to reach none."""
        scope = self._scope_of(setting.path)
        workloads = [item for item in self._workloads if item.template_key[0][: len(scope)] == scope]
        if all(setting.is_in(item.text) for item in workloads) or self._is_off(setting.path):
            return []
        section = setting.path[len(scope) : -1]
        if readers := [reader for reader in self._readers if reader.may_read(setting.path)]:
            # A component that does not get its own value is switched off, and so may a default be.
            is_excused = section or setting.is_default or not all(reader.has_workload for reader in readers)
            if is_excused or any(setting.is_in(item.text) for item in self._objects):
                return []
            missed = [item for item in workloads if setting.field not in item.text]
            if any(reader.reads(setting.path) for reader in readers):
                # The value is right for a workload that is off, and those with keys of their own are others.
                missed = [item for item in missed if self._paths_read([item], setting) <= {setting.path}]
        else:
            missed = self._workloads_of((*scope, section[0]), workloads) if section else workloads
        if any(setting.is_in(item.text) for item in missed):
            # A pod that selects otherwise, such as the Windows twin of one that has it, is not meant.
            labels = [f"{label}:" for label in setting.value.entries]
            missed = [item for item in missed if not setting.is_in(item.text)]
            missed = [item for item in missed if not any(label in item.text for label in labels)]
        return [] if not missed or self._is_shared(setting) else missed

    def _paths_read(self, workloads: Sequence[RenderedObject], setting: Setting) -> set[KeyPath]:
        """Return the paths at which the templates of these workloads read the setting's field."""
        readers = [reader for reader in self._readers if any(item in workloads for item in reader.workloads)]
        if paths := {path for reader in readers for path in reader.paths_of(setting.field)}:
            return paths
        # A library chart's templates run with the values of the chart that uses it.
        libraries = [
            name
            for name, chart in self._chart.subcharts.items()
            if chart.parsed("Chart.yaml")["type"].text == "library"
        ]
        defaults = _paths_to(setting.field, self._values.defaults.plain())
        declared = (path[1:] if path[0] in libraries else path for path in defaults)
        return {path for path in declared if any(reader.may_read(path) for reader in readers)}

    def _workloads_of(self, section: KeyPath, workloads: list[RenderedObject]) -> list[RenderedObject]:
        """Return those that a section of the values configures. There are none if it is off, or unknown."""
        readers = [reader for reader in self._readers if reader.has_workload and reader.reads(section)]
        if not readers:
            if aliases := self._aliases_of(section):
                return [item for item in workloads if item.template_key[0][: len(section)] in aliases]
            known = self._known_keys(section[:-1])
            is_slip = section[-1] not in known and difflib.get_close_matches(section[-1], known, cutoff=0.9)
            return workloads if is_slip or self._is_guess(section) else []
        # A workload may name another component's address, but it takes placement only from its own.
        owners = [reader for reader in readers if self._takes_placement_from(reader, section)]
        if not owners and not all(reader.workloads for reader in readers) and section[-1] != "global":
            named = [item for item in workloads if section[-1].lower() in item.resource.name.lower()]
            return named if section[-1] != "image" else workloads
        return [item for reader in owners or readers for item in reader.workloads if item in workloads]

    def _aliases_of(self, section: KeyPath) -> list[KeyPath]:
        """Return the scopes of the subcharts that have the section's name, but go by an alias."""
        subcharts = dict(self._chart.scopes())[section[:-1]].subcharts.items()
        names = ((alias, subchart.parsed("Chart.yaml")["name"].text) for alias, subchart in subcharts)
        return [(*section[:-1], alias) for alias, name in names if name == section[-1]]

    def _takes_placement_from(self, reader: _Reader, section: KeyPath) -> bool:
        paths = reader.paths_of("nodeSelector", "affinity", "tolerations", "resources")
        return any(path[: len(section)] == section for path in paths)

    def _is_guess(self, section: KeyPath) -> bool:
        chart = dict(self._chart.scopes())[section[:-1]]
        is_own_name = section[-1] == chart.parsed("Chart.yaml")["name"].text
        return is_own_name or _GUESSED_SECTION.fullmatch(section[-1]) is not None

    def _scope_of(self, path: KeyPath) -> KeyPath:
        return max((scope for scope, _ in self._chart.scopes() if path[: len(scope)] == scope), key=len)

    def _is_off(self, path: KeyPath) -> bool:
        """Return whether the value is for something that is switched off, or may be for a missing chart."""
        if path[0] == "global" and self._chart.absent:
            return True
        holders = (reduce(getitem, path[:length], self._values.merged) for length in range(len(path)))
        return any(holder["enabled"] and not holder["enabled"].is_true for holder in holders)

    def _is_shared(self, setting: Setting) -> bool:
        """Guess from the other keys beside it, since the charts that share it may not be in the project."""
        if setting.is_default or setting.is_handed_down:
            return False
        keys = setting.layer.entries.keys() - {setting.path[0]}
        foreign = keys - self._known_keys(())
        return len(foreign) >= _FOREIGN_KEYS and 2 * len(foreign) > len(keys)

    def _is_for_one_app(self, setting: Setting) -> bool:
        """Return whether a parent keeps the value under the name of an app, which will judge it itself."""
        return any(
            item.resource.kind in ("Application", "HelmRelease")
            and item.resource.name in setting.path[1:]
            and setting.is_in(item.text)
            for item in self._objects
        )

    def _known_keys(self, scope: KeyPath) -> set[str]:
        keys = set(reduce(getitem, scope, self._values.defaults).entries)
        for reader in self._readers:
            if reader.scope == scope:
                keys.update(reader.usage.loose_keys, (path[0] for path in reader.usage.paths if path))
        return keys

    def _advice(self, setting: Setting, workloads: Sequence[RenderedObject]) -> str:
        paths = self._paths_read(workloads, setting) - {setting.path}
        if not paths:
            title, field = workloads[0].resource.title, setting.field
            return f"with these values {title} takes no {field}, so add it to the template or patch it in"
        words = {*setting.path, "global"}
        nearest = sorted(paths, key=lambda path: (-len(words.intersection(path)), len(path), path))
        return f"the chart reads {' or '.join('.'.join(path) for path in nearest[:_MAX_NAMED_KEYS])}"

    @cached_property
    def _workloads(self) -> list[RenderedObject]:
        return [item for item in self._objects if is_workload(item.text) and not TEST_HOOK.search(item.text)]

    @cached_property
    def _readers(self) -> list[_Reader]:
        return [*map(self._reader, self._templates.templates), *self._other_readers()]

    def _reader(self, template: ChartTemplate) -> _Reader:
        workloads = [item for item in self._workloads if item.template_key == template.key]
        has_workload = bool(workloads or self._templates.count_workloads(template))
        return _Reader(template.scope, self._templates.usage(template.body), has_workload, workloads)

    def _other_readers(self) -> Iterator[_Reader]:
        """Yield the files and the values that may go through `tpl`."""
        strings = "\n".join(value.text for _, value in scalars(self._values.merged) if "{{" in value.text)
        for scope, chart in self._chart.scopes():
            files = (
                data.decode("utf-8", "replace")
                for name, data in chart.files.items()
                if b".Values" in data and not name.startswith(("templates/", "charts/", "README", "values"))
            )
            yield _Reader(scope, self._templates.usage("\n".join((strings, *files))), has_workload=False)


def _paths_to(field: str, values: object, path: KeyPath = ()) -> Iterator[KeyPath]:
    if isinstance(values, dict):
        for key, value in values.items():
            yield from [(*path, key)] if key == field else _paths_to(field, value, (*path, key))
