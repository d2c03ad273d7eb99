"""Well-known sockets and pipes on the host."""

import posixpath
from typing import Any

from podfit.data import table
from podfit.model.pod import HostPath
from podfit.model.span import Label
from podfit.verdicts.model import Problem

_PIPE_PREFIX = "\\\\.\\pipe\\"


def is_pipe(path: str) -> bool:
    return path.startswith(_PIPE_PREFIX)


def well_known_socket(path: str) -> Any:
    """Its row in runtimes.json, or None."""
    # /var/run is a link to /run.
    normal = posixpath.normpath(path).replace("/var/run/", "/run/", 1)
    return next((row for row in table("runtimes")["sockets"] if normal in row["paths"]), None)


def is_present(socket: Any, runtime: str) -> bool:
    """Whether nodes with this runtime have this socket, or may."""
    return bool(socket.get("anyRuntime")) or socket["of"] in _run_by(runtime)


def own_socket(runtime: str) -> Any:
    return next(row for row in table("runtimes")["sockets"] if row["of"] == _run_by(runtime)[0])


def _run_by(runtime: str) -> Any:
    return next(row["has"] for row in table("runtimes")["runtimes"] if row["name"] == runtime)


def type_of(volume: HostPath) -> str:
    return volume.type.text if volume.type else ""


def about_volume(volume: HostPath, message: str, *, on_type: bool, **details: Any) -> Problem:
    at = volume.type if on_type and volume.type else volume.path
    injection = volume.injection
    label = injection.why if injection else f'volume "{volume.name}"'
    related = (Label(volume.path.span, "its path"),) if at is not volume.path and not injection else ()
    if injection:
        details.update(help=injection.advice or details.get("help", ""), fix=None)
    return Problem(message, at, label=label, related=related, injection=injection, **details)
