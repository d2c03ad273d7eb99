"""The affinity assistant: a pod of the nop image, to whose node Tekton ties a PipelineRun's tasks."""

from collections.abc import Iterator, Mapping
from typing import Literal

from podfit.model.observation import ControllerLimit, Misplaced
from podfit.model.pod import Colocation
from podfit.model.record import Record, replace
from podfit.model.span import Label, has_placeholder
from podfit.syntax.transform import build, picked, updated
from podfit.syntax.tree import Node
from podfit.workloads.draft import Draft, Product
from podfit.workloads.tekton.context import TektonContext
from podfit.workloads.tekton.helpers import helper
from podfit.workloads.tekton.installation import TektonInstallation
from podfit.workloads.tekton.restrictions import unless_assumed
from podfit.workloads.tekton.templates import PodTemplate, run_site
from podfit.workloads.tekton.variables import unfilled_parameter

_PER_RUN = ("pipelineruns", "isolate-pipelinerun")
_OLD_FLAG = "disable-affinity-assistant"


class Mode(Record):
    per: Literal["workspace", "run", "nothing"]
    assumed: str = ""
    sources: tuple[Label, ...] = ()
    # What Tekton says, if it cannot work with these flags.
    failure: str = ""


def mode_of(tekton: TektonInstallation) -> Mode:
    old, new = tekton.flags[_OLD_FLAG], tekton.flags["coschedule"]
    per_run = tekton.has("coschedule") and new.value in _PER_RUN
    if not tekton.has("affinity-assistant"):
        return Mode("nothing")
    if not tekton.has(_OLD_FLAG):
        if new.value == "disabled":
            return Mode("nothing")
        # An older release would obey the old flag.
        unsure = tekton.version is None and old.is_on and not per_run
        assumed = "tekton.version" if unsure else new.assumed
        ignored = [replace(label, message=f"{tekton.title} ignores {_OLD_FLAG}") for label in old.sources]
        return Mode(
            "run" if per_run else "workspace", assumed, (*new.sources, *(ignored if old.is_on else ()))
        )
    sources, assumed = (*old.sources, *new.sources), old.assumed or new.assumed
    if not old.is_on:
        if tekton.has("coschedule") and new.value != "workspaces":
            failure = f"coschedule value {new.value} is incompatible with {_OLD_FLAG} setting to false"
            return Mode("workspace", f"tekton.featureFlags.{_OLD_FLAG}", sources, failure)
        return Mode("workspace", old.assumed, sources)
    if per_run and not tekton.has("assistant-per-run"):
        return Mode("nothing", assumed, sources, "is not implemented")
    return Mode("run" if per_run else "nothing", assumed, sources)


def is_claim(binding: Node) -> bool:
    return bool(binding["persistentVolumeClaim"] or binding["volumeClaimTemplate"])


class Assistants:
    """Those of one PipelineRun. `bindings` are its workspaces, by name."""

    def __init__(self, name: str, anchor: Node, bindings: Mapping[str, Node], trail: TektonContext) -> None:
        self._name, self._trail = name, trail
        self._mode = mode = mode_of(trail.tekton)
        # By workspace name; the empty name stands for the whole run.
        self._ties: dict[str, tuple[Node, Colocation]] = {}
        if trail.is_definition:
            return
        if mode.per == "run":
            cause = anchor.label("coschedule ties all tasks of this run to one node")
            self._ties[""] = (anchor, Colocation(cause, self._advice("split the run in two"), mode.assumed))
        for workspace, binding in bindings.items() if mode.per == "workspace" else ():
            if workspace and is_claim(binding):
                at = binding["name"]
                cause = at.label(
                    f'workspace "{workspace}" is a volume claim, so Tekton ties its tasks to one node'
                )
                advice = self._advice("do not share a volume claim between platforms")
                self._ties[workspace] = (at, Colocation(cause, advice, mode.assumed))

    def ties_of(self, workspaces: list[str]) -> tuple[Colocation, ...]:
        """For a task that binds these of the run's workspaces. Of several claims the last counts."""
        return tuple(self._ties[name][1] for name in ("", *workspaces) if name in self._ties)[-1:]

    def pods(self, run: PodTemplate, editable: bool) -> Iterator[Product]:
        """`editable`: the run's template is written in the object itself."""
        trail, tekton, mode = self._trail, self._trail.tekton, self._mode
        if mode.failure:
            problem = f"{tekton.title} cannot work with these values of coschedule and {_OLD_FLAG}"
            advice = f'to turn the assistant off, set {_OLD_FLAG}: "true" and coschedule: disabled'
            at = trail.owner.name_node
            yield ControllerLimit(at.span, problem, advice, mode.failure, certain=False, related=mode.sources)
        if not self._ties:
            return
        template = self._template(run)
        site = run_site(trail.owner, template.node, tekton) if editable else None
        # Before templates took parameters, each task is told the same.
        if tekton.has("template-parameters") and (value := unfilled_parameter(template.node["nodeSelector"])):
            problem = "the affinity assistant gets this node selector with its parameter unfilled"
            advice = unless_assumed(
                "set the selector in taskRunSpecs, or turn the assistant off", mode.assumed
            )
            yield trail.remark(ControllerLimit(value.span, problem, advice, certain=False))
        for workspace, (at, tie) in self._ties.items():
            purpose = "as the affinity assistant of this " + ("workspace" if workspace else "run")
            nop = helper(tekton, "affinity-assistant", "nop", at, "Tekton's affinity assistant", purpose)
            injection = replace(
                nop.injection,
                advice=self._advice(),
                assumed=mode.assumed,
                sources=(*mode.sources, *nop.injection.sources),
            )
            yield Draft(
                "/".join(filter(None, (self._name, "affinity-assistant", workspace))),
                trail.owner,
                at,
                updated(template.node, {"containers": build([nop.container], at)}),
                picked(trail.owner.node["metadata"], ("labels",)),
                trail=trail.labels,
                site=site,
                injections={nop.name: injection},
                colocations=(tie,),
                is_affinity_assistant=True,
                runtime_unknowns=template.runtime_unknowns,
            )

    def _template(self, run: PodTemplate) -> PodTemplate:
        """What it takes from the run's template and its own default. It never sees taskRunSpecs."""
        tekton = self._trail.tekton
        fields = ["nodeSelector", "tolerations"]
        if tekton.has("assistant-security-context"):
            fields.append("securityContext")
        inherited = (*fields, "affinity") if tekton.has("assistant-keeps-affinity") else fields
        template = PodTemplate(picked(run.node, inherited), run.runtime_unknowns)
        if not tekton.has("assistant-default-template"):
            return template
        dispute = tekton.disputes.get("default-affinity-assistant-pod-template")
        return template.over(
            PodTemplate(picked(tekton.assistant_template, fields), (dispute,) if dispute else ()), tekton
        )

    def _advice(self, *otherwise: str) -> str:
        tekton = self._trail.tekton
        switch = "coschedule: disabled"
        if tekton.has(_OLD_FLAG) and not tekton.flags[_OLD_FLAG].is_on:
            switch = f'{_OLD_FLAG}: "true"'
        return ", or ".join(
            (f"turn the affinity assistant off with Tekton's feature flag {switch}", *otherwise)
        )


def lost_affinity(template: PodTemplate, tie: Colocation, trail: TektonContext) -> Iterator[Misplaced]:
    """For a release in which a tie takes the place of the pod's own affinity."""
    affinity = template.node["affinity"]
    if affinity["nodeAffinity"]:
        problem = f"{trail.tekton.title} replaces the affinity of a pod that is tied to an affinity assistant"
        span = template.node.key("affinity").span
        yield trail.remark(
            Misplaced(span, problem, "use a nodeSelector", refused=False, related=(tie.cause,))
        )


def claim_limit(bindings: list[Node], at: Node, trail: TektonContext) -> Iterator[ControllerLimit]:
    """With an assistant for each claim, a task that binds two would have to sit beside both."""
    if len(bindings) < 2:
        return
    mode = mode_of(trail.tekton)
    claims = {
        binding["persistentVolumeClaim"]["claimName"].text or f"of {binding['name'].text}": binding
        for binding in bindings
        if is_claim(binding)
    }
    if mode.per == "workspace" and len(claims) > 1:
        yield trail.remark(
            ControllerLimit(
                at.span,
                "with the affinity assistant on, a task can bind only one volume claim",
                unless_assumed("use one claim with subPaths, or turn the assistant off", mode.assumed),
                "more than one PersistentVolumeClaim is bound",
                certain=not (mode.assumed or any(map(has_placeholder, claims))),
                related=(
                    *(binding["name"].label("a volume claim") for binding in claims.values()),
                    *mode.sources,
                ),
            )
        )
