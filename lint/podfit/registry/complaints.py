"""Quotes the code and the reason that a server gives for an error, without anything like a credential."""

import base64
import json
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from urllib.parse import unquote_plus

_MAX_ERRORS = 3
_MAX_CHARACTERS = 300
# No more than this is searched for credentials. A longer text is left out whole, since a cut may split one.
_MAX_READ_CHARACTERS = 4000
_HIDDEN = "[hidden]"
_CREDENTIAL = re.compile(
    r"""
    (?<=://)[^\s/]+(?=@)                                    # the login in a URL
    | (?<=\S\?)\S+                                          # the query of a URL
    | (?:(?<=bearer\ )|(?<=basic\ ))(?![a-z]{1,15}\b(?![=+/._-]\S))\S+
    | \b[\w-]{0,40}(?:token|password|secret|key|signature|credentials?)["']?(?:\s?=\s?|["']:\s?|:)\S+
    | (?<!sha256:)(?<![\w+=])(?=[\w+=]*\d)(?=[\w+=]*[a-z])[\w+=]{20}[\w+=/.-]*   # a long, opaque word
    """,
    re.VERBOSE | re.IGNORECASE,
)


def secrets_in(headers: Mapping[str, str], form: Mapping[str, str] | None) -> Iterator[str]:
    """Yield the secrets that a request carries, and that a reply may therefore repeat."""
    scheme, _, value = headers.get("Authorization", "").partition(" ")
    yield value
    if scheme == "Basic":
        with suppress(ValueError):
            yield base64.b64decode(value).decode(errors="replace").partition(":")[2]
    yield (form or {}).get("refresh_token", "")


def complaint_in(body: bytes, secrets: Iterable[str]) -> str:
    """Return a sentence to add to a message, or "" unless the body is an error in JSON."""
    try:
        reply = json.loads(body)
    except (ValueError, RecursionError):
        return ""
    known = [plain for secret in secrets if (plain := _plain(secret))]
    texts = (
        ": ".join(dict.fromkeys(filter(None, (_harmless(part, known) for part in error))))
        for error in _errors(reply)
    )
    text = "; ".join(dict.fromkeys(filter(None, texts)))
    if len(text) > _MAX_CHARACTERS:
        text = text[:_MAX_CHARACTERS] + "..."
    return f'. It says: "{text}"' if text else ""


def _errors(reply: object) -> Iterator[tuple[object, ...]]:
    """Yield codes with their reasons, in the form of the OCI distribution specification or of OAuth 2."""
    if not isinstance(reply, dict):
        return
    errors = reply.get("errors")
    if isinstance(errors, list):
        listed = (error for error in errors[:_MAX_ERRORS] if isinstance(error, dict))
        yield from ((error.get("code"), error.get("message")) for error in listed)
    else:
        yield tuple(reply.get(key) for key in ("error", "error_description", "message", "details"))


def _plain(text: str) -> str:
    return "".join(filter(str.isprintable, " ".join(text.split())))


def _harmless(text: object, secrets: list[str]) -> str:
    if not isinstance(text, str) or len(text) > _MAX_READ_CHARACTERS:
        return ""
    plain = _plain(text)
    if any(secret in form for form in (plain, unquote_plus(plain)) for secret in secrets):
        return _HIDDEN
    return _CREDENTIAL.sub(_HIDDEN, plain)
