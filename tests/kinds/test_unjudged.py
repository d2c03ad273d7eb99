"""Objects that name an image or hold placement, and give no pod for it."""

import json

import pytest

from explain.commands import invoke
from support import require

SPEC = "{containers: [{name: a, image: 'registry.example/a:1'}]}"
TEMPLATE = f"{{template: {{spec: {SPEC}}}}}"
JOB = f"{{apiVersion: batch/v1, kind: Job, metadata: {{name: j}}, spec: {TEMPLATE}}}"
DYNAKUBE = ("DynaKube", "dynatrace.com/v1beta5")
KAFKA = ("Kafka", "kafka.strimzi.io/v1beta2")
X64 = "{kubernetes.io/arch: x64}"
TERM = "{matchExpressions: [{key: kubernetes.io/arch, operator: In, values: [x64]}]}"


def manifest(body, kind="Vault", api_version="ledger.example/v1"):
    return f"apiVersion: {api_version}\nkind: {kind}\nmetadata: {{name: a}}\n{body}\n"


def report(project, text, *arguments):
    project.write("app.yaml", text)
    return json.loads(invoke(project, "check", "--format", "json", *arguments).stdout)


def counted(project, text):
    return [entry for entry in report(project, text)["notChecked"] if entry["kind"] == "object"]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (manifest("spec: {image: nginx}"), "names an image at spec.image; a row under `kinds`"),
        (manifest("spec: {a: [{image: {repository: a/b, tag: '1'}}]}"), "spec.a[].image"),
        (manifest("spec: {reloader: 'registry.example/a:1'}"), "spec.reloader"),
        (manifest("spec: {tolerations: [{operator: Exists}]}"), "holds placement"),
        (manifest(f"spec: {{podSpec: {SPEC}, agentImage: 'a:1'}}"), "spec.agentImage"),
        (manifest(f"spec: {{overrides: {SPEC}}}"), "holds containers at spec.overrides"),
        (manifest(f"spec: {{manifests: [{JOB}]}}"), "an object of kind Job at spec.manifests[]"),
        (manifest(f'data: {{job: "{JOB}"}}', "ConfigMap", "v1"), "as text at data.job; `objects`"),
        (manifest(f'stringData: {{job: "{JOB}"}}', "Secret", "v1"), "as text at stringData.job"),
        (
            manifest(f'spec: {{containers: [{{name: a, image: a, args: ["{JOB}"]}}]}}', "Pod", "v1"),
            "as text at spec.containers[].args[]",
        ),
        (
            manifest(f"spec: {{rules: [{{generate: {{data: {TEMPLATE}}}}}]}}", "Policy", "kyverno.io/v1"),
            "holds containers",
        ),
        (manifest(f"spec: {TEMPLATE}", "Deploymnet", "apps/v1"), "did you mean the kind Deployment?"),
        (manifest(f"spec: {TEMPLATE}", "deployment", "apps/v1"), "did you mean the kind Deployment?"),
        (manifest(f"spec: {TEMPLATE}", "Jbo", "batch/v1"), "did you mean the kind Job?"),
        (manifest(f"spec: {TEMPLATE}", "Deployment", "v1"), "Deployment in the group apps?"),
        (manifest(f"spec: {TEMPLATE}", "Deployment", "apps.k8s.io/v1"), "Deployment in the group apps?"),
        (manifest(f"spec: {TEMPLATE}", "Service", "v1"), "Service in the group serving.knative.dev?"),
        (manifest(f"spec: {SPEC}", "Pod", "apps/v1"), "Pod in apiVersion v1?"),
        (manifest(f"spec: {TEMPLATE}", "Rollout", "argoproj.oi/v1"), "Rollout in the group argoproj.io?"),
        (manifest("spec: {steps: [{image: a}]}", "Taks", "tekton.dev/v1"), "did you mean the kind Task?"),
        (manifest(f"spec: {{head: {TEMPLATE}}}", "RayCluster", "ray.io/v1"), "no pod is seen to get that"),
        (
            manifest("spec: {oneAgent: {cloudNativeFullStack: {image: a, codeModulesImage: a}}}", *DYNAKUBE),
            "names an image at spec.oneAgent.cloudNativeFullStack.codeModulesImage; no pod is seen",
        ),
        (manifest("spec: {kafka: {image: a}, jmxTrans: {image: b}}", *KAFKA), "at spec.jmxTrans.image"),
        (f"kind: Job\nmetadata: {{name: a}}\nspec: {TEMPLATE}\n", "this Job has no apiVersion"),
        (f"apiVersion: batch/v1\nspec: {TEMPLATE}\n", "this object has no kind"),
        (manifest("", "Service", "v1") + f"---\nkind: Job\nspec: {TEMPLATE}\n", "has no apiVersion"),
    ],
)
def test_it_is_counted_once(project, text, words):
    (entry,) = counted(project, text)
    assert words in entry["reason"]


@pytest.mark.parametrize(
    "text",
    [
        manifest("spec: {pullImage: true, image: 'https://files.example/a.png', nodeSelector: {}}"),
        manifest(f"spec: {{nodeSelector: {{a: b}}, podSpec: {SPEC}}}"),
        manifest(f"status: {SPEC}"),
        manifest("data: {values: 'image: nginx', image: nginx}", "ConfigMap", "v1"),
        manifest("scheduling: {nodeSelector: {a: b}}", "RuntimeClass", "node.k8s.io/v1"),
        manifest("spec: {rbd: {image: disk}}", "PersistentVolume", "v1"),
        manifest("spec: {image: registry.example/a}", "ImageRepository", "image.toolkit.fluxcd.io/v1"),
        manifest(f"spec: {{rules: [{{validate: {{pattern: {SPEC}}}}}]}}", "Policy", "kyverno.io/v1"),
        manifest("spec: {images: [{image: 'a:1'}]}", "ImageCatalog", "postgresql.cnpg.io/v1"),
        manifest("spec: {java: {image: 'a:1'}}", "Instrumentation", "opentelemetry.io/v1alpha1"),
        manifest("spec: {oneAgent: {hostMonitoring: {image: a}}, activeGate: {image: b}}", *DYNAKUBE),
        manifest("spec: {kafka: {image: a}, jmxTrans: {enabled: false, image: b}}", *KAFKA),
        manifest("spec: {build: {output: {image: a}}}", "KafkaConnect", KAFKA[1]),
        manifest("spec: {override: {nodeAgent: {image: {tag: '7'}}}}", "DatadogAgent", "datadoghq.com/v2"),
        manifest(
            f"spec:\n template: {{spec: {SPEC}}}\n triggers: [imageChangeParams: {{lastTriggeredImage: a}}]",
            "DeploymentConfig",
            "apps.openshift.io/v1",
        ),
        "kind: pipeline\nsteps: [{name: a, image: golang}]\n",
    ],
)
def test_it_is_not_counted(project, text):
    assert counted(project, text) == []


def test_a_row_ends_the_count(project):
    project.write(
        "podfit.yaml",
        "kinds:\n- {group: ledger.example, kind: Vault, pods: []}\n"
        "- {group: '', kind: ConfigMap, pods: [], objects: data.*}\n",
    )
    text = manifest("spec: {image: a}") + "---\n" + manifest(f'data: {{job: "{JOB}"}}', "ConfigMap", "v1")
    result = report(project, text)
    assert result["summary"]["pods"] == 1
    assert [entry for entry in result["notChecked"] if entry["kind"] == "object"] == []


def test_the_summary_has_one_entry_for_each_kind(project):
    project.write("app.yaml", "---\n".join([manifest("spec: {image: a}")] * 3))
    text = " ".join(invoke(project, "check").stdout.split())
    assert "nothing found in what was judged" in text
    assert "3 objects. - Vault.ledger.example (3), such as at app.yaml:3:" in text


def test_a_rendered_object_with_no_api_version_is_counted(project):
    require("helm")
    project.write("web/Chart.yaml", "apiVersion: v2\nname: web\nversion: 1.0.0\n")
    project.write("web/templates/good.yaml", JOB)
    project.write("web/templates/bad.yaml", f"kind: Job\nspec: {TEMPLATE}\n")
    (app,) = report(project, "")["apps"]
    assert (app["state"], app["gaps"][0]["path"]) == ("partly", "web/templates/bad.yaml")


def test_it_is_a_gap_of_its_app_that_locked_accepts(project):
    require("kustomize")
    project.write("kustomization.yaml", "resources: [app.yaml]\n")
    result = report(project, manifest("spec: {image: a}"), "--locked")
    assert [(app["state"], app["causeId"]) for app in result["apps"]] == [("unjudged", "unknown-pods")]
    assert result["findings"] == []


@pytest.mark.parametrize(
    ("body", "flags", "severity"),
    [
        (TEMPLATE, ["--locked"], "error"),
        (f"{{podSpec: {SPEC}}}", ["--locked"], "warning"),
        (f"{{podSpec: {SPEC}}}", ["--require", "images"], "error"),
    ],
)
def test_locked_only_warns_of_a_spec_at_an_unusual_path(project, body, flags, severity):
    findings = report(project, manifest(f"spec: {body}"), *flags)["findings"]
    assert [(one["severity"], one["rule"]) for one in findings] == [(severity, "unknown-image")]


@pytest.mark.parametrize(
    ("text", "severity"),
    [
        (manifest(f"spec: {{image: a, nodeSelector: {X64}}}"), "error"),
        (manifest(f"spec: {{a: {{b: {{pod: {{nodeSelector: {X64}}}}}}}}}"), "error"),
        (manifest(f"spec: {{nodeSelector: {X64}}}"), "warning"),
        (manifest(f"spec: {{image: a, a: {{enabled: false, nodeSelector: {X64}}}}}"), "warning"),
        (manifest(f"spec: {{image: a, nodeSelector: {{matchLabels: {X64}}}}}"), "error"),
        (manifest(f"spec: {{image: a, agentNodeSelector: {TERM}}}"), "error"),
        (manifest(f"spec: {{image: a, nodeSelectorTerms: [{TERM}]}}"), "error"),
        (
            manifest(f"spec: {{image: a, nodeSelectorTerms: [{TERM.replace('[x64', '[amd64, x64')}]}}"),
            "warning",
        ),
        (manifest(f"spec: {{pod: {{nodeSelector: {X64}, {SPEC[1:]}}}"), "error"),
        (manifest(f'data: {{a: "{{nodeSelector: {X64}, {SPEC[1:]}"}}', "ConfigMap", "v1"), "error"),
        (
            manifest(
                f"spec: {{pipelineRef: {{name: absent}}, podTemplate: {{nodeSelector: {X64}}}}}",
                "PipelineRun",
                "tekton.dev/v1beta1",
            ),
            "error",
        ),
    ],
)
def test_a_wrong_label_value_is_reported_once(project, text, severity):
    findings = report(project, text)["findings"]
    assert [(one["severity"], one["rule"]) for one in findings] == [(severity, "node-label")]
    assert report(project, text.replace("x64", "amd64"))["findings"] == []


def test_a_value_outside_any_pod_is_fixed(project):
    project.write("app.yaml", manifest(f"spec: {{image: a, nodeSelector: {X64}}}"))
    invoke(project, "check", "--fix", "--unsafe-fixes")
    assert "amd64" in str(project.read("app.yaml"))
