"""From Argo files to findings, through the whole engine."""

import pytest

POOLS = "pools: {general: linux/amd64, arm: linux/arm64, win: 'windows/amd64:ltsc2019'}"
WINDOWS = "container: {image: 'mcr.microsoft.com/windows/nanoserver:1809', command: [cmd]}"


def check(project, version, *lines):
    project.write("podfit.yaml", f"{POOLS}\nargo: {{version: {version}}}")
    head = "apiVersion: argoproj.io/v1alpha1\nkind: Workflow\nmetadata: {name: app}\nspec:\n"
    body = "".join(f"      {line}\n" for line in lines)
    project.write("app.yaml", f"{head}  entrypoint: work\n  templates:\n    - name: work\n{body}")
    return project.findings("app.yaml")


@pytest.mark.parametrize(
    ("version", "expected"), [("v3.4.9", ["error windows-build app.yaml:7"]), ("v3.4.8", [])]
)
def test_the_executors_windows_build(project, version, expected):
    assert check(project, version, "nodeSelector: {kubernetes.io/os: windows}", WINDOWS) == expected


@pytest.mark.parametrize(
    ("version", "expected"), [("v3.4.6", ["error binary-platform app.yaml:7"]), ("v3.4.7", [])]
)
def test_the_executors_kubectl(project, version, expected):
    assert (
        check(project, version, "nodeSelector: {kubernetes.io/arch: arm64}", "resource: {action: get}")
        == expected
    )


@pytest.mark.parametrize(("prefix", "expected"), [("beta.", ["error hostpath-type app.yaml:7"]), ("", [])])
def test_the_docker_socket(project, prefix, expected):
    assert (
        check(project, "v2.12.3", f"nodeSelector: {{{prefix}kubernetes.io/os: windows}}", WINDOWS) == expected
    )


def test_a_fault_in_another_files_template_is_put_on_the_reference(project):
    project.images({"registry.example/app:1": ["linux/amd64"]})
    project.write(
        "lib.yaml",
        """
        apiVersion: argoproj.io/v1alpha1
        kind: WorkflowTemplate
        metadata: {name: lib}
        spec:
          templates:
            - name: build
              inputs: {parameters: [{name: arch, default: arm64}]}
              nodeSelector: {kubernetes.io/os: linux, kubernetes.io/arch: "{{inputs.parameters.arch}}"}
              container: {image: "registry.example/app:1", command: [/app]}
        """,
    )
    findings = check(
        project, "v3.4.8", "steps:", "  - - name: a", "      templateRef: {name: lib, template: build}"
    )
    assert findings == project.findings() == ["error image-platform app.yaml:10"]
