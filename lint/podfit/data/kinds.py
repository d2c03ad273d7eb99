"""Where each workload kind keeps its pods.

The `kinds` of podfit.yaml have the same form, so config.schema.json describes each key.
"""

from collections.abc import Iterable
from functools import cache
from typing import Literal

from msgspec import field

from podfit.data import Row, load_table

OneOrMore = str | tuple[str, ...]
# The API server refuses a placement field outside the pod's spec, or nothing reads it, or that is not known.
StrayPlacement = Literal["refused", "ignored", "unknown"]


class ControllerContainerRow(Row):
    """Describes a container that the kind's controller adds to the pod."""

    name: str
    # The container exists only if one of these paths is set.
    if_set: OneOrMore = field(default=".", name="if")
    image: OneOrMore = ()
    volume_mounts: OneOrMore = ()
    resources: OneOrMore = ()
    title: str | None = None
    only_os: str = ""


class PodRow(Row):
    """Describes one sort of pod that a kind causes, mostly by paths into the object."""

    each: OneOrMore = "."
    when: dict[str, tuple[str | None, ...]] = field(default_factory=dict)
    name: str | None = None
    template: OneOrMore = ()
    spec: OneOrMore = ()
    metadata: OneOrMore = ()
    fields: dict[str, OneOrMore] = field(default_factory=dict)
    term: OneOrMore = ()
    reference: OneOrMore | None = None
    placed_by: OneOrMore = ()
    daemon: bool = False
    containers: tuple[ControllerContainerRow, ...] | None = None


class KindRow(Row):
    group: OneOrMore
    kind: OneOrMore
    pods: tuple[PodRow, ...]
    stray_placement: StrayPlacement = "unknown"
    # This path leads to a list of whole objects that the kind creates.
    objects: str = ""


class KindTable(Row):
    kinds: tuple[KindRow, ...]


@cache
def kind_table() -> KindTable:
    return load_table("kinds", KindTable)


@cache
def bundled_kinds() -> dict[tuple[str, str], KindRow]:
    return by_group_and_kind(kind_table().kinds)


def by_group_and_kind(rows: Iterable[KindRow]) -> dict[tuple[str, str], KindRow]:
    """Index the rows. A later row replaces an earlier one."""
    return {
        (group, kind): row for row in rows for group in as_tuple(row.group) for kind in as_tuple(row.kind)
    }


def as_tuple(value: OneOrMore) -> tuple[str, ...]:
    return (value,) if isinstance(value, str) else value
