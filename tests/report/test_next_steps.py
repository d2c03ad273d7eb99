"""Advice names a step that can help, and a fault that many share stays short."""

import pytest

from podfit.report.phrases import shared_error

RUN = """\
apiVersion: tekton.dev/v1
kind: TaskRun
metadata: {name: build}
spec:
  taskSpec:
    steps: [{name: build, image: "registry.example/build:1"}]
"""


@pytest.mark.parametrize("is_recorded", [True, False])
def test_update_is_advised_only_for_an_image_that_has_a_name(project, is_recorded):
    project.write("run.yaml", RUN)
    project.images({"registry.example/build:1": ["linux/amd64"]} if is_recorded else {})
    output = project.run("check", "--target", "linux/amd64").stdout
    assert "Unknown: the release of Tekton" in output
    assert ("1 image with no evidence" in output) != is_recorded
    assert ("podfit update" in output) != is_recorded


def test_an_update_with_no_image_advises_no_refresh(project):
    project.write("podfit.yaml", "complete: false\n")
    assert project.run("update").stdout == "podfit.lock.json: no image to record\n"


@pytest.mark.parametrize(
    ("names", "lines"),
    [
        ("a", ["error: a: down"]),
        ("abcd", ["error: 4 images: down", "  a", "  b", "  c", "  d"]),
        (
            "abcde",
            ["error: 5 images: down", "  a", "  b", "  c", "  and 2 more; `show` lists what is missing"],
        ),
    ],
)
def test_a_shared_error_names_a_few(names, lines):
    assert shared_error("down", "image", list(names), "show") == lines
