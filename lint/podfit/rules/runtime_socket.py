"""A pod mounts the socket of a container runtime that the pool does not run.

`/var/run/docker.sock` is gone from most nodes since Kubernetes 1.24, and k3s keeps containerd's socket at
`/run/k3s/containerd/containerd.sock`. With a type that needs the path, such as `Socket`, the pod never
starts, which is an error. With no type it gets an empty directory and its client fails later, which is a
warning. Only pools that declare a `runtime` are judged.

**Fix:** mount the socket of the pool's runtime, or use a tool that needs none.
"""

from collections.abc import Iterator

from podfit.data.runtimes import SocketRow, runtime_table
from podfit.model.pool import Pool
from podfit.verdicts.model import PodContext, Problem
from podfit.verdicts.rule import Rule
from podfit.verdicts.sockets import (
    about_volume,
    may_have_socket,
    runtime_socket,
    type_check_symptom,
    well_known_socket,
)

# With these types the path must exist. The values are the kubelet's words for them.
_MUST_EXIST = {"Socket": "socket file", "File": "file", "Directory": "directory"}


def on_pool(context: PodContext, pool: Pool) -> Iterator[Problem]:
    if not (pool.runtime and context.pod.host_paths):
        return
    is_windows, own_socket = pool.platform.os == "windows", runtime_socket(pool.runtime)
    own_path = own_socket.pipe if is_windows else own_socket.paths[0]
    for volume in context.pod.host_paths:
        path = volume.path.text
        sockets = _sockets_at(path, is_windows)
        if not sockets or any(may_have_socket(pool.runtime, socket) for socket in sockets):
            continue
        expected = _MUST_EXIST.get(volume.type.text) if volume.type and not is_windows else None
        problem = Problem(
            f"{path} does not exist",
            volume.path,
            "error" if expected else "warning",
            notes=(f'it is {sockets[0].title}, and pool "{pool.name}" runs {pool.runtime}',),
            symptom=type_check_symptom(path, expected) if expected else "",
            help=f"the runtime there listens on {own_path}" if own_path else "",
        )
        yield about_volume(volume, problem)


def _sockets_at(path: str, is_windows: bool) -> list[SocketRow]:
    """Return the well-known sockets at this path. On Windows, several programs may use one pipe."""
    if is_windows:
        return [socket for socket in runtime_table().sockets if socket.pipe and socket.pipe == path]
    socket = well_known_socket(path)
    return [socket] if socket else []


RULE = Rule(severity="error", on_pool=on_pool, breaks_pod_at="error", needs_pool_runtime=True)
