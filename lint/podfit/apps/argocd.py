"""What an Argo CD Application or ApplicationSet deploys."""

import posixpath
import re
from collections.abc import Iterator, Mapping
from fnmatch import fnmatchcase

from podfit.model.span import Label, has_placeholder
from podfit.render.helm.chart import is_chart
from podfit.render.kustomize.overlay import KustomizationIndex
from podfit.render.layout import NotRendered, ProjectPaths, first_document, joined, with_text
from podfit.render.output import scalars
from podfit.render.requests import (
    HelmRequest,
    KustomizeRequest,
    Parameter,
    PlainFolder,
    RenderRequest,
    UnrenderedRequest,
    added_components,
    missing_values,
)
from podfit.syntax.embedded import embedded
from podfit.syntax.resource import Resource
from podfit.syntax.transform import build, map_scalars, merge
from podfit.syntax.tree import Node, Scalar

_TAG = re.compile(r"\{\{-?\s*\.?([\w.-]+)\s*-?\}\}")
_APP_VARIABLE = re.compile(r"\$\{?ARGOCD_APP_(NAME|NAMESPACE)\b\}?")
_IMAGE = re.compile(
    r"(?:(?P<name>[^=]*)=)?(?P<newName>.*?)(?::(?P<newTag>[^:/@]*))?(?:@(?P<digest>.*))?", re.DOTALL
)


def deployments_of(
    resource: Resource, kustomization_index: KustomizationIndex
) -> Iterator[RenderRequest | PlainFolder]:
    if resource.kind == "Application":
        yield from _application(resource.node, resource, kustomization_index)
        return
    spec = resource.node["spec"]
    for generator in spec["generators"].items:
        template = merge(spec["template"], generator["list"]["template"], {})
        for parameters in _parameter_sets(generator, kustomization_index.layout):
            yield from _application(_filled(template, _TAG, parameters), resource, kustomization_index)


def _parameter_sets(generator: Node, layout: ProjectPaths) -> list[dict[str, Node]]:
    """Of a list or of git directories. Under other generators the template's tags stay, as placeholders."""
    elements = generator["list"]["elements"].items
    sets: list[dict[str, Node]] = [{".".join(way): node for way, node in scalars(one)} for one in elements]
    wanted: dict[str, Node] = {}
    for rule in sorted(generator["git"]["directories"].items, key=lambda rule: rule["exclude"].is_true):
        pattern = layout.from_repository(rule["path"].text) or ""
        depth = pattern.count("/") + 1
        for folder in {"/".join(path.split("/")[:depth]) for path in _glob(f"{pattern}/**/*", layout)}:
            wanted[folder] = rule
    for folder, rule in sorted(wanted.items()):
        if not rule["exclude"].is_true:
            name = posixpath.basename(folder)
            texts = {"path": folder, "path.path": folder, "path.basename": name}
            texts["path.basenameNormalized"] = re.sub(r"[^a-z0-9.-]", "-", name.lower())
            sets.append({key: with_text(rule["path"], text) for key, text in texts.items()})
    return sets or [{}]


def _filled(root: Node, pattern: re.Pattern[str], parameters: Mapping[str, Node]) -> Node:
    def fill(node: Scalar) -> Node:
        if (whole := pattern.fullmatch(node.text)) and parameters.get(whole[1]):
            return with_text(parameters[whole[1]], parameters[whole[1]].text)
        text = pattern.sub(
            lambda tag: parameters[tag[1]].text if parameters.get(tag[1]) else tag[0], node.text
        )
        return node if text == node.text else with_text(node, text)

    return map_scalars(root, fill)


def _application(
    root: Node, resource: Resource, kustomization_index: KustomizationIndex
) -> Iterator[RenderRequest | PlainFolder]:
    name, namespace = root["metadata"]["name"], root["spec"]["destination"]["namespace"]
    spec = _filled(root["spec"], _APP_VARIABLE, {"NAME": name, "NAMESPACE": namespace})
    for source in spec["sources"].items or (spec["source"] or spec["sourceHydrator"]["drySource"],):
        if not source or (source["ref"] and not (source["path"] or source["chart"])):
            continue
        by = (source["chart"] or source["path"] or source).label(f"as {resource.title} deploys it")
        folder = kustomization_index.layout.folder(
            kustomization_index.layout.from_repository(source["path"].text)
        )
        if source["chart"] or source["repoURL"].text.startswith("oci://"):
            chart = (source["chart"] or source["repoURL"]).text
            yield UnrenderedRequest.remote(by, resource, f"the chart {chart}")
        elif folder is None and has_placeholder(source["path"].text):
            yield UnrenderedRequest(
                by, f"{resource.title} deploys {source['path'].text}, which only Argo CD can fill in"
            )
        elif folder is None:
            yield UnrenderedRequest.remote(by, resource, source["path"].text)
        else:
            try:
                if resource.node["spec"]["templatePatch"]:
                    raise NotRendered("has a templatePatch, which podfit does not apply")
                known = "" if has_placeholder(namespace.text) else namespace.text
                yield from _local(source, folder, by, name.text, known, kustomization_index)
            except NotRendered as reason:
                yield UnrenderedRequest(by, f"{resource.title} {reason}", folder)


def _local(
    source: Node, folder: str, by: Label, name: str, namespace: str, kustomization_index: KustomizationIndex
) -> Iterator[RenderRequest | PlainFolder]:
    layout = kustomization_index.layout
    candidates = (posixpath.join(folder, f".argocd-source{end}.yaml") for end in ("", f"-{name}"))
    overrides = [path for path in candidates if joined("", path) == path and layout.is_file(path)]
    for path in overrides:
        source = merge(source, first_document(path, layout.text(path)), {})
    if source["plugin"]:
        raise NotRendered("needs a plugin, and podfit runs none; pipe its output into `podfit check -`")
    if source["directory"].entries or not (is_chart(layout, folder) or kustomization_index.at(folder)):
        yield PlainFolder(folder, namespace, source["directory"]["recurse"].is_true)
    elif is_chart(layout, folder) and not source["kustomize"].entries:
        helm = source["helm"]
        yield HelmRequest(
            folder,
            by,
            name=helm["releaseName"].text or name,
            namespace=helm["namespace"].text or namespace,
            values=[*_value_files(helm, folder, layout), *_inline_values(helm)],
            parameters=list(_parameters(helm, folder, layout)),
            flags=list(_flags(helm)),
            sources=overrides,
        )
    elif kustomization := kustomization_index.at(folder):
        changes = _edits(source["kustomize"], kustomization.root, folder, layout)
        yield KustomizeRequest(folder, by, namespace, changes, sources=overrides)


def _located(written: str, folder: str, layout: ProjectPaths) -> str | None:
    if written.startswith("$"):
        return layout.from_repository(written.partition("/")[2])
    return layout.from_repository(written) if written.startswith("/") else joined(folder, written)


def _value_files(helm: Node, folder: str, layout: ProjectPaths) -> Iterator[str]:
    entries = [(item.text, _located(item.text, folder, layout) or "") for item in helm["valueFiles"].items]
    seen = {path for _, path in entries}
    for written, path in entries:
        found = [path] if layout.is_file(path) else _glob(path, layout)
        yield from (one for one in found if one == path or one not in seen)
        seen.update(found)
        unknown = "://" in written or has_placeholder(path)
        if unknown or not (found or helm["ignoreMissingValueFiles"].is_true):
            raise missing_values(written)


def _glob(pattern: str, layout: ProjectPaths) -> list[str]:
    """In Argo CD's order: a folder's own files, then its subfolders'."""

    def fits(parts: list[str], names: list[str]) -> bool:
        if not parts or not names:
            return parts == names
        if parts[0] == "**":
            return any(fits(parts[1:], names[n:]) for n in range(len(names) + 1))
        return fnmatchcase(names[0], parts[0]) and fits(parts[1:], names[1:])

    fixed, *wild = re.split(r"[*?[]", pattern, maxsplit=1)
    paths = layout.under(posixpath.dirname(fixed)) if wild and pattern.count("**") < 4 else []
    found = (path for path in paths if fits(pattern.split("/"), path.split("/")))
    return sorted(found, key=lambda path: (path.split("/")[:-1], path))


def _inline_values(helm: Node) -> list[Node]:
    # valuesObject replaces values; the two are not merged.
    if helm["valuesObject"]:
        return [helm["valuesObject"]]
    values = embedded(helm["values"])
    if values.kind != "mapping" and re.search(r"^\s*[^#\s]", helm["values"].text, re.MULTILINE):
        raise NotRendered("has `values` that are not a YAML mapping")
    return [values] if values.entries else []


def _parameters(helm: Node, folder: str, layout: ProjectPaths) -> Iterator[Parameter]:
    for one in helm["parameters"].items:
        flag = "--set-string" if one["forceString"].is_true else "--set"
        yield Parameter(flag, one["name"].text, one["value"].text, one["value"])
    for one in helm["fileParameters"].items:
        path = _located(one["path"].text, folder, layout)
        if not (path and layout.is_file(path)):
            raise missing_values(one["path"].text)
        yield Parameter("--set-file", one["name"].text, path, one["path"])


def _flags(helm: Node) -> Iterator[str]:
    if helm["kubeVersion"].text:
        yield f"--kube-version={helm['kubeVersion'].text}"
    yield from (f"--api-versions={one.text}" for one in helm["apiVersions"].items)
    if helm["skipTests"].is_true:
        yield "--skip-tests"


def _edits(options: Node, root: Node, folder: str, layout: ProjectPaths) -> dict[str, object]:
    """Argo CD runs `kustomize edit` on the kustomization itself, rather than laying another over it."""
    edits: dict[str, object] = {
        k: options[k] for k in ("namePrefix", "nameSuffix", "namespace") if options[k].text
    }
    components = added_components(options, folder, layout)
    for key, added in (("patches", options["patches"].items), ("components", components)):
        if added:
            edits[key] = [*root[key].items, *added]
    if options["commonAnnotations"].entries:
        edits["commonAnnotations"] = merge(root["commonAnnotations"], options["commonAnnotations"], {})
    if options["commonLabels"].entries:
        labels = {
            "pairs": options["commonLabels"],
            "includeSelectors": not options["labelWithoutSelector"].is_true,
            "includeTemplates": options["labelIncludeTemplates"].is_true,
        }
        edits["labels"] = [*root["labels"].items, build(labels, options["commonLabels"])]
    if options["images"].items:
        images = {one["name"].text: one for one in root["images"].items}
        for one in options["images"].items:
            entry = _image_entry(one, images)
            images[entry["name"].text] = entry
        edits["images"] = list(images.values())
    return edits


def _image_entry(written: Node, existing: Mapping[str, Node]) -> Node:
    """[NAME=]IMAGE[:TAG][@DIGEST], where `*` keeps what the kustomization has."""
    parts = _IMAGE.fullmatch(written.text)
    assert parts is not None
    fields = parts.groupdict()
    if not fields["name"]:
        fields["name"], fields["newName"] = fields["newName"], None
    old = existing.get(fields["name"], written)
    return build({key: old[key] if text == "*" else text for key, text in fields.items() if text}, written)
