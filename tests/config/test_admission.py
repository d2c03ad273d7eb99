"""What is added to a pod before the scheduler sees it. The pools are amd, arm and a tainted win."""

import pytest

pytestmark = pytest.mark.usefixtures("three_pools")

NAMESPACE = "{apiVersion: v1, kind: Namespace, metadata: {name: shop, annotations: {%s: '%s'}}}"
ANNOTATIONS = ("scheduler.alpha.kubernetes.io/node-selector", "openshift.io/node-selector")
WINDOWS_CLASS = """
    apiVersion: node.k8s.io/v1
    kind: RuntimeClass
    metadata: {name: windows}
    handler: runhcs-wcow-process
    scheduling:
      nodeSelector: {kubernetes.io/os: windows}
      tolerations: [{key: os, value: windows}]
"""


def test_pod_defaults_fill_in_only_the_keys_that_the_pod_lacks(site, three_pools):
    three_pools("podDefaults: [{nodeSelector: {kubernetes.io/arch: arm64}}]")
    assert site.reach() == "no yes no"
    assert site.reach("nodeSelector: {kubernetes.io/os: linux}") == "no yes no"
    assert site.reach("nodeSelector: {kubernetes.io/arch: amd64}") == "yes no no"


def test_pod_defaults_by_namespace_and_path(site, three_pools):
    three_pools("""
        podDefaults:
          - {namespaces: [shop, default], nodeSelector: {team: web}}
          - {namespaces: [ci], paths: [windows/], tolerations: [{operator: Exists}]}
    """)
    assert site.reach(namespace="shop") == site.reach() == "yes no no"
    assert site.reach(namespace="ci", path="windows/app.yaml") == "yes yes yes"
    assert site.reach(namespace="ci") == "yes yes no"
    assert site.reach(namespace="other", path="windows/app.yaml") == "yes yes no"


def test_unquoted_values_in_the_config_are_text(site):
    site.config("""
        pools:
          spot:
            platform: linux/amd64
            labels: {spot: true}
            taints: [{key: tier, value: 1, effect: NoSchedule}]
        podDefaults:
          - nodeSelector: {spot: true}
            tolerations: [{key: tier, value: 1}]
    """)
    assert site.reach() == "yes"
    assert site.findings() == []


def test_a_runtime_class_adds_its_selector_and_tolerations(site, three_pools):
    site.project.write("class.yaml", WINDOWS_CLASS)
    assert site.reach("runtimeClassName: windows") == "no no yes"
    three_pools("podDefaults: [{runtimeClassName: windows}]")
    assert site.reach() == "no no yes"


def test_a_selector_against_the_runtime_class_is_reported_on_the_pod(site):
    site.project.write("class.yaml", WINDOWS_CLASS)
    site.workload("runtimeClassName: windows\nnodeSelector: {kubernetes.io/os: linux}")
    assert site.project.findings() == ["error unschedulable app.yaml:6"]


def test_a_runtime_class_settles_a_placeholder(site):
    site.project.write("class.yaml", WINDOWS_CLASS)
    assert site.reach("runtimeClassName: windows\nnodeSelector: {kubernetes.io/os: $OS}") == "no no yes"


@pytest.mark.parametrize("annotation", ANNOTATIONS)
def test_a_namespace_selector(site, annotation):
    site.project.write("namespace.yaml", NAMESPACE % (annotation, "kubernetes.io/os=linux, team=web"))
    assert site.reach(namespace="shop") == "yes no no"
    assert site.reach(namespace="other") == "yes yes no"
    assert site.findings("nodeSelector: {team: data}", namespace="shop") == ["error unschedulable"]


def test_equally_near_namespaces_that_disagree_are_unknown(site):
    site.project.write("a/namespace.yaml", NAMESPACE % (ANNOTATIONS[0], "kubernetes.io/arch=amd64"))
    site.project.write("b/namespace.yaml", NAMESPACE % (ANNOTATIONS[0], "kubernetes.io/arch=arm64"))
    assert site.reach(namespace="shop") == "maybe maybe no"
    assert site.reach(namespace="shop", path="b/app.yaml") == "no yes no"


def test_a_daemon_set_tolerates_node_conditions_and_no_platform_taint(site):
    site.config("""
        pools:
          cordoned: {platform: linux/amd64, taints: ["node.kubernetes.io/unschedulable:NoSchedule"]}
          offline: {platform: linux/amd64, taints: ["node.kubernetes.io/network-unavailable:NoSchedule"]}
          arm: {platform: linux/arm64, taints: ["kubernetes.io/arch=arm64:NoSchedule"]}
    """)
    assert site.reach(kind="Deployment") == "no no no"
    assert site.reach(kind="DaemonSet") == "yes no no"
    assert site.reach("hostNetwork: true", kind="DaemonSet") == "yes yes no"


def test_a_daemon_set_is_never_unschedulable(site):
    spec = "nodeSelector: {kubernetes.io/arch: s390x}"
    assert site.findings(spec, kind="Deployment") == ["error unschedulable"]
    assert site.findings(spec, kind="DaemonSet") == []
