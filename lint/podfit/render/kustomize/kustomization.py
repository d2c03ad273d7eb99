"""What one kustomization file names. Every field from which kustomize loads something is listed here."""

import posixpath
import re
from collections.abc import Iterator, Mapping
from functools import cached_property, lru_cache
from typing import Literal

from podfit.files.names import KUSTOMIZATION_NAMES
from podfit.model.record import Record
from podfit.render.layout import ProjectPaths, documents, select, with_text
from podfit.syntax.parse import Document
from podfit.syntax.text import TextFile
from podfit.syntax.tree import Map, Node

KUSTOMIZE_GROUP = "kustomize.config.k8s.io"

ReferenceRole = Literal["resource", "component", "patch", "plugin", "data", "secret"]

_GENERATOR_FIELDS = ("files.*", "envs.*", "env")
# In the order in which kustomize applies them.
_FIELDS: Mapping[str, ReferenceRole] = {
    "resources.*": "resource",
    "bases.*": "resource",
    "generators.*": "plugin",
    "components.*": "component",
    "patchesStrategicMerge.*": "patch",
    "patches.*": "patch",
    "patches.*.path": "patch",
    "patchesJson6902.*.path": "patch",
    "transformers.*": "plugin",
    "validators.*": "plugin",
    "replacements.*.path": "data",
    "crds.*": "data",
    "configurations.*": "data",
    "openapi.path": "data",
    **{f"configMapGenerator.*.{field}": "data" for field in _GENERATOR_FIELDS},
    **{f"secretGenerator.*.{field}": "secret" for field in _GENERATOR_FIELDS},
}
_PLUGIN_FIELDS: Mapping[str, ReferenceRole] = {
    "path": "patch",
    "paths.*": "patch",
    "targetFilePath": "data",
    "replacements.*.path": "data",
    **dict.fromkeys(_GENERATOR_FIELDS, "data"),
}
_MAY_BE_INLINE = ("patchesStrategicMerge.*", "paths.*", "generators.*", "transformers.*", "validators.*")
_LOADS_NOTHING = (
    "apiVersion kind metadata namePrefix nameSuffix namespace commonLabels labels commonAnnotations images "
    "imageTags replicas vars sortOptions generatorOptions buildMetadata helmGlobals"
)
# A field outside this set may be one that a later kustomize loads from a URL.
KNOWN_FIELDS = frozenset(name.partition(".")[0].casefold() for name in (*_FIELDS, *_LOADS_NOTHING.split()))
_URL = re.compile(r"(?:git::)?(?:[a-z][a-z0-9+.-]*://|[a-z][\w-]*@|github\.com[/:])", re.IGNORECASE)
_WORD = re.compile(r"[\w./-]+")


class Reference(Record):
    node: Node
    use: ReferenceRole
    # A generator's file may be written KEY=PATH.
    key: str
    written: str
    is_inline: bool = False

    @property
    def is_url(self) -> bool:
        return _URL.match(self.written) is not None


class Kustomization(Record, eq=False, order=False, dict=True):
    path: str
    root: Node
    references: tuple[Reference, ...]
    # The document that does not parse, if any.
    broken: Document | None = None

    @cached_property
    def folder(self) -> str:
        return posixpath.dirname(self.path)

    @property
    def is_component(self) -> bool:
        return self.root["kind"].text == "Component"

    @classmethod
    def of(cls, path: str, root: Node) -> "Kustomization":
        return cls(path, root, tuple(_references(root, _FIELDS)))


def kustomization_in(layout: ProjectPaths, folder: str) -> Kustomization | None:
    for name in KUSTOMIZATION_NAMES:
        path = posixpath.join(folder, name)
        if layout.is_file(path) and (found := _parse(path, layout.text(path))):
            return found
    return None


def plugin_references(config: Node) -> Iterator[Reference]:
    return _references(config, _PLUGIN_FIELDS)


@lru_cache(maxsize=4096)
def _parse(path: str, text: str) -> Kustomization | None:
    found, file = documents(path, text), TextFile(path, text)
    root = found[0].root if found else Map(file, 0, 0, {}, {})
    if found and found[0].error:
        # While it is being edited, its bases and patches must not be taken for finished objects.
        words = (word for word in _WORD.findall(text) if word.strip("./"))
        guesses = tuple(Reference(with_text(root, word), "resource", "", word) for word in words)
        return Kustomization(path, root, guesses, found[0])
    # Flux's own Kustomization is often kept under this name too.
    group, slash, _ = root["apiVersion"].text.partition("/")
    return None if slash and group != KUSTOMIZE_GROUP else Kustomization.of(path, root)


def _references(root: Node, fields: Mapping[str, ReferenceRole]) -> Iterator[Reference]:
    for pattern, use in fields.items():
        for node in select(root, pattern):
            if text := node.text:
                key, equals, rest = text.partition("=")
                if equals and pattern.endswith("files.*"):
                    yield Reference(node, use, f"{key}=", rest)
                else:
                    inline = pattern in _MAY_BE_INLINE and ("\n" in text or text.startswith("{"))
                    yield Reference(node, use, "", text, inline)
