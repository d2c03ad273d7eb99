"""A project whose charts and images lie on loopback, for the tests of `update` and `fetch`."""

import json
import os
from pathlib import Path

import pytest

from podfit.files.source_lock import read_lock
from registry import servers
from snapshot.made_up import Builder
from sources.helm_server import helm_repository
from support import require

PLATFORMS = {"multi": ("linux/amd64", "linux/arm64"), "thin": ("linux/amd64",)}


class Stage:
    """`charts` is the Helm repository. The registry at `images` has multi:1 and thin:1."""

    def __init__(self, project, charts, images):
        self.project, self.charts, self.images = project, charts, images
        self.store = Path(os.environ["PODFIT_CACHE_DIR"], "sources")
        project.write("podfit.yaml", "pools: {x86: linux/amd64, arm: linux/arm64}\n")
        (project.root / ".git").mkdir()

    def pod(self, image="multi"):
        spec = {"containers": [{"name": "main", "image": f"{self.images}/{image}:1"}]}
        return json.dumps({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "main"}, "spec": spec})

    def publish(self, name, version, image="multi"):
        self.charts.add(name, version, {"templates/pod.yaml": self.pod(image)})

    def release(self, name, version, url=None):
        """Return a release whose chart is named on line 11."""
        return (
            f"apiVersion: source.toolkit.fluxcd.io/v1\nkind: HelmRepository\nmetadata: {{name: {name}}}\n"
            f"spec: {{url: '{url or self.charts.url}'}}\n---\n"
            f"apiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\nmetadata: {{name: {name}}}\n"
            f"spec:\n  chart:\n    spec: {{chart: {name}, version: '{version}', "
            f"sourceRef: {{kind: HelmRepository, name: {name}}}}}\n"
        )

    def deploy(self, name, version, url=None, folder="."):
        self.project.write(f"{folder}/{name}.yaml", self.release(name, version, url))

    def run(self, *arguments, status=0, **options):
        done = self.project.run(*arguments, "--plain-http", "127.0.0.1", **options)
        assert done.returncode == status, done.stdout + done.stderr
        return done

    def locked(self, folder="."):
        lock = read_lock(self.project.root / folder)
        return sorted(f"{source.name} {locked.pin.version}".strip() for source, locked in lock.items())

    def stored(self):
        return sorted(self.store.glob("*"))

    def empty_store(self):
        for location in self.stored():
            location.unlink()


@pytest.fixture(scope="module")
def images(tmp_path_factory):
    require("docker-registry")
    with servers.docker_registry(tmp_path_factory.mktemp("images")) as host:
        builder = Builder()
        for name, platforms in PLATFORMS.items():
            servers.push(host, f"{name}:1", builder, builder.index(*platforms))
        yield host


@pytest.fixture
def stage(project, images, tmp_path, monkeypatch):
    require("helm")
    for name in list(os.environ):
        if name.upper().endswith("_PROXY") or name.startswith(("XDG_", "HELM_", "DOCKER_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))
    with helm_repository(tmp_path / "charts") as charts:
        yield Stage(project, charts, images)
