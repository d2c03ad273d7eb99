"""Real git repositories, served on loopback by `git http-backend`."""

import base64
import os
import subprocess
from contextlib import contextmanager
from urllib.parse import urlsplit

from registry import servers
from support import require

# These keep the config of whoever runs the tests away from the server's side.
_ENVIRONMENT = {
    "PATH": os.environ["PATH"],
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_CONFIG_GLOBAL": os.devnull,
    **{f"GIT_{who}_NAME": "Test" for who in ("AUTHOR", "COMMITTER")},
    **{f"GIT_{who}_EMAIL": "test@mail.example" for who in ("AUTHOR", "COMMITTER")},
}


class GitRepository:
    """A repository with a work tree, on the branch `main`."""

    def __init__(self, folder, url, *init_options):
        self.folder, self.url = folder, url
        folder.mkdir(parents=True)
        self.git("init", "--initial-branch=main", *init_options)

    def git(self, *arguments, stdin=""):
        command = [require("git"), "-C", self.folder, *arguments]
        done = subprocess.run(command, env=_ENVIRONMENT, input=stdin, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def commit(self, files, tag=None):
        """Write {name: text}, commit the whole work tree, and give the commit."""
        for name, text in files.items():
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).write_text(text)
        self.git("add", "--all")
        self.git("commit", "--allow-empty", "--message=Change")
        if tag:
            self.git("tag", "--force", tag)
        return self.git("rev-parse", "HEAD")


@contextmanager
def git_server(folder, login=None, tls=None):
    """Serve the repositories under a folder, to anyone or to a (user, password).

    The server has `host`, `requests` and `repository(name)`, which makes one. Its `fault(request)` may answer
    first. With `speaks_version_2` off it refuses commits that no ref names, as old servers do.
    """
    expected = login and f"Basic {base64.b64encode(':'.join(login).encode()).decode()}"

    def answer(request):
        if expected and request.headers.get("Authorization") != expected:
            return 401, {"WWW-Authenticate": 'Basic realm="test"'}, b""
        return server.fault(request) or _backend(folder, request, server.speaks_version_2)

    with servers.serve(answer, tls) as server:
        server.url = f"{'https' if tls else 'http'}://{server.host}"
        server.fault, server.speaks_version_2 = lambda request: None, True
        server.repository = lambda name, *init: GitRepository(folder / name, f"{server.url}/{name}", *init)
        yield server


def _backend(folder, request, speaks_version_2):
    target = urlsplit(request.path)
    variables = {
        "GIT_PROJECT_ROOT": str(folder),
        "GIT_HTTP_EXPORT_ALL": "1",
        "GIT_PROTOCOL": request.headers.get("Git-Protocol", "") if speaks_version_2 else "",
        "REQUEST_METHOD": request.method,
        "PATH_INFO": target.path,
        "QUERY_STRING": target.query,
        "CONTENT_TYPE": request.headers.get("Content-Type", ""),
        "HTTP_CONTENT_ENCODING": request.headers.get("Content-Encoding", ""),
    }
    done = subprocess.run(
        ["git", "http-backend"], env=_ENVIRONMENT | variables, input=request.body, capture_output=True
    )
    head, _, body = done.stdout.partition(b"\r\n\r\n")
    headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
    return int(headers.pop("Status", "200").split()[0]), headers, body
