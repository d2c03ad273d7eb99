"""An image has no entry for the node's OS, architecture or CPU variant.

The pull fails with `no match for platform in manifest`. An image that is a single manifest is pulled
anyway, and dies with `exec format error`. Images that a controller or an injector adds count too. A pod
that mixes Windows-only and Linux-only images runs nowhere, since all its containers share one node.

It is a warning where only a 32-bit entry matches (`arm/v7` on arm64, `386` on amd64): newer CPUs do not
run such code, and containerd 2.1 and later does not pull it by default.

**Fix:** use a tag that has the platform, or select a platform that the image has.
"""

from collections.abc import Iterator

from podfit.images.matching import Outcome
from podfit.model.pool import Pool
from podfit.model.span import Label
from podfit.verdicts.digests import parent_fits
from podfit.verdicts.model import ContainerImage, PodContext, Problem
from podfit.verdicts.rule import Rule
from podfit.verdicts.wording import (
    NO_MATCH,
    about_image,
    either,
    evidence_note,
    listed,
    platform_name,
    refresh_note,
    release_cure,
    subject_of,
)

_NO_ENTRY = (Outcome.NO_OS, Outcome.NO_ARCHITECTURE)


def on_pool(subject: PodContext, pool: Pool) -> Iterator[Problem]:
    mixed = _mixed(subject)
    if mixed:
        yield mixed
    for use in subject.uses:
        outcome = use.on(pool).outcome
        if (outcome is Outcome.NO_OS and mixed) or parent_fits(use, pool):
            continue
        if outcome in _NO_ENTRY:
            yield about_image(use, _lacking(use, subject, pool, outcome))
        elif outcome is Outcome.FALLBACK:
            yield about_image(use, _fallback(use, subject, pool))


def _lacking(use: ContainerImage, subject: PodContext, pool: Pool, outcome: Outcome) -> Problem:
    is_index = use.image.evidence.is_index if use.image.evidence else None
    if is_index is False:
        symptom = "exec format error" if outcome is Outcome.NO_ARCHITECTURE else ""
    else:
        symptom = NO_MATCH
    injection = use.container.injection
    own_cure = injection.advice if injection else _other_image(use, subject, pool)
    return Problem(
        f"{subject_of(use)} cannot {'run' if is_index is False else 'be pulled'}",
        use.container.image,
        notes=(evidence_note(use), *refresh_note(use)),
        symptom=symptom,
        help=either(own_cure, release_cure(use, subject, pool)) or "select a platform that it is built for",
    )


def _other_image(use: ContainerImage, subject: PodContext, pool: Pool) -> str:
    outcome = use.on(pool).outcome
    outcomes = _NO_ENTRY if outcome in _NO_ENTRY else (outcome,)
    platforms = subject.platforms_like(pool, use, *outcomes)
    return f"use an image built for {listed(map(platform_name, platforms))}"


def _fallback(use: ContainerImage, subject: PodContext, pool: Pool) -> Problem:
    return Problem(
        f"{subject_of(use)} has only a 32-bit build to run",
        use.container.image,
        "warning",
        notes=(evidence_note(use), "newer CPUs do not run 32-bit code, and containerd 2.1 does not pull it"),
        symptom="exec format error, or ErrImagePull",
        help=_other_image(use, subject, pool),
    )


def _mixed(subject: PodContext) -> Problem | None:
    """Where a selector names the OS, the images for the other one are at fault; without one, the mix is."""
    if not {"linux", "windows"} <= subject.reached_systems:
        return None
    by_os: dict[str, ContainerImage] = {}
    for use in subject.uses:
        if use.image.evidence and use.container.role != "image volume":
            by_os.setdefault(use.image.evidence.only_os, use)
    if not ("linux" in by_os and "windows" in by_os):
        return None
    blamed, other = by_os["windows"], by_os["linux"]
    if other.container.injection:
        blamed, other = other, blamed
    injection = blamed.container.injection
    problem = Problem(
        "a pod that mixes Windows-only and Linux-only images cannot start",
        blamed.container.image,
        related=(Label(other.container.image.span, "this image is for the other OS"),),
        notes=(evidence_note(blamed), evidence_note(other)),
        symptom=NO_MATCH,
        help=(injection and injection.advice) or "split it in two: all containers of a pod share one node",
    )
    return about_image(blamed, problem)


RULE = Rule(severity="error", on_pool=on_pool, breaks_pod_at="error", cured_by_other_tag=True)
