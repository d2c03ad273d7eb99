"""Finds the keys that a chart reads, by rendering it with a distinct marker under each candidate."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property, partial
from typing import Any

from podfit.fixes.operations import narrowed_affinity
from podfit.fixes.rendered import mappings_named, without_placement
from podfit.fixes.value_keys import Field, guessed_keys, named_keys
from podfit.model.record import Record, replace
from podfit.model.span import Span
from podfit.project.project import Project
from podfit.render.helm.chart import Chart
from podfit.render.helm.run import render_release
from podfit.render.helm.staging import ChartStager, KeyPath, StagedChart
from podfit.render.helm.values import ReleaseValues
from podfit.render.layout import ProjectPaths, first_document
from podfit.render.requests import HelmRequest
from podfit.render.stage import Stage
from podfit.syntax.transform import build, merge
from podfit.syntax.tree import Node, nothing
from podfit.verdicts.selectors import Labels

_MARKER = re.compile(r"podfit-probe-(\d{1,6})")
# A marker under one key may hide another key, or break the render. Finding out takes further renders.
_MAX_PROBES = 12
_NOWHERE = nothing(Span(""))

# This maps the title of each rendered object to its data.
_Objects = dict[str, Any]


class Setting(Record, eq=False, order=False, kw_only=True):
    """A value that gives one object of a release its selector."""

    key: KeyPath
    value: dict[str, Any]
    # The key reaches this many objects.
    reach: int
    # The key replaces some of the object's placement, so the value repeats that.
    repeats: bool

    @property
    def name(self) -> str:
        return ".".join(self.key)

    @property
    def rank(self) -> tuple[int, bool, int]:
        """Of keys that reach as many objects, one that repeats nothing is better, and then a deeper one."""
        return self.reach, self.repeats, -len(self.key)


def values_of(settings: Iterable[Setting]) -> Node:
    values = build({}, _NOWHERE)
    for setting in settings:
        values = merge(values, build(nested(setting.key, setting.value), _NOWHERE), {})
    return values


def nested(keys: Sequence[str], value: dict[str, Any]) -> dict[str, Any]:
    for key in reversed(keys):
        value = {key: value}
    return value


class Release:
    """One chart with its values, while the project's files stay as they are."""

    def __init__(self, project: Project, request: HelmRequest) -> None:
        self.request = request
        self._paths = ProjectPaths(project.files)
        self._programs = project.programs
        self._renders: dict[tuple[Field, tuple[KeyPath, ...]], _Objects] = {}
        self._candidates: dict[Field, tuple[list[KeyPath], list[KeyPath]]] = {}

    @cached_property
    def objects(self) -> _Objects:
        return self._render(self.request)

    def settings(self, title: str, field: Field, labels: Labels, excluded: Labels) -> Iterator[list[Setting]]:
        """Yield the settings that reach an object, and then those that the earlier ones have hidden."""
        make = _setting_maker(field, excluded)
        named, guessed = self._keys(field)
        pending, may_be_hidden = [(*named, *guessed)], False
        for _ in range(_MAX_PROBES):
            if not (pending and (keys := pending.pop())):
                return
            objects = self._probe(field, keys)
            if title not in objects:
                # A guess is likelier to break the render than a key that the chart names.
                cut = sum(key in named for key in keys) % len(keys) or len(keys) // 2
                pending += (keys[cut:], keys[:cut]) if cut else ()
                continue
            settings = []
            for number in sorted(_markers(objects[title], field).intersection(range(len(keys)))):
                key = keys[number]
                # A key that was hidden for this object may still be hidden for others, so it is tried alone.
                seen, marker = (self._probe(field, (key,)), 0) if may_be_hidden else (objects, number)
                reach = sum(marker in _markers(data, field) for data in seen.values())
                settings.append(make(key, reach, labels, self.objects[title], objects[title]))
            yield settings
            reaching = {setting.key for setting in settings}
            if reaching and (others := tuple(key for key in keys if key not in reaching)):
                pending.append(others)
                may_be_hidden = True

    def schema_objection(self, settings: Iterable[Setting]) -> str:
        # jsonschema takes longer to import than most fixes take to try.
        from podfit.fixes.value_schema import schema_objection

        return schema_objection(self._chart, self._values, values_of(settings))

    def _keys(self, field: Field) -> tuple[list[KeyPath], list[KeyPath]]:
        """Return the keys that the chart names, and the other guesses."""
        if field not in self._candidates:
            named = named_keys(self._chart, self._values, field)
            guessed = guessed_keys(self._chart, self._values, field)
            self._candidates[field] = named, [key for key in guessed if key not in named]
        return self._candidates[field]

    @cached_property
    def _chart(self) -> StagedChart:
        return ChartStager(Stage(self._paths)).stage(self.request.folder, "chart")

    @cached_property
    def _values(self) -> Node:
        request = self.request
        layers = request.layers(lambda path: first_document(path, self._paths.text(path)))
        return ReleaseValues(self._chart, layers, request.without_defaults).merged

    def _probe(self, field: Field, keys: tuple[KeyPath, ...]) -> _Objects:
        if (field, keys) not in self._renders:
            markers = values_of(
                _setting_maker(field, ())(key, 0, ((f"podfit-probe-{number}", ("probe",)),), {}, {})
                for number, key in enumerate(keys)
            )
            request = replace(self.request, values=[*self.request.values, markers])
            self._renders[field, keys] = self._render(request)
        return self._renders[field, keys]

    def _render(self, request: HelmRequest) -> _Objects:
        """A render that fails has no objects."""
        contents = render_release(Chart(self._paths, request.folder), request, self._programs)
        return {resource.title: resource.node.plain() for resource in contents.resources}


def _markers(data: Any, field: Field) -> set[int]:
    return set(map(int, _MARKER.findall(str(list(mappings_named(field, data))))))


def _selector_setting(key: KeyPath, reach: int, labels: Labels, before: Any, after: Any) -> Setting:
    old, new = (next(mappings_named("nodeSelector", data), {}) for data in (before, after))
    lost = {label: value for label, value in old.items() if label not in new}
    value = lost | {label: value for label, (value,) in labels}
    return Setting(key=key, value=value, reach=reach, repeats=bool(lost))


def _affinity_setting(
    key: KeyPath, reach: int, labels: Labels, before: Any, after: Any, excluded: Labels = ()
) -> Setting:
    """The terms are a list, which helm replaces whole, so the old ones are always repeated."""
    old, new = (next(mappings_named("affinity", data), {}) for data in (before, after))
    repeats = without_placement(old) != without_placement(new)
    value = narrowed_affinity(build(old, _NOWHERE), labels, excluded, only_terms=not repeats)
    is_whole = key[-1].lower() == "affinity"
    return Setting(key=key, value=value if is_whole else value["nodeAffinity"], reach=reach, repeats=repeats)


def _setting_maker(field: Field, excluded: Labels) -> Callable[[KeyPath, int, Labels, Any, Any], Setting]:
    return _selector_setting if field == "nodeSelector" else partial(_affinity_setting, excluded=excluded)
