"""The stable kinds that every cluster serves."""

from functools import cache

from podfit.data import VersionRange, load_table
from podfit.model.version import Version


class ApiKindsRow(VersionRange, kw_only=True):
    api_version: str
    kinds: tuple[str, ...]


@cache
def served_kinds(version: Version | None) -> tuple[str, ...]:
    """Return each as GROUP/VERSION/KIND. With no version, the newest release is assumed."""
    rows = load_table("api-kinds", tuple[ApiKindsRow, ...])
    served = (row for row in rows if version is None or row.contains(version))
    return tuple(f"{row.api_version}/{kind}" for row in served for kind in row.kinds)
