"""Tells from a run's `status` and `managedBy` whether Tekton starts it."""

from podfit.model.observation import Unresolved
from podfit.model.span import has_placeholder
from podfit.syntax.tree import Node
from podfit.workloads.tekton.context import TektonContext

_CANCELLED = ("TaskRunCancelled", "PipelineRunCancelled", "Cancelled")
_ONLY_FINALLY = ("CancelledRunFinally", "StoppedRunFinally")
_OWN_CONTROLLER = "tekton.dev/pipeline"


def is_cancelled(run_spec: Node) -> bool:
    return run_spec["status"].text in _CANCELLED


def runs_only_finally(run_spec: Node) -> bool:
    return run_spec["status"].text in _ONLY_FINALLY


def held_back(context: TektonContext) -> Unresolved | None:
    """Return why Tekton makes no pod for the run as it is written, though it may get some later."""
    spec, tekton = context.owner.node["spec"], context.tekton
    status, manager = spec["status"], spec["managedBy"]
    is_pending_task = status.text == "TaskRunPending" and tekton.has("pending-task-runs")
    if is_pending_task or status.text == "PipelineRunPending":
        return context.unresolved(status.span, "this run is pending, so it has no pods until that is cleared")
    is_foreign = manager.text not in ("", _OWN_CONTROLLER) and not has_placeholder(manager.text)
    if is_foreign and tekton.has("managed-by"):
        return context.unresolved(manager.span, f"Tekton leaves this run to {manager.text}")
    return None
