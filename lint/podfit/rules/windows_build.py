"""A Windows image is built for another Windows release than the node runs.

Up to Server 2019 a node needs an image of its own build. From Server 2022 on it takes images from Server
2022 up to its own build, given containerd 1.6.23, 1.7.6 or later. A newer image never runs on an older
node. A HostProcess pod is bound only by the pull, so a single manifest of any build will do for it.

Under a Hyper-V RuntimeClass this is a warning: older images run there, but containerd still filters an
index by the host's build.

**Fix:** use the tag for the pool's release, or publish one index with an entry for each release.
"""

from collections.abc import Iterator
from itertools import combinations

from podfit.images.matching import Outcome
from podfit.images.windows import describe_build, listed_builds, release_name, release_tag
from podfit.model.pool import Pool
from podfit.model.record import replace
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
    refresh_note,
    release_cure,
    subject_of,
)

_WRONG_HOST = "The container operating system does not match the host operating system."


def on_pool(subject: PodContext, pool: Pool) -> Iterator[Problem]:
    if pool.platform.os != "windows":
        return
    if not pool.platform.os_version:
        yield from _without_a_common_build(subject, pool)
    for use in subject.uses:
        outcome = use.on(pool).outcome
        if outcome in (Outcome.NO_BUILD, Outcome.REVISION_CLASH) and not parent_fits(use, pool):
            yield about_image(use, _problem(use, subject, pool, outcome is Outcome.REVISION_CLASH))


def _without_a_common_build(subject: PodContext, pool: Pool) -> Iterator[Problem]:
    """Where the pool's release is open, images that each fit some release may still fit none together."""
    bound = {use.name: use for use in subject.uses if use.image.evidence and not use.on(pool).outcome.fails}
    if len(bound) < 2 or subject.pod.hyper_v:
        return
    hosts = [replace(pool, platform=replace(pool.platform, os_version=build)) for build in listed_builds()]
    fitting = {
        name: {host for host in hosts if not use.on(host).outcome.fails} for name, use in bound.items()
    }
    for one, other in combinations(
        sorted(bound.values(), key=lambda use: use.container.injection is None), 2
    ):
        if fitting[one.name] and fitting[other.name] and fitting[one.name].isdisjoint(fitting[other.name]):
            problem = Problem(
                f"{subject_of(one)} and {subject_of(other)} share no Windows release, so one cannot run",
                one.container.image,
                related=(Label(other.container.image.span, "this image is for another release"),),
                notes=(evidence_note(one), evidence_note(other)),
                symptom=NO_MATCH,
                help="use images that are built for one release: all containers of a pod share one node",
            )
            yield about_image(one, problem)
            return


def _problem(use: ContainerImage, subject: PodContext, pool: Pool, by_revision: bool) -> Problem:
    evidence, hyper_v = use.image.evidence, subject.pod.hyper_v
    assert evidence is not None
    windows = [platform for platform in evidence.platforms if platform.os == "windows"]
    builds = list(
        dict.fromkeys(one.os_version if by_revision else one.build for one in windows if one.os_version)
    )
    pulled = by_revision or evidence.is_index is False
    has = f"Windows builds are {listed(map(describe_build, builds))}"
    if len(builds) < 2:
        has = f"only Windows build is {describe_build(builds[0]) if builds else 'not stated'}"
    notes = [f"{use.name}: its {has}, by {evidence.source}", *refresh_note(use)]
    if by_revision:
        notes.append(f"Windows refuses that revision on a host at {pool.platform.os_version}")
    if pool.containerd:
        notes.append("this is what containerd {}.{}.{} does".format(*pool.containerd))
    return Problem(
        f"{subject_of(use)} cannot {'start' if pulled else 'be pulled'}",
        use.container.image,
        "warning" if hyper_v else "error",
        related=(Label(hyper_v.span, "Hyper-V isolation may run it, if it can be pulled"),)
        if hyper_v
        else (),
        notes=tuple(notes),
        symptom=_WRONG_HOST if pulled else NO_MATCH,
        help=_cure(use, subject, pool, builds),
    )


def _cure(use: ContainerImage, subject: PodContext, pool: Pool, builds: list[str]) -> str:
    injection, newest = use.container.injection, release_name(max(builds, default=""))
    platforms = subject.platforms_like(pool, use, use.on(pool).outcome)
    tags = listed(release_tag(platform.build) for platform in platforms)
    own_cure = injection.advice if injection else f"use an image built for {tags}"
    if pool.runtime_version and not use.image.on(replace(use.host(pool), containerd=None)).outcome.fails:
        return either("upgrade the pool's containerd", own_cure)
    move = f"move the pool to {newest}" if newest and max(builds) > pool.platform.build else ""
    return either(move, release_cure(use, subject, pool) or own_cure)


RULE = Rule(severity="error", on_pool=on_pool, breaks_pod_at="error", cured_by_other_tag=True)
