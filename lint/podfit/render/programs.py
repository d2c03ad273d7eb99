"""Runs helm, kustomize or kubectl on a stage: isolated, bounded in time, and once for the same content."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from threading import Lock

from podfit.files.cache import Cache, content_key
from podfit.files.search_path import find_program
from podfit.model.record import Record
from podfit.render.layout import NotRendered, inside
from podfit.syntax.limits import MAX_FILE_BYTES
from podfit.syntax.text import TextFile

TIMEOUT_SECONDS = 20.0

_REMEMBERED_RENDERS = 64
_USER_SETTINGS = ("HELM_", "KUBE", "KUSTOMIZE_")
_SEPARATOR = re.compile(r"^(?=---\s)", re.MULTILINE)
# Neither can affect a pod. Secrets must not reach the cache, and definitions are most of the bytes.
_LEFT_OUT = re.compile(r"""^kind: ["']?(?:Secret|CustomResourceDefinition)["']?\s*$""", re.MULTILINE)
_NOISE = re.compile(r"# Warning|Use --debug|WARNING|level=(?:WARN|INFO)|\S+\.go:\d+: ")

_recent: dict[str, tuple[bool, str]] = {}
_lock = Lock()


class Program(Record):
    # As messages name it: "helm template".
    title: str
    command: tuple[str, ...]
    version: str


def helm() -> Program:
    program = _program("helm", "template", ("version", "--short"))
    if program is None:
        raise NotRendered("helm is not on PATH; install it to check this chart")
    numbers = re.search(r"v(\d+)\.(\d+)(?:\.(\d+))?", program.version)
    # Earlier versions let a template look up host names.
    if numbers is None or tuple(int(number or 0) for number in numbers.groups()) < (3, 11, 1):
        raise NotRendered("this helm cannot be kept offline; install helm 3.11.1 or later")
    return program


def kustomize() -> Program:
    program = _program("kustomize", "build", ("version",))
    program = program or _program("kubectl", "kustomize", ("version", "--client"))
    if program is None:
        raise NotRendered("neither kustomize nor kubectl is on PATH; install one to check this kustomization")
    return program


def installed_versions() -> Iterator[str]:
    """Of each program; or why it cannot be used."""
    for find in (helm, kustomize):
        try:
            yield repr(find())
        except NotRendered as reason:
            yield str(reason)


def render(program: Program, arguments: Sequence[str], staged: Mapping[str, bytes], cache: Cache) -> str:
    parts = (part for name in sorted(staged) for part in (name, staged[name]))
    key = content_key("render 1", program.title, program.version, repr(list(arguments)), *parts)
    result = _recent.get(key) or cache.get(key)
    if result is None:
        cache.failures.add(key)
        succeeded, text = _run(program.title, (*program.command, *arguments), staged)
        pieces = (piece for piece in _SEPARATOR.split(text) if not _LEFT_OUT.search(piece))
        result = (succeeded, "".join(pieces) if succeeded else text)
        # A failure may be the machine's, such as a full disk.
        if succeeded:
            cache.failures.discard(key)
            cache.put(key, result)
    if not result[0]:
        raise NotRendered(f"`{program.title}` failed: {result[1]}")
    with _lock:
        _recent[key] = result
        if len(_recent) > _REMEMBERED_RENDERS:
            del _recent[next(iter(_recent))]
    return str(result[1])


def _program(name: str, verb: str, ask_version: tuple[str, ...]) -> Program | None:
    location = find_program(name)
    if location is None:
        return None
    with _lock:
        works, version = _version((str(location), *ask_version), location.stat().st_mtime_ns)
    if not works:
        raise NotRendered(version)
    return Program(f"{name} {verb}", (str(location), verb), version)


@lru_cache(maxsize=16)
def _version(command: tuple[str, ...], _modified: int) -> tuple[bool, str]:
    """Or why there is none. A program that hangs is waited for once, not once a chart."""
    title = f"{Path(command[0]).stem} version"
    try:
        succeeded, text = _run(title, command, {})
    except NotRendered as reason:
        return False, str(reason)
    return succeeded, text if succeeded else f"`{title}` failed: {text}"


def _run(title: str, command: Sequence[str], staged: Mapping[str, bytes]) -> tuple[bool, str]:
    import subprocess
    import tempfile

    try:
        with tempfile.TemporaryDirectory(prefix="podfit-", ignore_cleanup_errors=True) as name:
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
            if status != 0:
                return False, _complaint(errors, top) or f"exit status {status}"
            if output.stat().st_size > MAX_FILE_BYTES:
                return False, f"its output is over the limit of {MAX_FILE_BYTES >> 20} MiB"
            return True, TextFile.decode("", output.read_bytes()).text
    except subprocess.TimeoutExpired:
        raise NotRendered(f"`{title}` was stopped after {TIMEOUT_SECONDS:g} s; run it to see why") from None
    except (OSError, ValueError) as error:
        raise NotRendered(f"`{title}` cannot be run: {getattr(error, 'strerror', error)}") from None


def _write(folder: Path, staged: Mapping[str, bytes]) -> None:
    for name, data in staged.items():
        if not inside("", name):
            raise NotRendered(f"the file name {name!r} is not allowed")
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)


def _environment(nowhere: Path) -> dict[str, str]:
    """Without the user's plugins, repositories, clusters and default flags."""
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
