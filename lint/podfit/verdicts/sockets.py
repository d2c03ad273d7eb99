"""Well-known sockets and named pipes on the host, for the rules about hostPath volumes."""

import posixpath

from podfit.data.runtimes import SocketRow, runtime_table
from podfit.model.pod import HostPath
from podfit.model.record import replace
from podfit.model.span import Label
from podfit.verdicts.model import Problem

_PIPE_PREFIX = "\\\\.\\pipe\\"


def is_pipe(path: str) -> bool:
    """Return whether the path is that of a Windows named pipe."""
    return path.startswith(_PIPE_PREFIX)


def well_known_socket(path: str) -> SocketRow | None:
    """Return the socket that Linux nodes have at this path, if the table knows one."""
    # /var/run is a link to /run.
    normal = posixpath.normpath(path).replace("/var/run/", "/run/", 1)
    return next((socket for socket in runtime_table().sockets if normal in socket.paths), None)


def may_have_socket(runtime: str, socket: SocketRow) -> bool:
    """Return whether nodes with this runtime have this socket, or may have it."""
    return socket.any_runtime or socket.program in _programs_of(runtime)


def runtime_socket(runtime: str) -> SocketRow:
    """Return the socket on which the runtime itself listens."""
    program = _programs_of(runtime)[0]
    return next(socket for socket in runtime_table().sockets if socket.program == program)


def type_check_symptom(path: str, expected: str) -> str:
    """Return what the kubelet prints when a path is not of the volume's type."""
    return f"hostPath type check failed: {path} is not a {expected}"


def about_volume(volume: HostPath, problem: Problem) -> Problem:
    """Return the problem with a label that names the volume. An injected volume cannot be edited."""
    if injection := volume.injection:
        advice = injection.advice or problem.help
        return replace(problem, label=injection.why, help=advice, fix=None, injection=injection)
    related = () if problem.at is volume.path else (Label(volume.path.span, "its path"),)
    return replace(problem, label=f'volume "{volume.name}"', related=related)


def _programs_of(runtime: str) -> tuple[str, ...]:
    return next(row.programs for row in runtime_table().runtimes if row.name == runtime)
