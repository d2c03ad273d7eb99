"""The login for a repository, from the files and helpers that Docker and Podman use."""

import base64
import json
import os
import re
import subprocess
from pathlib import Path
from typing import Any

from podfit.files.search_path import find_program
from podfit.files.storage import read_file
from podfit.model.errors import InputError
from podfit.model.record import Record
from podfit.model.reference import DOCKER_HUB, ImageRef
from podfit.oci import documents
from podfit.oci.once import Once

HELPER_TIMEOUT_SECONDS = 20
_HUB_KEY = "https://index.docker.io/v1/"
_HUB_HOSTS = ("index.docker.io", "registry-1.docker.io", "registry.hub.docker.com")
# The user name by which a helper says that its secret is an identity token.
_TOKEN_USER = "<token>"


class Login(Record):
    """With no secret it is anonymous, and `origin` says what went wrong in looking for one, if anything."""

    origin: str = ""
    username: str = ""
    password: str = ""
    # Exchanged at the token service for an access token.
    identity_token: str = ""
    # Sent to the registry as it is.
    registry_token: str = ""

    def __repr__(self) -> str:
        # The default would print the secrets into a traceback or a log.
        return f"Login(origin={self.origin!r})"

    @property
    def anonymous(self) -> bool:
        return not (self.password or self.identity_token or self.registry_token)


def auth_files() -> list[Path]:
    """In the order in which they are asked."""
    environ = os.environ
    home = Path(os.path.expanduser("~"))  # noqa: PTH111 - Path's raises with no home
    explicit, runtime = environ.get("REGISTRY_AUTH_FILE"), environ.get("XDG_RUNTIME_DIR")
    return [
        *([Path(explicit)] if explicit else []),
        Path(environ.get("DOCKER_CONFIG") or home / ".docker", "config.json"),
        *([Path(runtime, "containers", "auth.json")] if runtime else []),
        Path(environ.get("XDG_CONFIG_HOME") or home / ".config", "containers", "auth.json"),
    ]


class Keychain:
    """Asked only once a registry wants a login. Each file is read once, and each helper run once a host."""

    def __init__(self) -> None:
        self._files: Once[Any] = Once()
        self._answers: Once[Login] = Once()

    def login_for(self, ref: ImageRef) -> Login:
        """A broken file or helper does not stop a public image. It is named if the registry then refuses."""
        trouble = ""
        for file in filter(os.path.exists, auth_files()):
            try:
                login = self._from_file(file, ref)
            except (InputError, ValueError, RecursionError):
                login = Login(f"{file} cannot be read as a Docker config")
            if not login.anonymous:
                return login
            trouble = trouble or login.origin
        return Login(trouble)

    def _from_file(self, file: Path, ref: ImageRef) -> Login:
        config = self._files.get(file, lambda: json.loads(read_file(file, str(file)).text.strip() or "{}"))
        host = _scope(ref.host)
        helpers = documents.mapping_at(config, "credHelpers")
        own = next((documents.text_at(helpers, key) for key in helpers if _scope(key) == host), None)
        helper = documents.text_at(config, "credsStore") if own is None else own
        answer = self._answers.get((helper, host), lambda: _ask_helper(helper, host)) if helper else Login()
        if not answer.anonymous:
            return answer
        auths = documents.mapping_at(config, "auths")
        # Podman's keys may name a namespace; the longest wins, and then the plainest spelling.
        matching = (key for key in auths if f"{host}/{ref.path}/".startswith(f"{_scope(key)}/"))
        for key in sorted(matching, key=lambda key: (-len(_scope(key)), len(key))):
            if not (login := _stored_login(documents.mapping_at(auths, key), str(file))).anonymous:
                return login
        return answer


def _scope(key: str) -> str:
    """`https://index.docker.io/v1/` is `docker.io`. Only a key with no scheme can name a namespace."""
    _, scheme, rest = key.partition("://")
    host, _, namespace = (rest if scheme else key).rstrip("/").partition("/")
    host = DOCKER_HUB if host.lower() in _HUB_HOSTS else host.lower()
    return host if scheme or namespace in ("", "v1", "v2") else f"{host}/{namespace}"


def _stored_login(entry: Any, origin: str) -> Login:
    username, password = documents.text_at(entry, "username"), documents.text_at(entry, "password")
    if encoded := documents.text_at(entry, "auth"):
        username, _, password = base64.b64decode(encoded + "==").decode().partition(":")
    tokens = (documents.text_at(entry, key) for key in ("identitytoken", "registrytoken"))
    return Login(origin, username, password, *tokens)


def _ask_helper(suffix: str, host: str) -> Login:
    """What a helper prints is never repeated, since it may hold the secret."""
    name = f"docker-credential-{suffix}"
    program = find_program(name, (".exe", ".cmd", ".bat")) if re.fullmatch(r"[\w.-]+", suffix) else None
    if program is None:
        return Login(f"{name} is not on PATH")
    try:
        done = subprocess.run(
            [str(program), "get"],
            input=(_HUB_KEY if host == DOCKER_HUB else host).encode(),
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            timeout=HELPER_TIMEOUT_SECONDS,
            check=False,
        )
        if done.returncode:
            return Login("" if b"credentials not found" in done.stdout else f"{name} failed")
        answer = json.loads(done.stdout)
        username, secret = documents.text_at(answer, "Username"), documents.text_at(answer, "Secret")
    except subprocess.TimeoutExpired:
        return Login(f"{name} did not answer within {HELPER_TIMEOUT_SECONDS} s")
    except (OSError, ValueError):
        return Login(f"{name} failed")
    if not secret:
        return Login()
    return Login(name, identity_token=secret) if username == _TOKEN_USER else Login(name, username, secret)
