"""The way from the object that starts a pod to the definitions that make it up."""

from typing import TypeVar

from podfit.model.observation import ControllerLimit, Misplaced, Unresolved
from podfit.model.record import Record, replace
from podfit.model.span import Label, Span
from podfit.syntax.resource import Resource
from podfit.syntax.tree import Node
from podfit.workloads.context import Context
from podfit.workloads.tekton.installation import TektonInstallation

_Remark = TypeVar("_Remark", ControllerLimit, Misplaced)


class TektonContext(Record):
    context: Context
    tekton: TektonInstallation
    # The object that is being expanded, and the one in which the way has ended so far.
    owner: Resource
    here: Resource
    labels: tuple[Label, ...]

    @property
    def is_definition(self) -> bool:
        return self.owner.kind not in ("TaskRun", "PipelineRun")

    def through(self, node: Node, message: str, into: Resource | None = None) -> "TektonContext":
        labels = (*self.labels, node.label(message))
        return TektonContext(self.context, self.tekton, self.owner, into or self.here, labels)

    def local(self, span: Span) -> Span:
        """`span` if it is in the owner's files, else the last place in them on the way to it."""
        for candidate in (span, *(label.span for label in reversed(self.labels))):
            if candidate.path in self.owner.owner_files:
                return candidate
        return self.owner.name_node.span

    def unresolved(self, span: Span, reason: str) -> Unresolved:
        return Unresolved(self.local(span), reason)

    def remark(self, remark: _Remark) -> _Remark:
        span = self.local(remark.span)
        if span == remark.span:
            return remark
        return replace(remark, span=span, related=(Label(remark.span, "it is written here"), *remark.related))


class TektonDefinition(Record):
    """A Task, Pipeline or StepAction, inline or referred to. A null `spec` was not found."""

    spec: Node
    metadata: Node
    trail: TektonContext
    inline: bool = False
