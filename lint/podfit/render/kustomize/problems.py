"""Says why a file or a plugin that a kustomization names cannot be used."""

from podfit.render.kustomize.kustomization import GENERATOR_PLUGINS, Reference
from podfit.render.kustomize.parts import Problem
from podfit.render.layout import ProjectPaths, joined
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
        return Problem(node, f"{written} is remote; vendor it (`kustomize localize`)", "remote-source")
    if reference.role == "secret":
        return None
    if path is None or paths.real(path) is None:
        return Problem(node, f"{written} is outside the project; put podfit.yaml above both", "remote-source")
    if paths.folder(path) is not None:
        return Problem(node, f"{written} is a folder with no kustomization.yaml; add one", "invalid")
    return Problem(node, f"{written} does not exist; correct the path", "invalid")
