"""Runs the real git on temporary bare repositories: with no prompt or hook, and bounded in time and size."""

import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from podfit.files.search_path import find_program
from podfit.files.source_store import MAX_SOURCE_BYTES
from podfit.model.record import Record
from podfit.sources.archives_bounds import MAX_SECONDS, spool_fault
from podfit.sources.fetcher import SourceError

MAX_PACK_BYTES = MAX_SOURCE_BYTES
MAX_LISTING_BYTES = 64 * 1024 * 1024
_POLL_SECONDS = 0.05
_COMPLAINT_BYTES = 16 * 1024
_USE_A_COPY = "map it to a local copy under `sources` in the config"

# A hook's environment points these at the user's own repository. The traces would be taken for complaints.
_DROPPED_VARIABLES = (
    *("GIT_DIR", "GIT_COMMON_DIR", "GIT_WORK_TREE", "GIT_IMPLICIT_WORK_TREE", "GIT_PREFIX", "GIT_INDEX_"),
    *("GIT_OBJECT_DIRECTORY", "GIT_ALTERNATE_OBJECT_", "GIT_QUARANTINE_PATH", "GIT_NAMESPACE"),
    *("GIT_GRAFT_FILE", "GIT_SHALLOW_FILE", "GIT_REPLACE_REF_BASE", "GIT_INTERNAL_SUPER_PREFIX"),
    *("GIT_TRACE", "GIT_CURL_VERBOSE", "GIT_REDIRECT_"),
)
_VARIABLES = {
    "GIT_ALLOW_PROTOCOL": "none",
    "GIT_NO_REPLACE_OBJECTS": "1",
    "GIT_TERMINAL_PROMPT": "0",
    # An empty value also turns off core.askPass and SSH_ASKPASS.
    "GIT_ASKPASS": "",
    "SSH_ASKPASS_REQUIRE": "never",
    "GCM_INTERACTIVE": "never",
    # Complaints are recognised by their English words.
    "LC_ALL": "C",
}
_SETTINGS = (
    f"core.hooksPath={os.devnull}",
    "core.fsmonitor=false",
    "credential.interactive=false",
    "gc.auto=0",
    "maintenance.auto=false",
    "fetch.bundleURI=",
    "fetch.writeCommitGraph=false",
    # The pack is kept as it arrives, so that its size can be watched.
    "fetch.unpackLimit=1",
)


class GitFailed(SourceError):
    """git exited with an error. Its complaint may hold a secret, and is never shown."""

    def __init__(self, complaint: str) -> None:
        super().__init__("git failed on its temporary repository; check git's config and the room in TMPDIR")
        self.complaint = complaint


class Unreachable(SourceError):
    """The fault lies on the way to the repository, so no other request to it would help."""


class Connection(Record):
    """What a command needs that talks to a server."""

    variables: Mapping[str, str]
    silence_seconds: float
    silence_message: str


class Git:
    """Runs git, from any thread, until it is closed."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._scratch: tempfile.TemporaryDirectory[str] | None = None
        self._running: set[subprocess.Popen[bytes]] = set()
        self._is_closed = False

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
            for process in list(self._running):
                _kill(process)
            if self._scratch:
                self._scratch.cleanup()

    def new_folder(self) -> Path:
        with self._while_open():
            self._scratch = self._scratch or tempfile.TemporaryDirectory(
                prefix="podfit-git-", ignore_cleanup_errors=True
            )
            return Path(tempfile.mkdtemp(dir=self._scratch.name))

    def new_repository(self, object_format: str = "sha1") -> Path:
        repository = self.new_folder()
        self.text(repository, ["init", "--bare", "--template=", f"--object-format={object_format}"])
        return repository

    def text(self, repository: Path, arguments: Sequence[str], connection: Connection | None = None) -> str:
        with self.output(repository, arguments, connection) as stream:
            return stream.read().decode("utf-8", "replace")

    @contextmanager
    def output(
        self,
        repository: Path,
        arguments: Sequence[str],
        connection: Connection | None = None,
        *,
        given: bytes = b"",
        limit: int = MAX_LISTING_BYTES,
    ) -> Iterator[IO[bytes]]:
        """Run a command to its end, and give its output. Raise GitFailed unless it succeeds."""
        settings = [word for setting in _SETTINGS for word in ("-c", setting)]
        command = [str(_program()), f"--git-dir={repository}", *settings, *arguments]
        try:
            with (
                tempfile.TemporaryFile() as stdin,
                tempfile.TemporaryFile() as stdout,
                tempfile.TemporaryFile() as stderr,
            ):
                stdin.write(given)
                stdin.seek(0)
                with self._started(command, connection, (stdin, stdout, stderr)) as process:
                    _watch(process, repository, (stdout, stderr), connection, limit)
                if process.returncode:
                    stderr.seek(max(0, _size(stderr) - _COMPLAINT_BYTES))
                    raise GitFailed(stderr.read().decode("utf-8", "replace"))
                stdout.seek(0)
                yield stdout
        except OSError as error:
            raise spool_fault(error) from None

    @contextmanager
    def _started(
        self, command: list[str], connection: Connection | None, streams: tuple[IO[bytes], ...]
    ) -> Iterator[subprocess.Popen[bytes]]:
        kept = {name: value for name, value in os.environ.items() if not name.startswith(_DROPPED_VARIABLES)}
        environment = {**kept, **_VARIABLES, **(connection.variables if connection else {})}
        stdin, stdout, stderr = streams
        with self._while_open():
            try:
                # In a session of its own, ssh has no terminal to prompt on, and all can be killed together.
                process = subprocess.Popen(
                    command,
                    env=environment,
                    stdin=stdin,
                    stdout=stdout,
                    stderr=stderr,
                    start_new_session=True,
                )
            except OSError as error:
                raise SourceError(f"git cannot be run ({error.strerror}); install it again") from None
            self._running.add(process)
        try:
            yield process
        finally:
            _kill(process)
            self._running.discard(process)

    @contextmanager
    def _while_open(self) -> Iterator[None]:
        with self._lock:
            if self._is_closed:
                raise SourceError("the run was stopped; run it again")
            try:
                yield
            except OSError as error:
                raise spool_fault(error) from None


def _program() -> Path:
    if program := find_program("git"):
        return program
    raise SourceError(f"git is not on PATH; install it, or {_USE_A_COPY}")


def _watch(
    process: subprocess.Popen[bytes],
    repository: Path,
    outputs: tuple[IO[bytes], ...],
    connection: Connection | None,
    limit: int,
) -> None:
    """Wait for the process, and raise at the first limit that it passes."""
    started = last_change = time.monotonic()
    last_sizes = (0, 0)
    while True:
        with suppress(subprocess.TimeoutExpired):
            process.wait(_POLL_SECONDS)
        has_ended, now = process.poll() is not None, time.monotonic()
        sizes = (_folder_size(repository), sum(map(_size, outputs)))
        if sizes[0] > MAX_PACK_BYTES:
            raise SourceError(f"git's download is larger than {MAX_PACK_BYTES >> 20} MiB; {_USE_A_COPY}")
        if sizes[1] > limit:
            raise SourceError(f"it has too many files or refs; {_USE_A_COPY}")
        if has_ended:
            return
        if sizes != last_sizes:
            last_change, last_sizes = now, sizes
        if connection and now - last_change > connection.silence_seconds:
            raise Unreachable(connection.silence_message)
        if now - started > MAX_SECONDS:
            raise SourceError(f"git was stopped after {MAX_SECONDS} s; try again, or {_USE_A_COPY}")


def _size(stream: IO[bytes]) -> int:
    return os.fstat(stream.fileno()).st_size


def _folder_size(top: Path) -> int:
    size = 0
    for folder, _, names in os.walk(top):
        for name in names:
            # git renames its files as it goes.
            with suppress(OSError):
                size += Path(folder, name).stat().st_size
    return size


def _kill(process: subprocess.Popen[bytes]) -> None:
    """Kill git with the programs that it started, unless it has ended."""
    if process.poll() is not None:
        return
    with suppress(OSError):
        if sys.platform == "win32":
            taskkill = Path(os.environ["SYSTEMROOT"], "System32", "taskkill.exe")
            subprocess.run([taskkill, "/F", "/T", "/PID", str(process.pid)], capture_output=True, check=False)
        else:
            os.killpg(process.pid, signal.SIGKILL)
    process.kill()
    process.wait()
