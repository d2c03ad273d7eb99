"""Runs one program on a temporary copy of its files: isolated, and bounded in time and output."""

import errno
import os
import re
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import IO

from podfit.model.errors import InputError
from podfit.render.layout import NotRendered, inside
from podfit.syntax.limits import MAX_FILE_BYTES
from podfit.syntax.text import TextFile

_USER_SETTINGS = ("HELM_", "KUBE", "KUSTOMIZE_")
_NOISE = re.compile(r"# Warning|Use --debug|WARNING|level=(?:WARN|INFO)|\S+\.go:\d+: ")
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
# helm and kustomize exit with this when they refuse their input. A crash gives another status.
REFUSED = 1


class Runner:
    """Runs programs, from any thread, until it is stopped."""

    def __init__(self, timeout_seconds: float) -> None:
        self._timeout_seconds = timeout_seconds
        self._running: set[subprocess.Popen[bytes]] = set()
        self._is_stopped = False

    def stop(self) -> None:
        self._is_stopped = True
        for process in list(self._running):
            process.kill()

    def run(self, title: str, command: Sequence[str], staged: Mapping[str, bytes]) -> tuple[int, str]:
        """Return the exit status, with the output or else the complaint."""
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
                    status = self._call(command, top, stdout, stderr)
                size = output.stat().st_size
                _prove_room(output)
                if status != 0:
                    return status, _complaint(errors, top) or f"exit status {status}"
                if size > MAX_FILE_BYTES:
                    return REFUSED, f"its output is over the limit of {MAX_FILE_BYTES >> 20} MiB"
                return 0, TextFile.decode("", output.read_bytes()[:size]).text
        except subprocess.TimeoutExpired:
            advice = "run it to see why, or raise renderTimeout in podfit.yaml"
            reason = f"`{title}` was stopped after {self._timeout_seconds:g} s; {advice}"
            raise NotRendered(reason, "time-out") from None
        except (OSError, ValueError) as error:
            if isinstance(error, OSError) and error.errno in _NO_ROOM:
                raise _no_room(title, error) from None
            reason = f"`{title}` cannot be run: {getattr(error, 'strerror', error)}"
            raise NotRendered(reason, "missing-program") from None

    def _call(self, command: Sequence[str], top: Path, stdout: IO[bytes], stderr: IO[bytes]) -> int:
        environment = _environment(top / "home")
        with subprocess.Popen(
            command, cwd=top, env=environment, stdin=subprocess.DEVNULL, stdout=stdout, stderr=stderr
        ) as process:
            try:
                self._running.add(process)
                return process.wait(0 if self._is_stopped else self._timeout_seconds)
            finally:
                self._running.discard(process)
                process.kill()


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
    # Running Go's collector less often saves up to a third of a render's CPU time.
    switches["GOGC"] = "400"
    return kept | dict.fromkeys(folders, str(nowhere)) | switches


def _complaint(errors: Path, top: Path) -> str:
    with errors.open("rb") as stream:
        lines = stream.read(1 << 16).decode("utf-8", "replace").splitlines()
    text = " ".join(word for line in lines if not _NOISE.match(line) for word in line.split())
    text = re.sub(rf"(?:{re.escape(str(top))}[/\\]?)(?:stage[/\\]?)?", "", text)
    text = re.sub(r"^[Ee]rror: ", "", text)
    # kustomize wraps the cause in one clause for each level of bases.
    return text if len(text) <= 400 else f"{text[:100]} ... {text[-300:]}"
