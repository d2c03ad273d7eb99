"""Follows a kustomization to all that it uses, and finds whatever keeps it from being built offline."""

import posixpath
from collections.abc import Iterator
from functools import cached_property

from podfit.files.names import KUSTOMIZATION_NAMES
from podfit.model.record import Record
from podfit.model.span import Value
from podfit.render.kustomize.kustomization import (
    KNOWN_FIELDS,
    Kustomization,
    Reference,
    kustomization_in,
    plugin_references,
)
from podfit.render.layout import ProjectPaths, documents, joined, select
from podfit.render.requests import KustomizeRequest
from podfit.syntax.embedded import embedded_documents
from podfit.syntax.transform import updated
from podfit.syntax.tree import Node, nothing

_MAX_VISITS = 2_000
_MAX_DEPTH = 50
_BUILTIN_TRANSFORMERS = (
    "Annotations Hash ImageTag Label Namespace Patch PatchJson6902 PatchStrategicMerge Prefix PrefixSuffix "
    "Replacement ReplicaCount Suffix ValueAdd"
)
_BUILTIN_KINDS = frozenset(
    (
        "ConfigMapGenerator",
        "SecretGenerator",
        *(f"{name}Transformer" for name in _BUILTIN_TRANSFORMERS.split()),
    )
)
# A kustomization with no other fields than these passes its resources on unchanged.
_LISTING_FIELDS = frozenset(("apiVersion", "kind", "metadata", "resources", "bases"))


class Layer(Record):
    """Holds a kustomization or a built-in plugin's config as one step of a build."""

    root: Node
    folder: str
    # The layer acts on the files at these positions of `Overlay.bases`.
    scope: range
    is_plugin: bool = False


class KustomizationIndex:
    """Reads each kustomization of the project once, however many overlays use it."""

    def __init__(self, paths: ProjectPaths) -> None:
        self.paths = paths
        self._by_folder: dict[str, Kustomization | None] = {}
        self._overlays: dict[str, Overlay] = {}
        self._targets: dict[tuple[str, str], tuple[str | None, Kustomization | None]] = {}

    def at(self, folder: str) -> Kustomization | None:
        """Return the kustomization in a folder, if it has one."""
        if folder not in self._by_folder:
            self._by_folder[folder] = kustomization_in(self.paths, folder)
        return self._by_folder[folder]

    def overlay(self, top: Kustomization) -> "Overlay":
        if top.path not in self._overlays:
            self._overlays[top.path] = Overlay(self, top)
        return self._overlays[top.path]

    def as_deployed(self, request: KustomizeRequest) -> "Overlay":
        """Return the folder's overlay, with the changes that the deploying object makes to it."""
        written = self.at(request.folder)
        if written and (written.broken or not request.changes):
            return self.overlay(written)
        assert request.by is not None
        root = updated(written.root if written else nothing(request.by.span), request.changes)
        path = written.path if written else posixpath.join(request.folder, KUSTOMIZATION_NAMES[0])
        return Overlay(self, Kustomization.of(path, root))

    def used_by(self, user: Kustomization) -> Iterator[Kustomization]:
        """Yield the kustomizations that `user` names."""
        for reference in user.references:
            if not reference.is_inline and (used := self.target(user.folder, reference)[1]):
                yield used

    def target(self, folder: str, reference: Reference) -> tuple[str | None, Kustomization | None]:
        """Return the file, or else the kustomization, that a reference names in the project."""
        key = (folder, reference.written)
        if key not in self._targets:
            path = None if "://" in reference.written else joined(folder, reference.written)
            if path is not None and self.paths.is_file(path):
                self._targets[key] = (path, None)
            else:
                real = None if reference.is_url else self.paths.folder(path)
                self._targets[key] = (None, None if real is None else self.at(real))
        return self._targets[key]


class Overlay:
    """Holds the kustomization `top` with everything that goes into its build.

    In the methods that follow references, `ancestors` are the paths of the kustomizations on the way from
    `top`, and `scope_start` is the first position in `bases` that the current kustomization acts on.
    """

    def __init__(self, kustomization_index: KustomizationIndex, top: Kustomization) -> None:
        self.kustomization_index = kustomization_index
        self.top = top
        self.kustomizations: dict[str, Kustomization] = {}
        # These files hold objects. A file that is reached twice stands twice.
        self.bases: list[str] = []
        # The layers stand in the order in which they take effect.
        self.layers: list[Layer] = []
        # This maps the path of each file of plugins to the configs in it.
        self.plugins: dict[str, list[Node]] = {}
        self.patch_files: set[str] = set()
        self.data_files: set[str] = set()
        self.remotes: list[Value] = []
        # These are the folders in which `helmCharts` would look for local charts.
        self.charts: list[str] = []
        # Each problem keeps the overlay from being built.
        self.problems: list[str] = []
        self._visits = 0
        self._visit(top, (), 0, holds_plugins=False)

    @property
    def has_own_file(self) -> bool:
        """Return false for a plain folder that Flux passes through kustomize."""
        return self.kustomization_index.at(self.top.folder) is not None

    @cached_property
    def owner_files(self) -> frozenset[str]:
        """Return the files that a finding about a built object may point into."""
        paths = frozenset((*self.kustomizations, *self.bases, *self.patch_files, *self.plugins))
        return paths if self.has_own_file else paths - {self.top.path}

    @cached_property
    def files(self) -> frozenset[str]:
        return self.owner_files | self.data_files

    @property
    def claimed(self) -> frozenset[str]:
        """Return the files that are judged through this overlay, and never as plain files."""
        return self.files

    def _visit(
        self, kustomization: Kustomization, ancestors: tuple[str, ...], scope_start: int, holds_plugins: bool
    ) -> None:
        self._visits += 1
        if kustomization.path in ancestors:
            self.problems.append(f"{kustomization.path} includes itself; break the cycle")
        elif self._visits > _MAX_VISITS or len(ancestors) > _MAX_DEPTH:
            self.problems.append(f"it has over {_MAX_VISITS:,} bases, or over {_MAX_DEPTH} levels of them")
        else:
            self.kustomizations[kustomization.path] = kustomization
            self._check_fields(kustomization, holds_plugins)
            ancestors = (*ancestors, kustomization.path)
            for reference in kustomization.references:
                if reference.role != "plugin":
                    self._follow(reference, kustomization.folder, ancestors, scope_start, holds_plugins)
            self.layers.append(
                Layer(kustomization.root, kustomization.folder, range(scope_start, len(self.bases)))
            )
            for reference in kustomization.references:
                if reference.role == "plugin":
                    self._follow(reference, kustomization.folder, ancestors, scope_start, holds_plugins=True)

    def _check_fields(self, kustomization: Kustomization, holds_plugins: bool) -> None:
        if kustomization.broken:
            self.problems.append(f"{kustomization.path} does not parse")
        elif kustomization.root.kind != "mapping":
            self.problems.append(f"{kustomization.path} is not a mapping")
        for name, value in kustomization.root.entries.items():
            if name.casefold().startswith("helmchart") and value.items:
                home = (
                    next(select(kustomization.root, "helmGlobals.chartHome"), kustomization.root).text
                    or "charts"
                )
                folders = (
                    joined(kustomization.folder, f"{home}/{chart['name'].text}") for chart in value.items
                )
                self.charts += filter(None, folders)
                self.problems.append(
                    f"{kustomization.path} uses {name}, which can download charts; "
                    "pipe `kustomize build --enable-helm` into `podfit check -`"
                )
            elif value and name.casefold() not in KNOWN_FIELDS and not name.startswith("helmChart"):
                self.problems.append(f'{kustomization.path} has the unknown field "{name}"')
            elif holds_plugins and name not in _LISTING_FIELDS:
                # A patch could turn a plugin's path into a URL.
                self.problems.append(
                    f"{kustomization.path} changes the configs of plugins; list them unchanged"
                )

    def _follow(
        self,
        reference: Reference,
        folder: str,
        ancestors: tuple[str, ...],
        scope_start: int,
        holds_plugins: bool,
    ) -> None:
        if reference.is_inline and not reference.is_url:
            if reference.role == "plugin":
                configs = [document.root for document in embedded_documents(reference.node)]
                self._add_plugins(configs, ancestors, scope_start, path="")
            return
        path, used = self.kustomization_index.target(folder, reference)
        if used and reference.role in ("resource", "component", "plugin"):
            shares_objects = holds_plugins or reference.role == "component"
            self._visit(used, ancestors, scope_start if shares_objects else len(self.bases), holds_plugins)
        elif path is None:
            self._note_missing(reference, folder)
        elif holds_plugins:
            text = self.kustomization_index.paths.text(path)
            configs = [document.root for document in documents(path, text)]
            self._add_plugins(configs, ancestors, scope_start, path)
        elif reference.role == "resource":
            self.bases.append(path)
        elif reference.role == "patch":
            self.patch_files.add(path)
        else:
            self.data_files.add(path)

    def _add_plugins(
        self, configs: list[Node], ancestors: tuple[str, ...], scope_start: int, path: str
    ) -> None:
        # A plugin's paths count from the kustomization that uses it, not from one that only lists it.
        users = (self.kustomizations[ancestor] for ancestor in reversed(ancestors))
        user = next((user for user in users if not user.root.entries.keys() <= _LISTING_FIELDS), self.top)
        if path:
            self.plugins[path] = configs
        for config in configs:
            kind = config["kind"].text
            if config["apiVersion"].text != "builtin" or kind not in _BUILTIN_KINDS:
                self.problems.append(
                    f"{path or user.path} needs the plugin {kind or '(no kind)'}, and podfit runs none; "
                    "pipe your own build into `podfit check -`"
                )
                continue
            self.layers.append(
                Layer(config, user.folder, range(scope_start, len(self.bases)), is_plugin=True)
            )
            for reference in plugin_references(config):
                self._follow(reference, user.folder, ancestors, scope_start, holds_plugins=False)

    def _note_missing(self, reference: Reference, folder: str) -> None:
        span = reference.node.span
        subject = f"{span.path}:{span.line} names {reference.written.strip()}"
        path = joined(folder, reference.written)
        if reference.is_url:
            self.remotes.append(reference.node.value)
            self.problems.append(
                f"{subject}, which is remote; vendor it (`kustomize localize`), "
                "or pipe `kustomize build` into `podfit check -`"
            )
        elif path is None or self.kustomization_index.paths.real(path) is None:
            self.problems.append(f"{subject}, which is outside the project; put podfit.yaml above both")
        elif self.kustomization_index.paths.folder(path) is not None:
            self.problems.append(f"{subject}, a folder with no kustomization.yaml")
        elif reference.role != "secret":
            # A Secret's file is let off, since it is often kept out of git and cannot affect a pod.
            self.problems.append(f"{subject}, which does not exist")
