"""Phrases that several rules share."""

from collections.abc import Iterable, Sequence
from functools import lru_cache

from podfit.images.alternatives import release_advice
from podfit.images.windows import release_name
from podfit.model.platform import Platform
from podfit.model.pod import Pod
from podfit.model.pool import Pool
from podfit.model.record import replace
from podfit.verdicts.model import ContainerImage, PodContext, Problem

NO_MATCH = "ErrImagePull, no match for platform in manifest"

# Every pod of a controller asks the same question.
_release_advice = lru_cache(maxsize=256)(release_advice)


def listed(words: Iterable[str], conjunction: str = "and") -> str:
    *most, last = list(dict.fromkeys(words)) or [""]
    return f"{', '.join(most)} {conjunction} {last}" if most else last


@lru_cache(maxsize=256)
def platform_name(platform: Platform) -> str:
    if platform.os == "windows" and (release := release_name(platform.build)):
        return f"Windows {release}" + (
            "" if platform.architecture in ("", "amd64") else f", {platform.architecture}"
        )
    return str(platform) if platform.architecture or platform.os_version else platform.os.capitalize()


def pool_names(pools: Sequence[Pool], cluster: str = "") -> str:
    """`pool "win" (Windows Server 2019)`, or `Windows nodes` for a stand-in."""
    if not pools[0].declared:
        return f"{listed(platform_name(pool.platform) for pool in pools)} nodes"
    names = (
        f'"{pool.name}"'
        if pool.name.startswith(f"{pool.platform.os}/")
        else f'"{pool.name}" ({platform_name(pool.platform)})'
        for pool in pools
    )
    return f"pool{'s' * (len(pools) > 1)} {listed(names)}" + (f' of cluster "{cluster}"' if cluster else "")


def evidence_note(use: ContainerImage) -> str:
    evidence = use.image.evidence
    if evidence is None:
        return f"nothing is known about {use.name}"
    if evidence.basis == "snapshot" or any(platform.architecture for platform in evidence.platforms):
        platforms = listed(str(platform) for platform in evidence.platforms) or "no platform"
        form = "is a single manifest for" if evidence.is_index is False else "is built for"
        return f"{use.name} {form} {platforms}, by {evidence.source}"
    only = evidence.platforms[0] if evidence.platforms else Platform(evidence.only_os)
    return f"{use.name} is built only for {platform_name(only)}, by {evidence.source}"


def refresh_note(use: ContainerImage) -> tuple[str, ...]:
    ref, evidence = use.image.ref, use.image.evidence
    if ref is None or ref.digest or evidence is None or evidence.basis != "snapshot":
        return ()
    return (f"if the tag has changed since, run: podfit snapshot update --image {use.container.image.text}",)


def about_image(use: ContainerImage, problem: Problem) -> Problem:
    """`problem`, told as one about this container."""
    container = use.container
    label = container.injection.why if container.injection else f'{container.role} "{container.name}"'
    return replace(problem, label=problem.label or label, image=use.name, injection=container.injection)


def about_pod(pod: Pod, problem: Problem) -> Problem:
    """Return the problem with the pod's name as the subject of its message, which starts with a verb."""
    return replace(
        problem, message=f"{pod.name} {problem.message}", generic_message=f"the pod {problem.message}"
    )


def subject_of(use: ContainerImage) -> str:
    return use.container.injection.title if use.container.injection else use.name


def release_cure(use: ContainerImage, subject: PodContext, pool: Pool) -> str:
    """A release that runs on every pool that the pod reaches, else on this one."""
    release = use.image.release
    if release is None:
        return ""
    host = use.host(pool)
    return _release_advice(release, (host, *subject.reached_hosts(use))) or _release_advice(release, (host,))


def either(*cures: str) -> str:
    return ", or ".join(cure for cure in cures if cure)
