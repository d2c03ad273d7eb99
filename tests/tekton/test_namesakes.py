"""What the user wrote stays the user's, even under the name of one of Tekton's containers."""


def test_a_sidecar_and_a_volume_named_like_helpers(project):
    project.write("podfit.yaml", "tekton: {version: v0.62.0, featureFlags: {results-from: sidecar-logs}}")
    project.write(
        "run.yaml",
        """
        apiVersion: tekton.dev/v1
        kind: TaskRun
        metadata: {name: build}
        spec:
          taskSpec:
            results: [{name: digest}]
            volumes: [{name: prepare, hostPath: {path: /run}}]
            steps: [{name: make, image: step, volumeMounts: [{name: prepare}]}]
            sidecars: [{name: tekton-log-results, image: mine}]
        """,
    )
    (pod,) = project.pods()
    assert [one.name for one in pod.containers].count("sidecar-tekton-log-results") == 2
    assert [one.image.text for one in pod.containers if not one.injection] == ["step", "mine"]
    assert [volume.injection for volume in pod.host_paths] == [None]
