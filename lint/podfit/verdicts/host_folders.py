"""Judges hostPath volumes against a distribution's read-only folders and its kubelet folder."""

import posixpath
from collections.abc import Sequence

from podfit.data.distributions import DistributionRow, ReadOnlyRoot, distribution_table
from podfit.model.pod import HostPath
from podfit.verdicts.model import Problem
from podfit.verdicts.sockets import MUST_EXIST, is_within, normal_path, type_check_symptom

_CREATED = ("DirectoryOrCreate", "FileOrCreate")
# The kubelet makes these in its folder. Device plugins are left out, since their folder never moves.
_KUBELET_FOLDERS = ("pods", "plugins", "plugins_registry", "pod-resources")
_USUAL_KUBELET_ROOT = "/var/lib/kubelet"


def folder_problem(volume: HostPath, volumes: Sequence[HostPath], row: DistributionRow) -> Problem | None:
    """Return what is wrong with one of a pod's `volumes` on Linux nodes of this distribution."""
    is_known = volume.path.known and (volume.type is None or volume.type.known)
    if not (is_known and volume.path.text.startswith("/")):
        return None
    if row.kubelet_roots and (problem := _in_other_kubelet_root(volume, volumes, row)):
        return problem
    return _on_read_only_root(volume, row.title, row.read_only_root) if row.read_only_root else None


def _type_of(volume: HostPath) -> str:
    return volume.type.text if volume.type else ""


def _on_read_only_root(volume: HostPath, title: str, root: ReadOnlyRoot) -> Problem | None:
    """A missing path fails with any type or mount: the kubelet's check fails, or else the runtime's mkdir."""
    path, path_type = normal_path(volume.path.text), _type_of(volume)
    known = (*root.writable, *root.present, *root.unlisted, *root.configurable, *root.empty)
    if any(is_within(folder, path) for folder in known):
        return None
    holders = (folder for folder in (*known, *root.absent) if is_within(path, folder))
    holder = max(holders, key=len, default="")
    if holder in root.writable or holder in root.present:
        return None
    notes: tuple[str, ...] = (f"the root file system of {title} is read-only",)
    advice = f"use a path below /var, or remove the volume if {title} needs none"
    if holder in root.unlisted:
        if not (path_type in _CREATED and volume.is_writable):
            return None
        return Problem(
            f"{path} cannot be created or written", volume.path, "warning", notes=notes, help=advice
        )
    expected = MUST_EXIST.get(path_type)
    only_reads = bool(expected) or not (path_type or volume.is_writable)
    may_exist = holder in root.configurable and only_reads
    if may_exist:
        notes += (f"it has no {path}, unless the node's configuration adds it",)
    return Problem(
        f"{path} does not exist" if only_reads else f"{path} cannot be created",
        volume.path,
        "warning" if may_exist else "error",
        notes=notes,
        symptom=type_check_symptom(path, expected) if expected else "mkdir: read-only file system",
        help=advice,
    )


def _in_other_kubelet_root(
    volume: HostPath, volumes: Sequence[HostPath], row: DistributionRow
) -> Problem | None:
    path, own_root = normal_path(volume.path.text), row.kubelet_roots[0]
    all_roots = (root for other in distribution_table().values() for root in other.kubelet_roots)
    root = next((root for root in all_roots if _is_kubelet_folder(path, root)), None)
    if root is None or root in row.kubelet_roots:
        return None
    expected = MUST_EXIST.get(_type_of(volume))
    # The folder for device plugins makes the usual root exist everywhere.
    exists = path == _USUAL_KUBELET_ROOT or any(
        _type_of(other) == "DirectoryOrCreate" and is_within(normal_path(other.path.text), path)
        for other in volumes
    )
    notes = (f"{row.title} keeps the kubelet's folder at {own_root}, unless its nodes set another",)
    advice = f"mount {own_root}{path.removeprefix(root)}"
    if expected and not exists:
        symptom = type_check_symptom(path, expected)
        return Problem(f"{path} does not exist", volume.path, notes=notes, symptom=symptom, help=advice)
    paths = [normal_path(other.path.text) for other in volumes]
    if any(_is_kubelet_folder(other, own) for other in paths for own in row.kubelet_roots):
        # The pod covers several distributions, with a volume for each.
        return None
    return Problem(f"the kubelet does not use {path}", volume.path, "warning", notes=notes, help=advice)


def _is_kubelet_folder(path: str, root: str) -> bool:
    return path == root or any(is_within(path, posixpath.join(root, name)) for name in _KUBELET_FOLDERS)
