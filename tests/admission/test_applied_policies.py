"""Kyverno's and Gatekeeper's plain mutations change the pod that is judged."""

import json

import pytest

from admission.projects import (
    AMD64,
    ARCH,
    BOTH,
    MAYBE_NO_SELECTOR,
    NO_SELECTOR,
    POOLS,
    TAINTED,
    TOLERATION,
    deployment,
    found,
    kyverno,
    lay_out,
    manifest,
    merging,
    report,
)
from explain.commands import invoke
from support import require

PIN = merging(nodeSelector={ARCH: "amd64"})
ON_ARM = {ARCH: "arm64"}
WRONG_IMAGE = ["error image-platform"]


@pytest.mark.parametrize(
    ("resources", "expected"),
    [
        ({}, []),
        ({"kinds": ["v1/Pod"]}, []),
        ({"kinds": ["Pod/exec", "Service"]}, NO_SELECTOR),
        ({"namespaces": ["sh*"]}, []),
        ({"namespaces": ["other"]}, NO_SELECTOR),
        ({"names": ["web-*"]}, []),
        ({"names": ["web", "db-*"]}, NO_SELECTOR),
        ({"names": ["*-x"]}, MAYBE_NO_SELECTOR),
        ({"selector": {"matchLabels": {"app": "web"}}}, []),
        ({"selector": {"matchExpressions": [{"key": "app", "operator": "DoesNotExist"}]}}, NO_SELECTOR),
        ({"annotations": {"pin": "*"}}, NO_SELECTOR),
        ({"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": "shop"}}}, []),
        ({"namespaceSelector": {"matchLabels": {"team": "a"}}}, MAYBE_NO_SELECTOR),
        ({"operations": ["UPDATE"]}, NO_SELECTOR),
    ],
    ids=str,
)
def test_kyverno_match(project, resources, expected):
    assert found(project, deployment(), kyverno(PIN, resources=resources)) == expected


@pytest.mark.parametrize(("team", "expected"), [("a", []), ("b", NO_SELECTOR)])
def test_a_namespace_in_the_project_decides_its_selector(project, team, expected):
    namespace = manifest("v1", "Namespace", "", metadata={"name": "shop", "labels": {"team": team}})
    policy = kyverno(PIN, resources={"namespaceSelector": {"matchLabels": {"team": "a"}}})
    assert found(project, deployment(), policy, namespace) == expected


@pytest.mark.parametrize(("namespace", "expected"), [("shop", NO_SELECTOR), ("other", [])])
def test_kyverno_exclude(project, namespace, expected):
    policy = kyverno(PIN, exclude={"any": [{"resources": {"namespaces": [namespace]}}]})
    assert found(project, deployment(), policy) == expected


@pytest.mark.parametrize(("namespace", "expected"), [("shop", []), ("other", NO_SELECTOR)])
def test_a_policy_holds_in_its_own_namespace(project, namespace, expected):
    policy = kyverno(PIN) | {"kind": "Policy", "metadata": {"name": "place", "namespace": namespace}}
    assert found(project, deployment(), policy) == expected


def test_kyverno_may_skip_kube_system(project):
    assert found(project, deployment(namespace="kube-system"), kyverno(PIN)) == MAYBE_NO_SELECTOR


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        ({"nodeSelector": {ARCH: "amd64"}}, []),
        ({"nodeSelector": {f"+({ARCH})": "amd64"}}, WRONG_IMAGE),
        ({"+(nodeSelector)": {ARCH: "amd64"}}, WRONG_IMAGE),
        ({"nodeSelector": {ARCH: None}}, NO_SELECTOR),
        ({"containers": [{"(image)": "*/amd64:*", "image": BOTH}]}, []),
        ({"containers": [{"(image)": "!*/amd64:* | other", "image": BOTH}]}, WRONG_IMAGE),
        ({"containers": [{"<(image)": "*/amd64:*"}], "nodeSelector": {ARCH: "amd64"}}, []),
        ({"containers": [{"<(image)": "other"}], "nodeSelector": {ARCH: "amd64"}}, WRONG_IMAGE),
        ({"(hostNetwork)": True, "nodeSelector": {ARCH: "amd64"}}, WRONG_IMAGE),
    ],
    ids=str,
)
def test_anchors(project, spec, expected):
    assert found(project, deployment(nodeSelector=ON_ARM), kyverno(merging(**spec))) == expected


@pytest.mark.parametrize(("kind", "expected"), [("Deployment", []), ("StatefulSet", NO_SELECTOR)])
def test_a_rule_for_a_controller(project, kind, expected):
    policy = kyverno(merging(template=PIN["patchStrategicMerge"]), kinds=[kind])
    assert found(project, deployment(), policy) == expected


@pytest.mark.parametrize(("controllers", "expected"), [("none", []), ("Deployment", ["error unschedulable"])])
def test_autogen_changes_the_template_before_the_namespace_adds_its_selector(project, controllers, expected):
    annotations = {"scheduler.alpha.kubernetes.io/node-selector": f"{ARCH}=arm64"}
    namespace = manifest("v1", "Namespace", "", metadata={"name": "shop", "annotations": annotations})
    policy = kyverno(merging(nodeSelector={f"+({ARCH})": "amd64"}))
    policy["metadata"]["annotations"] = {"pod-policies.kyverno.io/autogen-controllers": controllers}
    assert found(project, deployment(BOTH), policy, namespace) == expected


@pytest.mark.parametrize(("key", "expected"), [("other", []), ("arm", ["error unschedulable"])])
def test_a_json_patch_appends_under_a_precondition(project, key, expected):
    operations = json.dumps([{"op": "add", "path": "/spec/tolerations/-", "value": TOLERATION}])
    condition = {
        "key": "arm",
        "operator": "AnyNotIn",
        "value": "{{ request.object.spec.tolerations[].key || `[]` }}",
    }
    policy = kyverno({"patchesJson6902": operations}, preconditions={"any": [condition]})
    workload = deployment(BOTH, nodeSelector=ON_ARM, tolerations=[{"key": key, "value": "no"}])
    assert found(project, workload, policy, pools=TAINTED) == expected


def test_a_json_patch_creates_missing_parents(project):
    terms = "/spec/affinity/nodeAffinity/requiredDuringSchedulingIgnoredDuringExecution/nodeSelectorTerms"
    value = {"key": ARCH, "operator": "In", "values": ["amd64"]}
    operations = json.dumps([{"op": "add", "path": f"{terms}/-1/matchExpressions/-1", "value": value}])
    assert found(project, deployment(), kyverno({"patchesJson6902": operations})) == []


@pytest.mark.parametrize(
    "spec",
    [
        {"nodeSelector": ON_ARM},
        {"nodeSelector": {ARCH: "x64"}},
        {"nodeSelector": {ARCH: "s390x"}},
        {
            "nodeSelector": ON_ARM,
            "containers": [{"name": "main", "image": BOTH}, {"name": "log", "image": AMD64}],
        },
    ],
    ids=str,
)
def test_a_finding_stands_on_the_pod_and_names_the_policy(project, spec):
    lay_out(project, deployment(), kyverno(merging(**spec)))
    (finding,) = report(project)["findings"]
    assert (finding["severity"], finding["path"]) == ("error", "app.yaml")
    origins = [label["message"] for label in finding["related"] if label["path"] == "policy.yaml"]
    assert 'the ClusterPolicy "place" sets this' in origins


def test_a_rendered_policy_counts_only_on_its_cluster(project):
    require("kustomize")
    clusters = {name: {"pools": POOLS, "paths": [f"{name}/**", "app.yaml"]} for name in ("east", "west")}
    lay_out(project, deployment())
    project.write("podfit.yaml", json.dumps({"clusters": clusters}))
    project.write("east/kustomization.yaml", "resources: [policy.yaml]\n")
    project.write("east/policy.yaml", json.dumps(kyverno(PIN)))
    assert [finding["cluster"] for finding in report(project)["findings"]] == ["west"]


def test_two_versions_of_a_policy_are_not_applied(project):
    other = kyverno(merging(nodeSelector=ON_ARM))
    assert found(project, deployment(), kyverno(PIN), other) == MAYBE_NO_SELECTOR


def gatekeeper(kind, location, match=None, **parameters):
    apply_to = [{"groups": [""], "kinds": ["Pod"], "versions": ["v1"]}]
    spec = {"applyTo": apply_to, "match": match, "location": location, "parameters": parameters}
    return manifest("mutations.gatekeeper.sh/v1", kind, kind.lower(), spec=spec)


SELECTOR = f'spec.nodeSelector."{ARCH}"'
SET_AMD64 = {"assign": {"value": "amd64"}}


@pytest.mark.parametrize(
    ("mutator", "expected"),
    [
        (gatekeeper("Assign", SELECTOR, **SET_AMD64), []),
        (gatekeeper("Assign", SELECTOR, {"excludedNamespaces": ["sh*"]}, **SET_AMD64), WRONG_IMAGE),
        (gatekeeper("Assign", SELECTOR, {"source": "Generated"}, **SET_AMD64), WRONG_IMAGE),
        (
            gatekeeper(
                "Assign",
                SELECTOR,
                pathTests=[{"subPath": SELECTOR, "condition": "MustNotExist"}],
                **SET_AMD64,
            ),
            WRONG_IMAGE,
        ),
        (
            gatekeeper("Assign", SELECTOR, assign={"externalData": {"provider": "x"}}),
            ["warning image-platform"],
        ),
        (gatekeeper("Assign", "spec.containers[name: main].image", assign={"value": BOTH}), []),
        (gatekeeper("AssignImage", "spec.containers[name:*].image", assignPath="both"), []),
        (gatekeeper("AssignImage", "spec.initContainers[name:*].image", assignPath="both"), WRONG_IMAGE),
    ],
)
def test_gatekeeper(project, mutator, expected):
    assert found(project, deployment(nodeSelector=ON_ARM), mutator) == expected


@pytest.mark.parametrize(("operation", "expected"), [("merge", []), ("prune", ["error unschedulable"])])
def test_modify_set(project, operation, expected):
    mutator = gatekeeper(
        "ModifySet", "spec.tolerations", operation=operation, values={"fromList": [TOLERATION]}
    )
    assert found(project, deployment(BOTH, nodeSelector=ON_ARM), mutator, pools=TAINTED) == expected


def test_one_mutator_acts_on_the_label_that_another_adds(project):
    label = gatekeeper("AssignMetadata", "metadata.labels.pin", assign={"value": "yes"})
    pin = gatekeeper("Assign", SELECTOR, {"labelSelector": {"matchLabels": {"pin": "yes"}}}, **SET_AMD64)
    assert found(project, deployment(), pin) == NO_SELECTOR
    assert found(project, deployment(), pin, label) == []


def test_a_refusal_names_the_policy(project):
    lay_out(project, deployment(BOTH), kyverno(merging(tolerations=[{"key": "arm", "operator": "Exist"}])))
    (finding,) = report(project)["findings"]
    assert finding["rule"] == "unschedulable"
    assert 'after changes by the ClusterPolicy "place"' in finding["notes"][0]


def test_fix_leaves_the_pod_alone_if_a_policy_sets_the_wrong_value(project):
    lay_out(project, deployment(BOTH), kyverno(merging(nodeSelector={ARCH: "x64"})))
    before = (project.root / "app.yaml").read_bytes()
    invoke(project, "check", "--fix")
    assert (project.root / "app.yaml").read_bytes() == before
