"""Writes the text of a new config."""

import re
import textwrap
from collections.abc import Iterator, Sequence

from podfit.config.loading import Config
from podfit.config.pools import platform_text
from podfit.init.pools import PoolProposal, ProposedPool
from podfit.model.errors import InputError
from podfit.model.pool import Pool
from podfit.syntax.parse import parse_file

_WRITTEN_KEYS = ("pools", "complete", "kubernetes", "provider")
_PLAIN = re.compile(r"[A-Za-z][\w./@-]*", re.ASCII)
_KEYWORDS = frozenset(("y", "n", "yes", "no", "on", "off", "true", "false", "null"))
_WIDTH = 100


def config_text(proposal: PoolProposal, remarks: Sequence[str]) -> str:
    """Return the config for these pools, with the remarks as comments at its top."""
    members = [member for proposed in proposal.pools for member in proposed.members]
    from_dump = not members[0].origin
    source = "a node dump" if from_dump else "the pool declarations in this project"
    lines = [*_comment(f"Written by `podfit init` from {source}. Edit it as the cluster changes.")]
    for remark in remarks:
        lines += _comment(remark)
    lines.append("pools:")
    for proposed in proposal.pools:
        lines += _pool_lines(proposed)
    reason = (
        "A pool that is scaled to zero has no nodes, so it is in no dump."
        if from_dump
        else "Pools that are declared elsewhere, or made by other means, are not in these files."
    )
    effect = (
        "While this is false, a pod that fits no pool is only a warning. Set it to true once all are listed."
    )
    lines += ["", *_comment(f"{reason} {effect}"), "complete: false"]
    if versions := {member.kubernetes[:2] for member in members if member.kubernetes}:
        major, minor = min(versions)
        note = "  # the oldest of several" if len(versions) > 1 else ""
        lines.append(f'kubernetes: "{major}.{minor}"{note}')
    if proposal.provider:
        lines.append(f"provider: {proposal.provider}")
    return "\n".join(lines) + "\n"


def other_keys_text(old_config: Config) -> str:
    """Return the old config's blocks that `config_text` does not write, each with the comment above it."""
    key_spans = {name: key.span for name, key in parse_file(old_config.file).keys.items()}
    kept_names = [name for name in key_spans if name not in _WRITTEN_KEYS]
    if kept_names and any(span.column > 1 for span in key_spans.values()):
        raise InputError("its keys do not each start a line")
    lines = old_config.file.text.replace("\r\n", "\n").split("\n")
    block_starts = {}
    for name, span in key_spans.items():
        start = span.line - 1
        while start and lines[start - 1].startswith("#"):
            start -= 1
        block_starts[name] = start
    text = ""
    for name in kept_names:
        start = block_starts[name]
        end = min((other for other in block_starts.values() if other > start), default=len(lines))
        text += "\n" + "\n".join(lines[start:end]).rstrip("\n") + "\n"
    return text


def _pool_lines(proposed: ProposedPool) -> Iterator[str]:
    pool, members = proposed.pool, proposed.members
    origins = sorted({member.origin for member in members if member.origin})
    node_count = "1 node" if len(members) == 1 else f"{len(members)} nodes"
    made_from = _printable(", ".join(origins[:3]) or node_count)
    for remark in dict.fromkeys(remark for member in members for remark in member.remarks):
        yield from _comment(f"{pool.name}: {remark}", "  ")
    details = list(_details(pool))
    platform = platform_text(pool.platform)
    if details:
        yield f"  {_scalar(pool.name)}:  # {made_from}"
        yield from (f"    {line}" for line in (f"platform: {platform}", *details))
    else:
        yield f"  {_scalar(pool.name)}: {platform}  # {made_from}"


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
    if pool.distribution:
        yield f"distribution: {pool.distribution}"


def _list(values: Sequence[str]) -> str:
    return f"[{', '.join(map(_scalar, values))}]"


def _scalar(text: str) -> str:
    """Return the text in quotes, unless every YAML reader takes it for the same string without them."""
    if _PLAIN.fullmatch(text) and text.lower() not in _KEYWORDS:
        return text
    return '"' + re.sub(r"[^ !#-\[\]-~]", _escape, text) + '"'


def _escape(match: re.Match[str]) -> str:
    return f"\\{match[0]}" if match[0] in '"\\' else f"\\U{ord(match[0]):08x}"


def _comment(text: str, indent: str = "") -> list[str]:
    lines = textwrap.wrap(_printable(text), _WIDTH, break_long_words=False, break_on_hyphens=False)
    return [f"{indent}# {line}" for line in lines]


def _printable(text: str) -> str:
    """Replace every unprintable character, since YAML refuses some of them even in a comment."""
    return "".join(character if character.isprintable() else "?" for character in text)
