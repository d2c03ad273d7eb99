"""What rules are given, and what they give back."""

from typing import Literal

from podfit.config.cluster import Cluster
from podfit.images.catalog import Image
from podfit.images.matching import Host, Match, Outcome
from podfit.model.finding import Fix, Severity
from podfit.model.pod import Container, Injection, Pod
from podfit.model.pool import Pool
from podfit.model.record import Record
from podfit.model.span import Label, Span, Value
from podfit.scheduling.reach import Reach

Fit = Literal["ok", "fails", "unknown"]

_UNKNOWN = Match(Outcome.UNKNOWN)


class Options(Record):
    show_unknown: bool = False
    locked: bool = False


class Problem(Record):
    """A finding in the making. The engine adds the rule, the pools and the way from the user's line."""

    # From `on_pool`, a clause that the pools can follow: "nginx:1.27 cannot be pulled".
    message: str
    at: Value | Span
    # None: the rule's usual one.
    severity: Severity | None = None
    label: str = ""
    related: tuple[Label, ...] = ()
    notes: tuple[str, ...] = ()
    symptom: str = ""
    help: str = ""
    image: str = ""
    fix: Fix | None = None
    # The cure is not a selector, so it is never folded into missing-node-selector.
    keeps_rule: bool = False
    # It concerns something injected, so it stands on the template or task that gets it.
    injection: Injection | None = None
    # The engine fills these in for what comes from `on_pool`.
    pools: tuple[Pool, ...] = ()
    folded_rules: tuple[str, ...] = ()

    @property
    def span(self) -> Span:
        return self.at.span if isinstance(self.at, Value) else self.at


class Cause(Record):
    rule: str
    severity: Severity
    problem: Problem


class ContainerImage(Record):
    """A container, and what is known of its image."""

    container: Container
    image: Image
    pull_only: bool

    def host(self, pool: Pool) -> Host:
        return Host(pool.platform, pool.containerd, self.pull_only)

    def on(self, pool: Pool) -> Match:
        evidence = self.image.evidence
        if evidence is None:
            return _UNKNOWN
        if self.container.role == "image volume" and not evidence.is_index:
            # Nothing in it is run, so only an index can stand in the way.
            return Match(Outcome.FITS if self.image.in_snapshot else Outcome.UNKNOWN)
        return self.image.on(self.host(pool))

    @property
    def name(self) -> str:
        """The image as written, else what it is."""
        container = self.container
        if container.image.text.strip():
            return container.image.text
        return container.injection.title if container.injection else f'the image of "{container.name}"'


class PodContext(Record):
    """A pod, and where it can land."""

    pod: Pod
    cluster: Cluster
    options: Options
    uses: tuple[ContainerImage, ...]
    # The cluster's pools, or stand-ins if it has none.
    pools: tuple[Pool, ...]
    reaches: tuple[Reach, ...]

    @property
    def reached(self) -> list[Pool]:
        return [pool for pool, reach in zip(self.pools, self.reaches, strict=True) if reach.answer != "no"]


class Verdict(Record):
    """One pod on one pool.

    A check leaves `fit` unknown where no finding can rest on it: see `Judge.judge`.
    """

    pool: Pool
    reach: Reach
    fit: Fit = "unknown"
    causes: tuple[Cause, ...] = ()

    @property
    def reached(self) -> bool:
        return self.reach.answer != "no"


class PodVerdicts(PodContext):
    verdicts: tuple[Verdict, ...]
    # What is wrong whatever the pool.
    faults: tuple[Cause, ...]


def reachable_verdicts(judged: PodVerdicts) -> list[Verdict]:
    """The verdicts where the pod can land. With no pools declared, only Linux nodes are sure to exist."""
    reached = [verdict for verdict in judged.verdicts if verdict.reached]
    linux = [one for one in reached if not one.pool.declared and one.pool.platform.os == "linux"]
    return linux or reached


def unsettled(judged: PodVerdicts, verdict: Verdict) -> list[ContainerImage]:
    """The containers whose evidence does not say whether they run on this pool."""
    return [
        use
        for use in judged.uses
        if not use.image.invalid and use.on(verdict.pool).outcome in (Outcome.UNKNOWN, Outcome.PARTLY_KNOWN)
    ]
