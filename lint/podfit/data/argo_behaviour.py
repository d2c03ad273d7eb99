"""The features of Argo Workflows that depend on its release. argo-behaviour.json says what each means."""

from typing import Literal

from podfit.data import Behaviour, features
from podfit.model.version import Version, parse_version

ArgoFeature = Literal[
    "docker-executor",
    "kubelet-executor",
    "k8sapi-executor",
    "pns-executor",
    "emissary-executor",
    "docker-by-default",
    "executor-by-label",
    "stock-executor-flag",
    "executor-image-variable",
    "executor-image-key",
    "docker-lib-volume",
    "typed-docker-volumes",
    "docker-sock-path",
    "docker-pipe",
    "wait-for-archived-logs",
    "hardened-resource-pods",
    "main-container-defaults",
    "artifact-plugins",
    "initless-pods",
    "clean-spec-merge",
    "template-defaults",
    "all-template-volumes",
    "boundary",
    "no-inline-boundary",
    "empty-loops-skip",
    "exit-hook-arguments",
    "stored-inline-templates",
    "stored-inline-by-reference",
    "pod-spec-patch",
    "patches-in-turn",
    "unmatched-directives-dropped",
    "strict-overrides",
    "entrypoint-lookup",
    "lookup-own-platform",
    "agent",
    "executor-plugins",
    "agent-init",
    "agent-placement",
    "agent-patch",
    "agent-switch",
    "workflow-executor-plugins",
    "artifact-gc",
    "artifact-gc-needs-artifact",
    "artifact-gc-patch",
]

_TABLE = "argo-behaviour"


def argo_behaviour(version: Version | None) -> Behaviour[ArgoFeature]:
    return Behaviour(_TABLE, version)


def last_release_with(feature: ArgoFeature) -> Version | None:
    """Return the last release that has the feature, or None if the newest still has it."""
    return parse_version(features(_TABLE)[feature].ranges[-1].last)
