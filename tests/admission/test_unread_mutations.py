"""A policy or webhook that is not understood is named, and lowers only the errors that it could cure."""

import json

import pytest

from admission.projects import (
    AMD64,
    ARCH,
    BOTH,
    MAYBE_NO_SELECTOR,
    NO_SELECTOR,
    OS,
    PODS,
    POOLS,
    TAINTED,
    deployment,
    found,
    kyverno,
    lay_out,
    manifest,
    merging,
    webhook,
)
from explain.commands import invoke

UNKNOWN = "{{ settings.data.value }}"
SELECTS = kyverno(merging(nodeSelector={f"+({ARCH})": UNKNOWN}))
OVERWRITES = kyverno(merging(nodeSelector={ARCH: UNKNOWN}))
TOLERATES = kyverno(merging(tolerations=[{"key": UNKNOWN, "operator": "Exists"}]))
REWRITES = kyverno({"foreach": [merging(containers=[{"name": "{{ element.name }}", "image": UNKNOWN}])]})
ADDS_SIDECAR = kyverno(merging(containers=[{"name": "log", "image": UNKNOWN}]))
MUTATIONS = {
    "selects": SELECTS,
    "overwrites": OVERWRITES,
    "tolerates": TOLERATES,
    "rewrites": REWRITES,
    "adds a sidecar": ADDS_SIDECAR,
}
# Each fault has its pod, its pools, and the mutations that could cure it.
FAULTS = {
    "missing-node-selector": (deployment(), POOLS, ("selects", "overwrites", "rewrites")),
    "image-platform": (deployment(nodeSelector={ARCH: "arm64"}), POOLS, ("overwrites", "rewrites")),
    "unschedulable": (deployment(BOTH, nodeSelector={ARCH: "arm64"}), TAINTED, ("overwrites", "tolerates")),
    "node-label": (deployment(BOTH, nodeSelector={ARCH: "x64"}), POOLS, ("overwrites",)),
}


@pytest.mark.parametrize("mutation", MUTATIONS)
@pytest.mark.parametrize("rule", FAULTS)
def test_only_a_possible_cure_lowers_an_error(project, rule, mutation):
    workload, pools, cures = FAULTS[rule]
    severity = "warning" if mutation in cures else "error"
    assert found(project, workload, MUTATIONS[mutation], pools=pools) == [f"{severity} {rule}"]


def test_a_selector_cures_no_pod_that_fails_everywhere(project):
    pools = {"arm": "linux/arm64", "ibm": "linux/s390x"}
    assert found(project, deployment(), webhook("placer"), pools=pools) == ["error image-platform"]


@pytest.mark.parametrize(("key", "expected"), [(ARCH, MAYBE_NO_SELECTOR), (OS, NO_SELECTOR)])
def test_a_required_selector(project, key, expected):
    assert found(project, deployment(BOTH), SELECTS, requireSelector=[key]) == expected


@pytest.mark.parametrize(
    ("hook", "expected"),
    [
        (webhook("noe"), MAYBE_NO_SELECTOR),
        (webhook("pod-mutator"), MAYBE_NO_SELECTOR),
        (webhook("node-selector-injector"), MAYBE_NO_SELECTOR),
        (webhook("image-swapper"), MAYBE_NO_SELECTOR),
        (webhook("pod-tolerations"), NO_SELECTOR),
        (webhook("istio-sidecar-injector"), NO_SELECTOR),
        (webhook("vpa-webhook-config"), NO_SELECTOR),
        (webhook("pod-identity-webhook"), NO_SELECTOR),
        (webhook("aws-load-balancer-webhook"), NO_SELECTOR),
        (webhook("inferenceservice.kfserving-webhook-server.pod-mutator"), NO_SELECTOR),
        (webhook("k8tz"), NO_SELECTOR),
        (webhook("kueue"), NO_SELECTOR),
        (webhook("noe", rules=[PODS | {"resources": ["pods/exec", "services"]}]), NO_SELECTOR),
        (webhook("noe", rules=[PODS | {"operations": ["UPDATE"]}]), NO_SELECTOR),
        (webhook("noe", objectSelector={"matchLabels": {"app": "db"}}), NO_SELECTOR),
    ],
)
def test_webhooks(project, hook, expected):
    assert found(project, deployment(), hook) == expected


def annotating_namespaces(key="openshift.io/node-selector", **resources):
    patch = {"patchStrategicMerge": {"metadata": {"annotations": {key: f"{ARCH}=amd64"}}}}
    return kyverno(patch, ["Namespace"], resources)


ASSIGNS_SELECTOR = {
    "match": {"scope": "Cluster"},
    "location": 'metadata.annotations."scheduler.alpha.kubernetes.io/node-selector"',
    "parameters": {"assign": {"value": f"{ARCH}=amd64"}},
}


@pytest.mark.parametrize(
    ("policy", "expected"),
    [
        (annotating_namespaces(), MAYBE_NO_SELECTOR),
        (annotating_namespaces(selector={"matchLabels": {"team": "a"}}), MAYBE_NO_SELECTOR),
        (
            manifest("mutations.gatekeeper.sh/v1", "AssignMetadata", "a", spec=ASSIGNS_SELECTOR),
            MAYBE_NO_SELECTOR,
        ),
        (annotating_namespaces(names=["legacy-*"]), NO_SELECTOR),
        (annotating_namespaces("owner"), NO_SELECTOR),
    ],
)
def test_a_policy_that_gives_a_namespace_a_selector(project, policy, expected):
    assert found(project, deployment(), policy) == expected


def test_noe_keeps_no_pod_off_windows(project):
    pools = {"x86": "linux/amd64", "win": "windows/amd64:ltsc2022"}
    assert found(project, deployment(), webhook("noe"), pools=pools) == NO_SELECTOR


@pytest.mark.parametrize(
    ("kind", "expected"), [("Deployment", MAYBE_NO_SELECTOR), ("DaemonSet", NO_SELECTOR)]
)
def test_the_multiarch_operator(project, kind, expected):
    settings = manifest("multiarch.openshift.io/v1beta1", "ClusterPodPlacementConfig", "cluster")
    assert found(project, deployment(kind=kind), settings) == expected


@pytest.mark.parametrize(("chart", "expected"), [("noe", MAYBE_NO_SELECTOR), ("canoe", NO_SELECTOR)])
def test_a_chart_that_is_not_fetched(project, chart, expected):
    source = {"repoURL": "https://charts.example", "chart": chart, "targetRevision": "1.0.0"}
    application = manifest("argoproj.io/v1alpha1", "Application", "hook", spec={"source": source})
    assert found(project, deployment(), application) == expected


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ('Object{spec: Object.spec{nodeSelector: {"kubernetes.io/arch": "amd64"}}}', MAYBE_NO_SELECTOR),
        ('[JSONPatch{op: "add", path: "/spec/tolerations/-", value: {"key": "arm"}}]', NO_SELECTOR),
        ('Object{metadata: Object.metadata{labels: {"a": object.spec.nodeSelector.a}}}', NO_SELECTOR),
        (
            'Object{spec: Object.spec{containers: [{name: "log", image: "registry.example/log"}]}}',
            NO_SELECTOR,
        ),
    ],
)
def test_cel(project, expression, expected):
    mutations = [{"applyConfiguration": {"expression": expression}}]
    spec = {"matchConstraints": {"resourceRules": [PODS]}, "mutations": mutations}
    policy = manifest("admissionregistration.k8s.io/v1", "MutatingAdmissionPolicy", "place", spec=spec)
    assert found(project, deployment(), policy) == expected


def test_the_summary_names_it_even_if_nothing_fails(project):
    lay_out(project, deployment(BOTH), webhook("noe"))
    assert """the webhook "noe" may change the pod's node selection""" in invoke(project, "check").stdout


def test_it_is_not_listed_among_the_references(project):
    lay_out(project, deployment(), webhook("noe"))
    text = invoke(project, "check").stdout
    assert "Did not apply 1 admission rule:" in text
    assert "Could not follow" not in text
    report = json.loads(invoke(project, "check", "--format", "json").stdout)
    assert [entry["kind"] for entry in report["notChecked"]] == ["mutation"]


def test_explain_and_impact_agree_with_check(project):
    lay_out(project, deployment(), webhook("noe"))
    assert 'the webhook "noe"' in invoke(project, "explain", "app.yaml").stdout
    lay_out(project, deployment(), webhook("noe"), pools={"x86": "linux/amd64"})
    impact = invoke(project, "impact", "--add-pool", "arm=linux/arm64", "--format", "json").stdout
    assert '"severity": "warning"' in json.dumps(json.loads(impact))
    assert '"severity": "error"' not in json.dumps(json.loads(impact))


@pytest.mark.parametrize(("name", "severity"), [("placer", "warning"), ("noe", "error")])
def test_a_selector_could_give_a_windows_pod_its_address_on_eks(project, name, severity):
    workload = deployment("mcr.microsoft.com/windows/nanoserver:ltsc2022")
    config = {"pools": {"win": "windows/amd64:ltsc2022"}, "provider": "eks"}
    assert found(project, workload, webhook(name), **config) == [f"{severity} node-limit"]


@pytest.mark.parametrize(("key", "expected"), [("prometheus", MAYBE_NO_SELECTOR), ("pin", NO_SELECTOR)])
def test_an_operator_may_add_its_own_labels(project, key, expected):
    workload = manifest("monitoring.coreos.com/v1", "Prometheus", "main", spec={"image": AMD64})
    hook = webhook("placer", objectSelector={"matchLabels": {key: "main"}})
    assert found(project, workload, hook) == expected


def test_explain_says_why_a_wrong_image_is_in_doubt(project):
    lay_out(project, deployment(nodeSelector={ARCH: "arm64"}), REWRITES)
    assert "may change the pod's images (policy.yaml:" in invoke(project, "explain", "app.yaml").stdout
