"""Finds the kind and group that a mistyped object was meant to have."""

from collections.abc import Iterable
from difflib import SequenceMatcher

_MIN_LIKENESS = 0.85


def nearest_kind(group: str, kind: str, known: Iterable[tuple[str, str]]) -> tuple[str, str] | None:
    """Return the known group and kind that these narrowly miss. Of equals, the first wins."""
    # No operator can own such a group, so any other group may have been meant.
    is_reserved = "." not in group or group.endswith(".k8s.io")
    best, best_likeness = None, (0.0, 0.0)
    for known_group, known_kind in known:
        of_kind = _likeness(kind, known_kind)
        if of_kind < _MIN_LIKENESS:
            continue
        of_group = _likeness(group, known_group)
        if is_reserved and of_group < _MIN_LIKENESS:
            of_group = _MIN_LIKENESS if "." not in known_group else _MIN_LIKENESS - 0.1
        elif of_group < _MIN_LIKENESS:
            continue
        if (of_kind, of_group) > best_likeness:
            best, best_likeness = (known_group, known_kind), (of_kind, of_group)
    return best


def _likeness(written: str, known: str) -> float:
    written, known = written.lower(), known.lower()
    extra = abs(len(written) - len(known))
    # A word that is added makes another kind, as in KafkaConnect and KafkaConnector.
    if extra > (1 if known in written or written in known else 2):
        return 0
    ratio = SequenceMatcher(None, written, known).ratio()
    # Two swapped letters cost a short word too much.
    return max(ratio, _MIN_LIKENESS) if sorted(written) == sorted(known) else ratio
