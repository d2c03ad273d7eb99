"""Loads the bundled tables. Each `NAME.json` here has its schema in `schemas/data/NAME.schema.json`."""

from functools import cache
from pathlib import Path
from typing import Generic, TypeVar, dataclass_transform

import msgspec
from msgspec import Struct

from podfit.model.record import Record
from podfit.model.version import Version, parse_version

_Feature = TypeVar("_Feature", bound=str)
_T = TypeVar("_T")
_NEWEST: Version = (10**6, 0, 0)


@dataclass_transform(frozen_default=True, field_specifiers=(msgspec.field,))
class Row(Struct, frozen=True, rename="camel"):
    """The base of a table's types. A field `some_name` is read from the key `someName`."""


def load_table(name: str, shape: type[_T]) -> _T:
    """Read NAME.json as `shape`. Wrap the call in a cached function, since it reads the file each time."""
    return msgspec.json.decode((Path(__file__).parent / f"{name}.json").read_bytes(), type=shape)


class VersionRange(Row):
    """A range of releases. `first` and `last` are inside it, `before` is not, and an empty bound is open."""

    first: str = msgspec.field(default="", name="from")
    last: str = msgspec.field(default="", name="to")
    before: str = ""

    def contains(self, version: Version) -> bool:
        first, last, before = parse_version(self.first), parse_version(self.last), parse_version(self.before)
        return (
            (first is None or version >= first)
            and (last is None or version <= last)
            and (before is None or version < before)
        )


class FeatureRow(Row):
    """A row of a `*-behaviour.json` table lists the releases that have one feature."""

    ranges: tuple[VersionRange, ...]


@cache
def features(table_name: str) -> dict[str, FeatureRow]:
    """Return the rows of a `*-behaviour.json` table by feature name."""
    return load_table(table_name, dict[str, FeatureRow])


class Behaviour(Record, Generic[_Feature]):
    """Tells which features one release of a program has.

    The type parameter is the Literal of the table's keys, so that mypy checks the name given to `has`.
    The module of each table defines that Literal, as `kubernetes_behaviour.py` does.
    """

    table_name: str
    # With None, the newest release is assumed.
    version: Version | None

    def has(self, feature: _Feature) -> bool:
        return _has(self.table_name, self.version or _NEWEST, feature)


@cache
def _has(table_name: str, version: Version, feature: str) -> bool:
    return any(releases.contains(version) for releases in features(table_name)[feature].ranges)
