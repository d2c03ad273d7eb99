"""`impact` compares the values of a release whose chart is not fetched, as `check` judges them."""

import json

import pytest

APPLICATION = """\
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: ci}
spec:
  destination: {name: in-cluster}
  source:
    repoURL: https://charts.example
    chart: runners
    targetRevision: 1.0.0
    helm:
      valuesObject:
        runner:
          %s
"""
IMAGE = "image: registry.example/runner:1"


def impact(project, value, pools):
    project.write("podfit.yaml", f"pools: {{{pools}}}\n")
    project.write("app.yaml", APPLICATION % value)
    project.images({"registry.example/runner:1": ["linux/amd64"]})
    return json.loads(project.run("impact", "--add-pool", "arm=linux/arm64", "--format", "json").stdout)


@pytest.mark.parametrize("other", ["", ", ibm: {platform: linux/s390x}"])
def test_an_image_that_the_new_pool_cannot_pull_is_a_new_warning(project, other):
    report = impact(project, IMAGE, "x86: {platform: linux/amd64}" + other)
    assert [(found["rule"], found["severity"]) for found in report["findings"]] == [
        ("missing-node-selector", "warning")
    ]
    assert "registry.example/runner:1" in report["causes"][0]["message"]
    assert report["broken"] == report["resolved"] == []
    assert 'container "runner"' in project.run("check", "--target", "linux/arm64").stdout


def test_a_suppressed_image_is_only_counted(project):
    value = f"{IMAGE}  # podfit: ignore[missing-node-selector]"
    report = impact(project, value, "x86: {platform: linux/amd64}")
    assert (report["findings"], report["summary"]["suppressed"]) == ([], 1)


@pytest.mark.parametrize(("architecture", "resolved"), [("arm64", 1), ("s390x", 0)])
def test_a_selector_that_fitted_no_pool_is_no_news(project, architecture, resolved):
    value = f"nodeSelector: {{kubernetes.io/arch: {architecture}}}"
    report = impact(project, value, "x86: {platform: linux/amd64}")
    assert (report["findings"], len(report["resolved"])) == ([], resolved)
