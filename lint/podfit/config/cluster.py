"""One cluster, as the config describes it."""

from collections.abc import Mapping

from podfit.model.pool import Pool
from podfit.model.record import Record, field
from podfit.model.version import Version
from podfit.syntax.tree import Node


class Controller(Record, eq=False, order=False):
    """The `argo` or `tekton` block. What it leaves out is read from the project."""

    settings: Node
    # A release to try in place of the installed one, as `impact` does. Stock images move with it.
    upgrade: Node | None = None

    @property
    def version(self) -> Node:
        """Null if the config names none; else its text is a valid version."""
        return self.upgrade or self.settings["version"]


class Cluster(Record, eq=False, order=False):
    # Empty for the top-level keys.
    name: str
    argo: Controller
    tekton: Controller
    pod_defaults: Node
    paths: tuple[str, ...] = ()
    pools: tuple[Pool, ...] = ()
    complete: bool = True
    kubernetes: Version | None = None
    provider: str = ""
    require_selector: tuple[str, ...] = ()
    mirrors: Mapping[str, str] = field(default_factory=dict)
