"""The rule not-judged, the flag --require, and what rests on an app that is not whole."""

import json
import os
import subprocess
import sys

import pytest

from explain.commands import invoke
from report.apps import (
    AMD64,
    POOLS,
    SOURCE_LINE,
    application,
    findings,
    pod,
    remote,
    report,
    set_up,
    states,
    write_chart,
    write_mixed,
)
from support import require

APPS, IMAGES = ("--require", "apps"), ("--require", "images")
NOT_JUDGED = [f"error not-judged prod/{name}.yaml:{SOURCE_LINE}" for name in ("far", "half")]
NOT_IN_SNAPSHOT = ["error unknown-image whole/new.yaml:6"]


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ((), []),
        (APPS, NOT_JUDGED),
        (IMAGES, NOT_IN_SNAPSHOT),
        ((*APPS, *IMAGES), NOT_JUDGED + NOT_IN_SNAPSHOT),
        (("--locked",), ["error unknown-image prod/far.yaml:1", *NOT_IN_SNAPSHOT]),
    ],
)
def test_each_flag_has_its_own_errors(project, flags, expected):
    set_up(project)
    write_mixed(project)
    project.write("whole/new.yaml", pod("new", "registry.example/absent:1"))

    assert findings(report(project, *flags)) == expected
    assert invoke(project, "check", *flags).exit_code == bool(expected)


@pytest.mark.parametrize(
    "text",
    [
        remote("far", comment="  # podfit: ignore[not-judged] the vendor tests it"),
        remote("far", metadata=", annotations: {podfit/ignore: not-judged}"),
    ],
)
def test_a_suppressed_app_is_still_counted_and_the_suppression_is_never_unused(project, text):
    set_up(project)
    project.write("far.yaml", text)

    data = report(project, *APPS)
    assert (findings(data), data["summary"]["suppressed"], data["summary"]["apps"]) == ([], 1, 1)
    assert findings(report(project)) == []


def test_a_missing_program_is_a_warning(project, monkeypatch):
    set_up(project)
    write_chart(project)
    project.write("app.yaml", application("shop", "path: chart"))
    monkeypatch.setenv("PATH", "")

    assert findings(report(project)) == [f"warning not-judged app.yaml:{SOURCE_LINE}"]
    assert [entry["rule"] for entry in report(project, "--locked")["findings"]] == ["unknown-image"]


def test_a_severity_in_the_config_turns_no_other_rule_on(project):
    set_up(project, POOLS + "rules: {not-judged: error}\n")
    project.write("far.yaml", remote("far"))
    project.write("a.yaml", pod("a", "registry.example/absent:1"))

    assert findings(report(project)) == []


def test_many_apps_with_one_cause_are_shown_once(project):
    set_up(project)
    project.write("apps.yaml", "---\n".join(remote(f"app-{number}") for number in range(9)))

    text = invoke(project, "check", *APPS).stdout
    assert text.count("error[not-judged]") == 1
    assert "Judged 0 of 9 apps, 0 pods: 9 errors." in text


def test_a_baseline_keeps_the_entries_of_apps_that_this_machine_cannot_reach(project, monkeypatch):
    require("helm")
    set_up(project, "clusters: {prod: {paths: [root/], " + POOLS.strip() + "}}\n")
    write_chart(project, "root", application("web", "path: web"))
    project.write("web/a.yaml", pod("a", AMD64))
    invoke(project, "check", "--write-baseline", "baseline.json")
    assert "web/a.yaml" in project.read("baseline.json")

    monkeypatch.setenv("PATH", "")
    assert "no longer found" not in invoke(project, "check", "--baseline", "baseline.json").stderr
    invoke(project, "check", "--write-baseline", "baseline.json")
    assert "web/a.yaml" in project.read("baseline.json")


def test_no_fix_changes_values_that_an_unjudged_app_gets_too(project):
    require("helm")
    set_up(project)
    selector = "  nodeSelector:\n    {{- toYaml .Values.nodeSelector | nindent 4 }}\n"
    write_chart(project, template=pod("shop") + selector)
    project.write("chart/values.yaml", "nodeSelector:\n  kubernetes.io/os: Linux\n")
    assert "+  kubernetes.io/os: linux" in invoke(project, "check", "--diff", "--unsafe-fixes").stdout

    inline = "    helm:\n      valuesObject: {{ toJson .Values }}\n"
    project.write("chart/templates/far.yaml", remote("far") + inline)
    assert states(report(project))["far"][0] == "unjudged"
    assert invoke(project, "check", "--diff", "--unsafe-fixes").stdout == ""


@pytest.mark.parametrize(
    ("field", "severity", "fit", "is_fixed"),
    [("resources", "error", "fails", True), ("components", "warning", "unknown", False)],
)
def test_an_error_is_a_warning_if_the_missing_part_may_cure_it(project, field, severity, fit, is_fixed):
    require("kustomize")
    set_up(project)
    lists = {"resources": ["a.yaml"], "components": []}
    lists[field].append("https://git.example/ops.git//part")
    project.write("app/kustomization.yaml", json.dumps(lists))
    project.write("app/a.yaml", pod("a", AMD64))

    data = report(project)
    assert states(data) == {"app": ("partly", 1, "remote-source")}
    assert findings(data) == [f"{severity} missing-node-selector app/a.yaml:6"]
    assert any("may cure this" in note for note in data["findings"][0]["notes"]) == (severity == "warning")
    assert report(project, command="explain")["pods"][0]["pools"]["arm"]["fit"] == fit
    assert bool(invoke(project, "check", "--diff").stdout) == is_fixed


@pytest.mark.skipif(sys.platform == "win32", reason="it needs a pseudo-terminal")
def test_a_terminal_sees_a_progress_bar_only_while_renders_take_long(project, tmp_path):
    import pty

    helm = require("helm")
    set_up(project)
    for name in "abc":
        write_chart(project, name, pod(name))
    slow = tmp_path / "bin" / "helm"
    slow.parent.mkdir()
    slow.write_text(f'#!/bin/sh\n[ "$1" = version ] || /bin/sleep 2.5\nexec {helm} "$@"\n')
    slow.chmod(0o755)

    def on_terminal():
        screen, terminal = pty.openpty()
        env = {**os.environ, "PATH": f"{slow.parent}{os.pathsep}{os.environ['PATH']}", "TERM": "xterm"}
        command = [sys.executable, "-m", "podfit", "check", "--format", "json"]
        done = subprocess.run(
            command, cwd=project.root, env=env, stdout=subprocess.PIPE, stderr=terminal, check=True
        )
        os.write(terminal, b"end")
        shown = b""
        while not shown.endswith(b"end"):
            shown += os.read(screen, 65536)
        os.close(screen)
        os.close(terminal)
        assert json.loads(done.stdout)["summary"]["judgedApps"] == 3
        return shown

    assert b"Rendering" in on_terminal()
    assert on_terminal() == b"end"
