"""The wording of messages and advice decides nothing."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

from support import REPOSITORY

# Tekton accepts a field that is only in the wrong case, so this is a warning and not an error.
WRONG_CASE = """
    apiVersion: tekton.dev/v1
    kind: TaskRun
    metadata: {name: build}
    spec:
      podTemplate:
        nodeselector: {kubernetes.io/os: linux}
      taskSpec:
        steps: [{name: build, image: registry.example/build, command: [make]}]
"""


def findings(root, *program):
    command = [sys.executable, *program, "check", "--no-cache", "--show-unknown", "--format", "json"]
    result = subprocess.run(
        command, cwd=root, capture_output=True, encoding="utf-8", timeout=120, check=False
    )
    assert (result.returncode, result.stderr) == (1, "")
    return json.loads(result.stdout)["findings"]


def decisions(findings):
    keys = ("path", "line", "rule", "severity", "pod", "pools", "causes")
    return sorted(json.dumps([finding[key] for key in keys]) for finding in findings)


def test_rewording_changes_no_severity_and_no_finding(project):
    shutil.copytree(REPOSITORY / "fixtures", project.root, dirs_exist_ok=True)
    project.write("wrong-case.yaml", WRONG_CASE)

    usual = findings(project.root, "-m", "podfit")
    reworded = findings(project.root, Path(__file__).with_name("reworded_podfit.py"))

    assert "WRITE nodeSelector" in {finding["help"] for finding in reworded}
    assert decisions(reworded) == decisions(usual)
