"""Sends each object to its front end, and the objects inside it to theirs."""

from collections.abc import Callable, Iterator

from podfit.model.observation import Observation, Unresolved
from podfit.model.pod import Pod
from podfit.model.record import replace
from podfit.syntax.allowance import POD_COST, Allowance, OverAllowanceError, spend
from podfit.syntax.limits import MAX_PODS
from podfit.syntax.resource import Resource
from podfit.workloads.admission import admit
from podfit.workloads.context import Context
from podfit.workloads.draft import Draft, Product
from podfit.workloads.kubernetes import kinds

_ARGO_KINDS = ("Workflow", "CronWorkflow", "WorkflowTemplate", "ClusterWorkflowTemplate")
_ARGO_TRIGGERS = ("WorkflowEventBinding", "Sensor", "EventSource")
_MAX_NESTING = 8

# Kinds that can run a Task or a template that is defined elsewhere.
CALLER_KINDS = (*_ARGO_KINDS, *_ARGO_TRIGGERS, "PipelineRun", "TaskRun", "Pipeline", "Task")


def expand(resource: Resource, context: Context) -> Iterator[list[Pod] | Observation]:
    """Observations, and for each object (this one and those inside it) the pods that it causes."""
    node, products = resource.node, []
    allowance = context.once_for(context.unit, _allowance)
    try:
        with allowance.for_object((resource.path, resource.title, node.start), node.end - node.start):
            for product in _expand(resource, context):
                products.append(product)
    except OverAllowanceError:
        reason = "its file is over the limit on expanding loops and parameters, so this was not checked"
        products.append(Unresolved(resource.name_node.span, reason))
    return iter(products)


def _allowance(context: Context) -> Allowance:
    return Allowance()


def _expand(resource: Resource, context: Context) -> Iterator[list[Pod] | Observation]:
    pending, budget = [(resource, 0)], MAX_PODS
    while pending:
        current, depth = pending.pop(0)
        pods = []
        for product in _front_end(current)(current, context):
            if not isinstance(product, Draft | Resource):
                yield product
                continue
            budget -= 1
            spend(POD_COST)
            if budget < 0 or depth > _MAX_NESTING:
                reason = f"it expands past the limit of {MAX_PODS:,} pods or {_MAX_NESTING} nested objects"
                yield Unresolved(resource.name_node.span, reason)
                pending.clear()
                break
            if isinstance(product, Resource):
                pending.append((product, depth + 1))
            else:
                pods.append(
                    admit(
                        replace(product, is_definition=True) if resource.role == "base" else product, context
                    )
                )
        yield pods


def _front_end(resource: Resource) -> Callable[[Resource, Context], Iterator[Product]]:
    # Imported here, so that a project without Argo or Tekton does not pay for them at start-up.
    if resource.group == "argoproj.io" and resource.kind in (*_ARGO_KINDS, *_ARGO_TRIGGERS):
        from podfit.workloads import argo

        return argo.expand
    if resource.group in ("tekton.dev", "triggers.tekton.dev"):
        from podfit.workloads import tekton

        return tekton.expand
    return kinds.expand
