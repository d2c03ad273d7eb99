"""Groups what goes wrong by its cause, and names the cure where the tables or the snapshot know one."""

from collections import Counter
from collections.abc import Iterable, Iterator

from msgspec import Struct

from podfit.engine.views import CheckedPod
from podfit.explain.naming import Naming, PodName
from podfit.images.alternatives import fitting_tags, nearest_releases
from podfit.images.matching import Host
from podfit.images.snapshot import Snapshot
from podfit.model.finding import SEVERITY_RANK, Finding, Severity
from podfit.model.pool import Pool
from podfit.model.record import Record, field
from podfit.model.span import Span
from podfit.model.version import format_version
from podfit.verdicts.model import Cause, ContainerImage, reachable_verdicts
from podfit.verdicts.reasons import culprits
from podfit.verdicts.wording import listed

# The rules whose cure may be the same image at another tag or release.
_OF_PLATFORMS = ("image-platform", "windows-build")
_TAGS_NAMED = 3
_ADVICE_NAMED = 2


class Cure(Record):
    # "tag", "release" or "advice".
    kind: str
    text: str
    # The reference or the version to use.
    use: str = ""


class CauseGroup(Record):
    rule: str
    severity: Severity
    message: str
    # The message is a cause, to which "on POOL" is added; else it is a whole finding's.
    is_clause: bool
    image: str
    pools: tuple[str, ...]
    workloads: int
    # Each with the line to change. A finding that is about no pod has no name.
    places: tuple[tuple[Span, PodName | None], ...]
    notes: tuple[str, ...]
    cures: tuple[Cure, ...]

    @property
    def pods(self) -> int:
        return len({pod for _, pod in self.places if pod})


class _Gathered(Struct):
    rule: str
    message: str
    is_clause: bool = False
    image: str = ""
    use: ContainerImage | None = None
    severity: Severity = "note"
    workloads: set[object] = field(default_factory=set)
    places: dict[tuple[Span, PodName | None], None] = field(default_factory=dict)
    notes: dict[str, None] = field(default_factory=dict)
    advice: Counter[str] = field(default_factory=Counter)
    selectors: Counter[str] = field(default_factory=Counter)
    # By the pool's name: where it fails, where its pods land, and all pools of their clusters.
    failing: dict[str, Host | None] = field(default_factory=dict)
    reached: dict[str, Host] = field(default_factory=dict)
    everywhere: dict[str, Host] = field(default_factory=dict)

    def add(self, severity: Severity, workload: object, span: Span, pod: PodName | None) -> None:
        self.severity = max(self.severity, severity, key=SEVERITY_RANK.__getitem__)
        self.workloads.add(workload)
        self.places[span, pod] = None


class Grouping:
    """The causes of one project."""

    def __init__(self, snapshot: Snapshot, naming: Naming) -> None:
        self._snapshot, self._naming = snapshot, naming
        self._groups: dict[object, _Gathered] = {}

    def add_cause(
        self, examined: CheckedPod, cause: Cause, pool: Pool, finding: Finding | None = None
    ) -> None:
        """`cause` holds for this pod on `pool`, and is reported as `finding`."""
        judged, problem, naming = examined.judged, cause.problem, self._naming
        use = next(iter(culprits(judged, cause)), None)
        subject = str(use.image.ref) if use and use.image.ref else problem.image or problem.message
        message = problem.message.rstrip(",")
        group = self._groups.setdefault(
            (cause.rule, subject), _Gathered(cause.rule, message, True, problem.image, use)
        )
        span = problem.span
        if finding and (problem.injection or span.path not in judged.pod.owner_files):
            span = finding.span if finding.image == problem.image else judged.pod.anchor
        severity = (finding or cause).severity
        if finding and finding.folded_rules:
            # A finding that folds several causes has the severity of the worst.
            severity = min(severity, cause.severity, key=SEVERITY_RANK.__getitem__)
        group.add(severity, examined.workload, naming.span(span), naming.pod(examined))
        group.notes.update(dict.fromkeys(problem.notes))
        group.advice[problem.help] += 1
        if finding and finding.folded_rules and finding.fix:
            group.selectors[finding.fix.title[0].lower() + finding.fix.title[1:]] += 1
        group.failing[naming.pool(judged.cluster, pool)] = use.host(pool) if use else None
        if use:
            reached = [one.pool for one in reachable_verdicts(judged)]
            for hosts, pools in ((group.reached, reached), (group.everywhere, judged.pools)):
                for one in pools if pool.declared else reached:
                    hosts[naming.pool(judged.cluster, one)] = use.host(one)

    def add_finding(self, finding: Finding, examined: CheckedPod | None = None) -> None:
        """What is no cause on a pool. Findings that say the same of different pods are one group."""
        judged, naming = examined.judged if examined else None, self._naming
        message = finding.message.replace(judged.pod.name, "the pod", 1) if judged else finding.message
        group = self._groups.setdefault((finding.rule, message), _Gathered(finding.rule, message))
        workload = examined.workload if examined else finding.span.path
        pod = naming.pod(examined) if examined else None
        group.add(finding.severity, workload, naming.span(finding.span), pod)
        group.notes.update(dict.fromkeys(finding.notes))
        group.advice[finding.help] += 1
        if judged:
            pools = (pool for pool in judged.pools if pool.name in finding.pools)
            group.failing.update({naming.pool(judged.cluster, pool): None for pool in pools})

    def groups(self) -> list[CauseGroup]:
        return [
            CauseGroup(
                one.rule,
                one.severity,
                one.message,
                one.is_clause,
                one.image,
                tuple(one.failing),
                len(one.workloads),
                tuple(sorted(one.places, key=lambda place: (place[0], place[1].name if place[1] else ""))),
                tuple(one.notes),
                self._cures(one),
            )
            for one in self._groups.values()
        ]

    def _cures(self, group: _Gathered) -> tuple[Cure, ...]:
        known: list[Cure] = []
        use, advice = group.use, _most_given(group.advice)
        if use and group.rule in _OF_PLATFORMS:
            if use.image.release:
                known, injection = list(_release_cures(use, group)), use.container.injection
                # The rule's own advice names a release too, but heeds only one pod's pools.
                advice = (
                    [injection.advice] if known and injection and injection.advice else advice * (not known)
                )
            elif not use.container.injection:
                known = list(_tag_cures(use, group, self._snapshot))
                advice = advice * (not known)
        return (*known, *(Cure("advice", text) for text in (*advice, *_most_given(group.selectors))))


def worst_first(groups: Iterable[CauseGroup]) -> list[CauseGroup]:
    """The image that blocks the most workloads, the other images, then the other causes."""
    return sorted(
        groups,
        key=lambda one: (not one.image, -one.workloads, -SEVERITY_RANK[one.severity], -one.pods, one.message),
    )


def quoted(names: Iterable[str]) -> str:
    return listed(f'"{name}"' for name in names)


def _most_given(counts: Counter[str]) -> list[str]:
    return [text for text, _ in counts.most_common() if text][:_ADVICE_NAMED]


def _failing(group: _Gathered) -> dict[str, Host]:
    return {name: host for name, host in group.failing.items() if host}


def _tag_cures(use: ContainerImage, group: _Gathered, snapshot: Snapshot) -> Iterator[Cure]:
    ref = use.image.ref
    if ref is None:
        return
    # The repository as the user spells it.
    repository = use.name.partition("@")[0].removesuffix(f":{ref.tag}")
    for hosts in (group.reached, _failing(group)):
        tags = fitting_tags(snapshot, ref, list(hosts.values()))[:_TAGS_NAMED]
        for tag in tags:
            lacking = [
                name for name, host in group.reached.items() if tag not in fitting_tags(snapshot, ref, [host])
            ]
            but = f", but not for {quoted(lacking)}" if lacking else ""
            fitting = quoted(name for name in group.reached if name not in lacking)
            image = f"{repository}:{tag.tag}"
            yield Cure("tag", f"use {image}, which the snapshot shows to be built for {fitting}{but}", image)
        if tags:
            return


def _release_cures(use: ContainerImage, group: _Gathered) -> Iterator[Cure]:
    release = use.image.release
    assert release is not None
    for hosts in (group.everywhere, group.reached, _failing(group)):
        older, newer = nearest_releases(release, list(hosts.values()))
        if found := newer or older:
            version, title = format_version(found), release.product_title
            text = f"use {title} {version}, the nearest release that covers every pool"
            if hosts.keys() != group.everywhere.keys():
                text = f"no {title} release is known to cover every pool; {version} covers {quoted(hosts)}"
            yield Cure("release", text, version)
            return
