"""The `tekton.dev/platforms` annotation claims a platform that an image lacks, or that does not exist.

Catalogs and their users trust this list, and no controller checks it. podfit judges it against the steps'
images, with parameter defaults filled in. A platform that the list leaves out is no finding.

**Fix:** remove the platform from the list, or use an image that has it.
"""

from collections.abc import Iterator

from podfit.images.matching import Host, Outcome
from podfit.model.platform import ARCHITECTURES, NODE_SYSTEMS, Platform
from podfit.model.span import Label
from podfit.verdicts.model import PodVerdicts, Problem
from podfit.verdicts.rule import Rule
from podfit.verdicts.wording import evidence_note, listed, refresh_note


def on_verdicts(judged: PodVerdicts) -> Iterator[Problem]:
    claim = judged.pod.declared_platforms
    if claim is None or not claim.known or not judged.pod.is_definition:
        return
    platforms = []
    for word in filter(None, (word.strip() for word in claim.text.split(","))):
        platform = Platform(*word.replace("*", "").split("/", 2)).normalised()
        if platform.os in NODE_SYSTEMS and platform.architecture in ("", *ARCHITECTURES):
            platforms.append(platform)
        else:
            yield Problem(f'"{word}" is not a platform', claim, help="write OS/ARCH, such as linux/s390x")
    for use in judged.uses:
        outcomes = ((platform, use.image.on(Host(platform)).outcome) for platform in platforms)
        lacking = [
            str(platform) for platform, outcome in outcomes if outcome.fails or outcome is Outcome.FALLBACK
        ]
        if lacking and not use.container.injection:
            yield Problem(
                f"{listed(lacking)} is claimed, but {use.name} is not built for it",
                claim,
                related=(Label(use.container.image.span, "the image"),),
                notes=(evidence_note(use), *refresh_note(use)),
                help="remove the platform from the list, or use an image that has it",
                image=use.name,
            )


RULE = Rule(severity="warning", on_verdicts=on_verdicts, judges_defaults=True)
