"""Models the affinity assistant, a pod of the nop image on whose node Tekton runs a PipelineRun's tasks."""

from collections.abc import Iterator, Mapping, Sequence

from podfit.model.observation import ControllerLimit, Misplaced
from podfit.model.pod import Colocation
from podfit.model.record import Record, replace
from podfit.model.span import has_placeholder
from podfit.syntax.transform import build, picked, updated
from podfit.syntax.tree import Node
from podfit.workloads.draft import Draft, Product
from podfit.workloads.tekton.assistant_modes import DISABLE_FLAG, assistant_mode
from podfit.workloads.tekton.context import TektonContext
from podfit.workloads.tekton.controller_limits import advice_with_assumption
from podfit.workloads.tekton.helper_containers import helper_container
from podfit.workloads.tekton.pod_templates import PodTemplate, claim_volumes, run_selector_site
from podfit.workloads.tekton.unfilled import undefined_in_placement
from podfit.workloads.tekton.variables import VariableScope


class _Assistant(Record):
    # The workspace's name is empty if the assistant serves the whole run.
    workspace: str
    anchor: Node
    colocation: Colocation
    # If a later workspace has the same claim, this is its name. Tekton then makes only that one's assistant.
    displaced_by: Node | None = None


class AffinityAssistants:
    """The affinity assistants of one PipelineRun. `workspaces` holds the run's bindings by name."""

    def __init__(
        self, run_name: str, anchor: Node, workspaces: Mapping[str, Node], context: TektonContext
    ) -> None:
        self._run_name = run_name
        self._workspaces = workspaces
        self._context = context
        self._tekton = context.tekton
        self._mode = assistant_mode(context.tekton)
        self._assistants = {
            assistant.workspace: assistant for assistant in self._needed_assistants(anchor, workspaces)
        }

    def colocations_for(self, workspaces: Sequence[str]) -> tuple[Colocation, ...]:
        """Return the colocation, if any, of a task that binds these workspaces of the run.

        A task follows at most one assistant: that of the last volume claim it binds, or else the run's.
        """
        for workspace in (*reversed(workspaces), ""):
            if workspace in self._assistants:
                return (self._assistants[workspace].colocation,)
        return ()

    def never_made(self, colocations: Sequence[Colocation], task: Node) -> Iterator[ControllerLimit]:
        """Report a task that is tied to an assistant which Tekton does not make."""
        for assistant in self._assistants.values():
            if assistant.displaced_by and assistant.colocation in colocations:
                other, mode = assistant.displaced_by, self._mode
                assumed = mode.assumed or ("" if self._tekton.version else "tekton.version")
                advice = f'bind the task to "{other.text}" with a subPath, or {self._advice_to_turn_off()}'
                yield ControllerLimit(
                    span=task.span,
                    problem=f'this task waits for the affinity assistant of "{assistant.workspace}", '
                    "which is never made",
                    advice=advice_with_assumption(advice, assumed),
                    symptom="Pending, node(s) didn't match pod affinity rules",
                    certain=not assumed,
                    related=(
                        other.label("of the workspaces on one claim, only the last gets one"),
                        *mode.sources,
                    ),
                )

    def shared_anti_affinity(self, affinity_key: Node) -> Iterator[ControllerLimit]:
        """Report the run's affinity, for a task that inherits it and starts together with the assistant.

        Tekton adds the assistant's anti-affinity to that affinity itself, and not to a copy.
        """
        coschedule = self._tekton.flags["coschedule"]
        if self._mode.assistants == "per-run" and coschedule.value == "isolate-pipelinerun":
            advice = "use a nodeSelector, or set the affinity in taskRunSpecs"
            yield ControllerLimit(
                span=affinity_key.span,
                problem="with coschedule: isolate-pipelinerun, the first tasks with this affinity "
                "must both join and avoid the affinity assistant",
                advice=advice_with_assumption(advice, self._mode.assumed),
                certain=False,
                related=coschedule.sources,
            )

    def expand(self, run_template: PodTemplate, *, is_editable: bool) -> Iterator[Product]:
        """Yield the assistants' pods. `is_editable` says that a fix may add to the run's pod template."""
        context, tekton, mode = self._context, self._tekton, self._mode
        if mode.error:
            yield ControllerLimit(
                span=context.owner.name_node.span,
                problem=f"{tekton.title} cannot work with these values of coschedule and {DISABLE_FLAG}",
                advice=f'to turn the assistant off, set {DISABLE_FLAG}: "true" and coschedule: disabled',
                symptom=mode.error,
                certain=False,
                related=mode.sources,
            )
        if not self._assistants:
            return
        template = self._pod_template(run_template)
        yield from self._unfilled_placement(template)
        site = run_selector_site(context.owner, template.node, tekton) if is_editable else None
        for assistant in self._assistants.values():
            if not assistant.displaced_by:
                yield replace(self._pod(assistant, template), site=site)

    def _needed_assistants(self, anchor: Node, workspaces: Mapping[str, Node]) -> Iterator[_Assistant]:
        if self._context.is_definition:
            return
        mode = self._mode
        if mode.assistants == "per-run":
            cause = anchor.label("coschedule ties all tasks of this run to one node")
            advice = f"{self._advice_to_turn_off()}, or split the run in two"
            yield _Assistant("", anchor, Colocation(cause, advice, mode.assumed))
        elif mode.assistants == "per-workspace":
            claims = {
                name: binding for name, binding in workspaces.items() if name and _is_volume_claim(binding)
            }
            last_names = {_claim_identity(binding): binding["name"] for binding in claims.values()}
            for workspace, binding in claims.items():
                last = last_names[_claim_identity(binding)]
                is_displaced = last.text != workspace and self._tekton.has("one-assistant-per-claim")
                cause = binding["name"].label(
                    f'workspace "{workspace}" is a volume claim, so Tekton ties its tasks to one node'
                )
                advice = f"{self._advice_to_turn_off()}, or do not share a volume claim between platforms"
                colocation = Colocation(cause, advice, mode.assumed)
                yield _Assistant(workspace, binding["name"], colocation, last if is_displaced else None)

    def _pod_template(self, run_template: PodTemplate) -> PodTemplate:
        """Lay the run's pod template over the assistant's default. The assistant never sees taskRunSpecs."""
        tekton = self._tekton
        fields = ["nodeSelector", "tolerations"]
        if tekton.has("assistant-security-context"):
            fields.append("securityContext")
        inherited = (*fields, "affinity") if tekton.has("assistant-keeps-affinity") else fields
        template = PodTemplate(picked(run_template.node, inherited), run_template.runtime_unknowns)
        if not tekton.has("assistant-default-template"):
            return template
        default = tekton.default_assistant_template
        return template.over(PodTemplate(picked(default.node, fields), default.conflicts))

    def _unfilled_placement(self, template: PodTemplate) -> Iterator[ControllerLimit]:
        # An older release fills in no pod template at all, and that is reported for each task.
        if not self._tekton.has("template-parameters"):
            return
        if unfilled := undefined_in_placement(template.node, VariableScope()):
            title, value = unfilled
            problem = f"the affinity assistant gets this {title} with its parameter unfilled"
            advice = advice_with_assumption(
                f"set the {title} in taskRunSpecs, or turn the assistant off", self._mode.assumed
            )
            yield self._context.at_owner(ControllerLimit(value.span, problem, advice, certain=False))

    def _pod(self, assistant: _Assistant, template: PodTemplate) -> Draft:
        owner = self._context.owner
        nop = helper_container(
            self._tekton,
            name="affinity-assistant",
            helper="nop",
            cause=assistant.anchor,
            title="Tekton's affinity assistant",
            purpose=f"as the affinity assistant of this {'workspace' if assistant.workspace else 'run'}",
            advice=self._advice_to_turn_off(),
        ).depending_on(self._mode.assumed, self._mode.sources)
        held = (binding for name, binding in self._workspaces.items() if assistant.workspace in ("", name))
        parts = {"containers": [nop.container], "volumes": claim_volumes(held)}
        return Draft(
            name="/".join(filter(None, (self._run_name, "affinity-assistant", assistant.workspace))),
            owner=owner,
            anchor=assistant.anchor,
            spec=updated(template.node, build(parts, assistant.anchor).entries),
            metadata=picked(owner.node["metadata"], ("labels",)),
            trail=self._context.trail,
            injections={nop.name: nop.injection},
            colocations=(assistant.colocation,),
            is_affinity_assistant=True,
            runtime_unknowns=template.runtime_unknowns,
        )

    def _advice_to_turn_off(self) -> str:
        flag = "coschedule: disabled"
        if self._tekton.has(DISABLE_FLAG) and not self._tekton.flags[DISABLE_FLAG].is_on:
            flag = f'{DISABLE_FLAG}: "true"'
        elif self._tekton.version is None:
            flag += f' (before v1.0, {DISABLE_FLAG}: "true")'
        return f"turn the affinity assistant off with Tekton's feature flag {flag}"


def replaced_affinity(
    template: PodTemplate, colocation: Colocation, context: TektonContext
) -> Iterator[Misplaced]:
    """Report a node affinity that an old release replaces with the pod's affinity to its assistant."""
    if template.node["affinity"]["nodeAffinity"]:
        title = context.tekton.title
        yield context.at_owner(
            Misplaced(
                span=template.node.key("affinity").span,
                problem=f"{title} replaces the affinity of a pod that is tied to an affinity assistant",
                advice="use a nodeSelector",
                refused=False,
                related=(colocation.cause,),
            )
        )


def too_many_volume_claims(
    bindings: Sequence[Node], anchor: Node, context: TektonContext
) -> Iterator[ControllerLimit]:
    """Report a task that binds two volume claims, and so would have to share a node with two assistants."""
    if len(bindings) < 2:
        return
    mode = assistant_mode(context.tekton)
    claims = {_claim_identity(binding): binding for binding in bindings if _is_volume_claim(binding)}
    if mode.assistants != "per-workspace" or len(claims) < 2:
        return
    # Names that are filled in later may turn out to be the same.
    may_be_one_claim = any(has_placeholder(name) for _, name in claims)
    advice = "use one claim with subPaths, or turn the assistant off"
    claim_labels = [binding["name"].label("a volume claim") for binding in claims.values()]
    yield context.at_owner(
        ControllerLimit(
            span=anchor.span,
            problem="with the affinity assistant on, a task can bind only one volume claim",
            advice=advice_with_assumption(advice, mode.assumed),
            symptom="more than one PersistentVolumeClaim is bound",
            certain=not (mode.assumed or may_be_one_claim),
            related=(*claim_labels, *mode.sources),
        )
    )


def _is_volume_claim(binding: Node) -> bool:
    return bool(binding["persistentVolumeClaim"] or binding["volumeClaimTemplate"])


def _claim_identity(binding: Node) -> tuple[str, str]:
    """Workspaces may share an existing claim, but a volumeClaimTemplate makes one for its own workspace."""
    claim_name = binding["persistentVolumeClaim"]["claimName"].text
    return ("claim", claim_name) if claim_name else ("workspace", binding["name"].text)
