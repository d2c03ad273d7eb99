"""Reads what a GitRepository, an OCIRepository or a HelmRepository asks source-controller to fetch."""

from podfit.model.source import Selector, Source, chart_at, source_at
from podfit.render.remote import is_unfilled
from podfit.syntax.resource import Resource
from podfit.syntax.tree import Node

# The first of these fields that `ref` has decides. The last entry holds if it has none.
_REFS: dict[str, tuple[dict[str, Selector], tuple[Selector, str]]] = {
    "GitRepository": (
        {"commit": "commit", "name": "revision", "semver": "version", "tag": "tag", "branch": "branch"},
        ("branch", "master"),
    ),
    "OCIRepository": ({"digest": "digest", "semver": "version", "tag": "tag"}, ("tag", "latest")),
}


def kind_of(reference: Node) -> str:
    return reference["kind"].text or "GitRepository"


def title_of(reference: Node) -> str:
    return f"{kind_of(reference)}/{reference['name'].text}"


def identity_of(reference: Node, user: Resource) -> tuple[str, str, str]:
    """Return the kind, the name and the namespace of the object that a reference names."""
    return kind_of(reference), reference["name"].text, reference["namespace"].text or user.namespace


def source_of(repository: Resource, chart: Node | None = None) -> Source:
    """A HelmRepository is a source only together with the spec of a chart."""
    spec = repository.node["spec"]
    url, ref = spec["url"].text, spec["ref"]
    if chart is not None:
        return chart_at(url, chart["chart"].text, chart["version"].text)
    fields, default = _REFS[repository.kind]
    by, constraint = next(((by, ref[key].text) for key, by in fields.items() if ref[key].text), default)
    if repository.kind == "GitRepository":
        return source_at("git", url, by, constraint)
    tag_filter = ref["semverFilter"].text if by == "version" else ""
    media_type = spec["layerSelector"]["mediaType"].text
    return source_at("oci", url, by, constraint, tag_filter=tag_filter, media_type=media_type)


def has_variable(source: Source) -> bool:
    # A filter is a regular expression, in which "$" and braces are at home.
    return is_unfilled(str(source)) or "${" in source.tag_filter + source.media_type
