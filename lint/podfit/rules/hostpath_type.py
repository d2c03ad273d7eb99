r"""A hostPath volume has a type, or a path, that the node cannot satisfy.

The kubelet tests the type before any container starts, and the pod stays in `ContainerCreating`.

- On Windows: `Socket` on a well-known Linux socket (on any path before Kubernetes 1.29), or a device type.
- A named pipe (`\\.\pipe\NAME`) that has a type, is on Linux, or is in a HostProcess pod.
- A well-known socket typed as a file or a directory.

Volumes that no container mounts are not judged, since the kubelet never sets them up.

**Fix:** on Windows mount the runtime's named pipe, with no type. On Linux give a socket the type `Socket`.
"""

from collections.abc import Iterator
from typing import Any

from podfit.model.finding import Fix, RemoveEntry, ReplaceScalar
from podfit.model.pod import HostPath
from podfit.model.pool import Pool
from podfit.verdicts.model import PodContext, Problem
from podfit.verdicts.rule import Rule
from podfit.verdicts.sockets import about_volume, is_pipe, is_present, own_socket, type_of, well_known_socket

_SOCKETS_ON_WINDOWS = (1, 29, 0)
_DEVICES = {"CharDevice": "character device", "BlockDevice": "block device"}
_NOT_SOCKETS = {
    "File": "file",
    "FileOrCreate": "file",
    "Directory": "directory",
    "DirectoryOrCreate": "directory",
}


def on_pod(subject: PodContext) -> Iterator[Problem]:
    for volume in subject.pod.host_paths:
        path, kind = volume.path.text, volume.type
        if is_pipe(path) and subject.pod.host_process:
            yield about_volume(
                volume,
                f"a HostProcess pod cannot mount the named pipe {path}",
                on_type=False,
                symptom="named pipe mounts not supported for job containers",
                help="remove the volume and its mount: the pod can open the host's pipes as they are",
            )
        elif kind is None or not kind.known:
            continue
        elif is_pipe(path):
            yield about_volume(
                volume,
                f"the named pipe {path} cannot have the type {kind.text}",
                on_type=True,
                symptom="hostPath type check failed",
                help="remove the type: none stands for a pipe",
                fix=Fix("Remove the type", (RemoveEntry(kind.span),)),
            )
        elif (expected := (_NOT_SOCKETS | _DEVICES).get(kind.text)) and well_known_socket(path):
            yield about_volume(
                volume,
                f"{path} is a socket, not a {expected}",
                on_type=True,
                symptom=_type_check(path, expected),
                help="write type: Socket",
                fix=Fix("Change the type to Socket", (ReplaceScalar(kind.span, kind.text, "Socket"),)),
            )


def on_pool(subject: PodContext, pool: Pool) -> Iterator[Problem]:
    for volume in subject.pod.host_paths:
        if pool.platform.os == "windows":
            yield from _on_windows(volume, subject, pool)
        elif is_pipe(volume.path.text):
            message = f"the Windows named pipe {volume.path.text} cannot be mounted"
            yield about_volume(volume, message, on_type=False, help="on Linux, mount the matching socket")


def _on_windows(volume: HostPath, subject: PodContext, pool: Pool) -> Iterator[Problem]:
    path, kind, version = volume.path.text, type_of(volume), subject.cluster.kubernetes
    socket = well_known_socket(path)
    if kind == "Socket" and not is_pipe(path) and (socket or (version and version < _SOCKETS_ON_WINDOWS)):
        # Another runtime's pipe speaks another API, so it is named but not offered as a fix.
        is_foreign = socket and pool.runtime and not is_present(socket, pool.runtime)
        pipe = (own_socket(pool.runtime) if is_foreign else socket or {}).get("pipe")
        yield about_volume(
            volume,
            f"{path} cannot be mounted as a Socket",
            on_type=True,
            notes=(_why_no_socket(socket),),
            symptom=_type_check(path, "socket file"),
            help=f"mount the named pipe {pipe}, with no type" if pipe else "use a named pipe, with no type",
            fix=_mount_pipe(volume, pipe) if pipe and not is_foreign else None,
        )
    elif kind in _DEVICES and not (socket or is_pipe(path)):
        yield about_volume(
            volume,
            f"{path} cannot be mounted as a {kind}",
            on_type=True,
            notes=("Windows has no device files",),
            symptom=_type_check(path, _DEVICES[kind]),
            help="keep the pod on Linux, or remove the volume",
        )
    elif path.startswith("//./pipe/"):
        yield about_volume(
            volume,
            f"{path} is taken for a folder on C:, not for a named pipe",
            needs_comma=True,
            on_type=False,
            severity="warning",
            help="write it with backslashes: " + path.replace("/", "\\"),
            fix=_mount_pipe(volume, path.replace("/", "\\")),
        )


def _mount_pipe(volume: HostPath, pipe: str) -> Fix:
    untyped = (RemoveEntry(volume.type.span),) if volume.type else ()
    return Fix(
        f"Mount the named pipe {pipe}", (ReplaceScalar(volume.path.span, volume.path.text, pipe), *untyped)
    )


def _why_no_socket(socket: Any) -> str:
    if socket is None:
        return "before Kubernetes 1.29 no path passes that check on Windows"
    return f"this is {socket['title']} on Linux; Windows has a named pipe in its place"


def _type_check(path: str, expected: str) -> str:
    return f"hostPath type check failed: {path} is not a {expected}"


RULE = Rule(severity="error", on_pod=on_pod, on_pool=on_pool, breaks_pod_at="error")
