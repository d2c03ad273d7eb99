import json

import pytest

from podfit.data.injectors import injector_rows
from podfit.syntax.schema import load_schema

WINDOWS = "mcr.microsoft.com/windows/nanoserver:ltsc2022"
OWN = "registry.example/own:1"
ISTIO = "sidecar.istio.io/inject"
MESH = {"istio-injection": "enabled"}
LINKERD = "linkerd.io/inject"
VAULT = "vault.hashicorp.com/agent-"
JAVA = "instrumentation.opentelemetry.io/inject-java"
JAVA_INIT = "opentelemetry-auto-instrumentation-java"


def put(project, labels=(), annotations=(), ns_labels=None, ns_annotations=None, spec=(), ns="shop"):
    metadata = {"name": "x", "namespace": ns, "labels": dict(labels), "annotations": dict(annotations)}
    spec = {
        "nodeSelector": {"kubernetes.io/os": "windows"},
        "containers": [{"name": "main", "image": WINDOWS}],
        **dict(spec),
    }
    project.write(
        "pod.json", json.dumps({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec})
    )
    if ns_labels is not None or ns_annotations is not None:
        metadata = {"name": ns, "labels": ns_labels, "annotations": ns_annotations}
        project.write("ns.json", json.dumps({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata}))


def injected(project):
    """By name: the image, else the only OS; with a `?` where it rests on an assumption."""
    (pod,) = project.pods()
    return {
        container.name: (container.image.text or container.injection.only_os)
        + ("?" if container.injection.assumed else "")
        for container in pod.containers
        if container.injection
    }


PROXY = {"istio-proxy": "linux"}
LINKERD_PROXY = {"linkerd-proxy": "linux"}


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({}, {}),
        ({"ns_labels": MESH}, PROXY),
        ({"ns_labels": {"istio.io/rev": "canary"}}, PROXY),
        ({"labels": {"istio.io/rev": "canary"}}, PROXY),
        ({"labels": {ISTIO: "true"}}, PROXY),
        ({"labels": {ISTIO: "true"}, "ns_labels": {"istio-injection": "disabled"}}, {}),
        ({"ns_labels": {"istio-injection": "disabled", "istio.io/rev": "canary"}}, {}),
        ({"ns_labels": MESH, "labels": {ISTIO: "false"}}, {}),
        ({"ns_labels": MESH, "annotations": {ISTIO: "false"}}, {}),
        ({"ns_labels": MESH, "labels": {ISTIO: "true"}, "annotations": {ISTIO: "false"}}, PROXY),
        ({"ns_labels": MESH, "labels": {ISTIO: "${MESH}"}}, {"istio-proxy": "linux?"}),
        ({"ns_labels": MESH, "spec": {"hostNetwork": True}}, {}),
        ({"ns_labels": MESH, "ns": "kube-system"}, {}),
        ({"ns_labels": {"istio.io/dataplane-mode": "ambient"}}, {}),
        ({"ns_labels": {}, "annotations": {ISTIO: "true"}}, {}),
        ({"annotations": {ISTIO: "true"}}, {"istio-proxy": "linux?"}),
        ({"ns_labels": MESH, "annotations": {"sidecar.istio.io/proxyImage": OWN}}, {"istio-proxy": OWN}),
        ({"ns_labels": MESH, "annotations": {"sidecar.istio.io/proxyImage": "proxyv2"}}, PROXY),
        ({"ns_labels": MESH, "spec": {"initContainers": [{"name": "istio-proxy", "image": OWN}]}}, {}),
        ({"spec": {"containers": [{"name": "istio-proxy", "image": "auto"}]}}, PROXY),
        ({"annotations": {LINKERD: "ingress"}}, LINKERD_PROXY),
        ({"ns_annotations": {LINKERD: "enabled"}}, LINKERD_PROXY),
        ({"ns_annotations": {LINKERD: "enabled"}, "annotations": {LINKERD: "disabled"}}, {}),
        ({"ns_annotations": {LINKERD: "disabled"}, "annotations": {LINKERD: "enabled"}}, LINKERD_PROXY),
        ({"ns_annotations": {LINKERD: "true"}, "annotations": {LINKERD: "enabled"}}, {}),
        (
            {
                "ns_labels": {"config.linkerd.io/admission-webhooks": "disabled"},
                "annotations": {LINKERD: "enabled"},
            },
            {},
        ),
        (
            {"annotations": {LINKERD: "enabled", "config.linkerd.io/proxy-image": "a.example/p"}},
            {"linkerd-proxy": ""},
        ),
        (
            {
                "annotations": {LINKERD: "enabled", "config.linkerd.io/proxy-version": "1"},
                "ns_annotations": {"config.linkerd.io/proxy-image": "registry.example/own"},
            },
            {"linkerd-proxy": OWN},
        ),
        ({"annotations": {f"{VAULT}inject": "true"}}, {"vault-agent": "linux"}),
        ({"annotations": {f"{VAULT}inject": "false"}}, {}),
        ({"annotations": {f"{VAULT}inject": "true", f"{VAULT}inject-status": "injected"}}, {}),
        (
            {
                "annotations": {
                    f"{VAULT}inject": "1",
                    f"{VAULT}pre-populate-only": "true",
                    f"{VAULT}image": OWN,
                }
            },
            {"vault-agent-init": OWN},
        ),
        ({"annotations": {"dapr.io/enabled": "Yes"}}, {"daprd": ""}),
        ({"annotations": {"dapr.io/enabled": "true", "dapr.io/sidecar-image": OWN}}, {"daprd": OWN}),
        ({"ns_annotations": {"dapr.io/enabled": "true"}}, {}),
        ({"ns_annotations": {JAVA: "true"}}, {JAVA_INIT: "linux"}),
        ({"ns_annotations": {JAVA: "true"}, "annotations": {JAVA: "False"}}, {}),
        ({"annotations": {"sidecar.opentelemetry.io/inject": "true"}}, {"otc-container": ""}),
        ({"annotations": {"instrumentation.opentelemetry.io/inject-sdk": "true"}}, {}),
    ],
)
def test_what_is_injected(project, given, expected):
    put(project, **given)
    assert injected(project) == expected


@pytest.mark.parametrize(
    ("value", "image"), [("true", OWN), ("mine", OWN), ("ops/mine", "linux"), ("other", "linux")]
)
def test_an_instrumentation_gives_the_image(project, value, image):
    put(project, annotations={JAVA: value})
    project.write(
        "otel.yaml",
        f"""
        apiVersion: opentelemetry.io/v1alpha1
        kind: Instrumentation
        metadata: {{name: mine, namespace: shop}}
        spec: {{java: {{image: "{OWN}"}}}}
        """,
    )
    assert injected(project) == {JAVA_INIT: image}


@pytest.mark.parametrize(
    ("given", "findings"),
    [
        ({"ns_labels": MESH}, ["error image-platform pod.json:1"]),
        ({"annotations": {ISTIO: "true"}}, ["warning image-platform pod.json:1"]),
        ({"annotations": {"dapr.io/enabled": "true"}}, []),
        ({"ns_labels": MESH, "annotations": {"sidecar.istio.io/proxyImage": OWN}}, []),
    ],
)
def test_only_a_certain_linux_sidecar_is_an_error_on_windows(project, given, findings):
    project.write("podfit.yaml", "pools: {general: linux/amd64, win: 'windows/amd64:ltsc2022'}")
    put(project, **given)
    assert project.findings() == findings


@pytest.mark.parametrize(("declared", "expected"), [("true", PROXY), ("false", {})])
def test_the_config_settles_an_uncertain_injection(project, declared, expected):
    project.write("podfit.yaml", f"injectors: {{istio: {declared}}}")
    put(project, annotations={ISTIO: "true"})
    assert injected(project) == expected


def test_the_config_knows_every_injector():
    known = load_schema("config")["properties"]["injectors"]["properties"]
    assert set(known) == {row.name for row in injector_rows()}


DATADOG = "admission.datadoghq.com/"
DATADOG_ON, DATADOG_INIT = {f"{DATADOG}enabled": "true"}, "datadog-init-apm-inject"


@pytest.mark.parametrize(
    ("labels", "annotation", "expected"),
    [
        (DATADOG_ON, "java-lib.version", {DATADOG_INIT: "linux"}),
        (DATADOG_ON, "main.js-lib.version", {DATADOG_INIT: "linux"}),
        (DATADOG_ON, "all-lib.version", {DATADOG_INIT: "linux"}),
        (DATADOG_ON, "php-lib.custom-image", {DATADOG_INIT: "linux", "datadog-lib-php-init": OWN}),
        (DATADOG_ON, "nodejs-lib.version", {}),
        (DATADOG_ON, "java-lib.config.v1", {}),
        ({}, "java-lib.version", {DATADOG_INIT: "linux?"}),
        ({f"{DATADOG}enabled": "false"}, "java-lib.version", {}),
    ],
)
def test_datadog(project, labels, annotation, expected):
    put(project, labels, {DATADOG + annotation: OWN})
    assert injected(project) == expected


def install(project, name, path="install.json", **container):
    container = {"name": "manager", "image": "registry.example/manager:1", **container}
    spec = {"template": {"spec": {"containers": [container]}}}
    deployment = {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": name}, "spec": spec}
    project.write(path, json.dumps(deployment))


def injected_image(project):
    (pod,) = project.pods("pod.json")
    (container,) = (container for container in pod.containers if container.injection)
    return container.image.text


def variable(name, value=OWN):
    return [{"name": name, "value": value}]


VAULT_IMAGE = "AGENT_INJECT_VAULT_IMAGE"


@pytest.mark.parametrize(
    ("container", "expected"),
    [
        ({"env": variable(VAULT_IMAGE)}, OWN),
        ({"args": ["-vault-image", OWN]}, OWN),
        ({"args": ["--vault-image=other"], "env": variable(VAULT_IMAGE)}, OWN),
        ({"args": ["-vault-image=$(AGENT)"], "env": variable("AGENT")}, OWN),
        ({"env": variable(VAULT_IMAGE, "${IMAGE}")}, ""),
        ({"args": ["-vault-image", OWN], "env": [{"name": VAULT_IMAGE, "valueFrom": {}}]}, ""),
    ],
)
def test_the_injectors_deployment_names_its_image(project, container, expected):
    put(project, annotations={f"{VAULT}inject": "true"})
    install(project, "vault", **container)
    assert injected_image(project) == expected


@pytest.mark.parametrize(
    ("env", "expected"), [(variable(VAULT_IMAGE), OWN), (variable(VAULT_IMAGE, "other"), ""), ([], "")]
)
def test_installations_must_agree(project, env, expected):
    put(project, annotations={f"{VAULT}inject": "true"})
    install(project, "vault", env=variable(VAULT_IMAGE))
    install(project, "vault", "second.json", env=env)
    assert injected_image(project) == expected


@pytest.mark.parametrize(("name", "expected"), [("dapr-sidecar-injector", OWN), ("postgres-operator", "")])
def test_another_programs_variable_of_the_same_name_does_not_count(project, name, expected):
    put(project, annotations={"dapr.io/enabled": "true"})
    install(project, name, env=variable("SIDECAR_IMAGE"))
    assert injected_image(project) == expected


def test_an_instrumentation_that_is_elsewhere_may_name_any_image(project):
    put(project, annotations={JAVA: "true"})
    install(project, "opentelemetry-operator", args=[f"--auto-instrumentation-java-image={OWN}"])
    assert injected_image(project) == ""


def configure(project, name, values):
    data = {"values": json.dumps(values)}
    config_map = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": data}
    project.write("install.json", json.dumps(config_map))


@pytest.mark.parametrize(
    ("values", "annotations", "expected"),
    [
        ({}, {}, "hub.example/proxyv2:1.2"),
        ({"variant": "distroless"}, {}, "hub.example/proxyv2:1.2-distroless"),
        ({"proxy": {"image": OWN}}, {}, OWN),
        ({"tag": ""}, {}, ""),
        ({}, {"sidecar.istio.io/proxyImageType": "debug"}, ""),
    ],
)
def test_istios_config_map_names_the_proxy(project, values, annotations, expected):
    put(project, {ISTIO: "true"}, annotations)
    stock = {"hub": "hub.example", "tag": "1.2", "proxy": {"image": "proxyv2"}}
    configure(project, "istio-sidecar-injector-canary", {"global": stock | values})
    assert injected_image(project) == expected


@pytest.mark.parametrize(
    ("annotations", "expected"),
    [
        ({}, "hub.example/proxy:1"),
        ({"config.linkerd.io/proxy-version": "2"}, "hub.example/proxy:2"),
        ({"config.linkerd.io/proxy-image": "own.example/proxy"}, "own.example/proxy:1"),
    ],
)
def test_linkerds_config_map_names_the_proxy(project, annotations, expected):
    put(project, annotations={LINKERD: "enabled", **annotations})
    values = {"linkerdVersion": "1", "proxy": {"image": {"name": "hub.example/proxy", "version": ""}}}
    configure(project, "linkerd-config", values)
    assert injected_image(project) == expected
