"""How to treat a kind that has no row."""

import re
from functools import cache, lru_cache
from typing import Literal

from podfit.data import Row, load_table

# schemas/data/unlisted-kinds.schema.json describes these.
Treatment = Literal["ignore", "policy", "count", "judge"]


class KindGroup(Row):
    treatment: Treatment
    pattern: str
    why: str


class UnlistedKinds(Row):
    """Every text here is a regular expression, which the schema describes."""

    kinds: tuple[KindGroup, ...]
    templates: str
    never_under: str
    generated_under: str
    placed_by: str


@cache
def unlisted_kinds() -> UnlistedKinds:
    return load_table("unlisted-kinds", UnlistedKinds)


@lru_cache(maxsize=1024)
def treatment_of(group: str, kind: str) -> Treatment:
    matching = (row for row in unlisted_kinds().kinds if re.search(row.pattern, f"{kind}.{group}"))
    return next((row.treatment for row in matching), "judge")
