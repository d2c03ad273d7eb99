import json

import pytest

from podfit.init.proposal import propose
from podfit.model.errors import InputError

ARCH = "kubernetes.io/arch"
TYPE = "node.kubernetes.io/instance-type"


def put(project, path, api_version, kind, name, **rest):
    project.write(
        path, json.dumps({"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, **rest})
    )


def node_pool(project, requirements=(), node_class=None, name="p", labels=None, **spec):
    spec["requirements"] = [
        {"key": key, "operator": op, "values": values} for key, op, values in requirements
    ]
    spec["nodeClassRef"] = {"kind": "EC2NodeClass", "name": name}
    template = {"metadata": {"labels": labels}, "spec": spec}
    put(project, f"{name}.json", "karpenter.sh/v1", "NodePool", name, spec={"template": template})
    if node_class:
        put(project, f"classes/{name}.json", "karpenter.k8s.aws/v1", "EC2NodeClass", name, spec=node_class)


def alias(name):
    return {"amiSelectorTerms": [{"alias": f"{name}@latest"}]}


def eksctl(project, **keys):
    put(project, "eks.json", "eksctl.io/v1alpha5", "ClusterConfig", "c", **keys)


def select(project, selector):
    spec = {"nodeSelector": selector, "containers": [{"name": "a", "image": "registry.example/a:1"}]}
    put(project, "pod.json", "v1", "Pod", "a", spec=spec)


def platforms(project):
    return {pool.name: str(pool.platform) for pool in propose(project.root, []).pools}


BOTH = {"p-amd64": "linux/amd64", "p-arm64": "linux/arm64"}


@pytest.mark.parametrize(
    ("requirements", "node_class", "expected"),
    [
        ([(ARCH, "In", ["amd64", "arm64"])], alias("al2023"), BOTH),
        ([], alias("bottlerocket"), BOTH),
        ([(ARCH, "NotIn", ["arm64"])], None, {"p": "linux/amd64"}),
        ([(TYPE, "In", ["m7g.large", "im4gn.large"])], alias("al2023"), {"p": "linux/arm64"}),
        ([("karpenter.k8s.aws/instance-family", "In", ["g4dn"])], alias("al2023"), {"p": "linux/amd64"}),
        (
            [("karpenter.k8s.aws/instance-cpu-manufacturer", "NotIn", ["aws"])],
            alias("al2"),
            {"p": "linux/amd64"},
        ),
        ([], alias("windows2025"), {"p": "windows/amd64:10.0.26100"}),
        ([], {"amiFamily": "Windows2019"}, {"p": "windows/amd64:10.0.17763"}),
        ([("kubernetes.io/os", "In", ["windows"])], None, {"p": "windows/amd64"}),
        (
            [
                ("kubernetes.io/os", "In", ["windows"]),
                ("node.kubernetes.io/windows-build", "In", ["10.0.20348"]),
            ],
            {"amiFamily": "Custom"},
            {"p": "windows/amd64:10.0.20348"},
        ),
    ],
)
def test_platforms_of_a_node_pool(project, requirements, node_class, expected):
    node_pool(project, requirements, node_class)
    assert platforms(project) == expected


def test_a_node_pools_labels_and_taints(project):
    taints, startup = [{"key": "db", "effect": "NoSchedule"}], [{"key": "s", "effect": "NoExecute"}]
    requirements = [(TYPE, "In", ["m5.large", "m7g.large"])]
    node_pool(
        project, requirements, alias("al2023"), labels={"team": "a"}, taints=taints, startupTaints=startup
    )
    select(project, {TYPE: "m7g.large"})
    proposal = propose(project.root, [])
    arm = proposal.pools[1]
    assert arm.labels == {"karpenter.sh/nodepool": ("p",), TYPE: ("m7g.large",), "team": ("a",)}
    assert [str(taint) for taint in arm.taints] == ["db:NoSchedule"]
    assert "provider: eks" in proposal.text


def test_a_label_that_one_pool_leaves_open_is_declared_on_none(project):
    node_pool(
        project, [(TYPE, "In", ["m5.large"]), ("karpenter.sh/capacity-type", "In", ["spot"])], alias("al2")
    )
    node_pool(project, [(ARCH, "In", ["arm64"])], alias("al2"), name="q")
    select(project, {TYPE: "m7g.large", "karpenter.sh/capacity-type": "spot"})
    proposal = propose(project.root, [])
    assert [TYPE in pool.labels for pool in proposal.pools] == [False, False]
    assert ["spot" in pool.labels["karpenter.sh/capacity-type"] for pool in proposal.pools] == [True, True]
    assert TYPE in proposal.remarks[0]


def test_a_pool_that_can_have_no_nodes_is_refused(project):
    node_pool(project, [(ARCH, "In", ["arm64"])], alias("windows2022"))
    with pytest.raises(InputError, match=r"p\.json:1:.*allow no platform"):
        platforms(project)


def test_a_provisioner(project):
    put(project, "p.json", "karpenter.sh/v1alpha5", "Provisioner", "old", spec={"labels": {"a": "b"}})
    assert platforms(project) == {"old": "linux/amd64"}


@pytest.mark.parametrize(
    ("group", "platform"),
    [
        ({}, "linux/amd64"),
        ({"instanceType": "t4g.small"}, "linux/arm64"),
        ({"instanceType": "g4dn.xlarge"}, "linux/amd64"),
        ({"instanceType": "mixed", "instancesDistribution": {"instanceTypes": ["a1.large"]}}, "linux/arm64"),
        ({"instanceSelector": {"cpuArchitecture": "arm64"}}, "linux/arm64"),
        ({"amiFamily": "WindowsServer2022CoreContainer"}, "windows/amd64:10.0.20348"),
        ({"amiFamily": "WindowsServer20H2CoreContainer"}, "windows/amd64:10.0.19042"),
    ],
)
def test_platform_of_a_node_group(project, group, platform):
    eksctl(project, nodeGroups=[{"name": "g", **group}])
    assert platforms(project) == {"g": platform}


@pytest.mark.parametrize(
    "taints", [{"db": "true:NoSchedule"}, [{"key": "db", "value": "true", "effect": "NoSchedule"}]]
)
def test_both_forms_of_eksctls_taints(project, taints):
    eksctl(project, managedNodeGroups=[{"name": "g", "taints": taints}], metadata={"version": "1.30"})
    proposal = propose(project.root, [])
    assert [str(taint) for taint in proposal.pools[0].taints] == ["db=true:NoSchedule"]
    assert (proposal.pools[0].runtime, 'kubernetes: "1.30"' in proposal.text) == ("containerd", True)


def test_an_assumed_architecture_is_marked(project):
    eksctl(project, managedNodeGroups=[{"name": "g", "launchTemplate": {"id": "lt-1"}}])
    assert "check the architecture" in propose(project.root, []).text


def test_auto_mode(project):
    eksctl(project, autoModeConfig={"enabled": True})
    assert list(platforms(project)) == ["general-purpose", "system-amd64", "system-arm64"]


def test_with_nothing_to_read_it_names_the_command(project):
    result = project.run("init")
    assert (result.returncode, "podfit init --nodes -" in result.stderr) == (2, True)
    assert not (project.root / "podfit.yaml").exists()


def test_a_label_that_only_one_kind_of_pool_gets_is_kept(project):
    wanted = {"karpenter.sh/capacity-type": "spot", "node.kubernetes.io/lifecycle": "spot"}
    node_pool(project, [(ARCH, "In", ["amd64"])], alias("al2"), labels=wanted)
    eksctl(project, managedNodeGroups=[{"name": "g"}])
    select(project, wanted)
    assert [wanted.keys() & pool.labels for pool in propose(project.root, []).pools] == [set(), set(wanted)]


@pytest.mark.parametrize(
    ("label", "operator", "values", "expected"),
    [
        ("instance-category", "In", ["inf", "trn"], {"p": "linux/amd64"}),
        ("instance-category", "In", ["g", "p"], BOTH),
        ("instance-gpu-name", "In", ["a10g", "l4"], {"p": "linux/amd64"}),
        ("instance-gpu-name", "In", ["t4g"], {"p": "linux/arm64"}),
        ("instance-gpu-name", "In", ["not-yet-made"], BOTH),
        ("instance-gpu-manufacturer", "In", ["nvidia"], BOTH),
        ("instance-accelerator-count", "Gt", ["0"], {"p": "linux/amd64"}),
        ("instance-accelerator-name", "Exists", [], {"p": "linux/amd64"}),
        ("instance-accelerator-name", "NotIn", ["trainium"], BOTH),
        ("instance-family", "In", ["p6e-gb200"], {"p": "linux/arm64"}),
    ],
)
def test_accelerators_narrow_the_architecture(project, label, operator, values, expected):
    node_pool(project, [(f"karpenter.k8s.aws/{label}", operator, values)], alias("al2023"))
    assert platforms(project) == expected


def test_declarations_tell_the_distribution(project):
    node_pool(project, [(ARCH, "In", ["amd64"])], alias("bottlerocket"))
    eksctl(
        project,
        managedNodeGroups=[{"name": "fips", "amiFamily": "BottlerocketFips"}, {"name": "plain"}],
        fargateProfiles=[{"name": "a"}, {"name": "b"}],
        autoModeConfig={"enabled": True, "nodePools": ["general-purpose"]},
    )
    assert {pool.name: pool.distribution for pool in propose(project.root, []).pools} == {
        "p": "bottlerocket",
        "fips": "bottlerocket",
        "general-purpose": "bottlerocket",
        "fargate": "fargate",
        "plain": "",
    }
