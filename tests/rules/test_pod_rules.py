"""The rules and the fold on plain pods, one row a behaviour."""

# ruff: noqa: E501 - a table reads best with one row a line

import json

import pytest

from podfit.images.snapshot import update_snapshot
from podfit.model.image import Entry, Executable, ImageRecord, Scan
from podfit.model.platform import Platform
from podfit.model.reference import parse_reference

OS, ARCH, BUILD = "kubernetes.io/os", "kubernetes.io/arch", "node.kubernetes.io/windows-build"
LINUX, WINDOWS = {"nodeSelector": {OS: "linux"}}, {"nodeSelector": {OS: "windows"}}
HOST_PROCESS = {**WINDOWS, "hostNetwork": True, "securityContext": {"windowsOptions": {"hostProcess": True}}}
MIXED = {"pools": {"x86": "linux/amd64", "arm": "linux/arm64", "win": "windows/amd64:ltsc2022"}}
PIPE = r"\\.\pipe\docker_engine"
INDEXES = {
    "all": ["linux/amd64", "linux/arm64", "windows/amd64:10.0.20348.1"],
    "linux": ["linux/amd64", "linux/arm64"],
    "x86": ["linux/amd64"],
    "v3": ["linux/amd64/v3"],
    "armv7": ["linux/amd64", "linux/arm/v7"],
    "2019": ["windows/amd64:10.0.17763.1"],
    "2022": ["windows/amd64:10.0.20348.1"],
    "unversioned": ["windows/amd64", "windows/amd64:"],
}
MANIFESTS = {
    "one-v3": Platform("linux", "amd64", "v3"),
    "one-2019": Platform("windows", "amd64", "", "10.0.17763.1"),
}


def affinity(*expressions):
    terms = [{"matchExpressions": [{"key": k, "operator": o, "values": v} for k, o, v in expressions]}]
    return {
        "affinity": {
            "nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": terms}}
        }
    }


def host_path(path, kind=None):
    return {"volumes": [{"name": "host", "hostPath": {"path": path, "type": kind}}]}


def windows_pool(platform, **more):
    return {"pools": {"win": {"platform": f"windows/amd64:{platform}", **more}}}


def check(project, config, images, spec, mount="host", **container):
    project.images({f"registry.example/{name}": platforms for name, platforms in INDEXES.items()})
    singles = {
        f"registry.example/{name}": ImageRecord((Entry(platform),), False)
        for name, platform in MANIFESTS.items()
    }
    update_snapshot(project.root, {parse_reference(name): record for name, record in singles.items()})
    containers = [
        {"name": f"c{n}", "image": image if ":" in image else f"registry.example/{image}", **container}
        | {"volumeMounts": [{"name": mount, "mountPath": "/host"}]}
        for n, image in enumerate(images.split())
    ]
    pod = {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": "app"},
        "spec": {**spec, "containers": containers},
    }
    project.write("podfit.yaml", json.dumps(config))
    project.write("pod.json", json.dumps(pod, indent=1))
    report = project.check()
    assert report.summary.pods == 1
    return report.findings


ROWS = {
    "a mix of systems is one finding": (MIXED, "linux 2022", {}, ["error image-platform"]),
    "a mix of systems needs no pools": ({}, "linux 2022", {}, ["error image-platform"]),
    "under a selector each wrong image is at fault": (MIXED, "linux 2022 x86", WINDOWS, ["error image-platform"] * 2),
    "several causes fold into one selector": (MIXED, "x86 linux", host_path("/dev/kvm", "CharDevice"), ["error missing-node-selector"]),
    "failing everywhere is an error though reach is maybe": (MIXED, "2019", {"nodeSelector": {OS: "windows", "disk": "ssd"}}, ["error windows-build"]),
    "unless a pool may be missing": ({**MIXED, "complete": False}, "2019", {"nodeSelector": {"disk": "ssd", OS: "windows"}}, ["warning windows-build"]),
    "a fallback on one pool wants a selector": (MIXED, "armv7", LINUX, ["warning missing-node-selector"]),
    "no real node reports amd64/v3": (MIXED, "v3", {"nodeSelector": {OS: "linux", ARCH: "amd64"}}, ["error image-platform"]),
    "but a single manifest is not filtered": (MIXED, "one-v3", {"nodeSelector": {OS: "linux", ARCH: "amd64"}}, []),
    "a selector filled in later is a selector": (MIXED, "x86", {"nodeSelector": {OS: "linux", ARCH: "${ARCH}"}}, []),
    "no pools: one named platform works": ({}, "x86", affinity((ARCH, "In", ["amd64", "arm64"])), []),
    "no pools: no named platform works": ({}, "x86", affinity((ARCH, "In", ["s390x", "arm64"])), ["error image-platform"]),
    "no pools: Windows nodes are not assumed": ({}, "armv7", {"nodeSelector": {ARCH: "arm64"}}, ["warning image-platform"]),
    "no pools: a named build": ({}, "2019", {"nodeSelector": {BUILD: "10.0.20348"}}, ["error windows-build"]),
    "no pools: a contradiction": ({}, "all", {"nodeSelector": {OS: "linux", BUILD: "10.0.20348"}}, ["error unschedulable"]),
    "a pool with no release decides no build": ({"pools": {"win": "windows/amd64"}}, "2019", {}, []),
    "an old containerd lacks the stable ABI": (windows_pool("ltsc2025", runtime="containerd@1.7.5"), "2022", {}, ["error windows-build"]),
    "a line with no patch number is not its first release": (windows_pool("ltsc2025", runtime="containerd@1.7"), "2022", {}, []),
    "no pools: two builds that no node has": ({}, "2019 2022", WINDOWS, ["error windows-build"]),
    "no pools: two builds that Server 2025 takes": ({}, "2022 mcr.microsoft.com/windows/nanoserver:ltsc2025", WINDOWS, []),
    "a provider's Windows label keeps a pod off Linux": ({**MIXED, "provider": "aks"}, "2022", {"nodeSelector": {"kubernetes.azure.com/os-sku": "Windows2022"}}, []),
    "a newer one has it": (windows_pool("ltsc2025", runtime="containerd@1.7.6"), "2022", {}, []),
    "the February 2020 boundary": (windows_pool("10.0.17763.5329"), "2019", {}, ["error windows-build"]),
    "HostProcess is bound by the pull": (MIXED, "2019", HOST_PROCESS, ["error windows-build"]),
    "and by nothing else": (MIXED, "one-2019", HOST_PROCESS, []),
    "unlike other pods": (MIXED, "one-2019", WINDOWS, ["error windows-build"]),
    "Hyper-V may run it": (MIXED, "one-2019", {**WINDOWS, "runtimeClassName": "windows-hyper-v"}, ["warning windows-build"]),
    "Windows entries with no version": (MIXED, "unversioned", WINDOWS, ["warning index-defect"]),
    "a typed pipe": (MIXED, "all", WINDOWS | host_path(PIPE, "Socket"), ["error hostpath-type"]),
    "a pipe on Linux": (MIXED, "all", LINUX | host_path(PIPE), ["error hostpath-type"]),
    "a pipe that can reach Linux": (MIXED, "all", host_path(PIPE), ["error missing-node-selector"]),
    "a pipe in a HostProcess pod": (MIXED, "all", HOST_PROCESS | host_path(PIPE), ["error hostpath-type"]),
    "a pipe with forward slashes": (MIXED, "all", WINDOWS | host_path("//./pipe/x"), ["warning hostpath-type"]),
    "a Windows socket before 1.29": ({**MIXED, "kubernetes": "1.28"}, "all", WINDOWS | host_path("C:/x.sock", "Socket"), ["error hostpath-type"]),
    "a Windows socket from 1.29": ({**MIXED, "kubernetes": "1.29"}, "all", WINDOWS | host_path("C:/x.sock", "Socket"), []),
    "a Windows socket on an unknown version": (MIXED, "all", WINDOWS | host_path("C:/x.sock", "Socket"), []),
    "an untyped docker.sock on containerd": ({"pools": {"a": {"platform": "linux/amd64", "runtime": "containerd"}}}, "all", host_path("/run/docker.sock"), ["warning runtime-socket"]),
    "k3s keeps containerd's socket elsewhere": ({"pools": {"a": {"platform": "linux/amd64", "runtime": "k3s"}}}, "all", host_path("/var/run/containerd/containerd.sock", "Socket"), ["error runtime-socket"]),
    "Docker has containerd's too": ({"pools": {"a": {"platform": "linux/amd64", "runtime": "docker"}}}, "all", host_path("/run/containerd/containerd.sock", "Socket"), []),
    "Docker's pipe on containerd": (windows_pool("ltsc2022", runtime="containerd"), "all", host_path(PIPE), ["warning runtime-socket"]),
    "a wrong label value is the one finding": (MIXED, "linux", {"nodeSelector": {OS: "Linux"}}, ["error node-label"]),
    "a release name as the build": (MIXED, "all", {"nodeSelector": {BUILD: "ltsc2022"}}, ["error node-label"]),
    "a build with a revision": (MIXED, "all", {"nodeSelector": {BUILD: "10.0.20348.1"}}, ["error node-label"]),
    "a boolean value": (MIXED, "all", {"nodeSelector": {"spot": True}}, ["error node-label"]),
    "a near-miss key": (MIXED, "linux", {"nodeSelector": {"kubernetes.io/OS": "linux"}}, ["error node-label"]),
    "a near miss that a pool declares": ({"pools": {"a": {"platform": "linux/amd64", "labels": {"node.kubernetes.io/os": "linux"}}}}, "all", {"nodeSelector": {"node.kubernetes.io/os": "linux"}}, []),
    "a key that is only short": (MIXED, "all", {"nodeSelector": {"kubernetes.io/ssd": "yes", "arch": "x64", "example.com/os": "x"}}, []),
    "a wrong value in NotIn": (MIXED, "all", affinity((ARCH, "NotIn", ["aarch64"])), ["warning node-label"]),
    "the wrong value was the pod's only pool": (MIXED, "all", affinity((ARCH, "In", ["s390x", "x86_64"])), ["error node-label"]),
    "Gt on the build": (MIXED, "all", affinity((BUILD, "Gt", ["17763"])), ["error node-label"]),
    "requireSelector joins the other finding": ({**MIXED, "requireSelector": [OS]}, "linux", {}, ["error missing-node-selector"]),
    "requireSelector with a RuntimeClass elsewhere": ({"requireSelector": [OS]}, "all", {"runtimeClassName": "x"}, ["warning missing-node-selector"]),
    "a mirror lacks what its source lacks": ({**MIXED, "mirrors": {"mirror.example/x": "registry.example"}}, "mirror.example/x/x86:latest", {"nodeSelector": {ARCH: "arm64"}}, ["error image-platform"]),
    "a mirror of Docker Hub": ({**MIXED, "mirrors": {"registry.example/hub": "docker.io"}}, "registry.example/hub/nginx:1", WINDOWS, ["error image-platform"]),
}  # fmt: skip


@pytest.mark.parametrize(("config", "images", "spec", "expected"), ROWS.values(), ids=ROWS)
def test_findings(project, config, images, spec, expected):
    assert [
        f"{finding.severity} {finding.rule}" for finding in check(project, config, images, spec)
    ] == expected


def test_a_volume_that_nothing_mounts_is_not_judged(project):
    assert (
        check(project, MIXED, "all", WINDOWS | host_path("/var/run/docker.sock", "Socket"), mount="other")
        == ()
    )


@pytest.mark.parametrize(
    ("pools", "image", "advice"),
    [
        (["linux/amd64", "windows/amd64:2022"], "linux", f"add nodeSelector {{{OS}: linux}}"),
        (["linux/amd64", "linux/arm64"], "x86", f"add nodeSelector {{{ARCH}: amd64}}"),
        (
            ["linux/amd64", "linux/arm64", "linux/s390x"],
            "linux",
            f"require {ARCH} In [amd64, arm64] by node affinity",
        ),
        (
            ["linux/amd64", "windows/amd64:2019", "windows/amd64:2022"],
            "2022",
            f'add nodeSelector {{{OS}: windows, {BUILD}: "10.0.20348"}}',
        ),
    ],
)
def test_the_selector_on_offer(project, pools, image, advice):
    [finding] = check(project, {"pools": dict(zip("abc", pools, strict=False))}, image, {})
    assert finding.help == advice


@pytest.mark.parametrize(
    ("container", "severity"),
    [
        ({"command": ["tool"]}, "error"),
        ({"command": ["/bin/sh"]}, "warning"),
        ({"command": ["./tool"], "workingDir": "/usr/bin"}, "error"),
        ({"command": ["tool"], "env": [{"name": "PATH", "value": "/opt/bin:/usr/bin"}]}, "warning"),
        ({"command": ["/usr/bin/tool"], "env": [{"name": "PATH", "value": "/opt/bin"}]}, "error"),
    ],
)
def test_a_scanned_program_keeps_its_own_rule(project, container, severity):
    scan = Scan((Executable("/usr/bin/tool", "amd64"),), search_path=("/usr/bin",))
    entries = (Entry(Platform("linux", "amd64")), Entry(Platform("linux", "arm64"), scan=scan))
    update_snapshot(project.root, {parse_reference("registry.example/scanned"): ImageRecord(entries)})
    findings = check(project, MIXED, "scanned", LINUX, **container)
    assert [(finding.severity, finding.rule) for finding in findings] == [(severity, "binary-platform")]
    assert findings[0].pools == ("arm",)
