"""The text of a new config."""

import re
import textwrap
from collections.abc import Iterator, Sequence

from podfit.config.pools import platform_text
from podfit.init.folding import Folded, Folding
from podfit.model.pool import Pool

_PLAIN = re.compile(r"[A-Za-z][\w./@-]*", re.ASCII)
_KEYWORDS = frozenset(("y", "n", "yes", "no", "on", "off", "true", "false", "null"))
_WIDTH = 100


def config_text(folding: Folding, remarks: Sequence[str]) -> str:
    members = [member for folded in folding.pools for member in folded.members]
    from_dump = not members[0].origin
    source = "a node dump" if from_dump else "the pool declarations in this project"
    lines = [*_comment(f"Written by `podfit init` from {source}. Edit it as the cluster changes.")]
    for remark in remarks:
        lines += _comment(remark)
    lines.append("pools:")
    for folded in folding.pools:
        lines += _pool_lines(folded)
    why = (
        "A pool that is scaled to zero has no nodes, so it is in no dump."
        if from_dump
        else "Pools that are declared elsewhere, or made by other means, are not in these files."
    )
    effect = (
        "While this is false, a pod that fits no pool is only a warning. Set it to true once all are listed."
    )
    lines += ["", *_comment(f"{why} {effect}"), "complete: false"]
    if versions := {member.kubernetes[:2] for member in members if member.kubernetes}:
        lines.append(
            'kubernetes: "{}.{}"'.format(*min(versions)) + "  # the oldest of several" * (len(versions) > 1)
        )
    if folding.provider:
        lines.append(f"provider: {folding.provider}")
    return "\n".join(lines) + "\n"


def _pool_lines(folded: Folded) -> Iterator[str]:
    pool, members = folded.pool, folded.members
    origins = sorted({member.origin for member in members if member.origin})
    about = ", ".join(origins[:3]) or f"{len(members)} node{'s' * (len(members) > 1)}"
    for remark in dict.fromkeys(remark for member in members for remark in member.remarks):
        yield from _comment(f"{pool.name}: {remark}", "  ")
    details = list(_details(pool))
    platform = platform_text(pool.platform)
    yield f"  {_scalar(pool.name)}:{'' if details else ' ' + platform}  # {_printable(about)}"
    if details:
        yield from (f"    {line}" for line in (f"platform: {platform}", *details))


def _details(pool: Pool) -> Iterator[str]:
    if pool.labels:
        yield "labels:"
    for key, values in pool.labels.items():
        yield f"  {_scalar(key)}: {_scalar(values[0]) if len(values) == 1 else _list(values)}"
    if pool.taints:
        yield f"taints: {_list([str(taint) for taint in pool.taints])}"
    if not pool.provider_taints:
        yield "providerTaints: false  # these nodes lack the provider's usual taint"
    if pool.runtime:
        version = "@{}.{}.{}".format(*pool.runtime_version) if pool.runtime_version else ""
        yield f"runtime: {pool.runtime}{version}"


def _list(values: Sequence[str]) -> str:
    return f"[{', '.join(map(_scalar, values))}]"


def _scalar(text: str) -> str:
    """Quoted unless every YAML reader takes it for the same string."""
    if _PLAIN.fullmatch(text) and text.lower() not in _KEYWORDS:
        return text
    return '"' + re.sub(r"[^ !#-\[\]-~]", _escape, text) + '"'


def _escape(match: re.Match[str]) -> str:
    return f"\\{match[0]}" if match[0] in '"\\' else f"\\U{ord(match[0]):08x}"


def _comment(text: str, indent: str = "") -> list[str]:
    lines = textwrap.wrap(_printable(text), _WIDTH, break_long_words=False, break_on_hyphens=False)
    return [f"{indent}# {line}" for line in lines]


def _printable(text: str) -> str:
    """Stricter than for a terminal: YAML refuses some characters even in a comment."""
    return "".join(character if character.isprintable() else "?" for character in text)
