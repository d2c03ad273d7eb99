import re

from support import REPOSITORY


def test_a_possessive_group_ends_in_a_branch_that_fails():
    """Before 3.11.5, as on Debian 12, Python loses its place when a round of `(?:ab)*+` fails halfway.

    `(?:ab|(?!))*+` puts it back. An atomic group would too, but takes memory for every round.
    """
    sources = list((REPOSITORY / "lint").rglob("*.py"))
    unguarded = re.compile(r"(?<!\|\(\?!\))\)(?:[*+?]|\{[0-9,]+\})\+")
    assert sources
    assert [path.name for path in sources if unguarded.search(path.read_text(encoding="utf-8"))] == []
