"""Picks out the placement that a user has written into a release's values."""

import re
from collections.abc import Iterator
from functools import reduce
from operator import getitem

from podfit.model.record import Record
from podfit.model.span import Span
from podfit.render.helm.staging import KeyPath, StagedChart
from podfit.render.helm.values import ReleaseValues
from podfit.render.output import scalars
from podfit.syntax.tree import Node

# Each field comes with the kind of its value. A key of the same name with another kind means something else.
_KINDS = {
    "nodeSelector": "mapping",
    "affinity": "mapping",
    "nodeAffinity": "mapping",
    "tolerations": "list",
    "runtimeClassName": "string",
}
# A key is looked up in lower case, without separators and without a plural s.
_FIELDS = {field.lower().removesuffix("s"): field for field in _KINDS}
_LIKE_A_FIELD = re.compile(
    r"(?i)(node[_-]?selector|(?:node[_-]?)?affinity|toleration|runtime_?class_?name)s?"
)


class Setting(Record, eq=False, order=False, kw_only=True):
    """One placement field in the values."""

    path: KeyPath
    # This is the pod's field that it stands for.
    field: str
    key: Node
    value: Node
    # It is written in this file or these inline values.
    layer: Node
    # It is in the values.yaml of the chart whose templates should read it.
    is_default: bool

    @property
    def is_handed_down(self) -> bool:
        """Return whether a parent chart has written it."""
        return self.key.origins_under(self.path) != ()

    @property
    def span(self) -> Span:
        """Return the place of its key, in the values of the outermost chart that has handed it down."""
        origins = self.key.origins_under(self.path)
        return origins[0].span if origins else self.key.span

    def is_in(self, document: str) -> bool:
        """Return whether a rendered document holds one of its entries or items."""
        if self.field == "nodeSelector":
            entries = self.value.entries.items()
            return any(_has_entry(document, label, value.text) for label, value in entries)
        for part in self.value.items or self.value.entries.values() or [self.value]:
            texts = [scalar.text for _, scalar in scalars(part) if "{{" not in scalar.text]
            if part and all(text in document for text in texts):
                return True
        return False

    def count_uses(self) -> int:
        """Return in how many places of its layer the value stands, counting aliases."""
        count, pending = 0, [self.layer]
        while pending:
            node = pending.pop()
            count += node is self.value
            pending += (*node.entries.values(), *node.items)
        return count


def settings_in(chart: StagedChart, values: ReleaseValues) -> Iterator[Setting]:
    """Yield the placement that is in force, from the deployer's values and the top chart's values.yaml."""
    own_path = chart.path_of("values.yaml")
    # A deployer may list the chart's own values.yaml again.
    for layer in dict.fromkeys((chart.parsed("values.yaml"), *values.layers)):
        for path, field, holder in _fields_in(layer, ()):
            key, value = holder.keys[path[-1]], holder[path[-1]]
            # A later layer may have replaced it or removed it.
            if reduce(getitem, path[:-1], values.merged).keys.get(path[-1]) is key:
                is_default = path[0] not in chart.subcharts and key.span.path == own_path
                yield Setting(
                    path=path, field=field, key=key, value=value, layer=layer, is_default=is_default
                )


def _fields_in(holder: Node, path: KeyPath) -> Iterator[tuple[KeyPath, str, Node]]:
    """Lists are not entered, since it cannot be told which item goes into which object."""
    for key, value in holder.entries.items():
        if name := _LIKE_A_FIELD.fullmatch(key):
            field = _FIELDS[re.sub("[_-]", "", name[1].lower())]
            if _is_placement(field, value):
                yield (*path, key), "affinity" if field == "nodeAffinity" else field, holder
        elif value.entries:
            yield from _fields_in(value, (*path, key))


def _is_placement(field: str, value: Node) -> bool:
    if value.kind != _KINDS[field] or not any(scalar.text for _, scalar in scalars(value)):
        return False
    return field != "affinity" or any(key.endswith("Affinity") for key in value.entries)


def _has_entry(document: str, label: str, text: str) -> bool:
    """The entry may have been turned into an expression of an affinity, or have gone through `tpl`."""
    if "{{" in label + text:
        return "{{" in label or label in document
    entry = rf"(?<![\w./-]){re.escape(label)}\W+(?:operator\W+In\W+values\W+)?{re.escape(text)}(?!\w)"
    return label in document and re.search(entry, document) is not None
