"""Finds the definition that a `taskRef`, a `pipelineRef` or a step's `ref` refers to.

A reference is a plain name, a resolver with parameters, or a name that Pipelines-as-Code resolves. podfit
fetches nothing, so it finds a remote definition only if `tekton.resolvers` maps it to a local copy.
"""

import posixpath
import re
from collections.abc import Generator, Iterator, Mapping

from podfit.model.observation import Unresolved
from podfit.model.record import Record, replace
from podfit.model.span import has_placeholder
from podfit.project.units import FileUnit
from podfit.syntax.resource import Resource
from podfit.syntax.transform import build, updated
from podfit.syntax.tree import Node
from podfit.workloads.context import Context
from podfit.workloads.tekton.context import TektonContext, TektonDefinition
from podfit.workloads.tekton.variables import Values, VariableScope

_GROUP = "tekton.dev"
_AS_CODE_ANNOTATION = re.compile(r"pipelinesascode\.tekton\.dev/(task|pipeline)(?:-\d+)?")


class _NotFound(Record):
    reason: str


def is_custom_task(pipeline_task: Node) -> bool:
    """Whether another controller runs the task. A kind with an apiVersion says so, even the kind Task."""
    target = pipeline_task["taskRef"] or pipeline_task["taskSpec"]
    return bool(target["apiVersion"].text and target["kind"].text)


def find_definition(
    caller: Node, kind: str, scope: VariableScope, context: TektonContext
) -> Generator[Unresolved, None, TektonDefinition]:
    """Return the Task or Pipeline that `caller`, a run's spec or a pipeline task, embeds or refers to.

    If there is none, yield the reason and return a definition whose spec is null.
    """
    spec_key, ref_key = f"{kind.lower()}Spec", f"{kind.lower()}Ref"
    spec = caller[spec_key]
    if spec:
        return TektonDefinition(spec, spec["metadata"], context, is_embedded=True)
    if not caller[ref_key]:
        yield context.unresolved(caller.head.span, f"there is neither a {ref_key} nor a {spec_key}")
        return TektonDefinition(spec, spec["metadata"], context)
    return (yield from follow_reference(caller[ref_key], kind, scope, context))


def follow_reference(
    ref: Node, kind: str, scope: VariableScope, context: TektonContext
) -> Generator[Unresolved, None, TektonDefinition]:
    """Return the definition that `ref` refers to, or yield the reason and return one whose spec is null."""
    anchor = ref["name"] or ref["resolver"] or ref
    target = _find_target(ref, kind, scope, context)
    if isinstance(target, _NotFound):
        yield context.unresolved(anchor.head.span, target.reason)
        null = build(None, anchor)
        message = f"refers to a {kind} that podfit cannot see"
        return TektonDefinition(null, null, context.through(anchor, message))
    target_context = context.through(anchor, f'refers to {target.kind} "{target.name}"', target)
    return TektonDefinition(target.node["spec"], target.node["metadata"], target_context)


def _find_target(ref: Node, kind: str, scope: VariableScope, context: TektonContext) -> Resource | _NotFound:
    tekton = context.tekton
    name = scope.fill(ref["name"])
    resolver = scope.fill(ref["resolver"]).text or ("" if name else tekton.default_resolver)
    if ref["bundle"]:
        return _by_resolver("bundles", {"bundle": scope.fill(ref["bundle"]), "name": name}, kind, context)
    if resolver:
        # The first releases with resolvers had `resource` in place of `params`.
        params = scope.fill_params(ref["params"] or ref["resource"])
        return _by_resolver(resolver, {"name": name, **params}, kind, context)
    if ref["kind"].text == "ClusterTask":
        if tekton.version and not tekton.has("cluster-tasks"):
            return _NotFound(f"{tekton.title} has no ClusterTasks")
        return _by_name("ClusterTask", name, context.current, context)
    return _by_pipelines_as_code(kind, name.text, context) or _by_name(kind, name, context.current, context)


def _by_name(kind: str, name: Node, referrer: Resource, context: TektonContext) -> Resource | _NotFound:
    project, owner = context.project, context.owner
    if referrer is not owner and not referrer.namespace:
        referrer = replace(referrer, default_namespace=owner.namespace)
    target = project.resolve(_GROUP, [kind], name, referrer)
    if isinstance(target, Unresolved) and referrer.path not in owner.owner_files and not referrer.trail:
        # The referrer's own file decides between equally near definitions. It may also be a local copy,
        # which the index does not cover.
        referrers_file = replace(project, unit=FileUnit(project.files, referrer.path))
        target = referrers_file.resolve(_GROUP, [kind], name, referrer)
    return _NotFound(target.reason) if isinstance(target, Unresolved) else target


def _by_resolver(resolver: str, params: Values, kind: str, context: TektonContext) -> Resource | _NotFound:
    param_texts = {name: value.text for name, value in params.items() if value}
    if local_copy := _local_copy(context.project, resolver, param_texts, kind):
        return local_copy
    if resolver != "cluster":
        return _NotFound(
            f"this {kind} comes from the {resolver} resolver; tekton.resolvers can name a local copy"
        )
    referrer, namespace = context.current, param_texts.get("namespace", "")
    if has_placeholder(namespace):
        return _NotFound(f"the namespace of this {kind} is only known at run time")
    if namespace:
        referrer = replace(referrer, node=updated(referrer.node, {"metadata": {"namespace": namespace}}))
    return _by_name(kind, params["name"], referrer, context)


def _by_pipelines_as_code(kind: str, name: str, context: TektonContext) -> Resource | _NotFound | None:
    """Return what Pipelines-as-Code would embed for this name, or None if no annotation offers it."""
    for location in _as_code_locations(kind, context):
        if location.startswith(("http://", "https://")):
            target = _as_code_url(location, kind, name, context.project)
        elif "://" not in location and ("/" in location or location.endswith((".yaml", ".yml"))):
            target = _as_code_file(location, kind, name, context)
        else:
            target = _as_code_hub_entry(location, kind, name, context.project)
        if target:
            return target
    return None


def _as_code_locations(kind: str, context: TektonContext) -> Iterator[str]:
    """Yield the URLs, paths and hub entries that Pipelines-as-Code annotations list for this kind."""
    for resource in dict.fromkeys((context.owner, context.current)):
        for key, value in resource.node["metadata"]["annotations"].entries.items():
            if (match := _AS_CODE_ANNOTATION.fullmatch(key)) and match[1] == kind.lower():
                yield from (location.strip() for location in value.text.strip().strip("[]").split(","))


def _as_code_url(url: str, kind: str, name: str, project: Context) -> Resource | _NotFound | None:
    local_copy = _local_copy(project, "http", {"url": url}, kind)
    if isinstance(local_copy, Resource):
        return local_copy if local_copy.name == name else None
    # A URL does not say which name it defines, but its file is usually named after the definition.
    if posixpath.splitext(posixpath.basename(url))[0] == name:
        return local_copy or _fetched_by_as_code(kind, name, url)
    return None


def _as_code_file(path: str, kind: str, name: str, context: TektonContext) -> Resource | None:
    # The path starts at the root of the repository, which is the folder that holds .tekton/.
    repository = f"/{context.owner.path}".rpartition("/.tekton/")[0].lstrip("/")
    definition = _definition_in_file(context.project, posixpath.join(repository, path), kind, name)
    return definition if definition and definition.name == name else None


def _as_code_hub_entry(entry: str, kind: str, name: str, project: Context) -> Resource | _NotFound | None:
    """Resolve an entry of the form `[CATALOG://]NAME[:VERSION]`."""
    catalog, _, name_and_version = entry.rpartition("://")
    entry_name, _, version = name_and_version.partition(":")
    if entry_name != name:
        return None
    params = {"catalog": catalog, "name": name, "version": version, "kind": kind.lower()}
    return _local_copy(project, "hub", params, kind) or _fetched_by_as_code(kind, name, "a hub")


def _fetched_by_as_code(kind: str, name: str, origin: str) -> _NotFound:
    return _NotFound(
        f'Pipelines-as-Code fetches {kind} "{name}" from {origin}; tekton.resolvers can name a local copy'
    )


def _local_copy(
    project: Context, resolver: str, params: Mapping[str, str], kind: str
) -> Resource | _NotFound | None:
    """Look where the first matching row of `tekton.resolvers` points. Return None if no row matches."""
    for copy in project.cluster.tekton.resolvers:
        if copy.resolver == resolver and all(params.get(key) == value for key, value in copy.params.items()):
            return _definition_at(project, copy.path, params, kind) or _NotFound(
                f"tekton.resolvers maps this {kind} to {copy.path}, which holds no single match for it"
            )
    return None


def _definition_at(project: Context, path: str, params: Mapping[str, str], kind: str) -> Resource | None:
    """Return the definition that a resolver's parameters pick from the file or folder at `path`."""
    name = params.get("name", "")
    manifests = project.once(_ListManifests(path))
    if not manifests:
        return _definition_in_file(project, path, kind, name) or _definition_in_file(project, path, kind)
    if path_in_repo := params.get("pathInRepo"):
        file = posixpath.normpath(f"{path}/{path_in_repo}")
        return _definition_in_file(project, file, kind) if file in manifests else None
    if url := params.get("url"):
        # The file that matches the most of the URL's end wins.
        matches = [file for file in manifests if url.endswith("/" + file.removeprefix(f"{path}/"))]
        return _definition_in_file(project, max(matches, key=len), kind) if matches else None
    if not name:
        return None
    definitions = [
        definition
        for file, text in project.once(_ReadManifests(path)).items()
        if name in text
        and (definition := _definition_in_file(project, file, kind, name))
        and _may_have_version(definition, params.get("version", ""))
    ]
    return definitions[0] if len(definitions) == 1 else None


def _definition_in_file(project: Context, path: str, kind: str, name: str = "") -> Resource | None:
    """Return the file's first object of this kind. If a name is given, the object must have it."""
    for resource in project.files.contents(posixpath.normpath(path)).resources:
        if resource.group == _GROUP and resource.kind == kind and name in ("", resource.name):
            return resource
    return None


def _may_have_version(definition: Resource, version: str) -> bool:
    label = definition.node["metadata"]["labels"]["app.kubernetes.io/version"].text
    # Artifact Hub writes a catalog's 0.9 as 0.9.0.
    return not (version and label) or version in (label, f"{label}.0")


# These two are records so that `Context.once` keeps one result for each folder. A run then depends only on
# the folders that it uses, and all runs share one set of reads for a catalog of hundreds of files.
class _ListManifests(Record):
    folder: str

    def __call__(self, project: Context) -> list[str]:
        """List the manifests below the folder, even those that `exclude` hides."""
        return project.files.manifests_below(self.folder)


class _ReadManifests(Record):
    folder: str

    def __call__(self, project: Context) -> dict[str, str]:
        """Return the text of each manifest below the folder, by its path."""
        return {path: project.files.text(path) for path in project.once(_ListManifests(self.folder))}
