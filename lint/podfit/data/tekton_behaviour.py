"""Types `tekton-behaviour.json`, which lists how releases of Tekton Pipelines differ in building pods."""

from typing import Literal

from podfit.data import Behaviour
from podfit.model.version import Version

TektonFeature = Literal[
    "place-tools",
    "step-init",
    "windows-scripts",
    "workingdirinit-image",
    "results-sidecar",
    "artifacts-sidecar",
    "native-sidecars",
    "step-output-files",
    "beta-fields-by-default",
    "affinity-assistant",
    "disable-affinity-assistant",
    "coschedule",
    "assistant-per-run",
    "assistant-default-template",
    "assistant-keeps-affinity",
    "assistant-security-context",
    "one-claim-in-any-task-run",
    "default-template-merges",
    "task-template-merges",
    "volumes-merge-by-name",
    "template-parameters",
    "propagated-parameters",
    "alpha-propagated-parameters",
    "propagated-workspaces",
    "cluster-tasks",
    "child-pipelines",
    "child-inherits-template",
    "child-inputs",
    "propagation-to-finally",
    "pipeline-defaults-resolved",
    "task-defaults-resolved",
    "mount-path-parameters",
    "task-level-resources",
    "when-may-guard-one-task",
    "when-guards-one-task-by-default",
    "when-always-guards-one-task",
    "empty-matrix-skips",
    "results-in-inline-steps",
    "filled-pipeline-validated",
    "one-assistant-per-claim",
    "task-run-specs-validated",
    "managed-by",
    "pending-task-runs",
]


def tekton_behaviour(version: Version | None) -> Behaviour[TektonFeature]:
    return Behaviour("tekton-behaviour", version)
