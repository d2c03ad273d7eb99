"""An image index lists one platform twice, or several Windows entries with no `os.version`.

containerd takes the first entry that matches and never tries another, so a later twin is dead weight, and
is often a build for another platform under the wrong label. Windows entries without `os.version` match
every host, which then gets the first whatever its release. Attestations do not count.

**Fix:** rebuild the index, and set each entry's platform with `docker manifest annotate`.
"""

from collections import Counter
from collections.abc import Iterator

from podfit.verdicts.model import PodVerdicts, Problem
from podfit.verdicts.rule import Rule
from podfit.verdicts.wording import about_image, listed, refresh_note


def on_verdicts(judged: PodVerdicts) -> Iterator[Problem]:
    for use in judged.uses:
        evidence = use.image.evidence
        if evidence is None or not use.image.in_snapshot or len(evidence.platforms) == len(evidence.entries):
            continue
        counts = Counter(
            (one.platform.normalised(), one.os_features) for one in evidence.entries if one.platform
        )
        twins = [platform for (platform, _), count in counts.items() if count > 1]
        if not twins:
            continue
        unversioned = any(platform.os == "windows" and not platform.os_version for platform in twins)
        defect = (
            "several Windows entries with no os.version"
            if unversioned
            else f"{listed(map(str, twins))} twice"
        )
        problem = Problem(
            f"the index of {use.name} has {defect}",
            use.container.image,
            notes=("containerd takes the first match and never tries another", *refresh_note(use)),
            help="rebuild the index with a distinct platform on each entry",
        )
        yield about_image(use, problem)


RULE = Rule(severity="warning", on_verdicts=on_verdicts)
