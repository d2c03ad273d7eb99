"""All nodes here are made up."""

import json
import os
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from podfit.cli import init as command
from podfit.config.loading import load_config, parse_config
from podfit.init.proposal import propose
from podfit.model.errors import InputError
from podfit.scheduling.providers import effective_pools
from podfit.syntax.parse import parse_file
from podfit.syntax.text import TextFile
from support import Workspace

GKE = "cloud.google.com/gke-nodepool"
ZONE = "topology.kubernetes.io/zone"


def node(name, platform="linux/amd64", labels=(), taints=(), **info):
    os, architecture = platform.split("/")
    own = {"kubernetes.io/os": os, "kubernetes.io/arch": architecture, "kubernetes.io/hostname": name}
    return {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {"name": name, "labels": {**own, **dict(labels)}},
        "spec": {"taints": [dict(zip(("key", "value", "effect"), taint, strict=True)) for taint in taints]},
        "status": {
            "nodeInfo": {"kubeletVersion": "v1.30.2", "containerRuntimeVersion": "containerd://1.7.5", **info}
        },
    }


def dump(*nodes):
    return json.dumps({"apiVersion": "v1", "kind": "List", "items": nodes}, indent=1)


def cluster(project, *nodes):
    text = propose(project.root, [TextFile("nodes.json", dump(*nodes))]).text
    return parse_config(project.root, TextFile("podfit.yaml", text)).default


def pools(project, *nodes):
    return {pool.name: pool for pool in cluster(project, *nodes).pools}


def select(project, selector):
    spec = {"nodeSelector": selector, "containers": [{"name": "a", "image": "registry.example/a:1"}]}
    project.write("pod.json", json.dumps({"apiVersion": "v1", "kind": "Pod", "spec": spec}))


def test_nodes_fold_without_what_is_per_node_or_passing(project):
    passing = [
        ("node.kubernetes.io/unschedulable", "", "NoSchedule"),
        ("ToBeDeletedByClusterAutoscaler", "1", "NoSchedule"),
    ]
    written = cluster(
        project,
        node("a", labels={GKE: "web", ZONE: "a", "team": "data", "rack": "1"}, taints=passing),
        node(
            "b",
            labels={GKE: "web", ZONE: "b", "team": "data", "rack": "2"},
            containerRuntimeVersion="containerd://1.6.9",
        ),
    )
    (pool,) = written.pools
    assert (pool.name, pool.labels, pool.taints) == ("web", {GKE: ("web",), "team": ("data",)}, ())
    assert (pool.runtime, pool.runtime_version) == ("containerd", (1, 6, 9))
    assert (written.provider, written.kubernetes, written.complete) == ("gke", (1, 30, 0), False)


def test_a_selected_label_is_never_lost(project):
    select(project, {ZONE: "a", "disk": "ssd", "kubernetes.io/hostname": "a"})
    by_name = pools(
        project,
        node("a", labels={ZONE: "a", "disk": "ssd"}),
        node("b", labels={ZONE: "b"}),
        node("c", labels={ZONE: "c"}),
    )
    assert {name: pool.labels for name, pool in by_name.items()} == {
        "linux-amd64": {ZONE: ("b", "c"), "kubernetes.io/hostname": ("b", "c")},
        "linux-amd64-disk": {ZONE: ("a",), "kubernetes.io/hostname": ("a",), "disk": ("ssd",)},
    }


def test_a_selected_label_that_no_node_has_is_named(project):
    select(project, {"gpu": "yes"})
    (remark,) = propose(project.root, [TextFile("n", dump(node("a")))]).remarks
    assert remark.endswith("none of these pools has: gpu.")


def test_names_say_how_pools_differ(project):
    assert set(
        pools(
            project,
            node("a", labels={"node-role.kubernetes.io/control-plane": ""}),
            node("b", labels={"node-role.kubernetes.io/worker": ""}),
            node("c", taints=[("dedicated", "db", "NoSchedule")]),
            node("d", labels={"karpenter.sh/nodepool": "any"}),
            node("e", "linux/arm64", labels={"karpenter.sh/nodepool": "any"}),
        )
    ) == {"control-plane", "linux-amd64", "linux-amd64-db", "any-amd64", "any-arm64"}


@pytest.mark.parametrize(
    ("given", "name", "version"),
    [
        ({"labels": {"node.kubernetes.io/windows-build": "10.0.20348"}}, "windows-ltsc2022", "10.0.20348"),
        ({"kernelVersion": "10.0.17763.5329"}, "windows-ltsc2019", "10.0.17763"),
        ({"kernelVersion": "10.0 17763 (17763.1.amd64fre.rs5_release)"}, "windows-ltsc2019", "10.0.17763"),
        ({"kernelVersion": "10.0.29999.1"}, "windows-10.0.29999", "10.0.29999"),
        ({}, "windows-amd64", ""),
    ],
)
def test_windows_builds(project, given, name, version):
    assert pools(project, node("w", "windows/amd64", **given))[name].platform.os_version == version


@pytest.mark.parametrize("taints", [[], [("node.kubernetes.io/os", "windows", "NoSchedule")]])
def test_the_dump_outranks_the_providers_taints(project, taints):
    (pool,) = effective_pools(cluster(project, node("w", "windows/amd64", {GKE: "win"}, taints)))
    assert [(taint.key, taint.value, taint.effect) for taint in pool.taints] == taints


@pytest.mark.parametrize(
    ("written", "runtime"),
    [
        ("containerd://1.7.11-k3s2", "k3s"),
        ("cri-o://1.29.1-3.rhaos", "cri-o"),
        ("docker://19.3.1", "docker"),
        ("x://1", ""),
    ],
)
def test_runtimes(project, written, runtime):
    assert pools(project, node("a", containerRuntimeVersion=written))["linux-amd64"].runtime == runtime


@settings(max_examples=60)
@given(
    text=st.sampled_from(["on", "No", "null", "~", "1.30", "0x1F", "1e3", "", "a: b # c"])
    | st.text(max_size=8).filter(str.isprintable)
)
def test_any_label_value_and_pool_name_survives(tmp_path_factory, text):
    project = Workspace(tmp_path_factory.mktemp("odd"))
    written = json.dumps(node("a", labels={"team": text, "agentpool": text}), ensure_ascii=False)
    config = parse_config(project.root, TextFile("c", propose(project.root, [TextFile("n", written)]).text))
    (pool,) = parse_file(config.file)["pools"].plain().values()
    assert pool["labels"] == {"team": text, "agentpool": text}


def test_one_odd_node_is_left_out_and_named(project):
    proposal = propose(project.root, [TextFile("n.json", dump(node("a"), node("b", "plan9/amd64")))])
    assert len(proposal.pools) == 1
    assert 'the node "b" is left out' in proposal.remarks[0]


@pytest.mark.parametrize(
    "text", ["", "NAME STATUS\na Ready\n", "items: [1, null]", "a: [", dump(node("b", "/"))]
)
def test_what_is_no_dump_is_refused_with_its_line(project, text):
    with pytest.raises(InputError, match=r"^n\.yaml:\d+:"):
        propose(project.root, [TextFile("n.yaml", text)])


def test_a_piped_dump_is_written_and_the_next_command_named(project):
    result = project.run("init", "--nodes", "-", stdin=dump(node("a")))
    assert result.returncode == 0
    assert "podfit update" in result.stdout
    assert "scaled to zero" in project.read("podfit.yaml")
    assert project.run("check").returncode == 0


def test_a_powershell_dump_from_a_subfolder(project):
    (project.root / ".git").mkdir()
    project.write("sub/nodes.json", dump(node("a", "linux/arm64")).replace("\n", "\r\n").encode("utf-16"))
    assert "Wrote ../podfit.yaml" in project.run("init", "--nodes", "nodes.json", cwd="sub").stdout
    assert [pool.name for pool in load_config(project.root).default.pools] == ["linux-arm64"]


def test_nothing_is_overwritten_unasked(project):
    old = "pools: {old: linux/arm64}\n# why\nargo:\n  version: v3.5.5\ncomplete: true\n"
    project.write(".podfit.yaml", old)
    project.write("nodes.json", dump(node("a")))
    refused = project.run("init", "--nodes", "nodes.json")
    assert (refused.returncode, "--force" in refused.stderr) == (2, True)
    shown = project.run("init", "--nodes", "nodes.json", "--stdout").stdout
    assert project.run("init", "--nodes", "missing.json", "--force").returncode == 2
    assert project.read(".podfit.yaml") == old
    assert project.run("init", "--nodes", "nodes.json", "--force").returncode == 0
    assert project.read(".podfit.yaml") == shown
    assert "old:" not in shown
    assert shown.endswith("\n# why\nargo:\n  version: v3.5.5\n")


@pytest.mark.parametrize(
    "old", ["pools: [", "{argo: {version: v3.5.5}}", "kubernetes: &v '3.5'\nargo: {version: *v}"]
)
def test_keys_that_cannot_be_carried_over_are_not_lost_in_silence(project, old):
    project.write("podfit.yaml", old)
    (remark,) = propose(project.root, [TextFile("n", dump(node("a")))]).remarks
    assert "could not be carried over" in remark


NODE_GROUP = "apiVersion: eksctl.io/v1alpha5\nkind: ClusterConfig\nnodeGroups: [{name: declared}]\n"


@pytest.mark.parametrize(
    ("piped", "words"),
    [(dump(node("a", "linux/arm64")), "the node dump:\n  linux-arm64"), ("", "declarations:\n  declared")],
    ids=["dump", "nothing"],
)
def test_a_piped_dump_needs_no_flag_and_goes_before_declarations(project, piped, words):
    project.write("cluster.yaml", NODE_GROUP)
    assert words in project.run("init", stdin=piped).stdout


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot wait on a pipe for a limited time")
def test_a_pipe_that_stays_open_and_silent_is_given_up(project, monkeypatch, capsys):
    project.write("cluster.yaml", NODE_GROUP)
    monkeypatch.chdir(project.root)
    monkeypatch.setattr(command, "STDIN_WAIT_SECONDS", 0)
    reading, writing = os.pipe()
    with os.fdopen(reading) as silent, os.fdopen(writing, "w"):
        monkeypatch.setattr(sys, "stdin", silent)
        command.init(stdout=True)
    output = capsys.readouterr()
    assert "declared:" in output.out
    assert "--nodes - waits" in output.err


@pytest.mark.parametrize(
    ("details", "expected"),
    [
        ({"osImage": "Talos (v1.10.5)"}, "talos"),
        ({"osImage": "Bottlerocket OS 1.26.1 (aws-k8s-1.30)"}, "bottlerocket"),
        ({"osImage": "Ubuntu 24.04 LTS", "kubeletVersion": "v1.30.2+k3s1"}, "k3s"),
        ({"osImage": "Ubuntu 24.04 LTS", "kubeletVersion": "v1.30.2+k0s"}, "k0s"),
        ({"kubeletVersion": "v1.30.2+rke2r1"}, "rke2"),
        ({"labels": {"microk8s.io/cluster": "true"}}, "microk8s"),
        ({"labels": {"eks.amazonaws.com/compute-type": "fargate"}}, "fargate"),
        ({"labels": {"eks.amazonaws.com/compute-type": "hybrid"}}, ""),
        ({"osImage": "Ubuntu 24.04 LTS"}, ""),
    ],
)
def test_distribution(project, details, expected):
    assert [pool.distribution for pool in cluster(project, node("a", **details)).pools] == [expected]


def test_distributions_split_a_pool(project):
    found = pools(project, node("a", osImage="Talos (v1.10.5)"), node("b"))
    assert sorted(found) == ["linux-amd64", "linux-amd64-talos"]


def test_autopilot_needs_every_node(project):
    autopilot, standard = node("gk3-c-1", labels={GKE: "a"}), node("gke-c-1", labels={GKE: "b"})
    assert cluster(project, autopilot).provider == "gke-autopilot"
    assert cluster(project, autopilot, standard).provider == "gke"


def test_readiness_taints_pass(project):
    new_node = node("a", taints=[("readiness.k8s.io/network", "pending", "NoSchedule")])
    assert [pool.taints for pool in cluster(project, new_node).pools] == [()]
