"""A verdict in words: what decides whether the pod lands, and what decides whether it starts."""

from collections.abc import Iterator

from podfit.images.matching import Outcome
from podfit.model.pod import Requirement
from podfit.model.pool import Pool
from podfit.model.record import Record, replace
from podfit.model.span import Span, has_placeholder
from podfit.scheduling.reach import Scheduler, describe
from podfit.verdicts.model import Cause, ContainerImage, PodVerdicts, Verdict, unsettled
from podfit.verdicts.wording import evidence_note, listed


class VerdictReason(Record):
    message: str
    span: Span | None = None
    # Set for what a rule found.
    rule: str = ""
    severity: str = ""
    containers: tuple[str, ...] = ()
    image: str = ""
    help: str = ""


def reach_reasons(judged: PodVerdicts, verdict: Verdict) -> list[VerdictReason]:
    if verdict.reach.answer != "yes":
        return [VerdictReason(one.message, one.span) for one in verdict.reach.reasons]
    met = (*judged.pod.placement.selector, *_term_met(judged, verdict.pool))
    reasons = [VerdictReason(f"the pool meets the pod's {describe(one)}", one.key.span) for one in met]
    reasons += (
        VerdictReason(f"the pod tolerates the taint {taint}")
        for taint in verdict.pool.taints
        if taint.effect != "PreferNoSchedule"
    )
    return reasons or [VerdictReason("no selector or taint keeps the pod off")]


def fit_reasons(judged: PodVerdicts, verdict: Verdict) -> list[VerdictReason]:
    if verdict.fit == "ok":
        return [VerdictReason("every image is built for it")]
    reasons = list(
        _found(judged, [one for one in (*judged.faults, *verdict.causes) if one.severity != "note"])
    )
    if verdict.fit == "unknown":
        reasons += _gaps(unsettled(judged, verdict), verdict.pool)
        reasons += (VerdictReason(doubt.message, doubt.span) for doubt in judged.pod.runtime_unknowns)
    return reasons


def _gaps(uses: list[ContainerImage], pool: Pool) -> Iterator[VerdictReason]:
    """What is not known about these containers' images."""
    by_image: dict[str, list[ContainerImage]] = {}
    for use in uses:
        by_image.setdefault(use.name, []).append(use)
    for name, (use, *_) in by_image.items():
        message = f"{_containers(by_image[name])}: {gap(use, pool)}"
        yield VerdictReason(message, use.container.image.span, containers=_names(by_image[name]), image=name)


def gap(use: ContainerImage, pool: Pool) -> str:
    evidence = use.image.evidence
    if evidence is None:
        return evidence_of(use)
    if use.on(pool).outcome is Outcome.UNKNOWN:
        return f"whether {use.name} runs on {pool.platform.os.capitalize()} is not known"
    if evidence.of_upstream:
        return f"{use.name} is a mirror's copy, which may lack platforms of the original"
    part = "builds" if pool.platform.os == "windows" else "architectures"
    return f"{use.name} is for {pool.platform.os.capitalize()}, but its {part} are not known"


def evidence_of(use: ContainerImage) -> str:
    if use.image.invalid:
        return f"{use.name} is not a valid reference: {use.image.invalid}"
    if use.image.evidence is None and has_placeholder(use.container.image.text):
        return f"{use.name} is only known at run time"
    return evidence_note(use)


def culprits(judged: PodVerdicts, cause: Cause) -> list[ContainerImage]:
    """The containers that a cause is about; none for a volume or a field of the pod."""
    image, injection = cause.problem.image, cause.problem.injection
    return [use for use in judged.uses if use.name == image and use.container.injection == injection]


def _found(judged: PodVerdicts, causes: list[Cause]) -> Iterator[VerdictReason]:
    distinct = {(one.rule, one.problem.message, one.problem.image): one for one in reversed(causes)}
    for cause in reversed(distinct.values()):
        problem, uses = cause.problem, culprits(judged, cause)
        clause = problem.message
        yield VerdictReason(
            f"{_containers(uses)}: {clause}" if uses else clause,
            problem.span,
            cause.rule,
            cause.severity,
            _names(uses),
            problem.image,
            problem.help,
        )


def _term_met(judged: PodVerdicts, pool: Pool) -> tuple[Requirement, ...]:
    placement = judged.pod.placement
    for term in placement.terms or ():
        if Scheduler(judged.pools).reach(replace(placement, terms=(term,)), pool).answer == "yes":
            return term
    return ()


def _names(uses: list[ContainerImage]) -> tuple[str, ...]:
    return tuple(use.container.name for use in uses)


def _containers(uses: list[ContainerImage]) -> str:
    return listed(f'{use.container.role} "{use.container.name}"' for use in uses)
