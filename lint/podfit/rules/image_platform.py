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
from podfit.verdicts.upgrades import release_cure
from podfit.verdicts.wording import (
    NO_MATCH,
    about_image,
    either,
    evidence_note,
    listed,
    platform_name,
    refresh_note,
    subject_of,
)

_NO_ENTRY = (Outcome.NO_OS, Outcome.NO_ARCHITECTURE)


def on_pool(context: PodContext, pool: Pool) -> Iterator[Problem]:
    mixed = _mixed_systems(context)
    if mixed:
        yield mixed
    for image in context.uses:
        outcome = image.on(pool).outcome
        if (outcome is Outcome.NO_OS and mixed) or parent_fits(image, pool):
            continue
        if outcome in _NO_ENTRY:
            yield about_image(image, _no_entry(image, context, pool, outcome))
        elif outcome is Outcome.FALLBACK:
            yield about_image(image, _only_32_bit(image, context, pool))


def _no_entry(image: ContainerImage, context: PodContext, pool: Pool, outcome: Outcome) -> Problem:
    is_index = image.evidence.is_index if image.evidence else None
    if is_index is False:
        symptom = "exec format error" if outcome is Outcome.NO_ARCHITECTURE else ""
    else:
        symptom = NO_MATCH
    injection = image.container.injection
    own_advice = injection.advice if injection else _advise_other_image(image, context, pool)
    return Problem(
        f"{subject_of(image)} cannot {'run' if is_index is False else 'be pulled'}",
        image.container.image,
        notes=(evidence_note(image), *_variant_note(pool), *refresh_note(image)),
        symptom=symptom,
        help=either(own_advice, release_cure(image, context, pool))
        or "select a platform that it is built for",
    )


def _variant_note(pool: Pool) -> Iterator[str]:
    if pool.pulling_platform != pool.platform:
        yield f"containerd does not detect {pool.platform.variant}, so it pulls for {pool.pulling_platform}"


def _advise_other_image(image: ContainerImage, context: PodContext, pool: Pool) -> str:
    outcome = image.on(pool).outcome
    outcomes = _NO_ENTRY if outcome in _NO_ENTRY else (outcome,)
    platforms = context.platforms_like(pool, image, *outcomes)
    return f"use an image built for {listed(map(platform_name, platforms))}"


def _only_32_bit(image: ContainerImage, context: PodContext, pool: Pool) -> Problem:
    return Problem(
        f"{subject_of(image)} has only a 32-bit build to run",
        image.container.image,
        "warning",
        notes=(
            evidence_note(image),
            "newer CPUs do not run 32-bit code, and containerd 2.1 does not pull it",
        ),
        symptom="exec format error, or ErrImagePull",
        help=_advise_other_image(image, context, pool),
    )


def _mixed_systems(context: PodContext) -> Problem | None:
    """Return a problem if the pod has images for only Linux and for only Windows, and can land on both.

    If it can land on only one system, the images for the other are reported instead.
    """
    if not {"linux", "windows"} <= context.reached_systems:
        return None
    by_os: dict[str, ContainerImage] = {}
    for image in context.uses:
        if image.evidence and image.container.role != "image volume":
            by_os.setdefault(image.evidence.only_os, image)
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


RULE = Rule(
    severity="error", on_pool=on_pool, breaks_pod_at="error", cured_by_other_tag=True, judges_values="images"
)
