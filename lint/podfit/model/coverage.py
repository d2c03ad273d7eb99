"""How much of a project was judged: each app's state, and what each cause of a gap means to the user."""

from typing import Literal

from podfit.model.app import App
from podfit.model.observation import Skipped
from podfit.model.record import Record
from podfit.model.skip_cause import SkipCause

AppState = Literal["judged", "partly", "unjudged"]


class AppCoverage(Record, kw_only=True):
    app: App
    state: AppState
    pods: int
    # These parts were not judged, the weightiest first. Each has a cause.
    gaps: tuple[Skipped, ...]


class ClusterPattern(Record):
    """One entry of a cluster's `paths`."""

    cluster: str
    pattern: str


class CauseText(Record):
    # This clause can follow "not judged:".
    title: str
    next_step: str
    # The project is not at fault, and another machine may judge the app.
    is_local: bool = False


_PIPE = "pipe the rendered objects to `podfit check -`"

CAUSE_TEXTS: dict[SkipCause, CauseText] = {
    "remote-source": CauseText(
        "a chart or base lies outside the project",
        "run `podfit update`, or name a local copy under `sources` in podfit.yaml",
    ),
    "not-fetched": CauseText("a locked source is not fetched", "run `podfit fetch`", is_local=True),
    "outside-project": CauseText(
        "a part lies where podfit cannot fetch it",
        "copy it into the project, or pipe its render to `podfit check -`",
    ),
    "not-read": CauseText("its folder is not read", "check it out, commit it, or stop excluding it"),
    "secret": CauseText(
        "values come from a secret", "if it sets images or placement, move those to plain values"
    ),
    "missing-values": CauseText("values are not in the project", "add the file or ConfigMap to the project"),
    "missing-dependency": CauseText("a chart lacks a dependency", "run `helm dependency build`"),
    "variable": CauseText(
        "a value is only known when it is deployed",
        "give it a default; Flux's variables can go under `variables` in podfit.yaml",
    ),
    "generator": CauseText(
        "a generator asks a cluster or a service", "pipe the generated Applications to `podfit check -`"
    ),
    "plugin": CauseText("it needs a program that podfit does not run", _PIPE),
    "invalid": CauseText("what deploys it is not valid", "correct the line that is named"),
    "render-failed": CauseText("the render failed", "correct the fault that is named"),
    "limit": CauseText("it is over one of podfit's limits", f"split it up, or {_PIPE}"),
    "missing-program": CauseText(
        "helm or kustomize is missing", "install the program, and put it on PATH", is_local=True
    ),
    "time-out": CauseText(
        "the render did not finish", "run again, or raise `renderTimeout` in podfit.yaml", is_local=True
    ),
    "unparsable": CauseText("a file does not parse", "correct the line that is named"),
    "template": CauseText("a file is a template for another tool", _PIPE),
    "unresolved": CauseText(
        "its pods could not be worked out",
        "add what is missing to the project, or check the pods from a cluster",
    ),
    "unknown-pods": CauseText(
        "an object may cause pods that are not known",
        "correct the object, or describe its kind under `kinds` in podfit.yaml (`pods: []` if it has none)",
    ),
}


def cause_of(gap: Skipped) -> SkipCause:
    return gap.cause or "render-failed"
