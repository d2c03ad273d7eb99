"""Bundled tables. `NAME.json` here has its schema in `schemas/data/NAME.schema.json`."""

import json
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, dataclass_transform

import msgspec
from msgspec import Struct

from podfit.model.record import Record
from podfit.model.version import Version, in_range

_T = TypeVar("_T")
_NEWEST: Version = (10**6, 0, 0)


@cache
def table(name: str) -> Any:
    return json.loads((Path(__file__).parent / f"{name}.json").read_bytes())


@dataclass_transform(frozen_default=True, field_specifiers=(msgspec.field,))
class Row(Struct, frozen=True, rename="camel"):
    """The base of a table's types. A field `some_name` is read from the key `someName`."""


def load_table(name: str, shape: type[_T]) -> _T:
    """Read NAME.json as `shape`. Wrap the call in a cached function, since it reads the file each time."""
    return msgspec.json.decode((Path(__file__).parent / f"{name}.json").read_bytes(), type=shape)


class Behaviour(Record):
    """What one release of a controller does, by a table of `{feature: {"ranges": [...], "source": ...}}`."""

    table_name: str
    # None: no release is known, so the newest is assumed.
    version: Version | None

    def has(self, feature: str) -> bool:
        return _has(self.table_name, self.version or _NEWEST, feature)


@cache
def _has(table_name: str, version: Version, feature: str) -> bool:
    return any(in_range(version, row) for row in table(table_name)[feature]["ranges"])
