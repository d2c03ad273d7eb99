"""What a change comes to."""

from typing import Literal

from msgspec import Struct

from podfit.explain.causes import CauseGroup
from podfit.explain.matrix import Column
from podfit.explain.naming import PodName
from podfit.files.files import Files
from podfit.impact.change import Change
from podfit.model.finding import Finding, Report
from podfit.model.pool import Pool
from podfit.model.record import Record, field
from podfit.model.version import Version

# "idle" is for a DaemonSet that is left with no pool, which is no finding.
PodChange = Literal["broken", "unschedulable", "cured", "unproven", "idle"]
FATES: tuple[PodChange, ...] = ("broken", "unschedulable", "cured", "unproven", "idle")


class Affected(Record):
    pod: PodName
    # Where it newly fails or lacks evidence, where it used to land, or for a cured pod where it lands.
    pools: tuple[str, ...]
    reasons: tuple[str, ...]


class Gap(Record):
    """One thing that is not known, and the pods that wait on it."""

    message: str
    image: str
    pools: tuple[str, ...]
    pods: tuple[PodName, ...]


class Impact(Struct):
    change: Change
    # For each project, the findings that are new, with the counts of the project as changed.
    parts: list[tuple[Files, Report]] = field(default_factory=list)
    added: dict[str, Column] = field(default_factory=dict)
    removed: dict[str, Pool] = field(default_factory=dict)
    # The releases that "argo" and "tekton" are at now; None where that is not known.
    installed: dict[str, set[Version | None]] = field(default_factory=dict)
    # The controllers that have a helper in some pod.
    controllers: set[str] = field(default_factory=set)
    # Their helper images that are no stock ones, or are not known, and so do not follow the release.
    unmoved: set[str] = field(default_factory=set)
    pods: dict[PodChange, list[Affected]] = field(default_factory=lambda: {fate: [] for fate in FATES})
    causes: list[CauseGroup] = field(default_factory=list)
    # New causes on pools where the pod goes on failing for an old one. They are no findings.
    further_causes: list[CauseGroup] = field(default_factory=list)
    gaps: list[Gap] = field(default_factory=list)
    # Pods that fail both before and after, and on no more pools.
    already_failing: int = 0
    # Tasks and templates that nothing runs and nothing places, of which no change of pools says anything.
    unused_definitions: int = 0
    # Findings about no one pod that the change does away with.
    resolved: list[Finding] = field(default_factory=list)
    # Files that do not parse: no news, but their pods are missing from the answer.
    unreadable: list[Finding] = field(default_factory=list)
