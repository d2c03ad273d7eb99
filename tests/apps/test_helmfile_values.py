"""Holds podfit, and helmfile itself where it is installed, to the releases in helmfiles.toml."""

import json
import os
import re
import subprocess
import tomllib
from base64 import b64decode
from pathlib import Path

import pytest

from render.rendering import plan
from support import require

PROJECTS = tomllib.loads(Path(__file__).with_name("helmfiles.toml").read_text(encoding="utf-8"))["project"]
POD = """\
apiVersion: v1
kind: Pod
metadata:
  name: {{ .Release.Name }}
  annotations:
    release: {{ printf "%s/%s %s" .Release.Namespace .Release.Name (toJson .Values | b64enc) }}
spec:
  containers: [{name: main, image: registry.example/app}]
"""


@pytest.fixture(params=PROJECTS, ids=lambda case: case["name"])
def expected(request, project):
    require("helm")
    project.write("chart/Chart.yaml", "apiVersion: v2\nname: chart\nversion: 1.0.0\n")
    project.write("chart/templates/pod.yaml", POD)
    for path, text in request.param["files"].items():
        project.write(path, text.encode())
    return {release: json.loads(values) for release, values in request.param["releases"].items()}


def release_and_values(environment, annotation):
    release, values = annotation.split()
    return f"{environment} {release}", json.loads(b64decode(values))


def test_podfit_deploys_these_releases(project, expected):
    deployed, planned = {}, plan(project)
    for unit in planned.units:
        contents = unit.load()
        assert contents.observations == []
        (pod,) = contents.resources
        named = re.search(r"\((.*)\)$", unit.app.name)
        annotation = pod.node["metadata"]["annotations"]["release"].text
        deployed.update([release_and_values(named[1] if named else "default", annotation)])
    assert deployed == expected
    assert len({unit.app.name for unit in planned.units}) == len(planned.units) == len(expected)


def test_helmfile_deploys_the_same(project, expected, tmp_path_factory):
    deployed, home = {}, tmp_path_factory.mktemp("home")
    for environment in {release.split()[0] for release in expected}:
        run = subprocess.run(
            [require("helmfile"), "template", "--skip-deps", "--environment", environment],
            cwd=project.root,
            env={"PATH": os.environ["PATH"], "HOME": str(home)},
            capture_output=True,
            text=True,
            check=False,
        )
        assert run.returncode == 0, run.stderr
        annotations = re.findall(r"^    release: (.*)$", run.stdout, re.MULTILINE)
        deployed.update(release_and_values(environment, annotation) for annotation in annotations)
    assert deployed == expected
