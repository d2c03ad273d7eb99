"""What a provider or a distribution refuses to run."""

from functools import cache
from typing import Literal

from podfit.data import Row, load_table


class LimitRow(Row):
    refuses: Literal["daemon-set", "field", "host-path", "writable-host-path", "no-os-selector"]
    # The path or the field takes the place of `{}`.
    message: str
    help: str
    # These three select the pools. An empty one matches any.
    provider: str = ""
    distribution: str = ""
    os: str = ""
    # These fields of the pod or of a container must not be true.
    fields: tuple[str, ...] = ()
    # Host paths in this folder are allowed.
    except_below: str = ""
    note: str = ""
    symptom: str = ""
    # Only users' reports say so, so it is a warning.
    unconfirmed: bool = False


@cache
def limits_of(provider: str, distribution: str, os: str) -> tuple[LimitRow, ...]:
    """Return the rows for the pools of this kind."""
    if not (provider or distribution):
        return ()
    return tuple(
        row
        for row in load_table("node-limits", tuple[LimitRow, ...])
        if row.provider in ("", provider) and row.distribution in ("", distribution) and row.os in ("", os)
    )
