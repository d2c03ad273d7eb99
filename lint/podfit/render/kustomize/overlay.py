"""A kustomization with all that it draws in, and whatever keeps it from being built offline."""

from collections.abc import Iterator
from functools import cached_property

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
from podfit.syntax.embedded import embedded_documents
from podfit.syntax.tree import Node

_MAX_VISITS = 2_000
_MAX_DEPTH = 50
_BUILTIN_KINDS = frozenset(
    f"{name}Transformer"
    for name in (
        *("Annotations", "Hash", "ImageTag", "Label", "Namespace", "Patch", "PatchJson6902"),
        *(
            "PatchStrategicMerge",
            "Prefix",
            "PrefixSuffix",
            "Replacement",
            "ReplicaCount",
            "Suffix",
            "ValueAdd",
        ),
    )
) | {"ConfigMapGenerator", "SecretGenerator"}
_LISTING_FIELDS = frozenset(("apiVersion", "kind", "metadata", "resources", "bases"))
_CHANGING_FIELDS = (
    *("patches", "patchesStrategicMerge", "patchesJson6902", "replacements", "transformers"),
    *("configMapGenerator", "namespace"),
)


class Layer(Record):
    """A kustomization or a built-in plugin's config, and the positions in `bases` that it acts on."""

    root: Node
    folder: str
    scope: range
    is_plugin: bool = False


class KustomizationIndex:
    """The project's kustomizations, each read once however many overlays use it."""

    def __init__(self, layout: ProjectPaths) -> None:
        self.layout = layout
        self._by_folder: dict[str, Kustomization | None] = {}
        self._overlays: dict[str, Overlay] = {}
        self._targets: dict[tuple[str, str], tuple[str | None, Kustomization | None]] = {}

    def at(self, folder: str) -> Kustomization | None:
        if folder not in self._by_folder:
            self._by_folder[folder] = kustomization_in(self.layout, folder)
        return self._by_folder[folder]

    def overlay(self, top: Kustomization) -> "Overlay":
        if top.path not in self._overlays:
            self._overlays[top.path] = Overlay(self, top)
        return self._overlays[top.path]

    def used_by(self, user: Kustomization) -> Iterator[Kustomization]:
        return filter(
            None, (self.target(user.folder, one)[1] for one in user.references if not one.is_inline)
        )

    def target(self, folder: str, reference: Reference) -> tuple[str | None, Kustomization | None]:
        """The file, or else the kustomization, that a reference names in the project."""
        key = (folder, reference.written)
        if key not in self._targets:
            path = None if "://" in reference.written else joined(folder, reference.written)
            if path is not None and self.layout.is_file(path):
                self._targets[key] = (path, None)
            else:
                real = None if reference.is_url else self.layout.folder(path)
                self._targets[key] = (None, None if real is None else self.at(real))
        return self._targets[key]


class Overlay:
    def __init__(self, kustomization_index: KustomizationIndex, top: Kustomization) -> None:
        self.kustomization_index = kustomization_index
        self.top = top
        self.kustomizations: dict[str, Kustomization] = {}
        # Files of objects, in order. One that is reached twice stands twice.
        self.bases: list[str] = []
        # In the order of their effect.
        self.layers: list[Layer] = []
        # The configs in each file of plugins.
        self.plugins: dict[str, list[Node]] = {}
        self.patch_files: set[str] = set()
        self.data_files: set[str] = set()
        self.remotes: list[Value] = []
        # Local charts that `helmCharts` names.
        self.charts: list[str] = []
        self.problems: list[str] = []
        self._visits = 0
        self._visit(top, (), 0, holds_plugins=False)

    @property
    def has_own_file(self) -> bool:
        """False for a plain folder that Flux passes through kustomize."""
        return self.kustomization_index.at(self.top.folder) is not None

    @cached_property
    def owner_files(self) -> frozenset[str]:
        paths = frozenset((*self.kustomizations, *self.bases, *self.patch_files, *self.plugins))
        return paths if self.has_own_file else paths - {self.top.path}

    @cached_property
    def files(self) -> frozenset[str]:
        return self.owner_files | self.data_files

    @property
    def changes_objects(self) -> bool:
        return any(field in layer.root for layer in self.layers for field in _CHANGING_FIELDS)

    def _visit(self, here: Kustomization, way: tuple[str, ...], start: int, holds_plugins: bool) -> None:
        self._visits += 1
        if here.path in way:
            self.problems.append(f"{here.path} includes itself; break the cycle")
        elif self._visits > _MAX_VISITS or len(way) > _MAX_DEPTH:
            self.problems.append(f"it has over {_MAX_VISITS:,} bases, or over {_MAX_DEPTH} levels of them")
        else:
            self.kustomizations[here.path] = here
            self._vet(here, holds_plugins)
            way = (*way, here.path)
            for reference in here.references:
                if reference.use != "plugin":
                    self._follow(reference, here.folder, way, start, holds_plugins)
            self.layers.append(Layer(here.root, here.folder, range(start, len(self.bases))))
            for reference in here.references:
                if reference.use == "plugin":
                    self._follow(reference, here.folder, way, start, holds_plugins=True)

    def _vet(self, here: Kustomization, holds_plugins: bool) -> None:
        if here.broken:
            self.problems.append(f"{here.path} does not parse")
        elif here.root.kind != "mapping":
            self.problems.append(f"{here.path} is not a mapping")
        for name, value in here.root.entries.items():
            if name.casefold().startswith("helmchart") and value.items:
                home = next(select(here.root, "helmGlobals.chartHome"), here.root).text or "charts"
                folders = (joined(here.folder, f"{home}/{chart['name'].text}") for chart in value.items)
                self.charts += filter(None, folders)
                self.problems.append(
                    f"{here.path} uses {name}, which can download charts; "
                    "pipe `kustomize build --enable-helm` into `podfit check -`"
                )
            elif value and name.casefold() not in KNOWN_FIELDS and not name.startswith("helmChart"):
                self.problems.append(f'{here.path} has the unknown field "{name}"')
            elif holds_plugins and name not in _LISTING_FIELDS:
                # A patch could turn a plugin's path into a URL.
                self.problems.append(f"{here.path} changes the configs of plugins; list them unchanged")

    def _follow(
        self, reference: Reference, folder: str, way: tuple[str, ...], start: int, holds_plugins: bool
    ) -> None:
        if reference.is_inline and not reference.is_url:
            if reference.use == "plugin":
                self._add_plugins([d.root for d in embedded_documents(reference.node)], way, start, "")
            return
        path, inner = self.kustomization_index.target(folder, reference)
        if inner and reference.use in ("resource", "component", "plugin"):
            shares_objects = holds_plugins or reference.use == "component"
            self._visit(inner, way, start if shares_objects else len(self.bases), holds_plugins)
        elif path is None:
            self._miss(reference, folder)
        elif holds_plugins:
            configs = [
                document.root for document in documents(path, self.kustomization_index.layout.text(path))
            ]
            self._add_plugins(configs, way, start, path)
        elif reference.use == "resource":
            self.bases.append(path)
        else:
            (self.patch_files if reference.use == "patch" else self.data_files).add(path)

    def _add_plugins(self, configs: list[Node], way: tuple[str, ...], start: int, path: str) -> None:
        # A plugin's paths count from the kustomization that uses it, not from one that only lists it.
        users = (self.kustomizations[one] for one in reversed(way))
        user = next((one for one in users if not one.root.entries.keys() <= _LISTING_FIELDS), self.top)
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
            self.layers.append(Layer(config, user.folder, range(start, len(self.bases)), is_plugin=True))
            for reference in plugin_references(config):
                self._follow(reference, user.folder, way, start, holds_plugins=False)

    def _miss(self, reference: Reference, folder: str) -> None:
        span = reference.node.span
        start = f"{span.path}:{span.line} names {reference.written.strip()}"
        path = joined(folder, reference.written)
        if reference.is_url:
            self.remotes.append(reference.node.value)
            self.problems.append(
                f"{start}, which is remote; vendor it (`kustomize localize`), "
                "or pipe `kustomize build` into `podfit check -`"
            )
        elif path is None or self.kustomization_index.layout.real(path) is None:
            self.problems.append(f"{start}, which is outside the project; put podfit.yaml above both")
        elif self.kustomization_index.layout.folder(path) is not None:
            self.problems.append(f"{start}, a folder with no kustomization.yaml")
        elif reference.use != "secret":  # often kept out of git, and of no account to a pod
            self.problems.append(f"{start}, which does not exist")
