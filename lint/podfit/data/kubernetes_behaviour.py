"""The features of Kubernetes that depend on its release."""

from typing import Literal

from podfit.data import Behaviour
from podfit.model.version import Version

KubernetesFeature = Literal["checked-affinity-values", "comparing-tolerations"]


def kubernetes_behaviour(version: Version | None) -> Behaviour[KubernetesFeature]:
    return Behaviour("kubernetes-behaviour", version)
