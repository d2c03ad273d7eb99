"""Reads what an Argo CD Application or ApplicationSet deploys."""

import posixpath
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import TypeVar

from podfit.apps.common import added_components, deployed_by, missing_values, not_in_project, split_chart_url
from podfit.apps.deployment import Deployment, Scope
from podfit.files.names import is_manifest_name
from podfit.model.record import Record, replace
from podfit.model.span import Label, has_placeholder
from podfit.render.helm.chart import is_chart
from podfit.render.image_names import split_image
from podfit.render.kustomize.overlay import KustomizationIndex
from podfit.render.layout import ProjectPaths, first_document, joined, with_text
from podfit.render.output import scalars
from podfit.render.requests import (
    FilesRequest,
    HelmRequest,
    KustomizeRequest,
    Parameter,
    ReleaseSettings,
    RemoteChartRequest,
    RenderRequest,
    UnrenderedRequest,
)
from podfit.syntax.embedded import embedded
from podfit.syntax.resource import Resource
from podfit.syntax.transform import build, map_scalars, merge
from podfit.syntax.tree import Node, Scalar

_Release = TypeVar("_Release", bound=ReleaseSettings)

_GENERATOR_TAG = re.compile(r"\{\{-?\s*\.?([\w.-]+)\s*-?\}\}")
_APP_VARIABLE = re.compile(r"\$\{?ARGOCD_APP_(NAME|NAMESPACE)\b\}?")
_TEMPLATE_PATCH_PROBLEM = "has a templatePatch, which podfit does not apply"
_PLUGIN_PROBLEM = "needs a plugin, and podfit runs none; pipe its output into `podfit check -`"
# Each `**` of a glob multiplies the ways in which a path can match.
_MAX_DOUBLE_STARS = 3


class _ApplicationTemplate(Record):
    """Holds an Application as it is written. In an ApplicationSet, the generator fills it in."""

    root: Node
    generator: Node | None


class _ApplicationSource(Record):
    """Holds one source of one Application, with the variables and the generator's parameters filled in."""

    deployer: Resource
    node: Node
    app_name: str
    # This is empty if the destination's namespace is not known.
    namespace: str

    @property
    def by(self) -> Label:
        return deployed_by(self.deployer, self.node["chart"] or self.node["path"] or self.node)

    @property
    def has_template_patch(self) -> bool:
        return bool(self.deployer.node["spec"]["templatePatch"])


def deployments_of(deployer: Resource, scope: Scope) -> Iterator[Deployment]:
    """Yield what each source of an Application, or of a set's Applications, deploys."""
    for source in _sources(deployer, _templates(deployer), scope.paths):
        yield Deployment(source.app_name, _request(source, scope.kustomizations))


def _request(source: _ApplicationSource, kustomizations: KustomizationIndex) -> RenderRequest:
    paths, deployer, written = kustomizations.paths, source.deployer, source.node["path"].text
    if _is_remote_chart(source.node):
        chart = (source.node["chart"] or source.node["repoURL"]).text
        return not_in_project(source.by, deployer, f"the chart {chart}")
    if (folder := paths.folder(paths.from_repository(written))) is not None:
        return _local_request(source, folder, kustomizations)
    if has_placeholder(written):
        reason = f"{deployer.title} deploys {written}, which only Argo CD can fill in"
        return UnrenderedRequest(source.by, reason, "variable")
    return not_in_project(source.by, deployer, written)


def remote_charts_of(deployer: Resource, chart: str, paths: ProjectPaths) -> Iterator[RemoteChartRequest]:
    """Yield each release of the remote chart with this name. Values of other charts are not read."""
    # Filling in a template may list folders, and the answer would then depend on every file in them.
    templates = [template for template in _templates(deployer) if _may_name_remote_chart(template.root)]
    for source in _sources(deployer, templates, paths):
        if not _is_remote_chart(source.node):
            continue
        url = "/".join(filter(None, (source.node["repoURL"].text.rstrip("/"), source.node["chart"].text)))
        repository, name = split_chart_url(url)
        if name == chart:
            request = RemoteChartRequest(name, repository, source.node["targetRevision"])
            request, problems = _with_settings(request, source, None, paths)
            if source.has_template_patch:
                problems.append(_TEMPLATE_PATCH_PROBLEM)
            yield replace(request, problems=problems)


def _templates(deployer: Resource) -> list[_ApplicationTemplate]:
    if deployer.kind == "Application":
        return [_ApplicationTemplate(deployer.node, generator=None)]
    spec = deployer.node["spec"]
    return [
        _ApplicationTemplate(merge(spec["template"], generator["list"]["template"], {}), generator)
        for generator in spec["generators"].items
    ]


def _source_nodes(spec: Node) -> Sequence[Node]:
    return spec["sources"].items or (spec["source"] or spec["sourceHydrator"]["drySource"],)


def _is_remote_chart(source: Node) -> bool:
    return bool(source["chart"]) or source["repoURL"].text.startswith("oci://")


def _may_name_remote_chart(template: Node) -> bool:
    sources = _source_nodes(template["spec"])
    return any(_is_remote_chart(source) or source["repoURL"].text.startswith("{{") for source in sources)


def _sources(
    deployer: Resource, templates: Iterable[_ApplicationTemplate], paths: ProjectPaths
) -> Iterator[_ApplicationSource]:
    for application in (root for template in templates for root in _applications(template, paths)):
        name, namespace = application["metadata"]["name"], application["spec"]["destination"]["namespace"]
        spec = _filled(application["spec"], _APP_VARIABLE, {"NAME": name, "NAMESPACE": namespace})
        known_namespace = "" if has_placeholder(namespace.text) else namespace.text
        for node in _source_nodes(spec):
            only_lends_files = node["ref"] and not (node["path"] or node["chart"])
            if node and not only_lends_files:
                yield _ApplicationSource(deployer, node, name.text, known_namespace)


def _applications(template: _ApplicationTemplate, paths: ProjectPaths) -> list[Node]:
    if template.generator is None:
        return [template.root]
    parameter_sets = [
        *_list_parameters(template.generator),
        *_directory_parameters(template.generator, paths),
    ]
    # Other generators are not evaluated, so the template's tags stay in it as placeholders.
    return [_filled(template.root, _GENERATOR_TAG, parameters) for parameters in parameter_sets or [{}]]


def _list_parameters(generator: Node) -> Iterator[dict[str, Node]]:
    for element in generator["list"]["elements"].items:
        yield {".".join(keys): value for keys, value in scalars(element)}


def _directory_parameters(generator: Node, paths: ProjectPaths) -> Iterator[dict[str, Node]]:
    rules_by_folder: dict[str, Node] = {}
    # An exclusion wins wherever it stands in the list, so exclusions are applied last.
    for rule in sorted(generator["git"]["directories"].items, key=lambda rule: rule["exclude"].is_true):
        pattern = paths.from_repository(rule["path"].text) or ""
        depth = pattern.count("/") + 1
        for path in _glob(f"{pattern}/**/*", paths):
            rules_by_folder["/".join(path.split("/")[:depth])] = rule
    for folder, rule in sorted(rules_by_folder.items()):
        if not rule["exclude"].is_true:
            name = posixpath.basename(folder)
            texts = {
                "path": folder,
                "path.path": folder,
                "path.basename": name,
                "path.basenameNormalized": re.sub(r"[^a-z0-9.-]", "-", name.lower()),
            }
            yield {key: with_text(rule["path"], text) for key, text in texts.items()}


def _filled(root: Node, tag_pattern: re.Pattern[str], parameters: Mapping[str, Node]) -> Node:
    """Return the tree with its tags filled in. A value that is one whole tag points at the parameter."""

    def text_of(tag: re.Match[str]) -> str:
        return parameters[tag[1]].text if parameters.get(tag[1]) else tag[0]

    def fill(scalar: Scalar) -> Node:
        if (tag := tag_pattern.fullmatch(scalar.text)) and (parameter := parameters.get(tag[1])):
            return with_text(parameter, parameter.text)
        text = tag_pattern.sub(text_of, scalar.text)
        return scalar if text == scalar.text else with_text(scalar, text)

    return map_scalars(root, fill)


def _local_request(
    source: _ApplicationSource, folder: str, kustomizations: KustomizationIndex
) -> RenderRequest:
    paths, by = kustomizations.paths, source.by

    def unrendered(problem: str) -> UnrenderedRequest:
        return UnrenderedRequest(by, f"{source.deployer.title} {problem}", "missing-values", folder)

    if source.has_template_patch:
        return unrendered(_TEMPLATE_PATCH_PROBLEM)
    node, overrides = source.node, _override_files(folder, source.app_name, paths)
    for path in overrides:
        node = merge(node, first_document(path, paths.text(path)), {})
    if node["plugin"]:
        return unrendered(_PLUGIN_PROBLEM)
    if not node["directory"].entries:
        if is_chart(paths, folder) and not node["kustomize"].entries:
            request = HelmRequest(folder, by, sources=overrides)
            request, problems = _with_settings(request, replace(source, node=node), folder, paths)
            return unrendered(problems[0]) if problems else request
        if kustomization := kustomizations.at(folder):
            changes = _kustomization_edits(node["kustomize"], kustomization.root, folder, paths)
            return KustomizeRequest(folder, by, source.namespace, changes=changes, sources=overrides)
    recurses = node["directory"]["recurse"].is_true
    files = [path for path in paths.under(folder) if recurses or posixpath.dirname(path) == folder]
    return FilesRequest(list(filter(is_manifest_name, files)), by, source.namespace)


def _override_files(folder: str, app_name: str, paths: ProjectPaths) -> list[str]:
    names = (".argocd-source.yaml", f".argocd-source-{app_name}.yaml")
    candidates = (posixpath.join(folder, name) for name in names)
    # An Application's name could hold "../".
    return [path for path in candidates if joined("", path) == path and paths.is_file(path)]


def _with_settings(
    request: _Release, source: _ApplicationSource, chart_folder: str | None, paths: ProjectPaths
) -> tuple[_Release, list[str]]:
    """Return the request with the source's `helm` settings, and the problems of what cannot be read.

    `chart_folder` is None for a remote chart.
    """
    helm, problems = source.node["helm"], list[str]()
    request = replace(
        request,
        name=helm["releaseName"].text or source.app_name,
        namespace=helm["namespace"].text or source.namespace,
        values=[*_values_files(helm, chart_folder, paths, problems), *_inline_values(helm, problems)],
        parameters=list(_parameters(helm, chart_folder, paths, problems)),
        flags=list(_flags(helm)),
    )
    return request, problems


def _project_path(written: str, chart_folder: str | None, paths: ProjectPaths) -> str | None:
    """Return where a file that a source names would lie in the project, or None if it lies elsewhere."""
    if written.startswith("$"):
        # "$NAME/PATH" starts at the repository of the source whose `ref` is NAME.
        return paths.from_repository(written.partition("/")[2])
    if chart_folder is None:
        return None
    return paths.from_repository(written) if written.startswith("/") else joined(chart_folder, written)


def _values_files(
    helm: Node, chart_folder: str | None, paths: ProjectPaths, problems: list[str]
) -> Iterator[str]:
    entries = [
        (item.text, _project_path(item.text, chart_folder, paths) or "") for item in helm["valueFiles"].items
    ]
    # A glob leaves out the files that are listed by name, and those that an earlier glob matched.
    taken = {path for _, path in entries}
    for written, path in entries:
        if paths.is_file(path):
            matches = [path]
            yield path
        else:
            matches = _glob(path, paths)
            yield from (match for match in matches if match == path or match not in taken)
        taken.update(matches)
        is_in_remote_chart = chart_folder is None and not written.startswith("$")
        may_exist_elsewhere = is_in_remote_chart or "://" in written or has_placeholder(path)
        if may_exist_elsewhere or not (matches or helm["ignoreMissingValueFiles"].is_true):
            problems.append(missing_values(written))


def _glob(pattern: str, paths: ProjectPaths) -> list[str]:
    """Return the matching files in Argo CD's order, which puts a folder's files before its subfolders'."""
    fixed_start, *rest = re.split(r"[*?[]", pattern, maxsplit=1)
    if not rest or pattern.count("**") > _MAX_DOUBLE_STARS:
        return []
    candidates = paths.under(posixpath.dirname(fixed_start))
    matches = (path for path in candidates if _matches_glob(pattern.split("/"), path.split("/")))
    return sorted(matches, key=lambda path: (path.split("/")[:-1], path))


def _matches_glob(patterns: list[str], names: list[str]) -> bool:
    if not patterns or not names:
        return patterns == names
    if patterns[0] == "**":
        return any(_matches_glob(patterns[1:], names[skipped:]) for skipped in range(len(names) + 1))
    return fnmatchcase(names[0], patterns[0]) and _matches_glob(patterns[1:], names[1:])


def _inline_values(helm: Node, problems: list[str]) -> list[Node]:
    # valuesObject replaces values; the two are not merged.
    if helm["valuesObject"]:
        return [helm["valuesObject"]]
    values = embedded(helm["values"])
    if values.kind != "mapping" and re.search(r"^\s*[^#\s]", helm["values"].text, re.MULTILINE):
        problems.append("has `values` that are not a YAML mapping")
    return [values] if values.entries else []


def _parameters(
    helm: Node, chart_folder: str | None, paths: ProjectPaths, problems: list[str]
) -> Iterator[Parameter]:
    for entry in helm["parameters"].items:
        yield Parameter(
            flag="--set-string" if entry["forceString"].is_true else "--set",
            name=entry["name"].text,
            text=entry["value"].text,
            name_node=entry["name"],
            value_node=entry["value"],
        )
    for entry in helm["fileParameters"].items:
        path = _project_path(entry["path"].text, chart_folder, paths)
        if path and paths.is_file(path):
            yield Parameter(
                "--set-file", entry["name"].text, path, name_node=entry["name"], value_node=entry["path"]
            )
        else:
            problems.append(missing_values(entry["path"].text))


def _flags(helm: Node) -> Iterator[str]:
    if helm["kubeVersion"].text:
        yield f"--kube-version={helm['kubeVersion'].text}"
    for api_version in helm["apiVersions"].items:
        yield f"--api-versions={api_version.text}"
    if helm["skipTests"].is_true:
        yield "--skip-tests"


def _kustomization_edits(options: Node, root: Node, folder: str, paths: ProjectPaths) -> dict[str, object]:
    """Return the edited fields. Argo CD edits the kustomization itself, and lays no overlay over it."""
    edits: dict[str, object] = {
        key: options[key] for key in ("namePrefix", "nameSuffix", "namespace") if options[key].text
    }
    if options["patches"].items:
        edits["patches"] = [*root["patches"].items, *options["patches"].items]
    if components := added_components(options, folder, paths):
        edits["components"] = [*root["components"].items, *components]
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
        images = {entry["name"].text: entry for entry in root["images"].items}
        for override in options["images"].items:
            entry = _image_entry(override, images)
            images[entry["name"].text] = entry
        edits["images"] = list(images.values())
    return edits


def _image_entry(override: Node, entries: Mapping[str, Node]) -> Node:
    """Turn `[NAME=]IMAGE[:TAG][@DIGEST]` into an entry of `images`. A `*` keeps what the old entry has."""
    name, equals, new_image = override.text.partition("=")
    if not equals:
        name, new_image = "", override.text
    image = split_image(new_image)
    fields = {
        "name": name or image.name,
        "newName": image.name if name else None,
        "newTag": image.tag,
        "digest": image.digest,
    }
    old_entry = entries.get(name or image.name, override)
    entry = {key: old_entry[key] if text == "*" else text for key, text in fields.items() if text}
    return build(entry, override)
