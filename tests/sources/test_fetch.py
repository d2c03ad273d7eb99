"""`podfit fetch` restores exactly what is locked, and the offline commands stay offline."""

import json
import os
import re
import subprocess
import sys
import threading

import pytest

LOCK = "podfit.sources.json"


@pytest.fixture
def locked(stage):
    for name in ("api", "web"):
        stage.publish(name, "1.0.0")
        stage.deploy(name, "1.x")
    stage.run("update")
    return stage


def test_what_is_locked_is_restored_with_no_helm_and_no_change_to_the_lock(locked, project, tmp_path):
    text, files = project.read(LOCK), {path: path.read_bytes() for path in locked.stored()}
    locked.publish("web", "1.1.0")
    locked.deploy("unlocked", "1.x")
    locked.empty_store()
    assert locked.run("fetch", env={"PATH": str(tmp_path)}).stdout.endswith(f"{LOCK}: 2 fetched\n")
    requests = len(locked.charts.requests)
    assert locked.run("fetch").stdout == f"{LOCK}: the store lacks none of 2 sources\n"
    assert len(locked.charts.requests) == requests
    locked.stored()[0].write_bytes(b"cut off")
    assert locked.run("fetch").stdout.endswith(f"{LOCK}: 1 repaired\n")
    assert (project.read(LOCK), {path: path.read_bytes() for path in locked.stored()}) == (text, files)


@pytest.mark.parametrize("command", ["fetch", "update"])
def test_a_chart_that_was_published_again_is_refused(locked, project, command):
    text = project.read(LOCK)
    locked.publish("web", "1.0.0", "thin")
    locked.empty_store()
    assert f"{locked.charts.url}/web 1.x: " in locked.run(command, status=1).stderr
    assert (project.read(LOCK), len(locked.stored())) == (text, 1)
    assert "1.0.0 has other content than before" in locked.run("update", "--source", "web").stdout


def test_files_that_differ_from_the_content_digest_are_not_stored(locked, project):
    project.write(
        LOCK, re.sub('"content": "[^"]*"', f'"content": "sha256:{"0" * 64}"', project.read(LOCK), count=1)
    )
    locked.empty_store()
    assert (
        f"error: {LOCK}:4: {locked.charts.url}/api 1.x: its files differ"
        in locked.run("fetch", status=1).stderr
    )
    assert len(locked.stored()) == 1


def test_a_source_with_a_local_copy_is_not_fetched(locked, project):
    project.write("podfit.yaml", f"sources: {{'{locked.charts.url}/web': vendor/web}}\n")
    locked.empty_store()
    assert locked.run("fetch").stdout.endswith(f"{LOCK}: 1 fetched\n")


def test_a_store_that_cannot_be_written_is_said_plainly(locked, project):
    project.write("podfit.yaml", "sourceStore: web.yaml/store\n")
    assert "cannot write to the source store" in locked.run("fetch", status=2).stderr


def test_with_no_lock_there_is_nothing_to_do(project):
    done = project.run("fetch")
    assert (done.returncode, list(project.root.iterdir())) == (0, [])
    assert "nothing to fetch" in done.stdout


def _messages(*messages):
    bodies = (json.dumps({"jsonrpc": "2.0", **message}) for message in messages)
    return "".join(f"Content-Length: {len(body)}\r\n\r\n{body}" for body in bodies)


def test_the_offline_commands_open_no_connection(locked, project, tmp_path):
    """One chart is stored, one is only locked, and one is not even that."""
    locked.stored()[0].unlink()
    locked.deploy("unlocked", "1.x")
    project.write("base/kustomization.yaml", f"resources: ['{locked.charts.url}/install.yaml']\n")
    watcher = project.write(
        tmp_path / "watcher/sitecustomize.py",
        """
        import os, sys
        def refuse(event, _):
            if event in ("socket.connect", "socket.getaddrinfo"):
                os._exit(99)
        sys.addaudithook(refuse)
        """,
    )
    env = {"PYTHONPATH": os.pathsep.join((str(watcher.parent), os.environ.get("PYTHONPATH", "")))}
    requests = len(locked.charts.requests)
    report = json.loads(project.run("check", "--format", "json", "--no-cache", env=env).stdout)
    assert {app["causeId"] for app in report["apps"]} == {"", "not-fetched", "remote-source"}
    for command in (["explain"], ["impact", "--add-pool", "linux/s390x"], ["snapshot", "show"]):
        assert project.run(*command, env=env).returncode in (0, 1)
    assert "textDocument/publishDiagnostics" in _editor_session(project, env)
    assert len(locked.charts.requests) == requests
    assert project.run("fetch", "--plain-http", "127.0.0.1", env=env).returncode == 99


def _editor_session(project, env):
    """Open each release in the language server, and return its output up to the last one's diagnostics."""
    paths = [project.root / f"{name}.yaml" for name in ("api", "web", "unlocked")]
    documents = (
        {"uri": path.as_uri(), "languageId": "yaml", "version": 1, "text": path.read_text()} for path in paths
    )
    text = _messages(
        {"id": 1, "method": "initialize", "params": {"capabilities": {}, "rootUri": project.root.as_uri()}},
        {"method": "initialized", "params": {}},
        *({"method": "textDocument/didOpen", "params": {"textDocument": document}} for document in documents),
    )
    command, output = [sys.executable, "-m", "podfit", "lsp"], b""
    with subprocess.Popen(
        command, env=os.environ | env, stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as server:
        deadline = threading.Timer(60, server.kill)
        deadline.start()
        server.stdin.write(text.encode())
        server.stdin.flush()
        while b"unlocked.yaml" not in output and (chunk := server.stdout.read1()):
            output += chunk
        deadline.cancel()
        server.kill()
    return output.decode()
