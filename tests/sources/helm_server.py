"""A static Helm repository on loopback. The real helm packs its charts and writes its index.

with helm_repository(tmp_path / "repo") as repo:
    repo.add("web", "1.0.0", {"templates/pod.yaml": POD})
    project.run("update", "--plain-http", repo.host)
"""

import base64
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import unquote, urlsplit

from registry.servers import serve


class HelmRepository:
    """`url`, `host` and `requests` are those of its server, which serves whatever lies in `folder`."""

    def __init__(self, folder, login, delay):
        self.folder, self.login, self.delay = folder, login, delay
        folder.mkdir(parents=True, exist_ok=True)

    def add(self, name, version, files=None, *, index=True):
        """Publish a chart. It gets a Chart.yaml unless `files` has one."""
        files = {"Chart.yaml": f'apiVersion: v2\nname: {name}\nversion: "{version}"\n', **(files or {})}
        with tempfile.TemporaryDirectory() as scratch:
            for path, text in files.items():
                Path(scratch, name, path).parent.mkdir(parents=True, exist_ok=True)
                Path(scratch, name, path).write_text(text)
            self.package(Path(scratch, name), index=index)

    def package(self, *charts, index=True):
        """Publish the charts in these folders."""
        helm("package", *charts, "--destination", self.folder)
        if index:
            self.index()

    def index(self, url=""):
        """Write the index. Its charts' URLs are relative, unless `url` says where they lie."""
        helm("repo", "index", self.folder, "--url", url)

    def answer(self, request):
        time.sleep(self.delay)
        if self.login and request.headers.get("Authorization") != basic(*self.login):
            return 401, {"WWW-Authenticate": 'Basic realm="charts"'}, b""
        file = self.folder / unquote(urlsplit(request.path).path).lstrip("/")
        return (200, {}, file.read_bytes()) if file.is_file() else (404, {}, b"")


@contextmanager
def helm_repository(folder, *, login=None, tls=None, delay=0):
    """`login` is (user, password), `tls` is from make_certificate, and `delay` is added to each reply."""
    repository = HelmRepository(folder, login, delay)
    with serve(repository.answer, tls) as server:
        repository.host, repository.requests = server.host, server.requests
        repository.url = f"{'https' if tls else 'http'}://{server.host}"
        yield repository


def basic(user, password):
    return "Basic " + base64.b64encode(f"{user}:{password}".encode()).decode()


def helm(*arguments):
    done = subprocess.run(["helm", *map(str, arguments)], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout
