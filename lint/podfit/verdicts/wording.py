"""Builds the phrases that several rules share."""

from collections.abc import Iterable, Sequence
from functools import lru_cache

from podfit.images.windows import release_name
from podfit.model.platform import Platform
from podfit.model.pod import Pod
from podfit.model.pool import Pool
from podfit.model.record import replace
from podfit.verdicts.model import ContainerImage, Problem

NO_MATCH = "ErrImagePull, no match for platform in manifest"


def listed(words: Iterable[str], conjunction: str = "and") -> str:
    """Join the distinct words as "a, b and c"."""
    *most, last = list(dict.fromkeys(words)) or [""]
    return f"{', '.join(most)} {conjunction} {last}" if most else last


@lru_cache(maxsize=256)
def platform_name(platform: Platform) -> str:
    """Return a name such as "Windows Server 2022", "linux/arm64" or "Linux"."""
    if platform.os == "windows" and (release := release_name(platform.build)):
        if platform.architecture in ("", "amd64"):
            return f"Windows {release}"
        return f"Windows {release}, {platform.architecture}"
    return str(platform) if platform.architecture or platform.os_version else platform.os.capitalize()


def pool_names(pools: Sequence[Pool], cluster: str = "") -> str:
    """Return `pool "win" (Windows Server 2019)`, or `Windows nodes` for a pool that is only assumed."""
    if not pools[0].declared:
        return f"{listed(platform_name(pool.platform) for pool in pools)} nodes"
    names = (
        f'"{pool.name}"'
        if pool.name.startswith(f"{pool.platform.os}/")
        else f'"{pool.name}" ({platform_name(pool.platform)})'
        for pool in pools
    )
    phrase = f"{'pools' if len(pools) > 1 else 'pool'} {listed(names)}"
    return f'{phrase} of cluster "{cluster}"' if cluster else phrase


def evidence_note(image: ContainerImage) -> str:
    """Say which platforms the image is built for, and how podfit knows that."""
    evidence = image.evidence
    if evidence is None:
        return f"nothing is known about {image.name}"
    if evidence.basis == "snapshot" or any(platform.architecture for platform in evidence.platforms):
        platforms = listed(str(platform) for platform in evidence.platforms) or "no platform"
        form = "is a single manifest for" if evidence.is_index is False else "is built for"
        return f"{image.name} {form} {platforms}, by {evidence.source}"
    only = evidence.platforms[0] if evidence.platforms else Platform(evidence.only_os)
    return f"{image.name} is built only for {platform_name(only)}, by {evidence.source}"


def refresh_note(image: ContainerImage) -> tuple[str, ...]:
    """Return a note on how to refresh a tag that the snapshot records, and none for any other image."""
    ref, evidence = image.ref, image.evidence
    if ref is None or ref.digest or evidence is None or evidence.basis != "snapshot":
        return ()
    return (
        f"if the tag has changed since, run: podfit snapshot update --image {image.container.image.text}",
    )


def about_image(image: ContainerImage, problem: Problem) -> Problem:
    """Return the problem with the image's name, and with a label that names its container."""
    container = image.container
    label = container.injection.why if container.injection else f'{container.role} "{container.name}"'
    return replace(problem, label=problem.label or label, image=image.name, injection=container.injection)


def about_pod(pod: Pod, problem: Problem) -> Problem:
    """Return the problem with the pod's name as the subject of its message, which starts with a verb."""
    return replace(
        problem, message=f"{pod.name} {problem.message}", generic_message=f"the pod {problem.message}"
    )


def subject_of(image: ContainerImage) -> str:
    """Return the words for an image at the start of a message: what was injected, or else its name."""
    return image.container.injection.title if image.container.injection else image.name


def either(*cures: str) -> str:
    """Join the pieces of advice that are not empty as alternatives."""
    return ", or ".join(cure for cure in cures if cure)
