"""Works out from a kind's row where its controller reads placement, and so where it does not."""

from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from functools import cached_property
from itertools import takewhile

from podfit.data.kinds import KindRow, LayerRow, as_tuple
from podfit.model.observation import Misplaced
from podfit.model.pod import AffinityForm, SelectorSite
from podfit.model.record import replace
from podfit.syntax.transform import picked
from podfit.syntax.tree import Node
from podfit.workloads.misplaced import POD_SPEC_FIELDS, buried_keys, misnested_placement, no_effect
from podfit.workloads.paths import Place, is_choice, name_key, steps_of

_Steps = tuple[str, ...]
_MAX_PLACES_NAMED = 3
# Where a pod does not take a field, another one can say the same.
_SUBSTITUTES = {
    "nodeSelector": [("affinity", "write it as node affinity in")],
    "affinity": [("nodeSelector", "write it as a nodeSelector in")],
}


def selector_site(layers: Sequence[tuple[LayerRow, Place]], spec: Node) -> SelectorSite | None:
    """Return where a fix would narrow the pod: in the last layer that is written, or in a new mapping."""
    for field in ("nodeSelector", "affinity"):
        paths = [
            (layer, item, path)
            for layer, item in reversed(layers)
            for path in _paths_of(field, layer)
            if not path.startswith("$") and (item.is_own or path.startswith("/"))
            if field == "nodeSelector" or path.endswith("affinity")
        ]
        for creates in (False, True):
            for layer, item, path in paths:
                if site := _site(layer, item, path, spec, creates=creates):
                    form = "only" if field == "affinity" else _affinity_form(layer, path)
                    return site if form == site.affinity else replace(site, affinity=form)
    return None


def _site(layer: LayerRow, item: Place, path: str, spec: Node, *, creates: bool) -> SelectorSite | None:
    *way, key = steps_of(path) or ("*",)
    start = item.top if path.startswith("/") else item
    holder = start.first(".".join(way) or ".")
    written = holder.node[key] if holder else None
    # A selector that replaces the controller's own, or an inherited one, has to repeat its entries.
    lost = spec["nodeSelector"].entries if "nodeSelector" in layer.replaces and not written else {}
    displaced = tuple((name, value.text) for name, value in lost.items())
    if creates:
        keys = _keys_from_spec(start, (*way, key)) if _may_create(layer, item, path) else ()
        return SelectorSite(item.top.node["spec"].span, keys, displaced) if keys else None
    is_field = any(path in as_tuple(paths) for paths in layer.fields.values())
    if holder and holder.node.kind == "mapping" and _is_key(key) and (written or not is_field):
        return SelectorSite(holder.node.span, (key,), displaced)
    return None


def _may_create(layer: LayerRow, item: Place, path: str) -> bool:
    holder = path.rpartition(".")[0]
    if holder.removesuffix(".spec") in as_tuple(layer.template):
        # Most APIs refuse a pod template that has a selector and no containers.
        return layer.partial
    # Of several paths only the first that is set counts, so a new mapping would hide the one in use.
    return holder not in as_tuple(layer.spec) or item.first(layer.spec) is None


def _affinity_form(layer: LayerRow, selector_path: str) -> AffinityForm:
    holder = steps_of(selector_path)[:-1]
    paths = [steps_of(path) for path in _paths_of("affinity", layer)]
    if (*holder, "affinity") in paths:
        return "beside"
    return "inline" if (*holder, "nodeAffinity") in paths else "none"


def _is_key(step: str) -> bool:
    return not any(character in step for character in "*?[")


def _keys_from_spec(start: Place, steps: _Steps) -> tuple[str | tuple[str, str], ...]:
    """Return the way from the object's `spec`, or nothing if a list item on it has no name."""
    keys: list[str | tuple[str, str]] = []
    for place in start.lineage[1:]:
        name = name_key(place.node)
        if place.step == "*" and not place.node[name].text:
            return ()
        keys.append((name, place.node[name].text) if place.step == "*" else place.step)
    keys += steps
    is_sound = all(map(_is_key, steps)) and start.top.node["spec"].entries
    return tuple(keys[1:]) if is_sound and keys[0] == "spec" else ()


def _paths_of(field: str, layer: LayerRow) -> Iterator[str]:
    """Yield the paths at which a layer reads a field of the pod's spec, the strongest first."""
    for name, paths in layer.fields.items():
        if name.partition(".")[0] == field:
            yield from as_tuple(paths)
    if layer.only is None or field in layer.only:
        yield from (f"{path}.{field}" for path in as_tuple(layer.spec))
    yield from (f"{path}.spec.{field}" for path in as_tuple(layer.template))


class PlacementPaths:
    """Knows every path at which a kind takes placement, whether or not the pod that reads it exists."""

    def __init__(self, row: KindRow) -> None:
        self._row = row

    def strays(self, start: Place, holders: Sequence[Place]) -> Iterator[Misplaced]:
        """Yield the placement fields below `start` that no pod of the kind reads."""
        refused = self._row.stray_placement == "refused"
        for place in buried_keys(start, holders):
            steps = tuple(above.step for above in place.lineage[1:])
            if any(_starts_with(steps, steps_of(path)) for path in as_tuple(self._row.free_form)):
                continue
            paths = [path for paths in self._paths.values() for path in paths]
            if place.parent and any(_starts_with(steps, path) for path in paths):
                if place.step == "affinity":
                    yield from misnested_placement(picked(place.parent.node, ("affinity",)), refused=refused)
            elif any(_starts_with(steps, path[: len(steps)]) for path in paths):
                yield from self.strays(place, holders)
            else:
                yield no_effect(place, self._advice(steps), refused=refused)

    @cached_property
    def _paths(self) -> dict[str, list[_Steps]]:
        paths: dict[str, list[_Steps]] = {field: [] for field in POD_SPEC_FIELDS}
        for pod in self._row.pods:
            for layer in (*reversed(pod.overrides), pod, *reversed(pod.inherits)):
                starts = [
                    (pod_each, "." if layer is pod else each)
                    for pod_each in as_tuple(pod.each)
                    for each in as_tuple(layer.each)
                ]
                for field, found in paths.items():
                    joined = (_joined(*start, path) for start in starts for path in _paths_of(field, layer))
                    found += (steps for steps in joined if steps and not steps[0].startswith("$"))
        return paths

    def _advice(self, steps: _Steps) -> str:
        field = "affinity" if steps[-1] == "nodeAffinity" else steps[-1]
        homes = [
            (path, advice)
            for other, advice in ((field, "move it to"), *_SUBSTITUTES.get(field, ()))
            for path in self._paths[other]
        ]
        if not homes:
            return "remove it, since this kind has no such setting"
        # The field was most likely meant for the pod whose path shares the longest start with its own.
        nearest = max(_shared_steps(steps, path) for path, _ in homes)
        homes = [(path, advice) for path, advice in homes if _shared_steps(steps, path) == nearest]
        best = homes[0][1]
        holders = dict.fromkeys(".".join(path[:-1]) for path, advice in homes if advice == best)
        return f"{best} {' or '.join(list(holders)[:_MAX_PLACES_NAMED]).replace('.*', '[]')}"


def _joined(*paths: str) -> _Steps:
    """Return the steps from the top of the object, where each path starts at the end of the one before."""
    steps: _Steps = ()
    for path in paths:
        more = tuple("*" if is_choice(step) else step for step in steps_of(path))
        steps = more if path.startswith(("/", "$")) else (*steps, *more)
    return steps


def _starts_with(steps: _Steps, pattern: _Steps) -> bool:
    return len(steps) >= len(pattern) and all(map(fnmatchcase, steps, pattern))


def _shared_steps(steps: _Steps, path: _Steps) -> int:
    return len(list(takewhile(bool, map(fnmatchcase, steps[:-1], path[:-1]))))
