"""All images here are made up."""

import json

import pytest

from explain.commands import invoke
from podfit.model.errors import InputError
from support import require

OS, SKU, COMPUTE = "kubernetes.io/os", "kubernetes.azure.com/os-sku", "eks.amazonaws.com/compute-type"
WINDOWS = "windows/amd64:10.0.20348.1"
IMAGES = {
    "registry.example/linux:1": ["linux/amd64"],
    "registry.example/windows:1": [WINDOWS],
    "registry.example/any:1": ["linux/amd64", "windows/amd64:10.0.17763.1", WINDOWS],
}
EKS = "provider: eks\npools: {lin: linux/amd64, win: 'windows/amd64:ltsc2022'}"
FARGATE = "{platform: linux/amd64, distribution: fargate}"
TOLERANT = {"tolerations": [{"operator": "Exists"}]}
ERROR, WARNING = ["error node-limit"], ["warning node-limit"]


def write(project, config, image="linux", kind="Deployment", volumes=(), **spec):
    """Each volume is a path, a type and whether the mount is read-only."""
    project.write("podfit.yaml", config)
    project.images(IMAGES)
    mounts = [{"name": f"v{n}", "mountPath": f"/{n}", "readOnly": one[2]} for n, one in enumerate(volumes)]
    spec["volumes"] = [
        {"name": f"v{n}", "hostPath": {"path": path, "type": path_type}}
        for n, (path, path_type, _) in enumerate(volumes)
    ]
    spec["containers"] = [{"name": "a", "image": f"registry.example/{image}:1", "volumeMounts": mounts}]
    workload = {"apiVersion": "apps/v1", "kind": kind, "metadata": {"name": "a"}}
    project.write("app.yaml", json.dumps({**workload, "spec": {"template": {"spec": spec}}}, indent=1))


def found(project):
    return [f"{one.severity} {one.rule}" for one in project.check().findings if one.severity != "note"]


def pool_of(distribution):
    return f"pools:\n  a: {{platform: linux/amd64, distribution: {distribution}}}"


def affinity(key, *values):
    term = {"matchExpressions": [{"key": key, "operator": "In", "values": values}]}
    return {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}}}


def assert_fixed(project, *words, path="app.yaml"):
    invoke(project, "check", "--fix")
    assert found(project) == []
    assert [word for word in words if word not in (project.root / path).read_text()] == []


@pytest.mark.parametrize(
    ("distribution", "volume", "expected"),
    [
        ("talos", ("/etc/vendor", "DirectoryOrCreate", True), ERROR),
        ("talos", ("/etc/vendor", "", False), ERROR),
        ("talos", ("/etc/vendor.conf", "File", True), WARNING),
        ("talos", ("/etc/hostname", "", True), WARNING),
        ("talos", ("/data", "", True), ERROR),
        ("talos", ("/mnt/data", "Directory", False), ERROR),
        ("talos", ("/var/../variable", "DirectoryOrCreate", False), ERROR),
        ("talos", ("/usr/local/bin", "DirectoryOrCreate", False), WARNING),
        ("talos", ("/usr/local/bin", "", False), []),
        ("talos", ("/", "Directory", False), []),
        ("talos", ("/etc/", "", False), []),
        ("talos", ("/mnt", "", False), []),
        ("talos", ("/etc/cni/net.d", "DirectoryOrCreate", False), []),
        ("talos", ("/etc/ssl/certs", "DirectoryOrCreate", True), []),
        ("talos", ("/lib/modules", "DirectoryOrCreate", False), []),
        ("talos", ("/opt/cni/bin", "DirectoryOrCreate", False), []),
        ("talos", ("/${DATA}/a", "DirectoryOrCreate", False), []),
        ("talos", ("/var/run/docker.sock", "Socket", False), ["error runtime-socket"]),
        ("bottlerocket", ("/etc/vendor", "DirectoryOrCreate", False), []),
        ("bottlerocket", ("/mnt/data", "DirectoryOrCreate", False), []),
        ("bottlerocket", ("/home/kubernetes/bin", "DirectoryOrCreate", False), ERROR),
        ("bottlerocket", ("/usr/local/bin", "", False), ERROR),
        ("bottlerocket", ("/run/dockershim.sock", "Socket", False), []),
        ("k0s", ("/var/lib/kubelet/pods", "Directory", False), ERROR),
        ("k0s", ("/var/lib/kubelet", "Directory", False), WARNING),
        ("k0s", ("/var/lib/kubelet/plugins/a", "DirectoryOrCreate", False), WARNING),
        ("k0s", ("/var/lib/kubelet/device-plugins", "Directory", False), []),
        ("k0s", ("/run/containerd/containerd.sock", "Socket", False), ["error runtime-socket"]),
        ("k0s", ("/run/k0s/containerd.sock", "Socket", False), []),
        ("k3s", ("/var/lib/kubelet/pods", "Directory", False), []),
        ("k3s", ("/var/lib/k0s/kubelet", "Directory", False), ERROR),
        ("k3s", ("/run/containerd/containerd.sock", "", False), ["warning runtime-socket"]),
        ("k3s", ("/data", "DirectoryOrCreate", False), []),
        ("microk8s", ("/var/lib/kubelet/pods", "Directory", False), []),
        ("microk8s", ("/run/containerd/containerd.sock", "Socket", False), ["error runtime-socket"]),
        ("fargate", ("/var/log", "", True), ERROR),
    ],
)
def test_host_path(project, distribution, volume, expected):
    write(project, pool_of(distribution), volumes=[volume])
    assert found(project) == expected


def test_a_pod_may_cover_several_distributions(project):
    paths = ("/var/lib/kubelet", "/var/lib/k0s/kubelet", "/run/crio/crio.sock", "/run/k0s/containerd.sock")
    write(project, pool_of("k0s"), volumes=[(path, "", False) for path in paths])
    assert found(project) == []


def test_containerd_alone_may_be_that_of_a_distribution(project):
    config = "pools:\n  a: {platform: linux/amd64, runtime: containerd}"
    write(project, config, volumes=[("/run/k0s/containerd.sock", "Socket", False)])
    assert found(project) == []


def test_a_distribution_may_run_docker(project):
    write(project, pool_of("k3s, runtime: docker"), volumes=[("/var/run/docker.sock", "Socket", False)])
    assert found(project) == []


def test_an_unknown_distribution_gets_the_nearest_name(project):
    write(project, pool_of("tallos"))
    with pytest.raises(InputError, match=r'podfit.yaml:2.*did you mean "talos"'):
        project.check()


@pytest.mark.parametrize(
    ("volumes", "spec", "expected"),
    [
        ([("/var/log", "", True)], {}, []),
        ([("/var/log/pods", "", False)], {}, ERROR),
        ([("/var/logs", "", False)], {}, ERROR),
        ([], {"hostPID": True}, ERROR),
        ([], {"hostPID": False}, []),
    ],
)
def test_autopilot_needs_no_pools(project, volumes, spec, expected):
    write(project, "provider: gke-autopilot", volumes=volumes, **spec)
    assert found(project) == expected


@pytest.mark.parametrize(
    ("image", "spec", "rule", "os"),
    [
        ("windows", {}, "missing-node-selector", "windows"),
        ("any", {"os": {"name": "windows"}}, "missing-node-selector", "windows"),
        ("any", {}, "missing-node-selector", "linux"),
        ("linux", {}, "missing-node-selector", "linux"),
        ("windows", {"affinity": affinity(OS, "windows")}, "node-limit", "windows"),
        (
            "any",
            {"nodeSelector": {"node.kubernetes.io/windows-build": "10.0.20348"}},
            "node-limit",
            "windows",
        ),
    ],
)
def test_one_fix_gets_an_address_on_eks(project, image, spec, rule, os):
    write(project, EKS, image, **spec)
    assert found(project) == [f"error {rule}"]
    assert_fixed(project)
    assert f'"{OS}": "{os}"' in (project.root / "app.yaml").read_text()


@pytest.mark.parametrize("spec", [{"hostNetwork": True}, {"runtimeClassName": "elsewhere"}])
def test_eks_may_need_no_selector(project, spec):
    write(project, EKS, "windows", affinity=affinity(OS, "windows"), **spec)
    assert found(project) == []


@pytest.mark.parametrize(
    "fargate",
    [
        FARGATE,
        f"{{platform: linux/amd64, labels: {{{COMPUTE}: fargate}}}}",
        f"{{platform: linux/amd64, taints: ['{COMPUTE}=fargate:NoSchedule']}}",
    ],
)
def test_the_fix_keeps_a_daemon_set_off_fargate_and_windows(project, fargate):
    general = "{platform: linux/amd64, labels: {team: a}}"
    config = f"provider: eks\npools: {{lin: {general}, win: windows/amd64, fargate: {fargate}}}"
    write(project, config, kind="DaemonSet", **TOLERANT)
    assert found(project) == ["error missing-node-selector"]
    assert_fixed(project, "NotIn", COMPUTE, OS)


def test_the_affinity_goes_into_a_charts_values(project):
    require("helm")
    pools = f"pools: {{lin: linux/amd64, fargate: {FARGATE}}}"
    write(project, f"{pools}\nhelm: [{{chart: chart, values: [prod.yaml]}}]")
    project.write("prod.yaml", "replicas: 1\n")
    project.write("chart/Chart.yaml", "apiVersion: v2\nname: agent\nversion: 1.0.0\n")
    project.write("chart/values.yaml", "affinity: {}\nnodeSelector: {}\n")
    project.write(
        "chart/templates/agent.yaml",
        """
        apiVersion: apps/v1
        kind: DaemonSet
        metadata: {name: agent}
        spec:
          template:
            spec:
              affinity: {{ toJson .Values.affinity }}
              nodeSelector: {{ toJson .Values.nodeSelector }}
              tolerations: [{operator: Exists}]
              containers: [{name: a, image: "registry.example/linux:1"}]
        """,
    )
    assert found(project) == ["error missing-node-selector"]
    assert_fixed(project, "NotIn", path="prod.yaml")


@pytest.mark.parametrize(
    ("kind", "spec", "expected"),
    [
        ("DaemonSet", {}, []),
        ("Deployment", {"hostNetwork": True, **TOLERANT}, []),
        ("Deployment", {"nodeSelector": {COMPUTE: "fargate"}}, []),
        ("Deployment", {"nodeSelector": {COMPUTE: "auto"}}, []),
        ("Deployment", {"hostNetwork": True, "nodeSelector": {COMPUTE: "fargate"}}, ERROR),
    ],
)
def test_what_reaches_fargate(project, kind, spec, expected):
    write(project, f"provider: eks\npools: {{lin: linux/amd64, fargate: {FARGATE}}}", kind=kind, **spec)
    assert found(project) == expected


def test_pools_that_no_label_tells_apart_get_no_fix(project):
    write(project, pool_of("talos") + "\n  b: linux/amd64", volumes=[("/data", "", False)])
    (finding,) = project.check().findings
    assert (finding.rule, finding.fix) == ("missing-node-selector", None)
    assert "select a label" in finding.help
    assert "below /var" in finding.help


def test_a_label_on_the_failing_pool_alone_is_forbidden(project):
    config = pool_of("talos, labels: {image: talos}") + "\n  b: linux/amd64"
    write(project, config, volumes=[("/data", "", False)])
    assert_fixed(project, "NotIn")


def test_os_sku_follows_the_pool_that_replaces_another(project):
    config = "provider: aks\npools: {lin: linux/amd64, old: 'windows/amd64:ltsc2019'}"
    write(project, config, "any", nodeSelector={SKU: "Windows2019"})
    assert found(project) == []
    result = invoke(project, "impact", "--remove-pool", "old", "--add-pool", "new=windows/amd64:ltsc2022")
    assert result.exit_code == 1
    assert "unschedulable" in result.stdout


def test_a_linux_os_sku_stays_unknown(project):
    config = "provider: aks\npools: {lin: linux/amd64, win: 'windows/amd64:ltsc2022'}"
    write(project, config, nodeSelector={SKU: "Ubuntu"})
    assert found(project) == []
    assert project.check().summary.uncertain_pods == 1


@pytest.mark.parametrize(
    ("pool", "built_for", "expected"),
    [
        ("linux/arm64/v9", "linux/arm64/v9", ["error image-platform"]),
        ("linux/amd64/v3", "linux/amd64", []),
        ("linux/arm/v6", "linux/arm/v7", ["error image-platform"]),
        ("linux/arm/v6", "linux/arm/v6", []),
        ("{platform: linux/amd64/v3, runtime: docker}", "linux/amd64/v3", []),
    ],
)
def test_variants(project, pool, built_for, expected):
    write(project, f"pools:\n  a: {pool}", "variant")
    project.images({"registry.example/variant:1": [built_for, "linux/s390x"]})
    assert found(project) == expected


def test_no_os_is_chosen_for_an_unknown_image_on_eks(project):
    write(project, EKS, "unknown")
    invoke(project, "check", "--fix")
    assert found(project) == ["warning missing-node-selector"]


def test_several_labels_may_be_forbidden(project):
    config = pool_of("talos, labels: {image: talos}") + f"\n  b: linux/amd64\n  fargate: {FARGATE}"
    write(project, config, kind="DaemonSet", volumes=[("/data", "", False)], **TOLERANT)
    assert_fixed(project, '"talos"', '"fargate"')


def test_keeping_off_fargate_is_safe_where_pools_may_be_missing(project):
    config = f"complete: false\npools: {{lin: linux/amd64, fargate: {FARGATE}}}"
    write(project, config, kind="DaemonSet", **TOLERANT)
    assert_fixed(project, "NotIn")
