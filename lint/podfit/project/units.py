"""The units of work. Each yields objects, and is judged and cached as a whole."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Protocol

from msgspec import Struct, to_builtins

from podfit.files.cache import content_key
from podfit.files.files import Files
from podfit.files.reads import Reads
from podfit.model.record import Record, field, replace
from podfit.model.span import Value
from podfit.syntax.allowance import free_of_charge
from podfit.syntax.resource import Contents
from podfit.syntax.tree import Node


class Unit(Protocol):
    """A plain file, a chart with one set of values, or a leaf kustomization."""

    @property
    def path(self) -> str:
        """The file itself, the Chart.yaml or the kustomization. It decides which clusters the unit is for."""

    @property
    def key(self) -> str:
        """Two units with one key, in any run, yield the same objects from the same files."""

    @property
    def inputs(self) -> frozenset[str]:
        """Every listed file that the unit is made from. This is known without rendering."""

    def load(self) -> Contents:
        """Return the objects. This never raises for bad input, and is cheap to call again."""


class FileUnit(Struct, eq=False):
    files: Files
    path: str
    # Objects that name no namespace get this one, where something deploys the file into it.
    namespace: str = ""

    @property
    def key(self) -> str:
        return f"{self.path}\0{self.namespace}"

    @property
    def inputs(self) -> frozenset[str]:
        return frozenset((self.path,))

    def load(self) -> Contents:
        contents = self.files.contents(self.path)
        if not self.namespace:
            return contents
        resources = [replace(resource, default_namespace=self.namespace) for resource in contents.resources]
        return Contents(resources, contents.observations)


class RenderUnit:
    """A chart or kustomization. It is rendered when first loaded, and again when what it read changes."""

    def __init__(
        self, files: Files, path: str, inputs: frozenset[str], request: object, render: Callable[[], Contents]
    ) -> None:
        """`render` may depend only on `request` and on what it reads through `files` when it is called."""
        self.path = path
        self.inputs = inputs
        self._files = files
        self._request = request
        self._render = render
        self._loaded: tuple[Contents, Reads] | None = None

    @cached_property
    def key(self) -> str:
        request = to_builtins(self._request, enc_hook=_describe)
        return content_key(ascii((self.path, sorted(self.inputs), request)))

    def load(self) -> Contents:
        reads = self._files.reads
        if self._loaded is None or not reads.still_hold(self._loaded[1]):
            self._loaded = reads.record(self._read_and_render)
        reads.reuse(self._loaded[1])
        return self._loaded[0]

    def _read_and_render(self) -> Contents:
        # Spans are traced back to these files only when a finding needs them, which is after the render.
        for path in sorted(self.inputs):
            self._files.depend_on(path)
        with free_of_charge():
            return self._render()


def _describe(part: Node | RenderUnit) -> object:
    """Return plain data for the parts of a request that are none."""
    return part.key if isinstance(part, RenderUnit) else (part.plain(), part.span)


class RenderPlan(Record):
    units: Sequence[Unit] = ()
    # These templates, values, bases, patches and Components are judged through `units`, never as plain files.
    claimed: frozenset[str] = frozenset()
    # The URLs of remote resources in kustomizations may name a controller's release.
    remotes: Sequence[Value] = ()
    # This maps a plain file to the namespaces into which it is deployed.
    namespaces: Mapping[str, Sequence[str]] = field(default_factory=dict)
