"""The host volumes of the docker executor."""

from typing import Any

from podfit.model.platform import OS_LABEL
from podfit.model.pod import Injection
from podfit.syntax.tree import Node
from podfit.workloads.argo.assembly import Assembly

_SOCKET = "/var/run/docker.sock"
_PIPE = r"\\.\pipe\docker_engine"
_LIBRARY = "/var/lib/docker"


def docker_volumes(pod: Assembly) -> tuple[list[Node], list[Node]]:
    """The volumes, and the wait container's mounts of them."""
    if pod.run.executor != "docker":
        return [], []
    argo = pod.run.argo
    # Argo sees no other sign of Windows: not the beta label, the workflow's selector, an affinity or a patch.
    selected = pod.call.scope.fill(pod.call.template["nodeSelector"][OS_LABEL])
    mount_path, kind = (_SOCKET, "Socket") if argo.has("typed-docker-volumes") else ("/var/run", "")
    if argo.has("docker-pipe") and selected.text == "windows":
        mount_path, kind = _PIPE, ""
    elif argo.has("docker-pipe") and not selected.value.known:
        mount_path, kind = selected.text, ""
    override = argo.config["dockerSockPath"].text if argo.has("docker-sock-path") else ""
    rows = [("docker-sock", override or mount_path, mount_path, kind)]
    if argo.has("docker-lib-volume"):
        rows.append(("docker-lib", _LIBRARY, _LIBRARY, kind and "Directory"))
    volumes, mounts = [], []
    for name, path, mount, path_type in rows:
        source: dict[str, Any] = {"path": path, "type": path_type} if path_type else {"path": path}
        volumes.append(pod.node({"name": name, "hostPath": source}))
        mounts.append(pod.node({"name": name, "mountPath": mount}))
        pod.inject(name, "", _injection(pod, path, sees_windows=mount == _PIPE))
    return volumes, mounts


def _injection(pod: Assembly, path: str, sees_windows: bool) -> Injection:
    argo = pod.run.argo
    emissary = "use the emissary executor" + ("" if argo.has("emissary-executor") else ", from Argo v3.1.0")
    pipe = f"for Windows, put {OS_LABEL}: windows in this template's own nodeSelector, where Argo looks"
    disputed = not argo.disputed.keys().isdisjoint(("containerRuntimeExecutor", "containerRuntimeExecutors"))
    chosen = argo.config["containerRuntimeExecutor"]
    pools = pod.run.context.cluster.pools
    may_be_windows = not pools or any(pool.platform.os == "windows" for pool in pools)
    misses_windows = may_be_windows and argo.has("docker-pipe") and not sees_windows
    return Injection(
        "Argo's docker executor",
        f"the docker executor of {argo.title} mounts {path} in this pod",
        advice=f"{pipe}; or {emissary}" if misses_windows else emissary,
        assumed="argo.executor" if disputed else "argo.dockerSockPath" * ("dockerSockPath" in argo.disputed),
        sources=(chosen.label("the executor is chosen here"),) if chosen.text == "docker" else argo.sources,
    )
