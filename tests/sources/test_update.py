"""`podfit update` as a user runs it, against servers on loopback."""

import json
import os
import signal
import subprocess
import sys
import threading

import pytest

from podfit.sources import rounds
from registry import servers
from sources.git_server import git_server
from sources.registry_server import registry_server
from support import require

LOCK, SNAPSHOT = "podfit.sources.json", "podfit.lock.json"


def test_a_chart_is_locked_and_judged_and_a_second_run_asks_nothing(stage, project):
    stage.publish("web", "1.0.0", "thin")
    stage.deploy("web", "1.x")
    assert stage.run("update").stdout.splitlines() == [
        f"locked   {stage.charts.url}/web 1.x  1.0.0",
        f"added    {stage.images}/thin:1  linux/amd64",
        f"{LOCK}: 1 locked",
        f"{SNAPSHOT}: 1 added",
    ]
    assert [finding.split()[1] for finding in project.findings()] == ["missing-node-selector"]

    stage.publish("web", "1.1.0")
    project.write(LOCK, project.read(LOCK).replace("\n", "\r\n").encode())
    text, requests = project.read(LOCK), len(stage.charts.requests)
    assert f"{LOCK}: lacks none of 1 source" in stage.run("update").stdout
    assert (project.read(LOCK), len(stage.charts.requests)) == (text, requests)

    stage.empty_store()
    assert f"{LOCK}: 1 fetched" in stage.run("update").stdout
    stage.stored()[0].write_bytes(b"cut off")
    assert f"{LOCK}: 1 fetched" in stage.run("update").stdout
    assert project.read(LOCK) == text


def test_no_lock_is_written_without_a_remote_source(stage, project):
    project.write("podfit.yaml", f"sources: {{'{stage.charts.url}': vendor}}\n")
    project.write("vendor/web/Chart.yaml", "{apiVersion: v2, name: web, version: 1.0.0}\n")
    project.write("vendor/web/templates/pod.yaml", stage.pod())
    stage.deploy("web", "1.x")
    assert stage.run("update", "--prune").stdout.endswith(f"linux/arm64\n{SNAPSHOT}: 1 added\n")
    assert not ((project.root / LOCK).exists() or stage.charts.requests)


def test_a_source_may_ask_for_further_ones_of_any_kind(stage, project, tmp_path):
    require("kustomize")
    with git_server(tmp_path / "git") as git, registry_server(tmp_path / "oci") as registry:
        url = registry.push_chart("charts", "inner", "2.0.0", {"templates/pod.yaml": stage.pod("thin")})
        inner = stage.release("inner", "2.x", url).replace("spec: {url", "spec: {type: oci, url")
        stage.charts.add("outer", "1.0.0", {"templates/inner.yaml": inner})
        base = git.repository("team/ops.git")
        base.commit(
            {"base/kustomization.yaml": "resources: [a.yaml]", "base/a.yaml": stage.release("outer", "1.x")},
            "v1",
        )
        project.write("kustomization.yaml", f"resources: ['{base.url}//base?ref=v1']\n")
        assert f"{LOCK}: 3 locked\n{SNAPSHOT}: 1 added" in stage.run("update").stdout
        text, stored = project.read(LOCK), stage.stored()
        assert f"{LOCK}: up to date for 3 sources" in stage.run("update", "--refresh", "--prune").stdout
        stage.empty_store()
        stage.run("fetch")
    assert (project.read(LOCK), stage.stored(), len(project.pods())) == (text, stored, 1)


def test_a_chain_of_sources_is_followed_only_so_far(stage, project, monkeypatch):
    from podfit.cli.online import connect, progress_bar
    from podfit.snapshot.online import UpdateOptions
    from podfit.sources.updating import update

    stage.charts.add("outer", "1.0.0", {"templates/inner.yaml": stage.release("inner", "1.x")})
    stage.deploy("outer", "1.x")
    monkeypatch.setattr(rounds, "MAX_ROUNDS", 1)
    output = update(
        project.checker(), None, UpdateOptions(), (), connect(["127.0.0.1"], None, 10, 4), progress_bar
    )
    assert (output.status, stage.locked()) == (1, ["outer 1.0.0"])
    assert "sources deep" in output.notes[0]


def test_a_refresh_says_which_bump_cost_a_pod_its_platform(stage):
    for name in ("api", "web"):
        stage.publish(name, "1.0.0")
        stage.deploy(name, "1.x")
    stage.run("update")
    stage.publish("api", "1.1.0", "thin")
    stage.publish("web", "1.2.0")
    assert stage.run("update", "--refresh", "--prune").stdout.splitlines()[1:] == [
        f"bumped   {stage.charts.url}/web  1.0.0 -> 1.2.0",
        f"bumped   {stage.charts.url}/api  1.0.0 -> 1.1.0",
        "  Pod/main of api",
        f"    image {stage.images}/multi:1 -> {stage.images}/thin:1",
        "    LOST linux/arm64",
        "    now FAILS on arm; `podfit check` says why",
        f"{LOCK}: 2 bumped",
        f"{SNAPSHOT}: 1 added",
        "1 pod lost a platform or a pool through a bump; run `podfit check`",
    ]


def test_an_edited_version_is_a_bump_even_in_a_fresh_clone(stage):
    for version, image in (("1.2.0", "thin"), ("1.9.0", "multi"), ("1.10.0", "thin")):
        stage.publish("web", version, image)
        stage.deploy("web", version)
        stage.empty_store()
        output = stage.run("update").stdout
    assert "1.9.0 -> 1.10.0\n  Pod/main of web\n" in output
    assert "    LOST linux/arm64\n" in output
    assert f"{LOCK}: 1 bumped; 2 unused, which --prune drops" in output


def test_a_bump_is_locked_though_the_old_version_is_gone(stage):
    stage.publish("web", "1.0.0")
    stage.deploy("web", "1.0.0")
    stage.run("update")
    stage.empty_store()
    (stage.charts.folder / "web-1.0.0.tgz").unlink()
    stage.publish("web", "2.0.0", "thin")
    stage.deploy("web", "2.0.0")
    assert "its pods are not compared" in stage.run("update", "--prune").stderr
    assert stage.locked() == ["web 2.0.0"]


@pytest.mark.parametrize(
    "arguments", [("--source", "web"), ("--source", "URL/web"), ("--refresh", "web.yaml")]
)
def test_one_source_can_be_refreshed_alone(stage, arguments):
    for name in ("web", "web-2"):
        stage.publish(name, "1.0.0")
        stage.deploy(name, "1.x")
    stage.project.write("kustomization.yaml", "resources: [web.yaml, web-2.yaml]")
    stage.run("update")
    for name in ("web", "web-2"):
        stage.publish(name, "1.1.0")
    stage.run("update", *(argument.replace("URL", stage.charts.url) for argument in arguments))
    assert stage.locked() == ["web 1.1.0", "web-2 1.0.0"]
    assert '"web"' in stage.run("update", "--source", "webb", status=2).stderr


def test_failures_are_grouped_and_cost_nothing_else(stage, project):
    stage.publish("web", "1.0.0")
    stage.deploy("web", "1.x")
    down = servers.free_host()
    for name in ("a", "b"):
        stage.deploy(name, "1.x", f"http://{down}")
    stage.deploy("absent", "1.x")
    failed = stage.run("update", status=1)
    assert f"{LOCK}: 1 locked, 3 failed\n{SNAPSHOT}: 1 added" in failed.stdout
    assert f"\n  a.yaml:11: http://{down}/a 1.x\n  b.yaml:11: http://{down}/b 1.x\n" in failed.stderr
    assert (
        f"error: absent.yaml:11: {stage.charts.url}/absent 1.x: the repository has no chart" in failed.stderr
    )
    assert "run `podfit update`" not in failed.stderr

    text = project.read(LOCK)
    (stage.charts.folder / "index.yaml").unlink()
    assert f"{LOCK}:4: " in stage.run("update", "--refresh", "web.yaml", status=1).stderr
    assert project.read(LOCK) == text


def test_a_written_login_is_used_and_is_neither_stored_nor_shown(stage, project):
    stage.publish("web", "1.0.0")
    stage.charts.login = ("me", "hunter2")
    stage.deploy("web", "1.x", f"http://me:hunter3@{stage.charts.host}")
    refused = stage.run("update", status=1)
    stage.deploy("web", "1.x", f"http://me:hunter2@{stage.charts.host}")
    locked = stage.run("update")
    stage.empty_store()
    texts = [done.stdout + done.stderr for done in (refused, locked, stage.run("fetch"))]
    assert "hunter" not in "".join([*texts, project.read(LOCK)])


def test_a_clusters_mirror_is_asked_and_the_url_is_locked_as_written(stage, project):
    stage.publish("web", "1.0.0")
    down = f"http://{servers.free_host()}/stable"
    cluster = {"paths": ["*.yaml"], "mirrors": {stage.charts.url: down}}
    project.write("podfit.yaml", json.dumps({"clusters": {"edge": cluster}}))
    stage.deploy("web", "1.x", down)
    stage.run("update")
    assert f'"url": "{down}/web"' in project.read(LOCK)
    stage.deploy("absent", "1.x", down)
    assert "through `mirrors`: " in stage.run("update", status=1).stderr


def test_a_missing_helm_is_named(stage, tmp_path):
    stage.publish("web", "1.0.0")
    stage.deploy("web", "1.x")
    done = stage.run("update", env={"PATH": str(tmp_path)})
    assert "helm is not on PATH" in done.stderr
    assert stage.locked() == ["web 1.0.0"]


@pytest.mark.parametrize("style", ["merge", "diff3"])
def test_merge_conflicts_in_both_files_are_resolved(stage, project, style):
    def side(*releases):
        for name in (LOCK, SNAPSHOT, "api.yaml", "db.yaml"):
            (project.root / name).unlink(missing_ok=True)
        for name, version, image in releases:
            stage.publish(name, version, image)
            stage.deploy(name, "1.x")
        stage.run("update")
        return {name: project.read(name) for name in (LOCK, SNAPSHOT)}

    ours = side(("web", "1.0.0", "thin"), ("api", "1.0.0", "thin"))
    theirs = side(("web", "1.1.0", "multi"), ("db", "1.0.0", "multi"))
    stage.deploy("api", "1.x")
    for name in ours:
        files = [
            project.write(name, ours[name]),
            project.write("../base", "{\n}\n"),
            project.write("../theirs", theirs[name]),
        ]
        assert subprocess.run(
            [require("git"), "-c", f"merge.conflictStyle={style}", "merge-file", *files], check=False
        ).returncode
    stage.charts.login = ("me", "secret")
    assert "the merge conflict stays" in stage.run("update", status=1).stdout
    stage.charts.login = None
    assert stage.run("update").stdout.count("merge conflict resolved") == 2
    assert (stage.locked(), len(project.pods())) == (["api 1.0.0", "db 1.0.0", "web 1.1.0"], 3)


def start(stage, *arguments):
    command = [sys.executable, "-m", "podfit", "update", "--plain-http", "127.0.0.1", *arguments]
    return subprocess.Popen(command, cwd=stage.project.root, stdout=subprocess.DEVNULL)


def test_ctrl_c_keeps_what_is_done_and_leaves_no_temporary_file(stage):
    waits, may_go_on = threading.Event(), threading.Event()

    def answer(request):
        if "web-1" in request.path:
            waits.set()
            may_go_on.wait(60)
        return stage.charts.answer(request)

    with servers.serve(answer) as slow:
        for name in ("api", "web"):
            stage.publish(name, "1.0.0")
            stage.deploy(name, "1.x", f"http://{slow.host}")
        with start(stage, "--jobs", "1", "--timeout", "60") as process:
            assert waits.wait(60)
            process.send_signal(signal.SIGINT)
        may_go_on.set()
    assert (process.returncode, stage.locked(), len(stage.stored())) == (130, ["api 1.0.0"], 1)


def test_only_old_temporary_files_of_other_runs_are_removed(stage, project):
    old, new = (project.write(stage.store / f".{digit * 16}.tmp", "") for digit in "01")
    os.utime(old, (0, 0))
    stage.run("update")
    assert stage.stored() == [new]


def test_concurrent_runs_lose_nothing(stage):
    names = ("api", "db", "web")
    for name in names:
        stage.publish(name, "1.0.0")
        stage.deploy(name, "1.x")
    stage.charts.delay = 0.2
    processes = [start(stage, path) for path in (".", "api.yaml", "web.yaml")]
    assert [process.wait() for process in processes] == [0, 0, 0]
    assert (stage.locked(), len(stage.stored())) == ([f"{name} 1.0.0" for name in names], 3)


def test_a_bump_that_breaks_the_render_does_not_pass_for_a_removed_pod(stage):
    stage.publish("web", "1.0.0")
    stage.deploy("web", "1.x")
    stage.run("update")
    stage.charts.add("web", "1.1.0", {"templates/pod.yaml": '{{ fail "set a password" }}'})
    done = stage.run("update", "--refresh")
    assert "  Pod/main of web\n    no longer judged" in done.stdout
    assert "@sources" not in done.stdout + done.stderr


def test_pods_that_a_bump_changes_alike_are_listed_together(stage, project):
    stage.publish("web", "1.0.0")
    for name in "abcde":
        project.write(f"{name}.yaml", stage.release("web", "1.x").replace("name: web", f"name: {name}"))
    stage.run("update")
    pinned = stage.pod().replace('"spec": {', '"spec": {"nodeSelector": {"kubernetes.io/arch": "amd64"}, ')
    stage.charts.add("web", "1.1.0", {"templates/pod.yaml": pinned})
    assert stage.run("update", "--source", "web").stdout.splitlines()[1:3] == [
        "  Pod/main of a, Pod/main of b, Pod/main of c and 2 more pods",
        "    can no longer land on arm",
    ]
