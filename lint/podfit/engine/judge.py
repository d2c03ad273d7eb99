"""Each pod against each pool: the table of verdicts that every command reads."""

from collections.abc import Sequence

from podfit.config.cluster import Cluster
from podfit.images.catalog import Catalog, Image
from podfit.images.evidence import only_for
from podfit.images.matching import Outcome
from podfit.images.snapshot import Snapshot
from podfit.model.finding import Severity
from podfit.model.platform import OS_LABEL, stable_label
from podfit.model.pod import Container, Placement, Pod, Requirement, Toleration
from podfit.model.pool import Pool
from podfit.model.record import replace
from podfit.rules import Rule, all_rules
from podfit.scheduling.assumed_pools import assumed_pools
from podfit.scheduling.providers import effective_pools
from podfit.scheduling.reach import Reach, Reason, Scheduler
from podfit.verdicts.model import (
    Cause,
    ContainerImage,
    Fit,
    Options,
    PodContext,
    PodVerdicts,
    Problem,
    Verdict,
)

_TOLERATES_ALL = Toleration(operator="Exists")


class Judge:
    """Judges pods on one cluster."""

    def __init__(self, cluster: Cluster, snapshot: Snapshot, options: Options, every_verdict: bool) -> None:
        self._every_verdict = every_verdict
        self.cluster = cluster
        self.options = options
        self.catalog = Catalog(snapshot, cluster.mirrors)
        self.pools = effective_pools(cluster)
        self._scheduler = Scheduler(self.pools)
        self._known_by_injector: dict[tuple[Image, str], Image] = {}

    def judge(self, pod: Pod, pools: tuple[Pool, ...] | None = None) -> PodVerdicts:
        """Judge a pod on `pools`, or on the cluster's.

        Findings rest only on the pools that the pod reaches or that only a taint keeps it off, and for a
        definition only on `judge_fixed_parts`. Other fits are worked out only under `every_verdict`.
        """
        return self._judge(pod, pools, gives_findings=not pod.is_definition)

    def images_of(self, pod: Pod) -> tuple[ContainerImage, ...]:
        """Each container with the evidence about its image."""
        host_process = pod.host_process
        return tuple(
            ContainerImage(
                container, self._image(container), host_process or container.role == "image volume"
            )
            for container in pod.containers
        )

    def _judge(self, pod: Pod, pools: tuple[Pool, ...] | None, gives_findings: bool) -> PodVerdicts:
        pools = pools or self.pools or assumed_pools(pod.placement)
        scheduler = self._scheduler if pools is self.pools else Scheduler(pools)
        uses = self.images_of(pod)
        reaches = tuple(scheduler.reach(pod.placement, pool) for pool in pools)
        subject = PodContext(pod, self.cluster, self.options, uses, pools, reaches)
        rules = all_rules().values()
        faults = tuple(
            cause(rule, problem) for rule in rules if rule.on_pod for problem in rule.on_pod(subject)
        )
        verdicts = tuple(
            Verdict(pool, reach, *_assess(subject, faults, pool))
            if self._every_verdict or (gives_findings and (reach.answer != "no" or reach.barring_taints))
            else Verdict(pool, reach)
            for pool, reach in zip(pools, reaches, strict=True)
        )
        return PodVerdicts(pod, self.cluster, self.options, uses, pools, reaches, verdicts, faults)

    def judge_fixed_parts(self, definition: Pod) -> PodVerdicts:
        """A Task or template with everything left open that a caller could change."""
        placement = definition.placement

        def is_fixed(requirement: Requirement) -> bool:
            values = (requirement.key, *requirement.values)
            return all(
                not value.from_parameter and value.span.path in definition.owner_files for value in values
            )

        terms = (
            placement.terms if all(is_fixed(one) for term in placement.terms or () for one in term) else None
        )
        pod = replace(
            definition,
            containers=tuple(one for one in definition.containers if not one.image.from_parameter),
            host_paths=tuple(
                one
                for one in definition.host_paths
                if not (one.path.from_parameter or (one.type and one.type.from_parameter))
            ),
            placement=replace(
                placement,
                selector=tuple(filter(is_fixed, placement.selector)),
                terms=terms,
                preferred=tuple(filter(is_fixed, placement.preferred)),
                tolerations=(_TOLERATES_ALL,),
            ),
        )
        # Only a definition that places itself is tied to this cluster's pools.
        return self._judge(
            pod, None if pod.placement.required else assumed_pools(pod.placement), gives_findings=True
        )

    def _image(self, container: Container) -> Image:
        image, injection = self.catalog.image(container.image.text), container.injection
        if image.evidence is None and injection and injection.only_os:
            source = "podfit's tables (no release of it has had another OS)"
            key = (image, injection.only_os)
            if key not in self._known_by_injector:
                evidence = only_for(injection.only_os, "table", source)
                self._known_by_injector[key] = Image(image.ref, image.invalid, evidence, image.release)
            return self._known_by_injector[key]
        return image


def beside_leaders(pods: Sequence[PodVerdicts]) -> list[PodVerdicts]:
    """The pods of one object. One that is tied to an affinity assistant only lands where that can."""
    leaders = {
        one.pod.colocations: one.pod
        for one in pods
        if one.pod.is_affinity_assistant and not one.pod.runtime_unknowns
    }
    return [
        _beside(one, leaders[one.pod.colocations]) if one.pod.colocations in leaders else one for one in pods
    ]


def _beside(follower: PodVerdicts, leader: Pod) -> PodVerdicts:
    placement, scheduler, verdicts = leader.placement, Scheduler(follower.pools), []
    if not follower.pools[0].declared:
        # A stand-in leaves open what its own pod does not select, but never the OS.
        placement = Placement(
            tuple(one for one in placement.selector if stable_label(one.key.text) == OS_LABEL)
        )
    for verdict in follower.verdicts:
        reach = scheduler.reach(placement, verdict.pool)
        if verdict.reached and reach.answer not in ("yes", verdict.reach.answer):
            reach = Reach(
                reach.answer, (Reason(f"it is tied to {leader.name}", leader.anchor), *reach.reasons)
            )
            verdicts.append(replace(verdict, reach=reach))
        else:
            verdicts.append(verdict)
    if not any(verdict.reached for verdict in verdicts):
        # That they share no pool is for the colocation rule to say.
        return follower
    return replace(follower, reaches=tuple(one.reach for one in verdicts), verdicts=tuple(verdicts))


def cause(rule: Rule, problem: Problem) -> Cause:
    severity: Severity = problem.severity or rule.severity
    if severity == "error" and problem.injection and problem.injection.assumed and not rule.about_evidence:
        note = f"this assumes stock settings; set {problem.injection.assumed} in podfit.yaml to be sure"
        return Cause(rule.id, "warning", replace(problem, notes=(*problem.notes, note)))
    return Cause(rule.id, severity, problem)


def _assess(subject: PodContext, faults: tuple[Cause, ...], pool: Pool) -> tuple[Fit, tuple[Cause, ...]]:
    causes = tuple(
        cause(rule, problem)
        for rule in all_rules().values()
        if rule.on_pool
        for problem in rule.on_pool(subject, pool)
    )
    severities = {one.severity for one in (*faults, *causes)}
    fit: Fit = "unknown"
    if not subject.pod.runtime_unknowns:
        if "error" in severities:
            fit = "fails"
        elif "warning" not in severities and all(
            use.on(pool).outcome is Outcome.FITS for use in subject.uses
        ):
            fit = "ok"
    return fit, causes
