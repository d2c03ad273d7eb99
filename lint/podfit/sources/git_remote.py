"""Decides whether git may ask a URL, and with which protocols, login and certificate authorities."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import unquote

from podfit.model.record import Record
from podfit.model.source import without_secrets
from podfit.registry.authorities import with_usual_authorities
from podfit.sources.archives_bounds import spool_fault
from podfit.sources.fetcher import Network, SourceError
from podfit.sources.git_process import Connection, Git, GitFailed
from podfit.sources.mirrors import mirrored

# git needs several round trips, and maybe a credential helper, before it shows any progress.
_SILENCE_IN_TIMEOUTS = 3
_HOST = r"(?P<host>(?:\w[\w.-]*|\[[0-9A-Fa-f:.]+\])(?::\d+)?)"
_WEB_URL = re.compile(rf"(?P<scheme>https?)://(?:(?P<login>[^/]*)@)?{_HOST}(?:/.*)?")
_SSH_URL = re.compile(rf"(?:ssh|git\+ssh|ssh\+git)://(?:\w[^/]*@)?{_HOST}/.*")
_SCP_URL = re.compile(r"(?:\w[^/:]*@)?(?P<host>\w[\w.-]*|\[[0-9A-Fa-f:.]+\]):(?!:|//|-).+")
_WRITTEN_LOGIN_HELPER = '!f() { printf "password=%s\\n" "$PODFIT_GIT_PASSWORD"; }; f'


class Remote(Record):
    # This holds no secret. git applies the user's insteadOf to it.
    url: str
    # This is the host that is really asked.
    host: str
    connection: Connection


def remote_at(url: str, network: Network, git: Git, repository: Path) -> Remote:
    """Raise SourceError for a URL that git must not ask. The repository only stands in for the user's own."""
    access, asked = network.registries.access, without_secrets(mirrored(url, network))
    if asked.startswith("-") or not asked or not asked.isprintable():
        raise _not_allowed(is_rewritten=False)
    real = git.text(repository, ["ls-remote", "--get-url", "--", asked]).rstrip("\r\n")
    web = _WEB_URL.fullmatch(real)
    match = web or _SSH_URL.fullmatch(real) or _SCP_URL.fullmatch(real)
    if match is None:
        raise _not_allowed(is_rewritten=real != asked)
    host, protocol = match["host"], web["scheme"] if web else "ssh"
    if protocol == "http" and not access.allows_plain(host):
        raise SourceError(f"{host} would be asked without TLS; if that is intended, pass --plain-http {host}")
    settings, variables = _written_login(network.as_written(url))
    variables["GIT_ALLOW_PROTOCOL"] = protocol
    if web:
        # git cannot limit a redirect to a host, and would send any host the token in an extra header.
        is_safe = protocol == "https" and not _setting(git, repository, "http.extraHeader", real)
        follows = "initial" if is_safe else "false"
        # A key with the whole URL beats any of the user's.
        settings += [(f"http.{scope}followRedirects", follows) for scope in ("", f"{real}.")]
    if protocol == "https" and access.ca_files:
        variables["GIT_SSL_CAINFO"] = str(_authorities(git, repository, real, access.ca_files))
        settings.append(("http.schannelUseSSLCAInfo", "true"))
    seconds = access.timeout * _SILENCE_IN_TIMEOUTS
    silence = f"{host} did not answer within {seconds:g} s; check the network, or raise --timeout"
    return Remote(asked, host, Connection(variables | _as_variables(settings), seconds, silence))


def _not_allowed(is_rewritten: bool) -> SourceError:
    what = "insteadOf in git's config turns it into a URL that" if is_rewritten else "its URL"
    return SourceError(
        f"{what} is neither https:// nor ssh; "
        "correct it, or map it to a local copy under `sources` in the config"
    )


def _written_login(url: str) -> tuple[list[tuple[str, str]], dict[str, str]]:
    """Return the settings and variables that give a URL's login to its own host, and to no other."""
    match = _WEB_URL.fullmatch(url)
    if match is None or not match["login"]:
        return [], {}
    user, colon, password = map(unquote, match["login"].partition(":"))
    if not (user + password).isprintable():
        raise SourceError("the login in its URL holds a control character; correct it")
    scope = f"credential.{match['scheme']}://{match['host']}"
    # The empty helper turns off the user's, which would store the password. A name alone may need theirs.
    helpers = ["", _WRITTEN_LOGIN_HELPER] if colon else [_WRITTEN_LOGIN_HELPER]
    settings = [(f"{scope}.username", user), *((f"{scope}.helper", helper) for helper in helpers)]
    return settings, {"PODFIT_GIT_PASSWORD": password}


def _as_variables(settings: Sequence[tuple[str, str]]) -> dict[str, str]:
    """Put settings into the environment after the user's own, since anyone can read a command line."""
    # git has already refused a count that is no number.
    first = int(os.environ.get("GIT_CONFIG_COUNT") or 0)
    variables = {"GIT_CONFIG_COUNT": str(first + len(settings))}
    for number, (key, value) in enumerate(settings, first):
        variables |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
    return variables


def _setting(git: Git, repository: Path, key: str, url: str, *options: str) -> str:
    """Return the value that the user's config has for a URL, or ""."""
    try:
        return git.text(repository, ["config", *options, "--get-urlmatch", key, without_secrets(url)]).strip()
    except GitFailed:
        return ""


def _authorities(git: Git, repository: Path, url: str, added: Sequence[Path]) -> Path:
    """Write the usual authorities and the added ones into one file, since git reads only one."""
    own = (os.environ.get("GIT_SSL_CAINFO"), _setting(git, repository, "http.sslCAInfo", url, "--path"))
    bundle = git.new_folder() / "authorities.pem"
    try:
        bundle.write_bytes(with_usual_authorities([*added, *own]))
    except OSError as error:
        raise spool_fault(error) from None
    return bundle
