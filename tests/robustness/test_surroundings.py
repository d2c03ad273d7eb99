"""Pipes, closed streams and missing rights end with the right status and no traceback."""

import os
import shlex
import subprocess
import sys

import pytest

from support import require

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs bash, /dev/full and named pipes")

POD = "apiVersion: v1\nkind: Pod\nspec: {containers: [{name: a, image: UPPER}]}\n"
PODFIT = f"{shlex.quote(sys.executable)} -m podfit"


@pytest.fixture
def shell(project):
    project.write("podfit.yaml", "")
    project.write("pod.yaml", POD)

    def run(command, **streams):
        done = subprocess.run(
            [require("bash"), "-c", command.replace("podfit ", f"{PODFIT} ")],
            cwd=project.root,
            text=True,
            timeout=120,
            **{"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **streams},
        )
        return done.returncode, (done.stdout or "") + done.stderr

    return run


@pytest.mark.parametrize("command", ["podfit check", "PYTHONUNBUFFERED=1 podfit check", "podfit --help"])
def test_a_closed_pipe(shell, command):
    reading, writing = os.pipe()
    os.close(reading)
    with os.fdopen(writing) as stream:
        assert shell(command, stdout=stream) == (141, "")


@pytest.mark.parametrize(
    ("command", "status", "output"),
    [
        ("podfit check >&-", 1, ""),
        ("podfit check missing 2>&-", 2, ""),
        ("podfit check missing 2>/dev/full", 2, ""),
        ("podfit check - <&-", 2, "podfit: standard input is closed\n"),
        ("podfit check >/dev/full", 2, "podfit: cannot write: No space left on device\n"),
        ("mkdir a; cd a; rmdir ../a; podfit check", 2, "podfit: the working directory no longer exists\n"),
        (
            "mkfifo podfit.lock.json; podfit check",
            2,
            "podfit: podfit.lock.json:1:1: cannot be read: it is a pipe with nothing in it\n",
        ),
    ],
)
def test_streams_and_folders_that_are_gone(shell, command, status, output):
    assert shell(command) == (status, output)


def test_process_substitution_is_read(shell):
    status, output = shell("podfit check <(sleep 1; cat pod.yaml)")
    assert status == 1
    assert "image: UPPER" in output


def test_files_that_cannot_be_read_hide_no_other(shell):
    prepare = "mkfifo pipe.yaml; ln -s loop.yaml loop.yaml; cp pod.yaml huge.yaml; truncate -s 1G huge.yaml"
    status, output = shell(f"{prepare}; podfit check pipe.yaml loop.yaml huge.yaml pod.yaml")
    assert status == 1
    for words in ("pipe with nothing in it", "loop.yaml:1:1", "over the limit of 32 MiB", "pod.yaml:3:"):
        assert words in output


def test_missing_rights(shell):
    # Root reads everything unless it gives up the right to.
    as_user = (
        f"{require('setpriv')} --bounding-set=-dac_override,-dac_read_search" if os.getuid() == 0 else ""
    )
    prepare = "mkdir closed; cp pod.yaml secret.yaml; ln -s closed/a link.yaml; chmod 0 closed secret.yaml"
    status, output = shell(f"{prepare}; {as_user} podfit check -v . closed; s=$?; chmod 700 closed; exit $s")
    assert status == 1, output
    for words in ("cannot be read: Permission denied", "closed/: the folder cannot be read", "pod.yaml:3:"):
        assert words in output
