"""Chooses among the refs that a server lists."""

import re
from collections.abc import Mapping

from podfit.model.source import Pin, Source
from podfit.sources.fetcher import SourceError
from podfit.sources.oci_tags import version_among
from podfit.sources.versions import is_constraint, parse_version

COMMIT = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
_ABBREVIATED = re.compile(r"[0-9a-f]{7,39}")
_TAGS, _BRANCHES = "refs/tags/", "refs/heads/"
# For a revision this is git's own order, in which a tag hides a branch of the same name.
_PREFIXES = {"tag": (_TAGS,), "branch": (_BRANCHES,), "revision": ("", "refs/", _TAGS, _BRANCHES)}

# This maps a ref's full name to its commit.
Refs = Mapping[str, str]


def parse_refs(listing: str) -> Refs:
    """Read the output of ls-remote. An annotated tag gets the commit that it points to."""
    pairs = (line.partition("\t") for line in listing.split("\n"))
    # Sorting puts a peeled name after its tag.
    named = sorted((name, commit) for commit, _, name in pairs if COMMIT.fullmatch(commit))
    return {name.removesuffix("^{}"): commit for name, commit in named}


def may_be_other_ref(source: Source) -> bool:
    """Say whether the constraint may name a ref that is neither a branch nor a tag."""
    name = _name(source)
    is_other = name == "HEAD" or ("/" in name and not name.startswith((_TAGS, _BRANCHES)))
    return is_other and (source.by == "revision" or not source.constraint)


def pin_among(source: Source, refs: Refs) -> Pin | None:
    """Return None for an abbreviated commit, which only the history can resolve."""
    name = _name(source)
    if source.by == "version":
        return _in_range(source.constraint, refs)
    for prefix in _PREFIXES.get(source.by if source.constraint else "revision", ()):
        if commit := refs.get(prefix + name):
            return Pin(name if prefix == _TAGS else "", commit=commit)
    if source.by in ("commit", "revision") and _ABBREVIATED.fullmatch(name.lower()):
        return None
    # Argo CD takes a range for a revision too.
    if source.by == "revision" and is_constraint(name) and not parse_version(name):
        return _in_range(name, refs)
    if source.by == "commit":
        raise SourceError(f"{name[:100]!r} is not a commit; write at least 7 of its hexadecimal digits")
    if not source.constraint:
        raise SourceError("the repository has no default branch; name a branch or a tag")
    what = "branch or tag" if source.by == "revision" else source.by
    raise SourceError(
        f"the repository has no {what} {name[:100]!r}; check the spelling, and that it was pushed"
    )


def _name(source: Source) -> str:
    return source.constraint.removesuffix("^{}") or "HEAD"


def _in_range(constraint: str, refs: Refs) -> Pin:
    try:
        tag = version_among(constraint, [name.removeprefix(_TAGS) for name in refs if name.startswith(_TAGS)])
    except SourceError:
        # Argo CD takes 1.x for a branch where no tag matches it.
        if commit := refs.get(_BRANCHES + constraint):
            return Pin(commit=commit)
        raise
    return Pin(tag, commit=refs[_TAGS + tag])
