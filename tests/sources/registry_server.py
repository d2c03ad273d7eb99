"""The real docker-registry on loopback, and ways to push charts, artifacts and Tekton bundles to it."""

import hashlib
import io
import json
import os
import subprocess
import tarfile
from contextlib import contextmanager

from registry import servers
from support import require

MANIFEST = "application/vnd.oci.image.manifest.v1+json"
INDEX = "application/vnd.oci.image.index.v1+json"
FLUX_CONFIG = "application/vnd.cncf.flux.config.v1+json"
FLUX_LAYER = "application/vnd.cncf.flux.content.v1.tar+gzip"
IMAGE_LAYER = "application/vnd.oci.image.layer.v1.tar+gzip"


def tar_of(files, compression="gz"):
    """An archive of {name: text}."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode=f"w:{compression}") as archive:
        for name, text in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(text.encode())
            archive.addfile(member, io.BytesIO(text.encode()))
    return buffer.getvalue()


def _descriptor(media_type, data):
    return {
        "mediaType": media_type,
        "digest": f"sha256:{hashlib.sha256(data).hexdigest()}",
        "size": len(data),
    }


class RegistryServer:
    """`host` is open to all. `private_host` serves the same content to servers.USER with servers.PASSWORD."""

    def __init__(self, folder, host, private_host):
        self.folder, self.host, self.private_host = folder, host, private_host

    def helm(self, *arguments, **variables):
        environment = {"PATH": os.environ["PATH"], "HOME": str(self.folder), **variables}
        done = subprocess.run([require("helm"), *arguments], env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def push_chart(self, namespace, name, version, files=None):
        """Run `helm push` on a chart with these further files. Give the URL of its repository."""
        chart = {"Chart.yaml": f"apiVersion: v2\nname: {name}\nversion: {version}\n", **(files or {})}
        archive = self.folder / f"{name}-{version}.tgz"
        archive.write_bytes(tar_of({f"{name}/{path}": text for path, text in chart.items()}))
        self.helm("push", "--plain-http", archive, f"oci://{self.host}/{namespace}")
        return f"oci://{self.host}/{namespace}"

    def push_artifact(self, name, files):
        """Push {name: text} to REPOSITORY:TAG as Flux does, and give the manifest's digest."""
        return self.push_layers(name, [(FLUX_LAYER, tar_of(files), {})])["digest"]

    def push_bundle(self, name, objects):
        """Push {(kind, name): text} to REPOSITORY:TAG as a Tekton bundle, and give the manifest's digest."""
        layers = [
            (IMAGE_LAYER, tar_of({key[1]: text}), bundle_annotations(*key)) for key, text in objects.items()
        ]
        return self.push_layers(name, layers, "application/vnd.oci.image.config.v1+json")["digest"]

    def push_layers(self, name, layers, config_type=FLUX_CONFIG):
        """Push layers, each a (media type, bytes, annotations), and give the manifest's descriptor."""
        descriptors = []
        for media_type, data, annotations in [(config_type, b"{}", {}), *layers]:
            descriptors.append(_descriptor(media_type, data) | {"annotations": annotations})
            servers.push_blob(self.host, name.partition(":")[0], descriptors[-1]["digest"], data)
        return self.push_manifest(name, MANIFEST, config=descriptors[0], layers=descriptors[1:])

    def push_manifest(self, name, media_type, **fields):
        repository, _, tag = name.partition(":")
        data = json.dumps({"schemaVersion": 2, "mediaType": media_type, **fields}).encode()
        path = f"/v2/{repository}/manifests/{tag}"
        status, _, reply = servers.call(self.host, "PUT", path, data, {"Content-Type": media_type})
        assert status == 201, reply
        return _descriptor(media_type, data)


def bundle_annotations(kind, name):
    fields = {"apiVersion": "v1", "kind": kind, "name": name}
    return {f"dev.tekton.image.{key}": value for key, value in fields.items()}


@contextmanager
def registry_server(folder):
    require("docker-registry")
    folder.mkdir(parents=True, exist_ok=True)
    passwords = folder / "htpasswd"
    command = [require("htpasswd"), "-Bbc", passwords, servers.USER, servers.PASSWORD]
    subprocess.run(command, check=True, capture_output=True)
    auth = {"htpasswd": {"realm": "test", "path": str(passwords)}}
    with servers.docker_registry(folder) as host, servers.docker_registry(folder, auth) as private_host:
        yield RegistryServer(folder, host, private_host)
