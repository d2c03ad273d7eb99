"""What a baseline remembers of a finding, and which findings that covers."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from podfit.engine.identity import lasting_image, marked_text
from podfit.model.finding import Finding
from podfit.model.record import Record, replace
from podfit.rules import all_rules
from podfit.syntax.text import TextFile

_MAX_TEXT = 200


class BaselineEntry(Record):
    """Identifies a finding. It has no line and no message, so that it outlives edits and new wording."""

    path: str = ""
    rule: str = ""
    pod: str = ""
    image: str = ""
    # This is the text that the finding underlines.
    text: str = ""
    cluster: str = ""
    pools: tuple[str, ...] = ()
    # This app makes the pod from a chart or kustomization.
    app: str = ""


def entry_for(finding: Finding, path: str, file: TextFile) -> BaselineEntry:
    """Return the entry for a finding in this file. `path` is the file's name in the baseline."""
    if all_rules()[finding.rule].about_evidence and finding.image:
        # Such a finding stands on whichever pod comes first: once for each image, or as an error once a file.
        return BaselineEntry(path if finding.severity == "error" else "", finding.rule, image=finding.image)
    text = marked_text(finding, file)[:_MAX_TEXT]
    return BaselineEntry(
        path=path,
        rule=finding.rule,
        pod=finding.pod,
        image=lasting_image(finding),
        text="" if text == finding.image else text,
        cluster=finding.cluster,
        pools=tuple(sorted(finding.pools)),
        app=finding.app.name if finding.app and (finding.is_rendered or finding.in_source) else "",
    )


def match(current: Sequence[BaselineEntry], accepted: Counter[BaselineEntry]) -> dict[int, BaselineEntry]:
    """Return the accepted entry that covers each current one, by its position in `current`.

    An entry covers as many findings as its count, on its own pools or on fewer.
    """
    candidates = defaultdict(list)
    for entry in sorted(accepted, key=lambda entry: (len(entry.pools), entry)):
        candidates[replace(entry, pools=())].append(entry)
    remaining, matched = accepted.copy(), {}
    # A finding that has lost a pool must not use up the entry of one that is unchanged.
    in_order = sorted(enumerate(current), key=lambda pair: (pair[1] not in accepted, -len(pair[1].pools)))
    for position, finding in in_order:
        for entry in candidates.get(replace(finding, pools=()), ()):
            if remaining[entry] and set(finding.pools).issubset(entry.pools):
                remaining[entry] -= 1
                matched[position] = entry
                break
    return matched
