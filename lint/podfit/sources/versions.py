"""Chooses a version for a range as helm does, which follows version 3.5 of Masterminds/semver."""

import re
from collections.abc import Callable, Iterable

from podfit.model.record import Record
from podfit.sources.fetcher import SourceError

_LABELS = r"[0-9A-Za-z-]+(?:\.[0-9A-Za-z-]+)*"
_VERSION = re.compile(rf"v?([0-9]+)(?:\.([0-9]+))?(?:\.([0-9]+))?(?:-({_LABELS}))?(?:\+{_LABELS})?")
_STRICT_START = re.compile(r"(?:(?:0|[1-9][0-9]*)(?:\.|(?=[-+]|$))){3}")
_BOUND = rf"v?[0-9xX*]+(?:\.[0-9xX*]+){{0,2}}(?:-{_LABELS})?(?:\+{_LABELS})?"
_HYPHEN_RANGE = re.compile(rf"\s*({_BOUND})\s+-\s+({_BOUND})\s*")
_TERM = re.compile(rf"(!=|>=|=>|<=|=<|~>|[=<>~^]|)\s*+({_BOUND})")
_TERMS = re.compile(rf"\s*+{_TERM.pattern}(?:(?:\s*+,\s*+|\s++){_TERM.pattern})*\s*")
_WILDCARDS = ("x", "X", "*")
# Longer text is no version or range that anyone wrote, and would be slow to match.
_MAX_LENGTH = 512


class Version(Record):
    """Versions compare by precedence, in which build metadata has no part."""

    numbers: tuple[int, ...]
    is_release: bool
    # A numeric label is (0, number, ""), so that it comes before any other, which is (1, 0, text).
    prerelease: tuple[tuple[int, int, str], ...]


class _Term(Record):
    operator: str
    bound: Version
    # This counts the numbers before the first that is left out or is a wildcard.
    stated: int


def parse_version(text: str) -> Version | None:
    """Return None for what is no version. A leading `v`, leading zeros and missing numbers are allowed."""
    match = _VERSION.fullmatch(text) if len(text) <= _MAX_LENGTH else None
    if match is None:
        return None
    numbers = tuple(int(number or 0) for number in match.groups()[:3])
    labels = match[4].split(".") if match[4] else []
    if max(numbers) >= 2**64 or any(re.fullmatch("0[0-9]+", label) for label in labels):
        return None
    prerelease = tuple((0, int(label), "") if label.isdigit() else (1, 0, label) for label in labels)
    return Version(numbers, not labels, prerelease)


def is_strict_version(text: str) -> bool:
    """Say whether this has three plain numbers and no `v`. Of a registry's tags, helm sees only those."""
    return bool(parse_version(text) and _STRICT_START.match(text))


def newest_first(candidates: Iterable[str]) -> list[str]:
    """Return the candidates that are versions. Those of equal precedence keep their order."""
    versions = {text: version for text in candidates if (version := parse_version(text))}
    return sorted(versions, key=versions.__getitem__, reverse=True)


def best_version(constraint: str, candidates: Iterable[str]) -> str | None:
    """Return the candidate that equals the constraint, or else the newest within it.

    An empty constraint means the newest release. Raise SourceError for one that is not valid.
    """
    texts = list(candidates)
    if constraint and constraint in texts:
        return constraint
    alternatives = _alternatives(constraint or "*")
    if alternatives is None:
        raise SourceError(
            f'"{constraint}" is not a version or a range; write one such as 1.2.3, 1.x or ">=1.2 <2"'
        )
    for text in newest_first(texts):
        version = parse_version(text)
        if version and any(_satisfies(version, terms) for terms in alternatives):
            return text
    return None


def is_constraint(text: str) -> bool:
    return _alternatives(text) is not None


def _alternatives(constraint: str) -> list[list[_Term]] | None:
    if len(constraint) > _MAX_LENGTH:
        return None
    alternatives = []
    for text in _HYPHEN_RANGE.sub(r">= \1, <= \2 ", constraint).split("||"):
        terms = [_term(*match) for match in _TERM.findall(text)]
        if not _TERMS.fullmatch(text) or not all(terms):
            return None
        alternatives.append([term for term in terms if term])
    return alternatives


def _term(operator: str, text: str) -> _Term | None:
    core, hyphen, prerelease = text.removeprefix("v").partition("+")[0].partition("-")
    parts = core.split(".")
    stated = next((place for place, part in enumerate(parts) if part in _WILDCARDS), len(parts))
    bound = parse_version(".".join(parts[:stated] or "0") + hyphen + prerelease)
    return _Term(operator, bound, stated) if bound else None


def _satisfies(version: Version, terms: list[_Term]) -> bool:
    # One bound with a prerelease admits prereleases for all the terms beside it.
    if not version.is_release and all(term.bound.is_release for term in terms):
        return False
    return all(_OPERATORS[term.operator](version, term) for term in terms)


def _starts_alike(version: Version, term: _Term, count: int) -> bool:
    return version.numbers[:count] == term.bound.numbers[:count]


def _equal(version: Version, term: _Term) -> bool:
    return version == term.bound if term.stated == 3 else _tilde(version, term)


def _unequal(version: Version, term: _Term) -> bool:
    if term.stated in (0, 3):
        return version != term.bound
    other_prerelease = term.stated == 2 and version.prerelease != term.bound.prerelease
    return other_prerelease or not _starts_alike(version, term, term.stated)


def _above(version: Version, term: _Term) -> bool:
    if term.stated in (0, 3):
        return version > term.bound
    return version.numbers[: term.stated] > term.bound.numbers[: term.stated]


def _at_most(version: Version, term: _Term) -> bool:
    if term.stated == 3:
        return version <= term.bound
    count = term.stated or 2
    return version.numbers[:count] <= term.bound.numbers[:count]


def _tilde(version: Version, term: _Term) -> bool:
    is_open = term.stated in (0, 3) and not any(term.bound.numbers)
    return version >= term.bound and (is_open or _starts_alike(version, term, min(term.stated, 2)))


def _caret(version: Version, term: _Term) -> bool:
    first_not_zero = next((place for place, number in enumerate(term.bound.numbers, 1) if number), 3)
    return version >= term.bound and _starts_alike(version, term, min(first_not_zero, term.stated or 3))


_OPERATORS: dict[str, Callable[[Version, _Term], bool]] = {
    **dict.fromkeys(("", "="), _equal),
    "!=": _unequal,
    ">": _above,
    "<": lambda version, term: version < term.bound,
    **dict.fromkeys((">=", "=>"), lambda version, term: version >= term.bound),
    **dict.fromkeys(("<=", "=<"), _at_most),
    **dict.fromkeys(("~", "~>"), _tilde),
    "^": _caret,
}
