"""The fields that the API server refuses under each `spec.os`."""

from functools import cache
from typing import Literal

from podfit.data import VersionRange, load_table

FieldHolder = Literal["pod", "container"]


class OsFieldRow(VersionRange, kw_only=True):
    """The range holds the releases in which the fields' feature gate is on by default."""

    os: str
    on: FieldHolder
    # A field is refused only if its value meets this condition.
    when: Literal["set", "true", "not empty"]
    fields: tuple[str, ...]


@cache
def os_field_table() -> tuple[OsFieldRow, ...]:
    return load_table("os-fields", tuple[OsFieldRow, ...])
