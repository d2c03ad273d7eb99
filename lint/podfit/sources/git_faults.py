"""Words git's complaints. No message repeats one, since it may hold a login or text from the server."""

import re

from podfit.sources.fetcher import SourceError
from podfit.sources.git_process import Unreachable
from podfit.sources.git_remote import Remote

_LOG_IN = "store a login in a git credential helper, and check the URL"
# The first row that matches wins.
_FAULTS = (
    (
        r"No space left|quota exceeded",
        "the temporary folder is full; make room, or set TMPDIR",
    ),
    (
        r"Host key verification failed",
        "the SSH key of {host} is unknown or has changed; verify it, and add it to ~/.ssh/known_hosts",
    ),
    (
        r"Permission denied \(|Too many authentication failures",
        "{host} refuses the SSH login; load a key that may read the repository with `ssh-add`",
    ),
    (
        r"cannot run ssh|ssh: (command )?not found",
        "ssh is not on PATH; install it, or use the https:// URL",
    ),
    (
        r"could not read (Username|Password)|unable to get password",
        f"{{host}} wants a login, or has no such repository; {_LOG_IN}",
    ),
    (
        r"resolve proxy|CONNECT tunnel|from proxy after CONNECT|Proxy CONNECT|error: 407",
        "the proxy did not connect to {host}; check HTTPS_PROXY, NO_PROXY and git's http.proxy",
    ),
    (
        r"Authentication failed|error: 40[13]",
        f"{{host}} refuses the login, or it may not read the repository; {_LOG_IN}",
    ),
    (
        r"error: 30\d",
        "{host} redirects, which is not followed without TLS or with http.extraHeader; write the new URL",
    ),
    (
        r"Protocol .* (not supported|disabled)|unable to update url base|redirects followed",
        "{host} redirects to a login page, in a loop or away from TLS; check the URL",
    ),
    (
        r"certificate",
        "the certificate of {host} is not trusted; name its authority with --ca-file",
    ),
    (
        r"wrong version number|unexpected TLS packet|record layer failure|packet length too long",
        "{host} does not speak TLS; if that is intended, write http:// and pass --plain-http {host}",
    ),
    (
        r"Could not resolve host",
        "the name of {host} does not resolve; check its spelling, the VPN, HTTPS_PROXY and `mirrors`",
    ),
    (
        r"repository.* not found|could not be found|error: 404|(to be|is this) a git repo",
        "{host} has no such repository; check the URL, and that the login may read it",
    ),
    (
        r"error: (429|5\d\d)",
        "{host} is failing, or limits the rate of requests; try again later",
    ),
    (
        r"Failed to connect|Couldn't connect|connect to host|Connection (refused|reset|closed|timed out)"
        r"|Empty reply|handshake|SSL_connect",
        "{host} cannot be reached, or hung up; check that it and any proxy are up, then try again",
    ),
)


def access_fault(complaint: str, remote: Remote) -> Unreachable | None:
    # A word in the URL must not pass for part of the complaint.
    words = re.sub(r"\w+://\S+", "", complaint)
    for pattern, message in _FAULTS:
        if re.search(pattern, words, re.I):
            return Unreachable(message.format(host=remote.host))
    return None


def other_fault(remote: Remote) -> SourceError:
    return SourceError(f"git could not read from {remote.host}; try again, or clone it by hand to see why")
