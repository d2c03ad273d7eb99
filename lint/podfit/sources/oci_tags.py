"""Chooses a registry's tag for a version or a range. A tag holds `_` where its version has `+`."""

import re

from podfit.model.reference import TAG
from podfit.model.source import Source
from podfit.sources.fetcher import SourceError
from podfit.sources.versions import best_version, is_strict_version, newest_first, parse_version


def tag_to_try(source: Source) -> str:
    """Return the tag that the constraint itself may be, or "" if only the list of tags can tell."""
    tag = source.constraint.replace("+", "_")
    if source.by != "version" and (not tag or TAG.fullmatch(tag)):
        return tag or "latest"
    if source.by == "tag":
        raise SourceError(f"{source.constraint[:150]!r} is not a tag; write letters, digits, _ . or -")
    # helm takes even 1.2 for a tag, while to Flux it is a range.
    is_exact = (
        parse_version(source.constraint) if source.kind == "helm" else is_strict_version(source.constraint)
    )
    return tag if is_exact and not source.tag_filter and TAG.fullmatch(tag) else ""


def tag_in_range(source: Source, tags: list[str]) -> str:
    try:
        kept = filter(re.compile(source.tag_filter).search, filter(TAG.fullmatch, tags))
    except re.error as error:
        raise SourceError(f"the tag filter is not a regular expression ({error}); correct it") from None
    by_version = {tag.replace("_", "+"): tag for tag in kept}
    versions = [text for text in by_version if source.kind != "helm" or is_strict_version(text)]
    return by_version[version_among(source.constraint, versions)]


def version_among(constraint: str, tags: list[str]) -> str:
    """Return the best of the tags, or raise SourceError.

    Flux passes over moving tags such as v1 and v1.2, so those count only where no full version matches.
    """
    full = [tag for tag in tags if tag.count(".") >= 2]
    if best := best_version(constraint, full) or best_version(constraint, tags):
        return best
    newest = ", ".join(newest_first(full)[:3])
    known = f"the newest are {newest}" if newest else "none is a version that counts"
    raise SourceError(f'no tag matches "{constraint or "*"}" ({known}); correct the version')
