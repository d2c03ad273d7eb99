"""Argo or Tekton cannot create or start this pod, whatever the node could run.

- For a container with no `command`, Argo reads the image's entrypoint from the registry for Linux, wherever
  the pod will run: for linux/amd64 up to v3.7, for the controller's own CPU from v4.0. An index without
  that entry fails before any pod exists.
- Tekton's `#!win` scripts need `enable-api-fields: alpha`, and cannot share a Task with other scripts.
- Some releases have a helper that does not work on Windows.

It is a warning where the failure is inferred from the controller's source, or rests on an assumed setting.

**Fix:** give the container a `command`, or do as the finding says.
"""

from collections.abc import Iterator

from podfit.images.matching import Host
from podfit.model.observation import ControllerLimit, Observation
from podfit.model.platform import Platform
from podfit.model.pod import Lookup
from podfit.model.pool import Pool
from podfit.verdicts.defects import known_defects
from podfit.verdicts.model import ContainerImage, Options, PodContext, Problem
from podfit.verdicts.rule import Rule
from podfit.verdicts.wording import about_image, evidence_note, listed, refresh_note

_GIVE_A_COMMAND = "give the container a command, or list the image under argo.images"


def on_observation(observation: Observation, options: Options) -> Iterator[Problem]:
    if isinstance(observation, ControllerLimit):
        yield Problem(
            observation.problem,
            observation.span,
            "error" if observation.certain else "warning",
            related=observation.related,
            symptom=observation.symptom,
            help=observation.advice,
        )


def on_pod(subject: PodContext) -> Iterator[Problem]:
    for use in subject.uses:
        lookup, evidence = use.container.lookup, use.image.evidence
        # A single manifest passes the look-up, whatever its platform.
        if lookup is None or evidence is None or evidence.is_index is False:
            continue
        # Another rule already asks for another image.
        if subject.reached and all(use.on(pool).outcome.fails for pool in subject.reached):
            continue
        asked = _asked_for(lookup, subject)
        if all(
            use.image.on(Host(platform)).outcome.fails or _is_fallback(use, platform) for platform in asked
        ):
            yield about_image(use, _missed(use, lookup, asked))


def on_pool(subject: PodContext, pool: Pool) -> Iterator[Problem]:
    for use in subject.uses:
        yield from known_defects("controller-limit", use, pool)
        lookup, evidence = use.container.lookup, use.image.evidence
        on_both = evidence and {"linux", "windows"} <= {platform.os for platform in evidence.platforms}
        if lookup and on_both and pool.platform.os == "windows" and not use.on(pool).outcome.fails:
            message = f"{lookup.controller} would start {use.name} with its Linux entrypoint"
            problem = Problem(message, use.container.image, "warning", help=_GIVE_A_COMMAND, keeps_rule=True)
            yield about_image(use, problem)


def _asked_for(lookup: Lookup, subject: PodContext) -> list[Platform]:
    """The controller's own CPU is that of some Linux pool, if all pools are known."""
    pools = [pool.platform for pool in subject.cluster.pools if pool.platform.os == lookup.platform.os]
    return (
        pools
        if pools and subject.cluster.complete and not lookup.platform.architecture
        else [lookup.platform]
    )


def _is_fallback(use: ContainerImage, platform: Platform) -> bool:
    entry = use.image.on(Host(platform)).entry
    found = entry.platform.normalised().architecture if entry and entry.platform else ""
    return bool(found and platform.architecture and found != platform.architecture)


def _missed(use: ContainerImage, lookup: Lookup, asked: list[Platform]) -> Problem:
    evidence = use.image.evidence
    has_been_reported = evidence is not None and evidence.is_index and evidence.only_os != "windows"
    notes = [f"it asks for {listed(map(str, asked), 'or')}, wherever the pod will run", evidence_note(use)]
    if lookup.assumed:
        notes.append(
            f"this assumes the newest stock controller; set {lookup.assumed} in podfit.yaml to be sure"
        )
    return Problem(
        f"{lookup.controller} cannot look up the entrypoint of {use.name}",
        use.container.image,
        "error" if has_been_reported and not lookup.assumed else "warning",
        notes=(*notes, *refresh_note(use)),
        symptom="failed to look-up entrypoint/cmd for image",
        help=_GIVE_A_COMMAND,
    )


RULE = Rule(
    severity="error", on_observation=on_observation, on_pod=on_pod, on_pool=on_pool, breaks_pod_at="warning"
)
