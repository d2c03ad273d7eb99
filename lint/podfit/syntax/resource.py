"""Kubernetes objects, and what a file holds of them."""

import re
from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

from podfit.model.errors import InputError
from podfit.model.observation import Observation, Skipped, Unparsable
from podfit.model.record import Record, field
from podfit.model.span import Label
from podfit.syntax.parse import parse_documents
from podfit.syntax.templates import is_template, is_ytt, unquoted_argo_tag
from podfit.syntax.text import TextFile
from podfit.syntax.tree import Node, Source

# Only an "object" is judged. A "base" belongs to a kustomization that was not built; a "patch" is partial.
Role = Literal["object", "base", "patch"]

_API_VERSION = re.compile(r"""apiVersion["']?\s*+:""")
_KIND = re.compile(r"""kind["']?\s*+:""")
# As a key: not in a comment or a string, and not Azure's, whose versions are dates or expressions.
_API_VERSION_KEY = re.compile(
    r"""(?:^\ufeff?|[\r\n{,])[ \t-]*+(["']?)apiVersion\1\s*+:(?!\s*+["']?(?:\d{4}-|\[\w+\())"""
)
_KIND_NAME = re.compile(r"[A-Z][A-Za-z0-9-]*")
_CRD = re.compile(r"kind: CustomResourceDefinition\s")
_NOT_A_MANIFEST = "not a Kubernetes manifest"


class NotAManifestError(InputError):
    """A file is too large to read, and holds no Kubernetes object. A check skips it."""


class Resource(Record, eq=False, order=False):
    node: Node
    group: str
    version: str
    kind: str
    # The file that it is written in; for a rendered object, its template or its base's file.
    path: str
    # The files that a finding about it may point into.
    owner_files: frozenset[str]
    role: Role = "object"
    # For an object inside another, or a rendered one: the way to it, outermost first.
    trail: tuple[Label, ...] = ()
    # Where it goes if it names none, as given by a Helm release or an Argo CD Application.
    default_namespace: str = ""

    @property
    def name_node(self) -> Node:
        metadata = self.node["metadata"]
        return metadata["name"] or metadata["generateName"] or self.node["kind"]

    @property
    def name(self) -> str:
        metadata = self.node["metadata"]
        return metadata["name"].text or metadata["generateName"].text

    @property
    def namespace(self) -> str:
        return self.node["metadata"]["namespace"].text or self.default_namespace

    @property
    def title(self) -> str:
        return f"{self.kind}/{self.name}" if self.name else self.kind


class Contents(Struct):
    """What a file or a render holds."""

    resources: list[Resource] = field(default_factory=list)
    observations: list[Observation] = field(default_factory=list)


def resources_in(root: Node, path: str, owner_files: frozenset[str]) -> Iterator[Resource]:
    """The object at `root`, or those in a List or a JSON array."""
    pending = [(item, "", "") for item in reversed(root.items or (root,))]
    while pending:
        node, list_api_version, list_kind = pending.pop()
        # The API server leaves both out of the items of a typed list, such as a PodList.
        api_version, kind = node["apiVersion"].text or list_api_version, node["kind"].text or list_kind
        if kind.endswith("List") and "items" in node:
            pending += ((item, api_version, kind[:-4]) for item in reversed(node["items"].items))
        elif api_version and kind:
            group, _, version = api_version.rpartition("/")
            yield Resource(node, group, version, kind, path, owner_files)


def looks_like_manifest(text: str) -> bool:
    return _API_VERSION.search(text) is not None and _KIND.search(text) is not None


def is_crd(text: str, start: int, end: int) -> bool:
    """CRDs are most of the bytes in many repositories, and can neither hold nor affect a pod."""
    return bool(_CRD.match(text, text.rfind("\nkind:", start, end) + 1 or start))


def read_manifests(file: TextFile, source: Source | None = None) -> Contents:
    """The objects in a file. `source` stands in for it where the text is not what the user wrote."""
    contents, text, owner_files = Contents(), file.text, frozenset((file.path,))
    if not looks_like_manifest(text):
        return Contents(observations=[Skipped(file.path, _NOT_A_MANIFEST)])
    if is_ytt(text):
        return Contents(observations=[Skipped(file.path, "a template")])
    source = source or file
    has_definitions = has_templates = has_untyped = False

    def wanted(start: int, end: int) -> bool:
        nonlocal has_definitions
        is_left_out = is_crd(text, start, end)
        has_definitions |= is_left_out
        return not is_left_out

    for document in parse_documents(text, source, wanted):
        if is_template(document, text):
            has_templates = True
        elif error := document.error or unquoted_argo_tag(document, text):
            contents.observations.append(Unparsable(source.span(error.offset, error.offset), error.reason))
        else:
            has_untyped |= _is_untyped(document.root)
            contents.resources += resources_in(document.root, file.path, owner_files)
    if contents.observations and not (contents.resources or _API_VERSION_KEY.search(text)):
        contents.observations.clear()
    if has_templates:
        contents.observations.append(Skipped(file.path, "a template"))
    elif not (contents.resources or contents.observations or has_definitions):
        contents.observations.append(Skipped(file.path, _NOT_A_MANIFEST))
    elif has_untyped:
        contents.observations.append(Skipped(file.path, "a document with no valid apiVersion or kind"))
    return contents


def _is_untyped(root: Node) -> bool:
    """Meant as an object, but not one that a front end could know: `kind: deployment`."""
    is_typed = root["apiVersion"].text and _KIND_NAME.fullmatch(root["kind"].text)
    return not is_typed and ("apiVersion" in root or "kind" in root)
