"""A real etcd, kube-apiserver and kube-scheduler on loopback. There is no kubelet, so no pod ever runs."""

import http.client
import json
import secrets
import socket
import ssl
import subprocess
import time

from support import require

_PATIENCE_SECONDS = 180
_IDLE_SECONDS = 30
_CERTIFICATE = (
    "req -x509 -newkey rsa:2048 -nodes -days 1 -subj /CN=oracle -keyout key.pem -out cert.pem "
    "-addext subjectAltName=IP:127.0.0.1"
)
_API_SERVER_FLAGS = (
    "--bind-address=127.0.0.1",
    "--advertise-address=127.0.0.1",
    "--endpoint-reconciler-type=none",
    "--tls-cert-file=cert.pem",
    "--tls-private-key-file=key.pem",
    "--token-auth-file=tokens.csv",
    "--authorization-mode=RBAC",
    "--allow-privileged=true",
    "--service-cluster-ip-range=10.0.0.0/24",
    "--service-account-key-file=key.pem",
    "--service-account-signing-key-file=key.pem",
    "--service-account-issuer=https://127.0.0.1",
    "--enable-admission-plugins=PodNodeSelector",
    # Both wait for controllers and kubelets that are not running.
    "--disable-admission-plugins=ServiceAccount,TaintNodesByCondition",
)
# So large that pods never compete for room.
_CAPACITY = {"cpu": "100000", "memory": "1000Ti", "pods": "100000"}
_CLUSTER_SCOPED = ("Node", "Namespace", "RuntimeClass", "PersistentVolume", "StorageClass")
_AVAILABLE = {"status": {"phase": "Available"}}
BOUND = {"pv.kubernetes.io/bind-completed": "yes"}


class ControlPlane:
    def __init__(self, folder):
        self._last_request = 0
        self._folder = folder
        self._token = secrets.token_hex(16)
        self._processes = {}
        self._completed = set()

    def start(self):
        for program in ("etcd", "kube-apiserver", "kube-scheduler"):
            require(program)
        subprocess.run(
            [require("openssl"), *_CERTIFICATE.split()], cwd=self._folder, check=True, capture_output=True
        )
        client_port, peer_port, port = _free_ports(3)
        client, peer = f"http://127.0.0.1:{client_port}", f"http://127.0.0.1:{peer_port}"
        self._write_settings(port)
        self._spawn(
            "etcd",
            *("--data-dir=etcd", "--unsafe-no-fsync", f"--initial-cluster=default={peer}"),
            *(f"--listen-client-urls={client}", f"--advertise-client-urls={client}"),
            *(f"--listen-peer-urls={peer}", f"--initial-advertise-peer-urls={peer}"),
        )
        self._spawn("kube-apiserver", f"--etcd-servers={client}", f"--secure-port={port}", *_API_SERVER_FLAGS)
        trust = ssl.create_default_context(cafile=self._folder / "cert.pem")
        self._connection = http.client.HTTPSConnection(
            "127.0.0.1", port, timeout=_PATIENCE_SECONDS, context=trust
        )
        self._wait_for("the API server", self._is_ready)
        self.version = self._request("GET", "/version")[1]["gitVersion"]
        self._spawn("kube-scheduler", "--config=scheduler.json", "--secure-port=0")

    def stop(self):
        for process in reversed(self._processes.values()):
            process.kill()
            process.wait()

    def submit(self, manifest, *, dry_run=False):
        """Create an object under strict validation. Gives the server's reasons, if it refuses."""
        query = "?fieldValidation=Strict" + "&dryRun=All" * dry_run
        status, answer = self._request("POST", _collection(manifest) + query, manifest)
        if status < 300:
            return []
        assert status in (400, 403, 422), answer
        causes = answer.get("details", {}).get("causes")
        return [f"{one['field']}: {one['message']}" for one in causes] if causes else [answer["message"]]

    def create(self, manifest):
        assert self.submit(manifest) == []

    def add_node(self, name, labels, taints):
        self.create(
            {
                "apiVersion": "v1",
                "kind": "Node",
                "metadata": {"name": name, "labels": labels},
                "spec": {"taints": taints},
                "status": {"capacity": _CAPACITY, "allocatable": _CAPACITY},
            }
        )

    def add_volume(self, manifest):
        """Create a PersistentVolume, and mark it available as the controller manager would."""
        self.create(manifest)
        self._patch(f"{_collection(manifest)}/{manifest['metadata']['name']}/status", _AVAILABLE)

    def complete_claims(self):
        """Bind each claim to the volume that the scheduler chose for it, as the controller manager would."""
        for volume in self._request("GET", "/api/v1/persistentvolumes")[1]["items"]:
            claim = volume["spec"].get("claimRef", {})
            if "uid" in claim and claim["uid"] not in self._completed:
                self._completed.add(claim["uid"])
                self._patch(
                    f"/api/v1/namespaces/{claim['namespace']}/persistentvolumeclaims/{claim['name']}",
                    {"metadata": {"annotations": BOUND}, "spec": {"volumeName": volume["metadata"]["name"]}},
                )

    def bindings(self, names, *, all_bound=False):
        """By pod name, the node that the scheduler chose, or None where it found none."""

        def decided():
            self.complete_claims()
            pods = self._request("GET", "/api/v1/pods")[1]["items"]
            nodes = {
                pod["metadata"]["name"]: pod["spec"].get("nodeName")
                for pod in pods
                if "nodeName" in pod["spec"] or (_is_unschedulable(pod) and not all_bound)
            }
            return nodes if nodes.keys() >= set(names) else None

        return self._wait_for("the scheduler", decided)

    def outcome(self, name):
        """The node of a pod, or else the scheduler's reasons."""
        pod = self._request("GET", f"/api/v1/namespaces/default/pods/{name}")[1]
        return pod["spec"].get("nodeName") or pod["status"]["conditions"][0]["message"]

    def kubectl(self, *arguments):
        own_server = ("--kubeconfig", self._folder / "kubeconfig", "--cache-dir", self._folder / "kubectl")
        return subprocess.run(
            [require("kubectl"), *own_server, *arguments],
            capture_output=True,
            encoding="utf-8",
            timeout=_PATIENCE_SECONDS,
            check=False,
        )

    def _write_settings(self, port):
        server = {"server": f"https://127.0.0.1:{port}", "certificate-authority": "cert.pem"}
        kubeconfig = {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "oracle",
            "clusters": [{"name": "oracle", "cluster": server}],
            "users": [{"name": "oracle", "user": {"token": self._token}}],
            "contexts": [{"name": "oracle", "context": {"cluster": "oracle", "user": "oracle"}}],
        }
        # Scoring only ranks the nodes that passed, and preemption would evict other pods of the comparison.
        plugins = {stage: {"disabled": [{"name": "*"}]} for stage in ("preScore", "score", "postFilter")}
        scheduler = {
            "apiVersion": "kubescheduler.config.k8s.io/v1",
            "kind": "KubeSchedulerConfiguration",
            "clientConnection": {"kubeconfig": "kubeconfig", "qps": 5000, "burst": 10000},
            "leaderElection": {"leaderElect": False},
            "profiles": [{"schedulerName": "default-scheduler", "plugins": plugins}],
        }
        (self._folder / "kubeconfig").write_text(json.dumps(kubeconfig))
        (self._folder / "scheduler.json").write_text(json.dumps(scheduler))
        (self._folder / "tokens.csv").write_text(f"{self._token},admin,1,system:masters\n")

    def _spawn(self, program, *arguments):
        with (self._folder / f"{program}.log").open("wb") as log:
            self._processes[program] = subprocess.Popen(
                [require(program), *arguments], stdout=log, stderr=log, cwd=self._folder
            )

    def _is_ready(self):
        try:
            return all(
                self._request("GET", path)[0] == 200 for path in ("/readyz", "/api/v1/namespaces/default")
            )
        except (OSError, http.client.HTTPException):
            self._connection.close()
            return False

    def _wait_for(self, what, attempt):
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while not (result := attempt()):
            for program, process in self._processes.items():
                assert process.poll() is None, (self._folder / f"{program}.log").read_text()[-2000:]
            assert time.monotonic() < deadline, f"{what} gave no answer"
            time.sleep(0.3)
        return result

    def _patch(self, path, patch):
        status, answer = self._request("PATCH", path, patch)
        assert status == 200, answer

    def _request(self, method, path, body=None):
        # The API server closes a connection that has been idle for long.
        if time.monotonic() - self._last_request > _IDLE_SECONDS:
            self._connection.close()
        self._last_request = time.monotonic()
        content_type = "application/merge-patch+json" if method == "PATCH" else "application/json"
        headers = {"Authorization": f"Bearer {self._token}", "Content-Type": content_type}
        self._connection.request(method, path, body and json.dumps(body), headers)
        response = self._connection.getresponse()
        data = response.read()
        return response.status, json.loads(data) if data.startswith(b"{") else data


def _free_ports(count):
    listeners = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    ports = [listener.getsockname()[1] for listener in listeners]
    for listener in listeners:
        listener.close()
    return ports


def _collection(manifest):
    version, kind = manifest["apiVersion"], manifest["kind"]
    root = f"/apis/{version}" if "/" in version else f"/api/{version}"
    namespace = manifest["metadata"].get("namespace", "default")
    scope = "" if kind in _CLUSTER_SCOPED else f"/namespaces/{namespace}"
    return f"{root}{scope}/{kind.lower()}{'es' if kind.endswith('s') else 's'}"


def _is_unschedulable(pod):
    return any(one.get("reason") == "Unschedulable" for one in pod["status"].get("conditions", ()))
