"""Runs helm, kustomize or kubectl on a stage: isolated, bounded in time, and once for the same content."""

import errno
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from functools import lru_cache
from pathlib import Path
from typing import Literal

from podfit.files.cache import Cache, content_key
from podfit.files.reads import ReadLog
from podfit.files.search_path import find_program
from podfit.model.errors import InputError
from podfit.model.record import Record
from podfit.render.layout import NotRendered, inside
from podfit.syntax.limits import MAX_FILE_BYTES
from podfit.syntax.text import TextFile

TIMEOUT_SECONDS = 20.0

_REMEMBERED_RENDERS = 64
_USER_SETTINGS = ("HELM_", "KUBE", "KUSTOMIZE_")
_SEPARATOR = re.compile(r"^(?=---\s)", re.MULTILINE)
# Secrets must not reach the cache, and CRDs are most of the bytes. Neither can affect a pod.
_LEFT_OUT = re.compile(r"""^kind: ["']?(?:Secret|CustomResourceDefinition)["']?\s*$""", re.MULTILINE)
_NOISE = re.compile(r"# Warning|Use --debug|WARNING|level=(?:WARN|INFO)|\S+\.go:\d+: ")

# helm and kustomize exit with this when they refuse their input. A crash gives another status.
_REFUSED = 1
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class Program(Record):
    # Messages call it this: "helm template".
    title: str
    command: tuple[str, ...]
    version: str


def _helm() -> Program:
    program = _program("helm", "template", ("version", "--short"))
    if program is None:
        raise NotRendered("helm is not on PATH; install it to check this chart")
    numbers = re.search(r"v(\d+)\.(\d+)(?:\.(\d+))?", program.version)
    # Earlier versions let a template look up host names.
    if numbers is None or tuple(int(number or 0) for number in numbers.groups()) < (3, 11, 1):
        raise NotRendered("this helm cannot be kept offline; install helm 3.11.1 or later")
    return program


def _kustomize() -> Program:
    program = _program("kustomize", "build", ("version",))
    program = program or _program("kubectl", "kustomize", ("version", "--client"))
    if program is None:
        raise NotRendered("neither kustomize nor kubectl is on PATH; install one to check this kustomization")
    return program


def describe_installed(name: str) -> str:
    """Return the version of "helm" or "kustomize", or the reason that it cannot be used."""
    try:
        program = _FINDERS[name]()
    except NotRendered as reason:
        return str(reason)
    return f"{program.title} {program.version}"


_FINDERS = {"helm": _helm, "kustomize": _kustomize}


class Programs:
    """Runs the programs for one project. The same input is rendered once, whether or not that succeeds."""

    def __init__(self, reads: ReadLog, cache: Cache) -> None:
        self._reads = reads
        self._cache = cache
        self._is_shared = False
        self._recent: dict[str, tuple[bool, str]] = {}

    @contextmanager
    def shared_through(self, cache: Cache) -> Iterator[None]:
        """Take turns with the other processes that use this cache, so that no two make the same render."""
        own_cache, self._cache, self._is_shared = self._cache, cache, True
        try:
            yield
        finally:
            self._cache, self._is_shared = own_cache, False

    def find(self, name: Literal["helm", "kustomize"]) -> Program:
        """Raise NotRendered if the program is missing or cannot be used."""
        self._reads.note("program", name)
        return _FINDERS[name]()

    def render(self, program: Program, arguments: Sequence[str], staged: Mapping[str, bytes]) -> str:
        """Return the program's output. Raise NotRendered if it fails."""
        contents = (part for name in sorted(staged) for part in (name, staged[name]))
        key = content_key("render 2", program.title, program.version, repr(list(arguments)), *contents)
        outcome = self._recent.pop(key, None) or self._cache.get(key)
        if outcome is None:
            with self._cache.locked(key) if self._is_shared else nullcontext():
                outcome = self._cache.get(key) or self._render(key, program, arguments, staged)
        succeeded, text = self._recent[key] = outcome
        if len(self._recent) > _REMEMBERED_RENDERS:
            del self._recent[next(iter(self._recent))]
        if not succeeded:
            raise NotRendered(f"`{program.title}` failed: {text}")
        return str(text)

    def _render(
        self, key: str, program: Program, arguments: Sequence[str], staged: Mapping[str, bytes]
    ) -> tuple[bool, str]:
        try:
            status, text = _run(program.title, (*program.command, *arguments), staged)
            if status not in (0, _REFUSED):
                raise NotRendered(f"`{program.title}` failed: {text}")
        except NotRendered:
            # A time-out or a crash is the machine's doing, so the next run tries again.
            self._reads.note_unrepeatable()
            raise
        if status == 0:
            text = "".join(piece for piece in _SEPARATOR.split(text) if not _LEFT_OUT.search(piece))
        self._cache.put(key, (status == 0, text))
        return status == 0, text


def _program(name: str, verb: str, ask_version: tuple[str, ...]) -> Program | None:
    location = find_program(name)
    if location is None:
        return None
    works, version = _version((str(location), *ask_version), location.stat().st_mtime_ns)
    if not works:
        raise NotRendered(version)
    return Program(f"{name} {verb}", (str(location), verb), version)


@lru_cache(maxsize=16)
def _version(command: tuple[str, ...], _modified: int) -> tuple[bool, str]:
    """Return the version, or why there is none. A program that hangs is waited for once, not once a chart."""
    title = f"{Path(command[0]).stem} version"
    try:
        status, text = _run(title, command, {})
    except NotRendered as reason:
        return False, str(reason)
    return status == 0, text if status == 0 else f"`{title}` failed: {text}"


def _run(title: str, command: Sequence[str], staged: Mapping[str, bytes]) -> tuple[int, str]:
    """Return the exit status, with the output or else the complaint."""
    import subprocess
    import tempfile

    try:
        scratch = tempfile.TemporaryDirectory(prefix="podfit-", ignore_cleanup_errors=True)
    except OSError as error:
        raise _no_room(title, error) from None
    try:
        with scratch as name:
            top = Path(name).resolve()
            _write(top / "stage", staged)
            output, errors = top / "output", top / "errors"
            with output.open("wb") as stdout, errors.open("wb") as stderr:
                status = subprocess.call(
                    command,
                    cwd=top,
                    env=_environment(top / "home"),
                    stdin=subprocess.DEVNULL,
                    stdout=stdout,
                    stderr=stderr,
                    timeout=TIMEOUT_SECONDS,
                )
            size = output.stat().st_size
            _prove_room(output)
            if status != 0:
                return status, _complaint(errors, top) or f"exit status {status}"
            if size > MAX_FILE_BYTES:
                return _REFUSED, f"its output is over the limit of {MAX_FILE_BYTES >> 20} MiB"
            return 0, TextFile.decode("", output.read_bytes()[:size]).text
    except subprocess.TimeoutExpired:
        raise NotRendered(f"`{title}` was stopped after {TIMEOUT_SECONDS:g} s; run it to see why") from None
    except (OSError, ValueError) as error:
        if isinstance(error, OSError) and error.errno in _NO_ROOM:
            raise _no_room(title, error) from None
        raise NotRendered(f"`{title}` cannot be run: {getattr(error, 'strerror', error)}") from None


def _prove_room(output: Path) -> None:
    """Raise OSError if the output cannot grow. On a full disk helm cuts it short, and exits with 0."""
    with output.open("ab") as stream:
        stream.write(b"\n" * 4096)


def _no_room(title: str, error: OSError) -> InputError:
    return InputError(
        f"cannot write the temporary files for `{title}`: {error.strerror}; free some space, or set TMPDIR"
    )


def _write(folder: Path, staged: Mapping[str, bytes]) -> None:
    for name, data in staged.items():
        if not inside("", name):
            raise NotRendered(f"the file name {name!r} is not allowed")
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)


def _environment(nowhere: Path) -> dict[str, str]:
    """Return the environment without the user's plugins, repositories, clusters and default flags."""
    kept = {key: value for key, value in os.environ.items() if not key.upper().startswith(_USER_SETTINGS)}
    folders = ("HELM_PLUGINS", "HELM_CACHE_HOME", "HELM_CONFIG_HOME", "HELM_DATA_HOME", "KUBECONFIG")
    switches = {"HELM_NO_PLUGINS": "1", "KUBERC": "off", "GIT_ALLOW_PROTOCOL": "none", "TZ": "UTC"}
    return kept | dict.fromkeys(folders, str(nowhere)) | switches


def _complaint(errors: Path, top: Path) -> str:
    with errors.open("rb") as stream:
        lines = stream.read(1 << 16).decode("utf-8", "replace").splitlines()
    text = " ".join(word for line in lines if not _NOISE.match(line) for word in line.split())
    text = re.sub(rf"(?:{re.escape(str(top))}[/\\]?)(?:stage[/\\]?)?", "", text)
    text = re.sub(r"^[Ee]rror: ", "", text)
    # kustomize wraps the cause in one clause for each level of bases.
    return text if len(text) <= 400 else f"{text[:100]} ... {text[-300:]}"
