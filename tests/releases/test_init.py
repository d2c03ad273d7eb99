"""`init` takes the releases from a dump of Deployments."""

import json

import pytest

from podfit.config.loading import load_config
from podfit.init.setting import with_version
from podfit.model.errors import InputError
from podfit.syntax.text import TextFile
from releases.workloads import argo_controller, deployment, tekton_controller

WEB = deployment(
    "web", {"image": "registry.example/web:v1.2.3", "env": [{"name": "KEY", "value": "hunter2"}]}
)
CONTROLLERS = (WEB, argo_controller("v3.5.5"), tekton_controller("v1.6.0"))
NODE = {"kind": "Node", "status": {"nodeInfo": {"operatingSystem": "linux", "architecture": "arm64"}}}


def dump(*items):
    return f"apiVersion: v1\nitems: {json.dumps(items)}\nkind: List\n"


def written(project):
    cluster = load_config(project.root).default
    return len(cluster.pools), cluster.argo.version.text, cluster.tekton.version.text


@pytest.mark.parametrize(
    ("text", "pools"),
    [(dump(*CONTROLLERS), 0), (dump(NODE, *CONTROLLERS), 1), (dump(NODE) + dump(*CONTROLLERS), 1)],
    ids=["alone", "one list", "two commands"],
)
def test_a_new_config(project, text, pools):
    result = project.run("init", stdin=text)
    assert written(project) == (pools, "v3.5.5", "v1.6.0")
    assert "hunter2" not in result.stdout + result.stderr + project.read("podfit.yaml")


def test_an_existing_config_keeps_its_lines_and_changing_a_version_needs_force(project):
    project.write("podfit.yaml", "# Ours.\npools: {a: linux/amd64}\nargo:\n  executor: emissary  # Why.\n")
    assert project.run("init", stdin=dump(argo_controller("v3.5.5"))).returncode == 0
    expected = "# Ours.\npools: {a: linux/amd64}\nargo:\n  version: v3.5.5\n  executor: emissary  # Why.\n"
    assert project.read("podfit.yaml") == expected
    for newer in (dump(argo_controller("v3.6.0")), dump(NODE, argo_controller("v3.5.5"))):
        assert "--force" in project.run("init", stdin=newer).stderr
        assert project.read("podfit.yaml") == expected
    project.run("init", "--force", stdin=dump(argo_controller("v3.6.0")))
    assert project.read("podfit.yaml") == expected.replace("v3.5.5", "v3.6.0")
    project.run("init", "--force", stdin=dump(NODE, argo_controller("v3.7.0")))
    assert "argo:\n  version: v3.7.0\n  executor: emissary  # Why.\n" in project.read("podfit.yaml")


@pytest.mark.parametrize(
    ("items", "reason"),
    [
        ([WEB], "None of these Deployments"),
        ([argo_controller("latest")], 'no version in the namespace "argo"'),
        (
            [argo_controller("v3.5.5"), argo_controller("v3.6.0", namespace="b")],
            'v3.6.0 in the namespace "b"',
        ),
    ],
)
def test_no_release_is_guessed(project, items, reason):
    alone = project.run("init", stdin=dump(*items))
    assert (alone.returncode, reason in alone.stderr) == (2, True)
    assert reason in project.run("init", stdin=dump(NODE, *items)).stderr
    assert written(project) == (1, "", "")


def test_an_executor_that_is_not_the_stock_one_is_named(project):
    controller = argo_controller("v3.5.5", "--executor-image", "registry.example/exec:2019")
    assert "argo.executorImage" in project.run("init", stdin=dump(controller)).stderr


@pytest.mark.parametrize(
    ("config", "is_told"), [("{}", True), ("tekton: {featureFlags: {coschedule: disabled}}", False)]
)
def test_the_first_tekton_release_comes_with_a_note_on_its_flags(project, config, is_told):
    project.write("podfit.yaml", config)
    result = project.run("init", stdin=dump(tekton_controller("v1.6.0")))
    assert (result.returncode, "tekton.featureFlags" in result.stderr) == (0, is_told)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("", "argo:\n  version: v3.5.5\n"),
        ("complete: true\r\n", "complete: true\r\n\r\nargo:\r\n  version: v3.5.5\r\n"),
        ("argo: {}", 'argo: {"version": "v3.5.5"}'),
        ("argo: {version: '3.3'}  # Old.", "argo: {version: v3.5.5}  # Old."),
        ('{"complete": true}', '{"argo": {"version": "v3.5.5"}, "complete": true}'),
    ],
)
def test_layouts(before, after):
    assert with_version(TextFile("podfit.yaml", before), "argo", (3, 5, 5)).text == after


def test_a_block_that_an_alias_shares_is_not_edited():
    file = TextFile("podfit.yaml", "argo: &shared\n  version: v3.4.8\nclusters: {a: {argo: *shared}}\n")
    with pytest.raises(InputError, match=r"set it to v3\.5\.5 yourself"):
        with_version(file, "argo", (3, 5, 5))
