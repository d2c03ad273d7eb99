"""Finds the login for a repository in the files and helpers that Docker, Podman and helm use."""

import base64
import json
import os
import re
import subprocess
import sys
from pathlib import Path
from typing import Any

from podfit.files.search_path import find_program
from podfit.files.storage import read_file
from podfit.model.errors import InputError
from podfit.model.record import Record, replace
from podfit.model.reference import DOCKER_HUB, ImageRef
from podfit.oci import documents
from podfit.oci.once import Once

HELPER_TIMEOUT_SECONDS = 20
_HUB_KEY = "https://index.docker.io/v1/"
_HUB_HOSTS = ("index.docker.io", "registry-1.docker.io", "registry.hub.docker.com")
# A helper gives this user name when its secret is an identity token.
_TOKEN_USER = "<token>"
_HELM_LOGIN = "helm registry login"


class Login(Record):
    """The credentials for one registry. A login with no secret is anonymous."""

    # This names the file or helper. For an anonymous login, it says what went wrong with them, if anything.
    origin: str = ""
    username: str = ""
    password: str = ""
    # The token service exchanges this for an access token.
    identity_token: str = ""
    # The registry takes this as the bearer token.
    registry_token: str = ""
    # This command stores a new login in the place of this one.
    command: str = "docker login"

    def __repr__(self) -> str:
        # The default would print the secrets into a traceback or a log.
        return f"Login(origin={self.origin!r})"

    def __rich_repr__(self) -> list[tuple[str, str]]:
        # rich prefers this method, and the one that msgspec supplies lists every field.
        return [("origin", self.origin)]

    @property
    def anonymous(self) -> bool:
        return not (self.password or self.identity_token or self.registry_token)


def auth_files() -> list[Path]:
    """Return the files that may hold logins, in the order in which they are tried."""
    environ = os.environ
    home = Path(os.path.expanduser("~"))  # noqa: PTH111 - Path's raises with no home
    files = []
    if explicit := environ.get("REGISTRY_AUTH_FILE"):
        files.append(Path(explicit))
    files.append(Path(environ.get("DOCKER_CONFIG") or home / ".docker", "config.json"))
    if runtime := environ.get("XDG_RUNTIME_DIR"):
        files.append(Path(runtime, "containers", "auth.json"))
    files.append(Path(environ.get("XDG_CONFIG_HOME") or home / ".config", "containers", "auth.json"))
    return files


def helm_config_folder() -> Path:
    """Return the folder that `helm env` shows as HELM_CONFIG_HOME."""
    defaults = {"darwin": "~/Library/Preferences", "win32": os.environ.get("APPDATA", "~")}
    default = os.path.expanduser(defaults.get(sys.platform, "~/.config"))  # noqa: PTH111
    base = os.environ.get("XDG_CONFIG_HOME") or default
    return Path(os.environ.get("HELM_CONFIG_HOME") or Path(base, "helm"))


def _helm_auth_file() -> Path:
    return Path(os.environ.get("HELM_REGISTRY_CONFIG") or helm_config_folder() / "registry" / "config.json")


class Keychain:
    """Looks up logins on demand. It reads each file once, and runs each helper once for each host."""

    def __init__(self) -> None:
        self._files: Once[Any] = Once()
        self._answers: Once[Login] = Once()

    def login_for(self, ref: ImageRef, helm_first: bool = False) -> Login:
        """Return the first login found. A broken file or helper gives an anonymous one, which names it."""
        trouble = ""
        helm_files = [_helm_auth_file()] if helm_first else []
        for file in filter(os.path.exists, [*helm_files, *auth_files()]):
            try:
                login = self._from_file(file, ref)
            except (InputError, ValueError, RecursionError):
                login = Login(f"{file} cannot be read as a Docker config")
            if not login.anonymous:
                return replace(login, command=_HELM_LOGIN) if file in helm_files else login
            trouble = trouble or login.origin
        return Login(trouble, command=_HELM_LOGIN) if helm_first else Login(trouble)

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
    """Return `docker.io` for `https://index.docker.io/v1/`. Only a key with no scheme keeps its namespace."""
    _, scheme, rest = key.partition("://")
    host, _, namespace = (rest if scheme else key).rstrip("/").partition("/")
    host = DOCKER_HUB if host.lower() in _HUB_HOSTS else host.lower()
    return host if scheme or namespace in ("", "v1", "v2") else f"{host}/{namespace}"


def _stored_login(entry: Any, origin: str) -> Login:
    username, password = documents.text_at(entry, "username"), documents.text_at(entry, "password")
    if encoded := documents.text_at(entry, "auth"):
        username, _, password = base64.b64decode(encoded + "==").decode().partition(":")
    return Login(
        origin=origin,
        username=username,
        password=password,
        identity_token=documents.text_at(entry, "identitytoken"),
        registry_token=documents.text_at(entry, "registrytoken"),
    )


def _ask_helper(suffix: str, host: str) -> Login:
    """Run a credential helper. No message repeats its output, which may hold the secret."""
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
