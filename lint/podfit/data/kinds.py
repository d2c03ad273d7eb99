"""Where each workload kind keeps its pods. The rows are in kinds.json and in operators/*.json.

The `kinds` of podfit.yaml have the same form, so config.schema.json describes each key.
"""

from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any, Literal

from msgspec import field

from podfit.data import Row, load_table
from podfit.data.installed_images import InstalledImage

OneOrMore = str | tuple[str, ...]
# The API server refuses a placement field outside the pod's spec, or nothing reads it, or that is not known.
StrayPlacement = Literal["refused", "ignored", "unknown"]
ListMerge = Literal["strategic", "position", "nameOrPosition"]
# The key is a path. None stands for a value that is not set.
ValuesByPath = dict[str, tuple[str | None, ...]]


class ConditionalRow(Row, kw_only=True):
    """Applies only if a path of `if` is set, all of `when` holds, and nothing of `unless` does."""

    if_set: OneOrMore = field(default=(), name="if")
    when: ValuesByPath = field(default_factory=dict)
    unless: ValuesByPath = field(default_factory=dict)


class ImageRow(ConditionalRow, kw_only=True):
    """Describes one way in which the controller may come by an image."""

    # Each `{PATH}` stands for the value at that path.
    text: str = ""
    installed: InstalledImage | None = None
    # The setting has a `KEY=IMAGE` for each release, and this path leads to the key.
    entry: OneOrMore = ()
    matches: str = ""
    tag: OneOrMore = ()
    default_tag: OneOrMore = ()


class ControllerContainerRow(ConditionalRow, kw_only=True):
    """Describes a container that the kind's controller adds to the pod."""

    each: OneOrMore = "."
    name: OneOrMore
    init: bool = False
    container: OneOrMore = ()
    image: str | tuple[str | ImageRow, ...] = ()
    volume_mounts: OneOrMore = ()
    resources: OneOrMore = ()
    title: str | None = None
    only_os: str = ""


class LayerRow(ConditionalRow, kw_only=True):
    """Describes settings that the controller merges into a pod, mostly by paths into the object."""

    each: OneOrMore = "."
    defaults: dict[str, Any] = field(default_factory=dict)
    template: OneOrMore = ()
    partial: bool = False
    spec: OneOrMore = ()
    only: tuple[str, ...] | None = None
    metadata: OneOrMore = ()
    fields: dict[str, OneOrMore] = field(default_factory=dict)
    term: OneOrMore = ()
    requires: dict[str, tuple[str, ...]] = field(default_factory=dict)
    replaces: tuple[str, ...] = ()
    lists: ListMerge = "strategic"


class PodRow(LayerRow, kw_only=True):
    """Describes one sort of pod that a kind causes."""

    name: str | None = None
    anchor: OneOrMore = ()
    inherits: tuple[LayerRow, ...] = ()
    containers: tuple[ControllerContainerRow, ...] | None = None
    overrides: tuple[LayerRow, ...] = ()
    labels: dict[str, str] = field(default_factory=dict)
    annotations: dict[str, str] = field(default_factory=dict)
    reference: OneOrMore | None = None
    placed_by: OneOrMore = ()
    daemon: bool = False
    definition: bool = False


class UsedObjectRow(ConditionalRow, kw_only=True):
    """Describes other objects that the controller reads, such as a runtime or a catalog."""

    kind: OneOrMore
    # Without a group, it is that of the object that uses them.
    group: str | None = None
    name: OneOrMore = ()
    # The key is a path in the other object, and the value is one in this object.
    where: dict[str, str] = field(default_factory=dict)
    places_pods: bool = False


class KindRow(Row):
    group: OneOrMore
    kind: OneOrMore
    pods: tuple[PodRow, ...]
    stray_placement: StrayPlacement = "unknown"
    free_form: OneOrMore = ()
    uses: dict[str, tuple[UsedObjectRow, ...]] = field(default_factory=dict)
    # This path leads to a list of whole objects that the kind creates.
    objects: str = ""


class KindTable(Row):
    kinds: tuple[KindRow, ...]


def bundled_row(group: str, kind: str) -> KindRow | None:
    # No operator has a group without a dot, so a project with only those does not load the other tables.
    row = bundled_kinds().get((group, kind))
    return operator_kinds().get((group, kind)) if row is None and "." in group else row


@cache
def bundled_kinds() -> dict[tuple[str, str], KindRow]:
    """Return the rows of kinds.json."""
    return by_group_and_kind(load_table("kinds", KindTable).kinds)


@cache
def operator_kinds() -> dict[tuple[str, str], KindRow]:
    """Return the rows of operators/*.json."""
    files = sorted((Path(__file__).parent / "operators").glob("*.json"))
    tables = (load_table(f"operators/{file.stem}", KindTable) for file in files)
    return by_group_and_kind(row for table in tables for row in table.kinds)


def by_group_and_kind(rows: Iterable[KindRow]) -> dict[tuple[str, str], KindRow]:
    """Index the rows. A later row replaces an earlier one."""
    return {
        (group, kind): row for row in rows for group in as_tuple(row.group) for kind in as_tuple(row.kind)
    }


def as_tuple(value: OneOrMore) -> tuple[str, ...]:
    return (value,) if isinstance(value, str) else value
