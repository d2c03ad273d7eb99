"""An image reference does not parse, so the kubelet refuses it.

Repository names are lower case, a tag holds letters, digits, `_`, `.` and `-`, and there is no `https://`.
A `ko://` path, or text with a placeholder (`$`, `{}`, `<>`, `%`, `@WORD@`), is unknown, not invalid.

**Fix:** correct the reference.
"""

from collections.abc import Iterator

from podfit.verdicts.model import PodContext, Problem
from podfit.verdicts.rule import Rule
from podfit.verdicts.wording import about_image


def on_pod(subject: PodContext) -> Iterator[Problem]:
    for use in subject.uses:
        if use.image.invalid:
            message = f'"{use.name}" is not an image reference'
            problem = Problem(
                message, use.container.image, symptom="InvalidImageName", help=use.image.invalid
            )
            yield about_image(use, problem)


RULE = Rule(severity="error", on_pod=on_pod, breaks_pod_at="error")
