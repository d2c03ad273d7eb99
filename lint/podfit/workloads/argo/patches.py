"""Finds a podSpecPatch that the controller cannot parse. It then creates no pod."""

import json
from collections.abc import Iterator

from podfit.model.observation import ControllerLimit
from podfit.syntax.tree import Node
from podfit.workloads.argo.run import TemplateCall, WorkflowRun
from podfit.workloads.argo.tags import TagScope
from podfit.workloads.argo.templates import WORKFLOW_TEMPLATE_KINDS

# Another tool may fill in a placeholder such as ${LIMIT} before the workflow is submitted.
_PLACEHOLDER_STARTS = ("$", "<", "%", "@")


def unparsable_patch(
    run: WorkflowRun, call: TemplateCall, patch: Node, scope: TagScope
) -> Iterator[ControllerLimit]:
    """Report a patch that starts with a brace but is not JSON. Argo never tries to read it as YAML."""
    # If nothing is known to call the template, a caller may still give its tags other values.
    text = (patch if run.is_definition else scope.fill(patch)).text.strip()
    if run.argo.has("pod-spec-patch") and text.startswith("{") and (fault := _json_fault(text)):
        never_runs = run.is_definition and run.owner.kind not in WORKFLOW_TEMPLATE_KINDS
        is_elsewhere = patch.span.path not in run.owner.owner_files
        yield ControllerLimit(
            run.span_in_owner(patch, call.trail),
            f"{run.argo.title} reads a podSpecPatch in braces as JSON, and so creates no pod: {fault}",
            "write it as JSON, with keys and strings in double quotes, or as YAML without the outer braces",
            certain=not (call.runtime_unknowns or never_runs),
            related=(patch.label("the patch"),) if is_elsewhere else (),
        )


def _json_fault(text: str) -> str:
    """Return why the text is not JSON, or "" if it is, or if filling its tags may make it so."""
    try:
        json.loads(text, parse_int=str)
    except json.JSONDecodeError as error:
        if text.startswith(_PLACEHOLDER_STARTS, error.pos):
            return ""
        first_tag = text.find("{{")
        # The position of an unterminated string is its start, though a later tag may end it.
        if first_tag < 0 or (error.pos < first_tag and not error.msg.startswith("Unterminated")):
            message = error.msg.removesuffix(" at")
            return f"{message[0].lower()}{message[1:]} at its line {error.lineno}, column {error.colno}"
    except RecursionError:
        # Go's parser allows deeper nesting than Python's.
        return ""
    return ""
