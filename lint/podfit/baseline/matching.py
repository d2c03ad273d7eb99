"""Works out which of the findings that were merged into one a baseline covers."""

from collections import Counter
from collections.abc import Sequence

from podfit.baseline.entries import BaselineEntry, match
from podfit.model.record import Record, replace


class Covered(Record):
    # This holds, for each finding, the positions of its copies that are covered.
    copies: list[set[int]]
    unused: Counter[BaselineEntry]
    # This many entries name no app, and each covers the copies of several.
    shared_entries: int


def entries_to_record(copies: Sequence[BaselineEntry]) -> list[BaselineEntry]:
    """Return an entry for each app, and one for all the copies that name none."""
    without_app = [entry for entry in copies if not entry.app]
    return [*without_app[:1], *(entry for entry in copies if entry.app)]


def covered_copies(findings: Sequence[Sequence[BaselineEntry]], accepted: Counter[BaselineEntry]) -> Covered:
    """Each finding is given as the entries of its copies, in order.

    An entry with an app covers that app's copy. One with none was recorded for the first copy of a merged
    finding, so it covers that copy and all later ones.
    """
    covered: list[set[int]] = [set() for _ in findings]
    places = [
        (number, position)
        for number, copies in enumerate(findings)
        for position, entry in enumerate(copies)
        if entry.app
    ]
    matched = match([findings[number][position] for number, position in places], accepted)
    for number, position in (places[index] for index in matched):
        covered[number].add(position)
    unused = accepted - Counter(matched.values())

    known = {replace(entry, pools=()) for entry in unused}
    waiting = {
        number: [
            position
            for position, entry in enumerate(copies)
            if position not in covered[number] and replace(entry, app="", pools=()) in known
        ]
        for number, copies in enumerate(findings)
    }
    shared_entries = 0
    # Each finding uses up one entry at most, and its earlier copies have the first turn.
    while waiting := {number: positions for number, positions in waiting.items() if positions}:
        places = [(number, positions.pop(0)) for number, positions in waiting.items()]
        matched = match([replace(findings[number][position], app="") for number, position in places], unused)
        unused -= Counter(matched.values())
        for number, position in (places[index] for index in matched):
            covered[number].update(range(position, len(findings[number])))
            shared_entries += sum(bool(entry.app) for entry in findings[number][position:]) > 1
            del waiting[number]
    return Covered(covered, unused, shared_entries)
