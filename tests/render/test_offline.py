"""Nothing that a repository supplies opens a connection or runs. Every address here is the test's own."""

import base64
import json
import subprocess
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import pytest

from render.rendering import DEPLOYMENT, POD_TEMPLATE, Rendered, archive, manifest, write_base, write_chart

pytestmark = pytest.mark.usefixtures("helm", "kustomize")

PLUGIN = "{apiVersion: builtin, metadata: {name: p}, kind: %s}"


class Listener(HTTPServer):
    connections = 0

    def verify_request(self, *_):
        self.connections += 1
        return True

    @property
    def url(self):
        return f"http://127.0.0.1:{self.server_port}/file.yaml"


@pytest.fixture
def listener():
    with Listener(("127.0.0.1", 0), BaseHTTPRequestHandler) as server:
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def run_directly(project, *command):
    subprocess.run(command, cwd=project.root, capture_output=True, timeout=60, check=False)


@pytest.mark.parametrize(
    "text",
    [
        "resources: [URL]",
        "Resources: [URL]",
        "re\u017fources: [URL]",
        "<<: {bases: [URL]}",
        "resources: [!!binary BASE64]",
        "crds: [URL]",
        "configurations: [URL]",
        "openapi: {path: URL}",
        "patches: [{path: URL}]",
        "patchesStrategicMerge: [URL]",
        "patchesJson6902: [{target: {name: a}, path: URL}]",
        "replacements: [{path: URL}]",
        "configMapGenerator: [{name: a, files: [key=URL]}]",
        "configMapGenerator: [{name: a, env: URL}]",
        "secretGenerator: [{name: a, envs: [URL]}]",
        "generators: [URL]",
        "transformers: [URL]",
        "validators: [URL]",
        "transformers: [plugin.yaml]",
        "transformers: [../plugins]",
        "transformers: ['%s']" % (PLUGIN % 'PatchStrategicMergeTransformer, paths: ["URL"]'),
        "generators: ['%s']" % (PLUGIN % 'ConfigMapGenerator, files: ["URL"]'),
    ],
)
def test_kustomize_fetches_nothing(project, listener, kustomize, text):
    def filled(text):
        encoded = base64.b64encode(listener.url.encode()).decode()
        return text.replace("URL", listener.url).replace("BASE64", encoded)

    project.write("top/kustomization.yaml", "resources: [../inner]")
    project.write("inner/kustomization.yaml", filled(text))
    project.write("inner/plugin.yaml", filled(PLUGIN % "PatchTransformer, path: 'URL'"))
    if "../plugins" in text:
        patch = filled("""{target: {name: p}, patch: '[{"op": "add", "path": "/path", "value": "URL"}]'}""")
        project.write("plugins/kustomization.yaml", f"resources: [p.yaml]\npatches: [{patch}]")
        project.write("plugins/p.yaml", PLUGIN % "PatchTransformer")
    assert Rendered(project).reason
    assert listener.connections == 0
    run_directly(project, kustomize, "build", "top")
    assert listener.connections > 0, "kustomize itself does not fetch this, so the case proves nothing"


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("components: ['URL.git//c?ref=v1']", "podfit update"),
        ("helmCharts: [{name: a, repo: 'URL'}]", "podfit update"),
        (
            "generators: ['%s']" % (PLUGIN % 'HelmChartInflationGenerator, name: a, repo: "URL"'),
            "podfit update",
        ),
        ("nextYearsField: URL", "unknown field"),
    ],
)
def test_other_ways_out_of_a_kustomization(project, listener, text, reason):
    project.write("kustomization.yaml", text.replace("URL", listener.url))
    assert reason in Rendered(project).reason
    assert listener.connections == 0


def test_a_function_is_not_run(project):
    write_base(project)
    marker = project.root / "ran"
    project.write("base/run.sh", f"#!/bin/sh\ntouch {marker}\ncat\n").chmod(0o755)
    project.write("base/kustomization.yaml", "resources: [app.yaml]\ntransformers: [function.yaml]")
    annotations = {"config.kubernetes.io/function": "exec: {path: ./run.sh}"}
    function = {"apiVersion": "a/v1", "kind": "Run", "metadata": {"name": "a", "annotations": annotations}}
    project.write("base/function.yaml", json.dumps(function))
    (skip,) = Rendered(project).skips
    assert "needs the plugin Run" in skip.reason
    assert not marker.exists()


def test_helm_fetches_no_schema_dependency_or_name(project, listener, helm):
    schema = json.dumps({"$ref": listener.url})
    write_chart(project)
    project.write("chart/values.schema.json", schema)
    run_directly(project, helm, "template", "chart")
    assert listener.connections > 0, "helm itself does not fetch this, so the case proves nothing"
    listener.connections = 0
    inner = {"db/Chart.yaml": "{apiVersion: v2, name: db, version: 1.0.0}", "db/values.schema.json": schema}
    project.write("chart/charts/db-1.0.0.tgz", archive(inner))
    dependency = f"{{name: cache, version: 1.0.0, repository: '{listener.url}', condition: cached}}"
    write_chart(project, extra=f"dependencies: [{dependency}]")
    project.write("chart/values.yaml", "cached: false\nimage: {repository: a}")
    project.write(
        "chart/templates/pod.yaml", POD_TEMPLATE.replace(".Values.image.tag", 'getHostByName "localhost"')
    )
    assert Rendered(project).texts == ["a:<unset>"]
    assert listener.connections == 0


@pytest.mark.parametrize(
    "helm_options",
    [
        "valueFiles: ['URL']",
        "fileParameters: [{name: a, path: 'URL'}]",
        "fileParameters: [{name: 'a=URL,b', path: values.yaml}]",
        "releaseName: '--values=URL'",
        "namespace: '--values=URL'",
    ],
)
def test_an_application_cannot_make_helm_fetch(project, listener, helm_options):
    write_chart(project)
    spec = f"source: {{path: chart, helm: {{{helm_options.replace('URL', listener.url)}}}}}"
    project.write("app.yaml", manifest("argoproj.io/v1alpha1", "Application", spec))
    rendered = Rendered(project)
    assert rendered.pods or rendered.reason
    assert listener.connections == 0


def test_the_users_helm_settings_and_plugins_play_no_part(project, tmp_path, monkeypatch, listener):
    write_chart(project)
    project.write("plugins/bad/plugin.yaml", "not: [a plugin")
    monkeypatch.setenv("HELM_PLUGINS", str(project.root / "plugins"))
    monkeypatch.setenv("HELM_KUBEAPISERVER", listener.url)
    monkeypatch.setenv("HELM_NAMESPACE", "mine")
    template = POD_TEMPLATE.replace(
        ".Values.image.tag", '.Release.Namespace }}{{ lookup "v1" "Pod" "" "" | len'
    )
    project.write("chart/templates/pod.yaml", template)
    assert Rendered(project).texts == ["registry.example/shop:default0"]
    assert listener.connections == 0


def test_a_program_in_the_working_directory_is_not_run(project, monkeypatch):
    write_chart(project)
    project.write("helm", "#!/bin/sh\necho v3.99.0\n").chmod(0o755)
    monkeypatch.chdir(project.root)
    monkeypatch.setenv("PATH", ".")
    assert "helm is not on PATH" in Rendered(project).reason


def test_names_that_look_like_flags_or_hosts_are_only_names(project):
    write_chart(project, "--debug")
    project.write("-o/kustomization.yaml", "resources: [-a.yaml, me@a.yaml]")
    project.write("-o/-a.yaml", DEPLOYMENT)
    project.write("-o/me@a.yaml", DEPLOYMENT.replace("name: app", "name: other"))
    assert [pod.path for pod in Rendered(project).pods] == [
        "-o/-a.yaml",
        "-o/me@a.yaml",
        "--debug/templates/pod.yaml",
    ]


@pytest.mark.parametrize("link", ["chart/templates/a.yaml", "chart/templates/more", "base/app.yaml", "base"])
def test_a_link_out_of_the_project_is_not_followed(project, tmp_path, link):
    outside = tmp_path / "outside"
    outside.mkdir()
    (outside / "app.yaml").write_text(DEPLOYMENT)
    (outside / "kustomization.yaml").write_text("resources: [app.yaml]")
    if link.startswith("chart"):
        write_chart(project)
    else:
        project.write("prod/kustomization.yaml", f"resources: [../{link}]")
    (project.root / link).parent.mkdir(exist_ok=True)
    (project.root / link).symlink_to(outside / "app.yaml" if link.endswith(".yaml") else outside)
    rendered = Rendered(project)
    assert "of the project" in rendered.reason or "outside the project" in rendered.reason
    assert not [resource for resource in rendered.resources if resource.kind == "Deployment"]
