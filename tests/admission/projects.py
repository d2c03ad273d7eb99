"""Builds small projects with one Deployment and some policies."""

import json

from explain.commands import invoke

ARCH, OS = "kubernetes.io/arch", "kubernetes.io/os"
AMD64, BOTH = "registry.example/amd64:1", "registry.example/both:1"
POOLS = {"x86": "linux/amd64", "arm": "linux/arm64"}
TAINTED = {"x86": "linux/amd64", "arm": {"platform": "linux/arm64", "taints": ["arm=true:NoSchedule"]}}
TOLERATION = {"key": "arm", "operator": "Exists"}
PODS = {"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods"]}

NO_SELECTOR, MAYBE_NO_SELECTOR = ["error missing-node-selector"], ["warning missing-node-selector"]


def manifest(api_version, kind, name, **rest):
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, **rest}


def deployment(image=AMD64, namespace="shop", kind="Deployment", **spec):
    template = {
        "metadata": {"labels": {"app": "web"}},
        "spec": {"containers": [{"name": "main", "image": image}], **spec},
    }
    metadata = {"name": "web", "namespace": namespace}
    return manifest("apps/v1", kind, "web", spec={"template": template}) | {"metadata": metadata}


def kyverno(mutate, kinds=("Pod",), resources=None, **rule):
    match = {"any": [{"resources": {"kinds": list(kinds), **(resources or {})}}]}
    rules = [{"name": "main", "match": match, "mutate": mutate, **rule}]
    return manifest("kyverno.io/v1", "ClusterPolicy", "place", spec={"rules": rules})


def merging(**spec):
    return {"patchStrategicMerge": {"spec": spec}}


def webhook(name, **settings):
    hook = {"name": f"{name}.example", "clientConfig": {"service": {"name": name}}, "rules": [PODS]}
    return manifest(
        "admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration", name, webhooks=[hook | settings]
    )


def lay_out(project, workload, *policies, pools=POOLS, **config):
    project.write("podfit.yaml", json.dumps({"pools": pools, **config}))
    project.write("app.yaml", json.dumps(workload, indent=1))
    project.write("policy.yaml", "\n---\n".join(json.dumps(policy, indent=1) for policy in policies))
    project.images({AMD64: ["linux/amd64"], BOTH: ["linux/amd64", "linux/arm64"]})


def report(project):
    return json.loads(invoke(project, "check", "--format", "json").stdout)


def found(project, workload, *policies, **config):
    """Return each error and warning as "SEVERITY RULE"."""
    lay_out(project, workload, *policies, **config)
    findings = report(project)["findings"]
    return [f"{one['severity']} {one['rule']}" for one in findings if one["severity"] != "note"]
