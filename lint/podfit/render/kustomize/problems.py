"""Says why a kustomization, or a file or a plugin that it names, cannot be used."""

from collections.abc import Iterator

from podfit.model.source_paths import is_in_source, is_in_stored_source, top_of
from podfit.render.kustomize.kustomization import (
    GENERATOR_PLUGINS,
    KNOWN_FIELDS,
    LISTING_FIELDS,
    Kustomization,
    Reference,
)
from podfit.render.kustomize.parts import Problem
from podfit.render.kustomize.remote_parts import find_remote
from podfit.render.layout import ProjectPaths, joined
from podfit.render.remote import NAME_A_COPY, Absence
from podfit.syntax.tree import Node

_BUILTIN_TRANSFORMERS = (
    "Annotations Hash ImageTag Label Namespace Patch PatchJson6902 PatchStrategicMerge Prefix PrefixSuffix "
    "Replacement ReplicaCount Suffix ValueAdd"
)
_STAGED_KINDS = frozenset(
    (*GENERATOR_PLUGINS, *(f"{name}Transformer" for name in _BUILTIN_TRANSFORMERS.split()))
)
_SOPS_KINDS = ("ksops", "SopsSecretGenerator")
_BUILD_IT = "pipe your own `kustomize build` into `podfit check -`"


def is_staged_plugin(config: Node) -> bool:
    """Return whether the plugin is a part of kustomize that runs no other program."""
    return config["apiVersion"].text == "builtin" and config["kind"].text in _STAGED_KINDS


def unsupported_plugin(config: Node) -> Problem:
    kind = config["kind"]
    if kind.text in _SOPS_KINDS:
        reason = (
            f"{kind.text} decrypts files, and podfit does not; if they hold more than Secrets, {_BUILD_IT}"
        )
        return Problem(kind, reason, "secret")
    return Problem(kind, f"it needs the plugin {kind.text}, and podfit runs none; {_BUILD_IT}", "plugin")


def missing_reference(reference: Reference, folder: str, paths: ProjectPaths) -> Problem | None:
    """Return None for a Secret's file, since that is often kept out of git and cannot affect a pod."""
    node, written, path = reference.node, reference.written.strip(), joined(folder, reference.written)
    if reference.is_url:
        found = find_remote(reference.written, reference.takes, paths)
        if isinstance(found, Absence):
            return Problem.of(node, found)
        return Problem(node, "the folder at this URL has no kustomization.yaml; correct the path", "invalid")
    if reference.role == "secret":
        return None
    if path is None or paths.real(path) is None:
        if is_in_source(folder):
            return leaves_repository(reference)
        return Problem(
            node, f"{written} is outside the project; put podfit.yaml above both", "outside-project"
        )
    if paths.folder(path) is not None:
        return Problem(node, f"{written} is a folder with no kustomization.yaml; add one", "invalid")
    if is_in_stored_source(path) and paths.is_file(f"{top_of(path)}/.gitmodules"):
        reason = f"{written} may lie in a submodule, and podfit fetches none; {NAME_A_COPY}"
        return Problem(node, reason, "outside-project")
    return Problem(node, f"{written} does not exist; correct the path", "invalid")


def leaves_repository(reference: Reference) -> Problem:
    reason = f"{reference.written.strip()} leads out of the remote repository; name it by its URL"
    return Problem(reference.node, reason, "invalid")


def field_problems(kustomization: Kustomization, *, lists_plugins: bool) -> Iterator[Problem]:
    path, root = kustomization.path, kustomization.root
    if kustomization.broken and (error := kustomization.broken.error):
        at = Node(root.source, error.offset, error.offset)
        yield Problem(at, f"{path} does not parse; correct this line", "invalid")
    elif root.kind != "mapping":
        yield Problem(root, f"{path} is not a mapping; write it as one", "invalid")
    for name, value in root.entries.items():
        if value and name.casefold() not in KNOWN_FIELDS:
            reason = f'{path} has the unknown field "{name}"; correct or remove it'
            yield Problem(root.key(name), reason, "invalid")
        elif lists_plugins and name not in LISTING_FIELDS:
            # A patch could turn a plugin's path into a URL.
            reason = f"{path} changes the configs of plugins; list them unchanged"
            yield Problem(root.key(name), reason, "plugin")
