"""The units of work. Each yields objects, and is judged and cached as a whole."""

from collections.abc import Callable, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING, Protocol

from msgspec import Struct

from podfit.files.files import Files
from podfit.model.app import App, Deployer
from podfit.model.observation import Skipped
from podfit.model.record import Record, field, replace
from podfit.model.span import Value
from podfit.project.spare_patches import without_spare_patches
from podfit.syntax.resource import Contents, Resource

if TYPE_CHECKING:
    from podfit.render.requests import HelmRequest


class Unit(Protocol):
    """A plain file, a chart with one set of values, or a leaf kustomization."""

    @property
    def path(self) -> str:
        """The file itself, the Chart.yaml or the kustomization, or the file that deploys it."""

    @property
    def cluster(self) -> str:
        """The name of the cluster that it is deployed to. If this is empty, `path` decides."""

    @property
    def app(self) -> App | None:
        """The app that it is a part of. A plain file that nothing deploys belongs to none."""

    @property
    def key(self) -> str:
        """Two units with one key, in any run, yield the same objects from the same files."""

    @property
    def inputs(self) -> frozenset[str]:
        """Every listed file that the unit is made from. This is known without rendering."""

    @property
    def deployed_through(self) -> frozenset[str]:
        """The files of the apps above it, which may change how it is deployed."""

    @property
    def deployers(self) -> Sequence[Deployer]:
        """The user's object that deploys it, and then those in sources through which it does so."""

    @property
    def load(self) -> Callable[[], Contents]:
        """This returns the objects. It never raises for bad input, and is cheap to call again."""


def object_key(resource: Resource) -> str:
    """Return what makes two objects the same in a cluster. It is empty for one whose name is generated."""
    name = resource.node["metadata"]["name"].text
    return name and f"{resource.group}/{resource.kind}/{resource.namespace}/{name}"


def not_replaced(resources: list[Resource], keys: frozenset[str]) -> list[Resource]:
    return [resource for resource in resources if object_key(resource) not in keys] if keys else resources


class FileUnit(Struct, eq=False):
    files: Files
    path: str
    # Objects that name no namespace get this one, where something deploys the file into it.
    namespace: str = ""
    cluster: str = ""
    app: App | None = None
    # These files hold or change the objects that deploy it.
    deployed_through: frozenset[str] = frozenset()
    # Its app lacks these parts, or may not be deployed at all.
    gaps: tuple[Skipped, ...] = ()
    # A later source of its Application replaces the objects with these keys.
    replaced: frozenset[str] = frozenset()
    # Only a file of a source has these, since its findings stand on their lines.
    deployers: Sequence[Deployer] = ()

    @property
    def key(self) -> str:
        changes = (self.gaps, sorted(self.replaced)) if self.gaps or self.replaced else ""
        way = self.deployers or ""
        return f"{self.path}\0{self.namespace}\0{self.cluster}\0{self.app is None}\0{changes}{way}"

    @property
    def inputs(self) -> frozenset[str]:
        return frozenset((self.path,))

    def load(self) -> Contents:
        contents = self.files.contents(self.path)
        if self.app is None:
            contents = without_spare_patches(contents, self.path, self.files)
        if not (self.namespace or self.gaps or self.replaced):
            return contents
        resources = [replace(resource, default_namespace=self.namespace) for resource in contents.resources]
        return Contents(not_replaced(resources, self.replaced), [*contents.observations, *self.gaps])


class RenderUnit(Struct, eq=False, kw_only=True):
    """A chart or kustomization. It is rendered when first loaded, and again when what it read changes."""

    path: str
    key: str
    cluster: str
    app: App | None
    inputs: frozenset[str]
    # These files belong to the apps above it, and may change how it is deployed.
    deployed_through: frozenset[str]
    deployers: Sequence[Deployer]
    load: Callable[[], Contents]
    # This returns the Helm releases that it renders.
    releases: Callable[[], Sequence["HelmRequest"]]


class RenderPlan(Record, kw_only=True):
    units: Sequence[RenderUnit] = ()
    # This maps a plain file to a unit for each app that applies it.
    applied_files: Mapping[str, Sequence[FileUnit]] = field(default_factory=dict)
    # These templates, values, bases, patches and Components are judged through `units`, not as plain files.
    claimed: frozenset[str] = frozenset()
    # The URLs of remote resources in kustomizations may name a controller's release.
    remotes: Sequence[Value] = ()
    # An unjudged app may deploy, and change, the folders that each of these globs matches.
    folder_doubts: Mapping[str, Skipped] = field(default_factory=dict)

    @property
    def applied_units(self) -> list[FileUnit]:
        return [unit for units in self.applied_files.values() for unit in units]


def doubt_about(path: str, folder_doubts: Mapping[str, Skipped]) -> Skipped | None:
    return next((skip for glob, skip in folder_doubts.items() if fnmatchcase(path, f"{glob}/*")), None)
