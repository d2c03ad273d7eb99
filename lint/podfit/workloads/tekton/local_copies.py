"""Local copies of what remote resolvers fetch, as `tekton.resolvers` maps them."""

import posixpath
from collections.abc import Mapping

from podfit.syntax.resource import Resource
from podfit.workloads.context import Context


def local_copy(
    context: Context, resolver: str, params: Mapping[str, str], kind: str
) -> Resource | str | None:
    """The copy, or why the first matching row holds none. None if no row matches."""
    for row in context.cluster.tekton.settings["resolvers"].items:
        wanted = row["params"].entries.items()
        if row["resolver"].text == resolver and all(params.get(key) == value.text for key, value in wanted):
            path = posixpath.normpath(row["path"].text)
            found = _at(context, path, params, kind)
            return found or f"tekton.resolvers maps this {kind} to {path}, which holds no single match for it"
    return None


def in_file(context: Context, path: str, kind: str, name: str) -> Resource | None:
    """The file's object of that kind and name; with no name, its first of that kind."""
    for resource in context.files.contents(posixpath.normpath(path)).resources:
        if resource.group == "tekton.dev" and resource.kind == kind and name in ("", resource.name):
            return resource
    return None


def _at(context: Context, path: str, params: Mapping[str, str], kind: str) -> Resource | None:
    name, version = params.get("name", ""), params.get("version", "")
    files = context.once(_folders).get(path)
    if not files:
        return in_file(context, path, kind, name) or in_file(context, path, kind, "")
    if params.get("pathInRepo"):
        wanted = posixpath.normpath(f"{path}/{params['pathInRepo']}")
        return in_file(context, wanted, kind, "") if wanted in files else None
    if params.get("url"):
        # The longest tail of the URL that is a file in the folder.
        tails = [file for file in files if params["url"].endswith("/" + file.removeprefix(f"{path}/"))]
        return in_file(context, max(tails, key=len), kind, "") if tails else None
    candidates = (file for file in files if name and name in context.files.text(file))
    found = [resource for file in candidates if (resource := in_file(context, file, kind, name))]
    found = [resource for resource in found if _may_be_version(resource, version)]
    return found[0] if len(found) == 1 else None


def _may_be_version(resource: Resource, version: str) -> bool:
    label = resource.node["metadata"]["labels"]["app.kubernetes.io/version"].text
    # Artifact Hub writes a catalog's 0.9 as 0.9.0.
    return not (version and label) or version in (label, f"{label}.0")


def _folders(context: Context) -> dict[str, list[str]]:
    """The manifests under each mapped folder. `exclude` does not hide them: copies are often excluded."""
    folders = {}
    for row in context.cluster.tekton.settings["resolvers"].items:
        path = posixpath.normpath(row["path"].text)
        folders[path] = context.files.manifests_below(path)
    return folders
