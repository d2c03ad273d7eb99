"""Lets a chart render without values that podfit cannot read, such as those of a secrets file."""

import re
from collections.abc import Mapping

_ACTION = re.compile(rb"\{\{(?:(?!\{\{|\}\}).|(?!))*+\}\}", re.DOTALL)
# `default` takes its arguments in the same order as `required`.
_REQUIRED = re.compile(
    rb"""(?<![\w.$"])required\s+(?:"(?:[^"\\\n]|\\.|(?!))*+"|`[^`]*+`|\([^()]*+\)|\$\w+)"""
)
_KIND = re.compile(rb"^kind:[ \t]*[\"']?(\w*)", re.MULTILINE)
_DEFINITION = re.compile(rb"\{\{-?\s*define\s")


def without_demands(staged: Mapping[str, bytes]) -> dict[str, bytes]:
    """Return a staged chart with no Secrets, in which a required value may be a placeholder."""
    return {name: _lenient(data) if "/templates/" in name else data for name, data in staged.items()}


def _lenient(template: bytes) -> bytes:
    # The file stays, since other templates include it for a checksum.
    if set(_KIND.findall(template)) == {b"Secret"} and not _DEFINITION.search(template):
        return b""
    return _ACTION.sub(lambda action: _REQUIRED.sub(b'default "$unknown"', action[0]), template)
