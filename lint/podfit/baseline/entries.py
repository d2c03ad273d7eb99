"""What a baseline remembers of a finding, and which findings that covers."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from podfit.engine.identity import marked_text
from podfit.model.finding import Finding
from podfit.model.record import Record, replace
from podfit.syntax.text import TextFile

_MAX_TEXT = 200


class BaselineEntry(Record):
    """No line and no message, so that it outlives edits to the file and new wording."""

    path: str = ""
    rule: str = ""
    pod: str = ""
    image: str = ""
    # What the finding underlines.
    text: str = ""
    cluster: str = ""
    pools: tuple[str, ...] = ()


def entry_for(finding: Finding, path: str, file: TextFile) -> BaselineEntry:
    if finding.rule == "unknown-image" and finding.image:
        # It is shown once an image (an error, once a file), on whichever pod comes first in that run.
        return BaselineEntry(path if finding.severity == "error" else "", finding.rule, image=finding.image)
    text = marked_text(finding, file)[:_MAX_TEXT]
    return BaselineEntry(
        path,
        finding.rule,
        finding.pod,
        finding.image,
        "" if text == finding.image else text,
        finding.cluster,
        tuple(sorted(finding.pools)),
    )


def match(found: Sequence[BaselineEntry], accepted: Counter[BaselineEntry]) -> dict[int, BaselineEntry]:
    """By position in `found`, the entry that covers it. An entry covers as many as it counts."""
    spare = defaultdict(list)
    for entry in sorted(accepted, key=lambda one: (len(one.pools), one)):
        spare[replace(entry, pools=())].append(entry)
    left, matched = accepted.copy(), {}
    # A finding that has lost a pool must not use up the entry of one that is unchanged.
    order = sorted(range(len(found)), key=lambda n: (found[n] not in accepted, -len(found[n].pools)))
    for position in order:
        pools = set(found[position].pools)
        for entry in spare.get(replace(found[position], pools=()), ()):
            if left[entry] and pools.issubset(entry.pools):
                left[entry] -= 1
                matched[position] = entry
                break
    return matched
