"""A pod mounts the socket of a container runtime that the pool does not run.

`/var/run/docker.sock` is gone from most nodes since Kubernetes 1.24, and k3s keeps containerd's socket at
`/run/k3s/containerd/containerd.sock`. With a type that needs the path, such as `Socket`, the pod never
starts, which is an error. With no type it gets an empty directory and its client fails later, which is a
warning. Only pools that declare a `runtime` are judged.

**Fix:** mount the socket of the pool's runtime, or use a tool that needs none.
"""

from collections.abc import Iterator

from podfit.data import table
from podfit.model.pool import Pool
from podfit.verdicts.model import PodContext, Problem
from podfit.verdicts.rule import Rule
from podfit.verdicts.sockets import about_volume, is_present, own_socket, type_of, well_known_socket

_MUST_EXIST = {"Socket": "socket file", "File": "file", "Directory": "directory"}


def on_pool(subject: PodContext, pool: Pool) -> Iterator[Problem]:
    if not (pool.runtime and subject.pod.host_paths):
        return
    windows, own = pool.platform.os == "windows", own_socket(pool.runtime)
    own_path = own.get("pipe") if windows else own["paths"][0]
    for volume in subject.pod.host_paths:
        path, typed = volume.path.text, type_of(volume) in _MUST_EXIST and not windows
        pipes = [row for row in table("runtimes")["sockets"] if row.get("pipe") == path]
        sockets = pipes if windows else list(filter(None, [well_known_socket(path)]))
        if not sockets or any(is_present(row, pool.runtime) for row in sockets):
            continue
        yield about_volume(
            volume,
            f"{path} does not exist",
            on_type=False,
            severity="error" if typed else "warning",
            notes=(f'it is {sockets[0]["title"]}, and pool "{pool.name}" runs {pool.runtime}',),
            symptom=f"hostPath type check failed: {path} is not a {_MUST_EXIST[type_of(volume)]}"
            if typed
            else "",
            help=f"the runtime there listens on {own_path}" if own_path else "",
        )


RULE = Rule(severity="error", on_pool=on_pool, breaks_pod_at="error", needs_pool_runtime=True)
