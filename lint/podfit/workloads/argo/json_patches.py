"""The JSON patches that a kustomization over a remote release makes to the controller and its ConfigMap."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from podfit.model.record import replace
from podfit.syntax.resource import Resource
from podfit.syntax.transform import build
from podfit.syntax.tree import Node
from podfit.workloads.context import Context
from podfit.workloads.remote_installs import json_patches

CONTROLLER = "workflow-controller"
# Arguments that join those of the patched container. A strategic merge could only replace them.
ADDED_ARGS = "addedArgs"

_CONTAINER_PATH = re.compile(r"/spec/template/spec/containers/0/(image|command|args|env)(/-|/\d+)?")
_DATA_PATH = re.compile(r"/data(?:/([^/]+))?")


def as_partial_objects(kustomization: Resource, context: Context) -> Iterator[Resource]:
    """Each patch as the strategic-merge patch that sets the same values."""
    for target, operations in json_patches(kustomization, context):
        kind, name = target["kind"].text, target["name"]
        if kind in ("Deployment", "ConfigMap") and CONTROLLER in name.text:
            body = _deployment(operations) if kind == "Deployment" else _config_map(operations)
            yield replace(kustomization, kind=kind, node=build({"metadata": {"name": name}, **body}, target))


def _deployment(operations: Sequence[Node]) -> dict[str, Any]:
    container: dict[str, Any] = {"name": CONTROLLER, "env": [], ADDED_ARGS: []}
    for operation in operations:
        value, match = operation["value"], _CONTAINER_PATH.fullmatch(operation["path"].text)
        if match is None:
            continue
        if match[1] == "env":
            container["env"] += value.items or (value,)
        elif not match[2]:
            container[match[1]] = value
        elif operation["op"].text == "replace" and "argoexec" in value.text and "=" not in value.text:
            # The flag itself is in the remote manifest.
            container[ADDED_ARGS] += ("--executor-image", value)
        else:
            container[ADDED_ARGS].append(value)
    return {"spec": {"template": {"spec": {"containers": [container]}}}}


def _config_map(operations: Sequence[Node]) -> dict[str, Any]:
    data: dict[str, Node] = {}
    for operation in operations:
        if match := _DATA_PATH.fullmatch(operation["path"].text):
            data |= {match[1]: operation["value"]} if match[1] else operation["value"].entries
    return {"data": data}
