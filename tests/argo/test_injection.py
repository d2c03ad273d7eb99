"""The containers and volumes that each release adds."""

import pytest

CONTAINER = "container: {name: mine, image: registry.example/app:1, command: [/app]}"
SCRIPT = "script: {image: registry.example/app:1, command: [sh], source: ls}"
RESOURCE = "resource: {action: get, manifest: 'kind: Pod'}"
SET = "containerSet: {containers: [{name: a, image: a, command: [a]}, {name: b, image: b, command: [b]}]}"
HTTP = "http: {url: 'https://service.example'}"
ARTIFACT = f"{CONTAINER}, outputs: {{artifacts: [{{name: out, path: /out}}]}}"


def workflow(body, extra=""):
    return f"entrypoint: work\ntemplates: [{{name: work, {body}}}]\n{extra}"


@pytest.mark.parametrize(
    ("version", "body", "names"),
    [
        ("v3.0.0", CONTAINER, "wait main"),
        ("v3.0.0", SCRIPT, "init wait main"),
        ("v3.2.11", f"{CONTAINER}, inputs: {{artifacts: [{{name: in}}]}}", "init wait main"),
        ("v3.2.11", CONTAINER, "wait main"),
        ("v3.3.0", CONTAINER, "init wait main"),
        ("v3.7.0", SET, "init wait a b"),
        ("v3.7.0", RESOURCE, "init main"),
        ("v3.7.0", f"{RESOURCE}, archiveLocation: {{archiveLogs: true}}", "init wait main"),
        ("v3.6.0", f"{RESOURCE}, archiveLocation: {{archiveLogs: true}}", "init main"),
        ("v3.7.0", "data: {source: {}}, archiveLocation: {archiveLogs: true}", "init main"),
        (
            "v3.7.0",
            f"{CONTAINER}, sidecars: [{{name: s}}], initContainers: [{{name: i}}]",
            "init i wait main s",
        ),
        ("v3.3.0", HTTP, "main"),
        ("v3.3.1", HTTP, "init main"),
    ],
)
def test_layout(argo, version, body, names):
    assert list(argo.run(workflow(body), version=version).containers) == names.split()


def test_suspend_makes_no_pod(argo):
    result = argo.run(workflow("suspend: {}"))
    assert (result.all_pods, result.observations) == ([], [])


def test_the_executor_is_reported_at_the_templates_name(argo):
    result = argo.run(workflow(CONTAINER), version="v3.5.5")
    wait = result.containers["wait"]
    assert wait.image.text == "quay.io/argoproj/argoexec:v3.5.5"
    assert wait.image.span == result.pod.anchor
    assert wait.injection.sources[0].span.path == "podfit.yaml"
    assert result.pod.name == "Workflow/app/work"


def test_with_no_version_the_executor_is_unknown(argo):
    assert argo.run(workflow(CONTAINER), version=None).containers["wait"].image.text == ""


@pytest.mark.parametrize(
    ("version", "names"), [("v4.1.0", "supervisor main argoexec-bin"), ("v4.0.0", "init wait main")]
)
def test_initless_layout(argo, version, names):
    result = argo.run(workflow(CONTAINER), version=version, config={"initlessPod": {"enabled": True}})
    assert list(result.containers) == names.split()


def test_programs_that_the_executor_runs(argo):
    jq = f"{RESOURCE}, outputs: {{parameters: [{{name: x, valueFrom: {{jqFilter: .a}}}}]}}"
    assert argo.run(workflow(RESOURCE)).containers["main"].runs == {"kubectl"}
    assert argo.run(workflow(jq)).containers["main"].runs == {"kubectl", "jq"}
    assert argo.run(workflow(CONTAINER), version="v3.2.11").containers["wait"].runs == {"docker"}
    assert not argo.run(workflow(CONTAINER)).containers["wait"].runs


SOCKET = ("/var/run/docker.sock", "Socket")
WINDOWS = "nodeSelector: {kubernetes.io/os: windows}"


@pytest.mark.parametrize(
    ("version", "body", "extra", "settings", "paths"),
    [
        ("v2.0.0", CONTAINER, "", {}, [("/var/run", None), ("/var/lib/docker", None)]),
        ("v2.2.1", CONTAINER, "", {}, [SOCKET, ("/var/lib/docker", "Directory")]),
        ("v2.9.5", f"{CONTAINER}, {WINDOWS}", "", {}, [SOCKET]),
        ("v2.10.0", f"{CONTAINER}, {WINDOWS}", "", {}, [(r"\\.\pipe\docker_engine", None)]),
        ("v3.2.0", CONTAINER, WINDOWS, {}, [SOCKET]),
        ("v3.2.0", CONTAINER, f"templateDefaults: {{{WINDOWS}}}", {}, [(r"\\.\pipe\docker_engine", None)]),
        ("v3.2.0", CONTAINER, "", {"dockerSockPath": "/run/d.sock"}, [("/run/d.sock", "Socket")]),
        ("v3.2.0", RESOURCE, "", {}, []),
        ("v3.2.0", CONTAINER, "", {"executor": "k8sapi"}, []),
        ("v3.3.0", CONTAINER, "", {}, []),
        ("v3.3.0", CONTAINER, "", {"executor": "docker"}, [SOCKET]),
        ("v3.4.0", CONTAINER, "", {"executor": "docker"}, []),
        (None, CONTAINER, "", {"executor": "docker"}, [SOCKET]),
    ],
)
def test_mounted_docker_volumes(argo, version, body, extra, settings, paths):
    pod = argo.run(workflow(body, extra), version=version, **settings).pod
    assert [(volume.path.text, volume.type and volume.type.text) for volume in pod.host_paths] == paths


def test_an_unknown_os_leaves_the_docker_volume_unknown(argo):
    body = f"{CONTAINER}, nodeSelector: {{kubernetes.io/os: '{{{{workflow.parameters.os}}}}'}}"
    (volume,) = argo.run(workflow(body), version="v3.2.0").pod.host_paths
    assert (volume.path.known, volume.type) == (False, None)


def test_only_mounts_bring_workflow_volumes(argo):
    volumes = "volumes: [{name: a, hostPath: {path: /a}}, {name: b, hostPath: {path: /b}}]"
    body = (
        "containerSet: {volumeMounts: [{name: a, mountPath: /a}],"
        " containers: [{name: x, image: x, volumeMounts: [{name: b, mountPath: /b}]}]}"
    )
    assert [volume.name for volume in argo.run(workflow(body, volumes)).pod.host_paths] == ["a"]


def test_a_mount_of_no_volume(argo):
    body = "container: {image: x, volumeMounts: [{name: work, mountPath: /w}]}"
    assert [limit.symptom for limit in argo.run(workflow(body)).limits] == [
        "volume 'work' not found in workflow spec"
    ]
    assert not argo.run(workflow(body, "volumeClaimTemplates: [{metadata: {name: work}}]")).limits


@pytest.mark.parametrize(
    ("version", "selector"),
    [("v3.4.1", {}), ("v3.4.2", {"a": "workflow"}), ("v3.5.3", {"a": "workflow", "b": "patch"})],
)
def test_agent_placement(argo, version, selector):
    extra = "nodeSelector: {a: workflow}\npodSpecPatch: 'nodeSelector: {b: patch}'"
    result = argo.run(workflow(f"{HTTP}, nodeSelector: {{c: template}}", extra), version=version)
    assert result.selector == selector
    assert (result.pod.site is not None) == bool(selector)


def test_the_agent_can_be_switched_off(argo):
    assert not argo.run(workflow(HTTP), version="v4.1.0", config={"disableAgentPodCreation": True}).pods


def test_executor_plugins(argo):
    plugin = workflow("plugin: {hello: {}}")
    assert "executor plugin" in argo.run(plugin).unresolved[0]
    argo.file(
        "plugin.yaml",
        """
        apiVersion: v1
        kind: ConfigMap
        metadata: {name: hello, labels: {workflows.argoproj.io/configmap-type: ExecutorPlugin}}
        data: {sidecar.container: "{name: hello, image: registry.example/hello:1}"}
        """,
    )
    assert argo.run(plugin).containers["hello"].image.text == "registry.example/hello:1"
    assert "hello" not in argo.run(workflow(HTTP)).containers
    own = "executorPlugins: [{spec: {sidecar: {container: {name: own, image: x}}}}]"
    assert list(argo.run(f"{plugin}{own}", version="v4.1.0").containers) == ["init", "own", "main"]


@pytest.mark.parametrize(("version", "selectors"), [("v3.3.10", []), ("v3.4.0", [[]]), ("v3.5.0", [["gc"]])])
def test_the_artifact_gc_pod_inherits_nothing(argo, version, selectors):
    extra = "artifactGC: {strategy: OnWorkflowDeletion, podSpecPatch: 'nodeSelector: {gc: x}'}"
    extra += "\nnodeSelector: {all: x}"
    helpers = argo.run(workflow(ARTIFACT, extra), version=version).pods[1:]
    assert [[entry.key.text for entry in pod.placement.selector] for pod in helpers] == selectors


def test_no_artifact_gc_pod_without_an_artifact_to_delete(argo):
    extra = "artifactGC: {strategy: OnWorkflowDeletion}"
    kept = ARTIFACT.replace("path: /out", "artifactGC: {strategy: Never}")
    assert [len(argo.run(workflow(body, extra)).pods) for body in (CONTAINER, kept, ARTIFACT)] == [1, 1, 2]


def test_artifact_plugins(argo):
    body = f"{CONTAINER}, {WINDOWS}, inputs: {{artifacts: [{{name: in, plugin: {{name: s3}}}}]}}"
    drivers = {"artifactDrivers": [{"name": "s3", "image": "registry.example/s3:1"}]}
    result = argo.run(workflow(body), version="v4.0.0", config=drivers)
    assert result.containers["init-artifact-s3"].image.text == "registry.example/s3:1"
    assert [limit.certain for limit in result.limits] == [False]


NO_COMMAND = workflow("container: {image: registry.example/app:1}")


@pytest.mark.parametrize(("version", "platform"), [("v3.4.0", "linux/amd64"), ("v4.0.0", "linux")])
def test_entrypoint_lookup(argo, version, platform):
    assert str(argo.run(NO_COMMAND, version=version).containers["main"].lookup.platform) == platform


def test_no_lookup_with_a_command_or_a_listed_image(argo):
    patched = NO_COMMAND + "podSpecPatch: 'containers: [{name: main, command: [x]}]'"
    results = (
        argo.run(workflow(CONTAINER)),
        argo.run(patched),
        argo.run(NO_COMMAND, images=["registry.example/app:1"]),
    )
    assert not any(container.lookup for result in results for container in result.pod.containers)


def test_early_emissary_needs_a_command(argo):
    assert [limit.certain for limit in argo.run(NO_COMMAND, version="v3.3.10").limits] == [True]
    assert not argo.run(NO_COMMAND, version="v3.2.11").limits


def test_pns_has_no_windows(argo):
    assert (
        "pns"
        in argo.run(workflow(f"{CONTAINER}, {WINDOWS}"), version="v3.2.0", executor="pns").limits[0].problem
    )
    assert not argo.run(workflow(CONTAINER), version="v3.2.0", executor="pns").limits


def test_hardening_counts_only_beside_spec_os(argo):
    assert not argo.run(workflow(f"{RESOURCE}, {WINDOWS}")).containers["main"].fields
    result = argo.run(workflow(RESOURCE, "podSpecPatch: 'os: {name: windows}'"))
    assert result.containers["main"].fields["securityContext.runAsUser"].text == "8737"


@pytest.mark.parametrize(
    ("field", "name"), [("initContainers", "init"), ("initContainers", "wait"), ("sidecars", "wait")]
)
def test_a_container_named_like_argos_is_the_users_and_is_refused(argo, field, name):
    result = argo.run(workflow(f"{CONTAINER}, {field}: [{{name: {name}, image: mine, command: [a]}}]"))
    assert sorted(result.images) == ["mine", "registry.example/app:1"]
    assert len([one for one in result.pod.containers if one.injection]) == 2
    assert [(limit.symptom, limit.certain) for limit in result.limits] == [
        (f'Duplicate value: "{name}"', True)
    ]


def test_the_name_of_a_container_that_argo_does_not_add_is_free(argo):
    body = f"{CONTAINER}, initContainers: [{{name: init, image: mine}}]"
    assert argo.run(workflow(body), version="v3.2.11").limits == []


def test_a_volume_named_like_argos_container_is_the_users(argo):
    body = "container: {image: a, command: [a], volumeMounts: [{name: wait}]}"
    result = argo.run(workflow(body, "volumes: [{name: wait, hostPath: {path: /run}}]"))
    assert [volume.injection for volume in result.pod.host_paths] == [None]
    assert result.limits == []
