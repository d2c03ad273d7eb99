"""Where to look for pods in a kind that has no row."""

from functools import cache

from podfit.data import Row, load_table


class UnlistedKinds(Row):
    """Says where to look for pod templates in a kind that has no row."""

    templates: tuple[str, ...]
    # The other fields are regular expressions, which schemas/data/unlisted-kinds.schema.json describes.
    never_kinds: str
    never_under: str
    placed_by: str


@cache
def unlisted_kinds() -> UnlistedKinds:
    return load_table("unlisted-kinds", UnlistedKinds)
