"""The base of immutable values.

msgspec defines and builds its structs several times faster than frozen dataclasses. That counts, since a
check defines over a hundred such classes and makes a quarter of a million instances.
"""

from typing import TYPE_CHECKING, dataclass_transform

from msgspec import Struct, field

if TYPE_CHECKING:
    # The two functions do the same, but mypy checks the field names only for this one.
    from dataclasses import replace  # noqa: TID251
else:
    from msgspec.structs import replace

__all__ = ["Record", "field", "replace"]


@dataclass_transform(frozen_default=True, order_default=True, field_specifiers=(field,))
class Record(Struct, frozen=True, order=True, array_like=True):
    """A frozen value that compares, orders and hashes by its fields.

    A record whose fields are all plain data can be stored in the cache. msgspec then needs `tag=True` on the
    records that share a union.
    """
