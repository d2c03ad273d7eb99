"""`--locked` only warns of an image that an operator or an injector chooses."""

import json

import pytest

from explain.commands import invoke


def manifest(api_version, kind, spec, name="a"):
    return f"---\napiVersion: {api_version}\nkind: {kind}\nmetadata: {{name: {name}}}\nspec: {spec}\n"


def installed(program, variable):
    container = f"{{name: main, image: manager, env: [{{name: {variable}, value: 'registry.example/a:1'}}]}}"
    return manifest(
        "apps/v1", "Deployment", f"{{template: {{spec: {{containers: [{container}]}}}}}}", program
    )


def vault_pod(annotation=""):
    annotations = f"annotations: {{vault.hashicorp.com/agent-inject: 'true', {annotation}}}"
    return manifest("v1", "Pod", "{containers: [{name: a, image: manager}]}", f"a, {annotations}")


COLLECTOR = ("opentelemetry.io/v1beta1", "OpenTelemetryCollector")
GRAFANA = ("grafana.integreatly.org/v1beta1", "Grafana")
OPERATOR = installed("opentelemetry-operator", "RELATED_IMAGE_COLLECTOR")
INJECTOR = installed("vault-agent-injector", "AGENT_INJECT_VAULT_IMAGE")
OVERRIDE = "{spec: {template: {spec: {containers: [{name: grafana, image: 'registry.example/b:1'}]}}}}"


@pytest.mark.parametrize(
    ("text", "if_locked"),
    [
        (OPERATOR + manifest(*COLLECTOR, "{mode: deployment}"), "warning"),
        (OPERATOR + manifest(*COLLECTOR, "{image: 'registry.example/a:1'}"), "error"),
        (manifest(*GRAFANA, "{version: 11.0.0}"), "warning"),
        (manifest(*GRAFANA, "{version: 'registry.example/a:1'}"), "error"),
        (manifest(*GRAFANA, f"{{version: 11.0.0, deployment: {OVERRIDE}}}"), "error"),
        (INJECTOR + vault_pod(), "warning"),
        (INJECTOR + vault_pod("vault.hashicorp.com/agent-image: 'registry.example/b:1'"), "error"),
    ],
)
def test_an_image_that_the_snapshot_lacks(project, text, if_locked):
    def severities(*flags):
        findings = json.loads(invoke(project, "check", "--format", "json", *flags).stdout)["findings"]
        return [one["severity"] for one in findings if one["image"] and "manager" not in one["image"]]

    project.write("podfit.yaml", "pools: {general: linux/amd64}\n")
    project.write("app.yaml", text)
    assert severities("--locked") == [if_locked]
    assert severities("--require", "images") == ["error"]
