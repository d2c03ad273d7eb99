"""SIGTERM ends a command as Ctrl-C does: with status 130, no traceback, and nothing left behind."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = [
    pytest.mark.skipif(sys.platform != "linux", reason="needs signals, named pipes and /proc"),
    pytest.mark.parametrize("interrupt", [signal.SIGINT, signal.SIGTERM]),
]

STALLING_HELM = """#!/bin/sh
[ "$1" = version ] && echo v3.15.0 && exit
echo $$ > "$STARTED"
exec sleep 60
"""


def start(project, command, **environment):
    return subprocess.Popen(
        [sys.executable, "-m", "podfit", *command.split()],
        cwd=project.root,
        env={**os.environ, **environment},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        # A shell's background job inherits an ignored SIGINT.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )


@pytest.mark.parametrize("command", ["check", "explain", "snapshot update"])
def test_a_render_is_stopped_and_its_folder_removed(project, tmp_path, command, interrupt):
    project.write("podfit.yaml", "")
    project.write("chart/Chart.yaml", "apiVersion: v2\nname: shop\nversion: 1.0.0\n")
    project.write("chart/templates/pod.yaml", "apiVersion: v1\nkind: Pod\n")
    programs, temporary, started = tmp_path / "bin", tmp_path / "tmp", tmp_path / "started"
    programs.mkdir()
    temporary.mkdir()
    os.mkfifo(started)
    (programs / "helm").write_text(STALLING_HELM)
    (programs / "helm").chmod(0o755)
    path = f"{programs}{os.pathsep}{os.environ['PATH']}"
    with start(project, command, PATH=path, TMPDIR=str(temporary), STARTED=str(started)) as process:
        helm = Path("/proc", started.read_text().strip())
        process.send_signal(interrupt)
        assert (process.wait(60), process.stderr.read()) == (130, b"")
    assert list(temporary.iterdir()) == []
    assert not is_running(helm)


def is_running(process_folder):
    try:
        return "zombie" not in (process_folder / "status").read_text()
    except OSError:
        return False


def test_the_language_server_does_not_wait_for_more_input(project, interrupt):
    request = {"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": {"capabilities": {}}}
    body = json.dumps(request).encode()
    with start(project, "lsp") as process:
        process.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        process.stdin.flush()
        assert process.stdout.readline().startswith(b"Content-Length")
        process.send_signal(interrupt)
        assert (process.wait(60), process.stderr.read()) == (130, b"")
