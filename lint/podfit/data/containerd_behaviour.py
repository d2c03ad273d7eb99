"""How releases of containerd differ in choosing an image for a node."""

from typing import Literal

from podfit.data import Behaviour
from podfit.model.version import Version

ContainerdFeature = Literal[
    "stable-abi", "raised-build-floor", "entry-without-os-version", "greatest-os-version-wins", "os-features"
]


def containerd_behaviour(version: Version | None) -> Behaviour[ContainerdFeature]:
    return Behaviour("containerd-behaviour", version)
