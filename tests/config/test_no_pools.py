"""With no pools declared, only what is wrong on any cluster is reported."""

import pytest

ON_WINDOWS = "nodeSelector: {kubernetes.io/os: windows}"
ON_BUILD = "nodeSelector: {node.kubernetes.io/windows-build: %s}"


@pytest.mark.parametrize(
    ("spec", "image", "expected"),
    [
        ("", "linux", []),
        ("", "amd", []),
        ("", "unheard-of", []),
        ("", "windows", ["error missing-node-selector"]),
        (ON_WINDOWS, "linux", ["error image-platform"]),
        (ON_WINDOWS, "windows", []),
        (ON_WINDOWS, "unheard-of", []),
        ("nodeSelector: {kubernetes.io/os: linux}", "windows", ["error image-platform"]),
        ("nodeSelector: {kubernetes.io/arch: arm64}", "amd", ["error image-platform"]),
        ("nodeSelector: {kubernetes.io/arch: arm64}", "linux", []),
        (ON_BUILD % "10.0.17763", "windows", ["error windows-build"]),
        (ON_BUILD % "10.0.20348", "windows", []),
        ("nodeSelector: {team: data}", "linux", []),
        ("nodeSelector: {team: data}", "windows", ["warning missing-node-selector"]),
        ("nodeSelector: {kubernetes.io/os: $OS}", "windows", []),
        (
            "nodeSelector: {kubernetes.io/os: linux, beta.kubernetes.io/os: windows}",
            "app",
            ["error unschedulable"],
        ),
    ],
)
def test_findings(site, spec, image, expected):
    assert site.findings(spec, image=f"registry.example/{image}:1") == expected


def test_pods_that_name_no_os_are_counted(site):
    site.workload(path="open.yaml")
    site.workload(ON_WINDOWS, path="pinned.yaml")
    summary = site.project.check().summary
    assert (summary.pods, summary.unpinned_pods) == (2, 1)


def test_require_selector_needs_no_pools_and_no_evidence(site):
    site.config("requireSelector: [kubernetes.io/os]")
    image = "registry.example/unheard-of:1"
    assert site.findings(image=image) == ["error missing-node-selector"]
    assert site.findings(ON_WINDOWS, image=image) == []
    assert site.findings("runtimeClassName: elsewhere", image=image) == ["warning missing-node-selector"]
