"""Groups failures by their cause, and names the cure where the tables or the snapshot know one."""

from collections import Counter
from collections.abc import Hashable, Iterable
from typing import Literal

from msgspec import Struct

from podfit.engine.severity import worst
from podfit.engine.user_lines import place_of, value_line
from podfit.engine.views import CheckedPod
from podfit.explain.naming import Naming, PodName
from podfit.images.alternatives import TagFinder, differ_in_flavour, nearest_releases
from podfit.images.matching import Host
from podfit.images.releases import Release
from podfit.model.finding import SEVERITY_RANK, Finding, Severity
from podfit.model.pod import Pod
from podfit.model.record import Record, field
from podfit.model.source_paths import is_in_source
from podfit.model.span import Span
from podfit.model.version import format_version
from podfit.rules import all_rules
from podfit.verdicts.model import Cause, ContainerImage, PodVerdicts, Problem, Verdict, reachable_verdicts
from podfit.verdicts.reasons import culprits
from podfit.verdicts.wording import listed

_MAX_TAGS = 3
_MAX_ADVICE = 2


class Cure(Record):
    kind: Literal["tag", "release", "advice"]
    text: str
    # This is the image reference or the version to move to. Advice has none.
    replacement: str = ""


class CauseGroup(Record, kw_only=True):
    """One cause, with all the places where it holds."""

    rule: str
    severity: Severity
    message: str
    # The message is a cause's, to which "on POOL" is added. Otherwise it is a finding's, and is whole.
    is_clause: bool
    image: str
    pools: tuple[str, ...]
    workload_count: int
    pod_count: int
    # Each is the line to change, with its pod. A finding that is about no pod has None.
    places: tuple[tuple[Span, PodName | None], ...]
    notes: tuple[str, ...]
    cures: tuple[Cure, ...]


class _GroupDraft(Struct, kw_only=True):
    """A `CauseGroup` that is still growing. A dict whose values are None is an ordered set."""

    rule: str
    message: str
    is_clause: bool = False
    image: str = ""
    # This is set if another tag or release of this image may be the cure.
    replaceable_image: ContainerImage | None = None
    severities: set[Severity] = field(default_factory=set)
    workloads: set[Hashable] = field(default_factory=set)
    places: dict[tuple[Span, PodName | None], None] = field(default_factory=dict)
    pools: dict[str, None] = field(default_factory=dict)
    notes: dict[str, None] = field(default_factory=dict)
    advice: Counter[str] = field(default_factory=Counter)
    selector_advice: Counter[str] = field(default_factory=Counter)
    # These go by the pool's name: where the image fails, where its pods land, and all of their clusters.
    failing_hosts: dict[str, Host] = field(default_factory=dict)
    reached_hosts: dict[str, Host] = field(default_factory=dict)
    cluster_hosts: dict[str, Host] = field(default_factory=dict)


class CauseGrouper:
    """Collects the causes of one project into groups."""

    def __init__(self, tag_finder: TagFinder, naming: Naming) -> None:
        self._tag_finder = tag_finder
        self._naming = naming
        self._drafts: dict[Hashable, _GroupDraft] = {}

    def add_causes(
        self, checked_pod: CheckedPod, causes: Iterable[tuple[Cause, Verdict]], finding: Finding | None = None
    ) -> None:
        """Add causes that hold for this pod, each on its verdict's pool. `finding` reports them, if any."""
        pod_verdicts, naming = checked_pod.judged, self._naming
        pod_name = naming.pod(checked_pod)
        # The pod's pools are added once for each image, not once for each pool on which it fails.
        has_hosts: set[Hashable] = set()
        for cause, verdict in causes:
            problem, pool_name = cause.problem, naming.pool(pod_verdicts.cluster, verdict.pool)
            image = next(iter(culprits(pod_verdicts, cause)), None)
            key = _group_key(cause, image)
            draft = self._drafts.get(key) or self._drafts.setdefault(key, _draft_for(cause, image))
            draft.severities.add(_shown_severity(cause, finding))
            draft.workloads.add(checked_pod.workload)
            draft.places[naming.span(_line_to_change(problem, pod_verdicts.pod, finding)), pod_name] = None
            draft.pools[pool_name] = None
            draft.notes.update(dict.fromkeys(problem.notes))
            draft.advice[problem.help] += 1
            if finding and finding.folded_rules and finding.fix:
                title = finding.fix.title
                draft.selector_advice[title[0].lower() + title[1:]] += 1
            if image and draft.replaceable_image:
                draft.failing_hosts[pool_name] = image.host(verdict.pool)
                if key not in has_hosts:
                    has_hosts.add(key)
                    self._add_hosts(draft, image, pod_verdicts)

    def add_finding(self, finding: Finding, checked_pod: CheckedPod | None = None) -> None:
        """Add a finding that has no cause on a pool. Those that say the same of several pods are grouped."""
        naming, message = self._naming, finding.generic_message or finding.message
        draft = self._drafts.setdefault(
            (finding.rule, message), _GroupDraft(rule=finding.rule, message=message)
        )
        draft.severities.add(finding.severity)
        draft.workloads.add(checked_pod.workload if checked_pod else finding.span.path)
        draft.places[naming.span(finding.span), naming.pod(checked_pod) if checked_pod else None] = None
        draft.notes.update(dict.fromkeys(finding.notes))
        draft.advice[finding.help] += 1
        if checked_pod:
            pool_names = set(finding.pools)
            for pool in checked_pod.judged.pools:
                if pool.name in pool_names:
                    draft.pools[naming.pool(checked_pod.judged.cluster, pool)] = None

    def groups(self) -> list[CauseGroup]:
        return [
            CauseGroup(
                rule=draft.rule,
                severity=worst(draft.severities),
                message=draft.message,
                is_clause=draft.is_clause,
                image=draft.image,
                pools=tuple(draft.pools),
                workload_count=len(draft.workloads),
                pod_count=len({pod for _, pod in draft.places if pod}),
                places=tuple(sorted(draft.places, key=_place_order)),
                notes=tuple(draft.notes),
                cures=self._cures(draft),
            )
            for draft in self._drafts.values()
        ]

    def _add_hosts(self, draft: _GroupDraft, image: ContainerImage, pod_verdicts: PodVerdicts) -> None:
        cluster = pod_verdicts.cluster
        reached = {
            self._naming.pool(cluster, verdict.pool): image.host(verdict.pool)
            for verdict in reachable_verdicts(pod_verdicts)
        }
        draft.reached_hosts |= reached
        if pod_verdicts.pools[0].declared:
            for pool in pod_verdicts.pools:
                draft.cluster_hosts[self._naming.pool(cluster, pool)] = image.host(pool)
        else:
            # The cluster need not have the other assumed pools.
            draft.cluster_hosts |= reached

    def _cures(self, draft: _GroupDraft) -> tuple[Cure, ...]:
        replacements: list[Cure] = []
        advice = _most_common(draft.advice)
        if image := draft.replaceable_image:
            injection = image.container.injection
            if image.release:
                replacements = _release_cures(image.release, draft)
            elif not injection:
                replacements = _tag_cures(image, draft, self._tag_finder)
            if replacements:
                # The rule's own advice may name a release too, but it heeds only one pod's pools.
                advice = [injection.advice] if injection and injection.advice else []
        advice += _most_common(draft.selector_advice)
        return (*replacements, *(Cure("advice", text) for text in advice))


def worst_first(groups: Iterable[CauseGroup]) -> list[CauseGroup]:
    """Sort images before other causes, and within each put first what blocks the most workloads."""

    def order(group: CauseGroup) -> tuple[bool, int, int, int, str]:
        rank = SEVERITY_RANK[group.severity]
        return not group.image, -group.workload_count, -rank, -group.pod_count, group.message

    return sorted(groups, key=order)


def quoted(names: Iterable[str]) -> str:
    """Join the names as `"a", "b" and "c"`."""
    return listed(f'"{name}"' for name in names)


def _group_key(cause: Cause, image: ContainerImage | None) -> Hashable:
    """Return a key that is equal for one rule on one image, however the image is spelled."""
    if image and image.ref:
        return cause.rule, image.ref
    return (cause.rule, cause.problem.image) if cause.problem.image else cause.key


def _draft_for(cause: Cause, image: ContainerImage | None) -> _GroupDraft:
    return _GroupDraft(
        rule=cause.rule,
        message=cause.problem.message,
        is_clause=True,
        image=cause.problem.image,
        replaceable_image=image if all_rules()[cause.rule].cured_by_other_tag else None,
    )


def _shown_severity(cause: Cause, finding: Finding | None) -> Severity:
    """Return the finding's severity, unless that comes from a worse cause that was folded into it."""
    if finding is None:
        return cause.severity
    if finding.folded_rules and SEVERITY_RANK[cause.severity] < SEVERITY_RANK[finding.severity]:
        return cause.severity
    return finding.severity


def _line_to_change(problem: Problem, pod: Pod, finding: Finding | None) -> Span:
    """Return the problem's own place, unless the pod's owner did not write it."""
    if is_in_source(problem.span.path):
        if finding and finding.image == problem.image:
            return finding.span
        return value_line(problem.at) or place_of(pod)
    if finding and (problem.injection or problem.span.path not in pod.owner_files):
        return finding.span if finding.image == problem.image else _own_line(pod)
    return problem.span


def _own_line(pod: Pod) -> Span:
    return place_of(pod) if is_in_source(pod.anchor.path) else pod.anchor


def _place_order(place: tuple[Span, PodName | None]) -> tuple[Span, str]:
    span, pod = place
    return span, pod.name if pod else ""


def _most_common(advice: Counter[str]) -> list[str]:
    return [text for text, _ in advice.most_common() if text][:_MAX_ADVICE]


def _tag_cures(image: ContainerImage, draft: _GroupDraft, tag_finder: TagFinder) -> list[Cure]:
    """Offer the nearest tags that fit every pool that the pods reach, or else the failing pools."""
    ref = image.ref
    if ref is None:
        return []
    # The repository is spelled as the user wrote it.
    repository = image.name.partition("@")[0].removesuffix(f":{ref.tag}")
    candidates = tag_finder.nearest(ref, draft.reached_hosts.values(), _MAX_TAGS)
    candidates = candidates or tag_finder.nearest(ref, draft.failing_hosts.values(), _MAX_TAGS)
    cures = []
    for candidate in candidates:
        fits = {host: tag_finder.fits(candidate, host) for host in set(draft.reached_hosts.values())}
        fitting = [name for name, host in draft.reached_hosts.items() if fits[host]]
        lacking = [name for name, host in draft.reached_hosts.items() if not fits[host]]
        replacement = f"{repository}:{candidate.tag}"
        text = f"use {replacement}, which the snapshot shows to be built for {quoted(fitting)}"
        if lacking:
            text += f", but not for {quoted(lacking)}"
        if differ_in_flavour(ref.tag, candidate.tag):
            text += "; it is another flavour, so check that it holds the same program"
        cures.append(Cure("tag", text, replacement))
    return cures


def _release_cures(release: Release, draft: _GroupDraft) -> list[Cure]:
    """Offer the nearest release that covers every pool, or else the reached pools, or else those failing."""
    for hosts in (draft.cluster_hosts, draft.reached_hosts, draft.failing_hosts):
        older, newer = nearest_releases(release, list(dict.fromkeys(hosts.values())))
        if nearest := newer or older:
            version, title = format_version(nearest), release.product_title
            if hosts.keys() == draft.cluster_hosts.keys():
                text = f"use {title} {version}, the nearest release that covers every pool"
            else:
                text = f"no {title} release is known to cover every pool; {version} covers {quoted(hosts)}"
            return [Cure("release", text, version)]
    return []
