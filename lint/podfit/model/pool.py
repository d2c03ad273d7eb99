"""Node pools."""

from collections.abc import Mapping

from podfit.model.platform import Platform
from podfit.model.record import Record, field
from podfit.model.version import Version


class Taint(Record):
    key: str
    value: str
    effect: str

    def __str__(self) -> str:
        return f"{self.key}={self.value}:{self.effect}" if self.value else f"{self.key}:{self.effect}"


class Pool(Record):
    name: str
    platform: Platform
    # A key has several values where the pool's nodes differ. The platform labels follow from `platform`.
    labels: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    taints: tuple[Taint, ...] = ()
    runtime: str = ""
    runtime_version: Version | None = None
    # False for the stand-ins on which a pod is judged when no pools are declared.
    declared: bool = True
    # False where `taints` is the whole list, so that the provider's defaults are not added.
    provider_taints: bool = True
    # Stays listed when `impact` removes a cluster's last pools, since an empty list means unknown pools.
    removed: bool = False
    # Keys and values that its nodes certainly lack, though what they have for that key is not known.
    ruled_out: frozenset[tuple[str, str]] = frozenset()

    def __hash__(self) -> int:
        # The labels are a dict, which has no hash.
        return hash((self.name, self.platform))

    @property
    def containerd(self) -> Version | None:
        """Its containerd's release, if declared. Another runtime's version, such as k3s's, is not that."""
        return self.runtime_version if self.runtime == "containerd" else None
