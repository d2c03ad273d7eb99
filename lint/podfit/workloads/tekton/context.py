"""Tracks which object is being expanded, and which references have been followed from it."""

from typing import TypeVar

from podfit.model.observation import ControllerLimit, Misplaced, Unresolved
from podfit.model.record import Record, replace
from podfit.model.source import Source
from podfit.model.span import Label, Span
from podfit.syntax.resource import Resource
from podfit.syntax.tree import Node
from podfit.workloads.context import Context
from podfit.workloads.tekton.installation import TektonInstallation

_ObservationT = TypeVar("_ObservationT", ControllerLimit, Misplaced)


class TektonContext(Record):
    """The state of one object's expansion. Following a reference makes a new one."""

    project: Context
    tekton: TektonInstallation
    # The owner is the object that is being expanded. Findings are reported in its files.
    owner: Resource
    # This is the object that the last reference led to. At first it is the owner.
    current: Resource
    # These mark the references that lead from the owner to the current object, outermost first.
    trail: tuple[Label, ...]

    @property
    def is_definition(self) -> bool:
        """Whether the owner is a Task, Pipeline or StepAction that is judged without a run."""
        return self.owner.kind not in ("TaskRun", "PipelineRun")

    @property
    def is_whole_run(self) -> bool:
        """Whether the owner is a run to which no overlay will add."""
        return not self.is_definition and self.owner.role == "object"

    @property
    def is_as_code(self) -> bool:
        """Whether Pipelines-as-Code submits the owner. It renames the run, and embeds what that refers to."""
        annotations = self.owner.node["metadata"]["annotations"].entries
        return any(key.startswith("pipelinesascode.tekton.dev/") for key in annotations)

    def through(self, node: Node, message: str, target: Resource | None = None) -> "TektonContext":
        """Return the context with `node` added to the trail. Pass `target` if it refers to another object."""
        return replace(self, current=target or self.current, trail=(*self.trail, node.label(message)))

    def unresolved(self, span: Span, reason: str, source: Source | None = None) -> Unresolved:
        """Report, in the owner's files, that what is written at `span` cannot be followed."""
        return Unresolved(self._nearest_owner_span(span), reason, source)

    def at_owner(self, observation: _ObservationT) -> _ObservationT:
        """Move an observation into the owner's files, and keep its first place as a related label."""
        span = self._nearest_owner_span(observation.span)
        if span == observation.span:
            return observation
        original = Label(observation.span, "it is written here")
        return replace(observation, span=span, related=(original, *observation.related))

    def _nearest_owner_span(self, span: Span) -> Span:
        """Return `span` if it is in the owner's files, or else the last reference of the trail that is."""
        for candidate in (span, *(label.span for label in reversed(self.trail))):
            if candidate.path in self.owner.owner_files:
                return candidate
        return self.owner.name_node.span


class TektonDefinition(Record):
    """A Task, Pipeline or StepAction, whether it is embedded or referred to."""

    # The spec is null if the definition was not found.
    spec: Node
    metadata: Node
    context: TektonContext
    # An embedded definition is written in a taskSpec or pipelineSpec.
    is_embedded: bool = False
