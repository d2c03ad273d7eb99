"""Answers a registry's challenge for one repository: Basic, or a bearer token from its token service."""

import json
import re
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from urllib.parse import urlencode

import requests
from oras.auth.utils import get_basic_auth

from podfit.model.reference import ImageRef
from podfit.oci.content import ImageError
from podfit.registry.credentials import Login
from podfit.registry.transport import Transport, host_of, origin_of

_MAX_TOKEN_REPLY_BYTES = 1024 * 1024
_CHALLENGE_PART = re.compile(r'([\w-]+)(?:\s*=\s*(?:"((?:[^"\\]|\\.)*)"|([^\s,]*)))?')
_HEADER_SAFE = re.compile(r"[!-~]+")


def parse_challenges(header: str) -> dict[str, dict[str, str]]:
    """Return each scheme's parameters in WWW-Authenticate. oras's parser drops schemes and bare values."""
    challenges: dict[str, dict[str, str]] = {}
    parameters: dict[str, str] = {}
    for part in _CHALLENGE_PART.finditer(header):
        name, quoted, bare = part.groups()
        if quoted is None and bare is None:
            parameters = challenges.setdefault(name.lower(), {})
        else:
            parameters[name.lower()] = bare if quoted is None else re.sub(r"\\(.)", r"\1", quoted)
    return challenges


class RefusedError(ImageError):
    """The registry or its token service denies access."""


class Authorizer:
    """Adds a login to the requests for one repository. The threads that read it share one token."""

    def __init__(self, transport: Transport, repository: ImageRef, find_login: Callable[[], Login]) -> None:
        self._transport = transport
        self._repository = repository
        self._find_login = find_login
        self._lock = threading.Lock()
        self._challenged = False
        self._headers: dict[str, str] = {}

    def request(self, method: str, url: str, headers: Mapping[str, str]) -> requests.Response:
        """Send a request, and answer a challenge unless it comes from another server after a redirect."""
        sent = self._headers
        response = self._transport.request(method, url, {**headers, **sent})
        if response.status_code != 401 or origin_of(response.url) != origin_of(url):
            return response
        complaint = self._transport.complaint(response)
        with self._lock:
            # Another thread may have renewed the token in the meantime.
            if self._headers is sent:
                self._headers = {"Authorization": self._authorization(response, complaint)}
        return self._transport.request(method, url, {**headers, **self._headers})

    def refusal(self, status: int, complaint: str) -> RefusedError:
        """Return the error for a 401 or 403, which names the login that was tried."""
        host, login = self._repository.host, self._find_login()
        if not self._challenged:
            return RefusedError(
                f"{host} denies access ({status}) and offers no way to log in; "
                f"check the name, and that this network or proxy is allowed to use it{complaint}"
            )
        if login.anonymous:
            trouble = f", and {login.origin}" if login.origin else ""
            return RefusedError(
                f"{host} wants a login ({status}){trouble}; run `{login.command} {host}`, "
                "or check the name: some registries answer so for a repository that does not exist"
                + complaint
            )
        return RefusedError(
            f"{host} refuses the credentials from {login.origin} ({status}); run `{login.command} {host}` "
            f"again, and check that the repository exists and that the account may pull it{complaint}"
        )

    def _authorization(self, challenge: requests.Response, complaint: str) -> str:
        offers = parse_challenges(challenge.headers.get("WWW-Authenticate", ""))
        self._challenged = self._challenged or "bearer" in offers or "basic" in offers
        login = self._find_login()
        if "bearer" in offers:
            token = login.registry_token or self._fetch_token(challenge.url, offers["bearer"], login)
            if not _HEADER_SAFE.fullmatch(token):
                raise ImageError(f"the token for {self._repository.host} is not valid; log in again")
            return f"Bearer {token}"
        if "basic" in offers and login.password:
            return _basic(login)
        raise self.refusal(challenge.status_code, complaint)

    def _fetch_token(self, url: str, offer: dict[str, str], login: Login) -> str:
        if not offer.get("realm"):
            raise ImageError(f"{host_of(url)} wants a token and names no token service; tell its operator")
        realm = self._transport.next_url(url, offer["realm"])
        scope = offer.get("scope") or f"repository:{self._repository.path}:pull"
        service = {"service": offer["service"]} if offer.get("service") else {}
        if login.identity_token:
            grant = {"grant_type": "refresh_token", "refresh_token": login.identity_token}
            form = {**grant, **service, "scope": scope, "client_id": "podfit"}
            response = self._transport.request("POST", realm, {}, form)
        else:
            query = urlencode({**service, "scope": scope.split()}, doseq=True)
            headers = {"Authorization": _basic(login)} if login.password else {}
            response = self._transport.request(
                "GET", f"{realm}{'&' if '?' in realm else '?'}{query}", headers
            )
        return self._token_in(response)

    def _token_in(self, response: requests.Response) -> str:
        status, token, complaint = response.status_code, None, ""
        if status == 200:
            body = self._transport.read(response, _MAX_TOKEN_REPLY_BYTES)
            with suppress(ValueError, RecursionError, AttributeError):
                reply = json.loads(body)
                token = reply.get("token") or reply.get("access_token")
        else:
            complaint = self._transport.complaint(response)
        # OAuth 2 refuses a stale refresh token with 400.
        if status in (400, 401, 403):
            raise self.refusal(status, complaint)
        if not isinstance(token, str):
            step = "check the name" if status == 404 else "try again"
            raise ImageError(
                f"the token service {host_of(response.url)} gave no token ({status}); "
                f"{step}, then tell its operator{complaint}"
            )
        return token


def _basic(login: Login) -> str:
    return f"Basic {get_basic_auth(login.username, login.password)}"
