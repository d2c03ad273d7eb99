"""The unit of work: something that yields objects."""

from collections.abc import Mapping, Sequence
from typing import Protocol

from msgspec import Struct

from podfit.files.files import Files
from podfit.model.record import Record, field, replace
from podfit.model.span import Value
from podfit.syntax.resource import Contents


class Unit(Protocol):
    """A plain file, a chart with one set of values, or a leaf kustomization."""

    @property
    def path(self) -> str:
        """The file itself, the Chart.yaml or the kustomization. It decides which clusters the unit is for."""

    @property
    def inputs(self) -> frozenset[str]:
        """Every file of the project that it is made from. Known without rendering."""

    def load(self) -> Contents:
        """Never raises for bad input. Cheap to call again while the inputs stay the same."""


class FileUnit(Struct, eq=False):
    files: Files
    path: str
    # For objects that name none, where something deploys the file into one.
    namespace: str = ""

    @property
    def inputs(self) -> frozenset[str]:
        return frozenset((self.path,))

    def load(self) -> Contents:
        contents = self.files.contents(self.path)
        if not self.namespace:
            return contents
        resources = [replace(one, default_namespace=self.namespace) for one in contents.resources]
        return Contents(resources, contents.observations)


class RenderPlan(Record):
    units: Sequence[Unit] = ()
    # Templates, values, bases, patches and Components: judged through `units`, never as plain files.
    claimed: frozenset[str] = frozenset()
    # The URLs of remote resources in kustomizations, which may name a controller's release.
    remotes: Sequence[Value] = ()
    # By path, the namespaces into which a plain file is deployed.
    namespaces: Mapping[str, Sequence[str]] = field(default_factory=dict)
