"""A file or input that the user names is never passed over in silence."""

import subprocess
import sys

import pytest

from explain.commands import invoke
from render.rendering import DEPLOYMENT, write_chart

NOT_A_MANIFEST = "Skipped 1 file: not a Kubernetes manifest (1)."


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("", NOT_A_MANIFEST),
        ("jobs: {}", NOT_A_MANIFEST),
        (
            "releases: [{name: web, chart: ./chart}]",
            "a helmfile, which is followed only if its file is named",
        ),
    ],
)
def test_standard_input_with_no_manifest(project, text, said):
    command = [sys.executable, "-m", "podfit", "check", "-"]
    run = subprocess.run(command, input=text, cwd=project.root, capture_output=True, text=True, check=True)
    assert run.stdout.startswith("Checked 0 pods in 0 files: nothing found in what was judged.")
    assert said in run.stdout


def test_a_named_file_with_no_manifest_is_news_unless_it_is_hidden(project):
    project.write("app.yaml", DEPLOYMENT)
    project.write("notes.yaml", "jobs: {}")
    project.write(".pre-commit-config.yaml", "repos: []")
    assert NOT_A_MANIFEST in invoke(project, "check", "app.yaml", "notes.yaml").stdout
    assert invoke(project, "check", ".pre-commit-config.yaml").stdout.endswith(": no findings.\n")


def test_the_values_of_a_release_that_is_not_installed(project):
    write_chart(project)
    project.write(
        "helmfile.yaml", "releases: [{name: a, chart: ./chart, installed: false, values: [a.yaml]}]"
    )
    project.write("a.yaml", "replicas: 1")
    assert "a part of nothing that is deployed (1)" in invoke(project, "check", "a.yaml").stdout
