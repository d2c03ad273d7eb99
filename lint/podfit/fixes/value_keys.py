"""Lists the keys of a release's values under which its chart may read a pod's placement."""

import re
from collections.abc import Iterator
from functools import reduce
from operator import getitem
from typing import Literal

from podfit.render.helm.staging import KeyPath, StagedChart
from podfit.render.helm.usage import ReleaseTemplates, Usage, combined
from podfit.syntax.tree import Node

Field = Literal["nodeSelector", "affinity"]

_NAMES: dict[Field, re.Pattern[str]] = {
    "nodeSelector": re.compile(r"(?i)\w*node_?selectors?"),
    "affinity": re.compile(r"(?i)(?:node_?)?affinity"),
}
# A section with one of these keys configures a pod or a container.
_POD_SETTING = re.compile(r"image|containers|resources|tolerations|affinity|nodeSelector|replicaCount")
# Library charts keep a pod's options under such keys, which their values.yaml need not list.
_POD_SECTION = re.compile(r"(?i)(?:default)?pod(?:options|spec|config|settings)?|scheduling|placement")


def named_keys(chart: StagedChart, values: Node, field: Field) -> list[KeyPath]:
    """Return the keys like the field's name that the values hold, or that a template names."""
    keys = [path for path, _ in _entries_below(values)]
    for scope, member in chart.scopes():
        # The merged values lack the nulls, and the defaults of a chart in an archive.
        own = [path for path, _ in _entries_below(member.parsed("values.yaml"))]
        keys += (_from_top(scope, path) for path in own)
    for scope, usage in _usages(chart).items():
        keys += (_from_top(scope, path) for path in sorted(usage.paths) if path)
    return [key for key in dict.fromkeys(keys) if _NAMES[field].fullmatch(key[-1]) and _is_open(values, key)]


def guessed_keys(chart: StagedChart, values: Node, field: Field) -> list[KeyPath]:
    """Return keys beside and above each image, for templates that get a part of the values as an argument."""
    keys: list[KeyPath] = []
    for scope, usage in _usages(chart).items():
        words = usage.loose_keys.union(*usage.paths)
        if field in words:
            inner = [(), *((word,) for word in sorted(words) if _POD_SECTION.fullmatch(word))]
            sections = _pod_sections(reduce(getitem, scope, values))
            keys += ((*scope, *section, *steps, field) for section in sections for steps in inner)
            keys.append(("global", field))
    return [key for key in dict.fromkeys(keys) if _is_open(values, key)]


def _usages(chart: StagedChart) -> dict[KeyPath, Usage]:
    """Return what the templates of each chart and subchart use, by the keys that lead to its values."""
    templates, by_scope = ReleaseTemplates(chart), dict[KeyPath, list[Usage]]()
    for template in templates.templates:
        by_scope.setdefault(template.scope, []).append(templates.usage(template.body))
    return {scope: combined(usages) for scope, usages in by_scope.items()}


def _pod_sections(values: Node) -> list[KeyPath]:
    settings = [path for path, _ in _entries_below(values) if _POD_SETTING.fullmatch(path[-1])]
    sections = dict.fromkeys([(), *(path[:length] for path in settings for length in range(len(path)))])
    return [path for path in sections if not _holds_named_items(path, reduce(getitem, path, values))]


def _holds_named_items(path: KeyPath, section: Node) -> bool:
    """A new key in a section such as `controllers` would be one more controller."""
    is_plural = bool(path) and path[-1].endswith("s")
    return is_plural and all(item.kind == "mapping" for item in section.entries.values())


def _entries_below(holder: Node, path: KeyPath = ()) -> Iterator[tuple[KeyPath, Node]]:
    """Lists are not entered, since helm replaces a list whole."""
    for key, value in holder.entries.items():
        yield (*path, key), value
        if not any(name.fullmatch(key) for name in _NAMES.values()):
            yield from _entries_below(value, (*path, key))


def _from_top(scope: KeyPath, path: KeyPath) -> KeyPath:
    return path if path[0] == "global" else (*scope, *path)


def _is_open(values: Node, key: KeyPath) -> bool:
    """Return whether a mapping can be set at the key without replacing a string or a list."""
    nodes = (reduce(getitem, key[:length], values) for length in range(1, len(key) + 1))
    return not any(node.text or node.items for node in nodes)
