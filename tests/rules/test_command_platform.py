import json

import pytest

BOTH, LINUX = "registry.example/both:1", "registry.example/linux:1"
WINDOWS, ARM = {"kubernetes.io/os": "windows"}, {"kubernetes.io/arch": "arm64"}
WARNING = "warning command-platform app.yaml:"


@pytest.fixture(autouse=True)
def _cluster(project):
    project.write("podfit.yaml", "pools: {x86: linux/amd64, arm: linux/arm64, win: 'windows/amd64:ltsc2022'}")
    linux = ["linux/amd64", "linux/arm64"]
    project.images({BOTH: [*linux, "windows/amd64:10.0.20348.1"], LINUX: linux})


def put(project, selector, command, image=BOTH, **spec):
    project.write(
        "app.yaml",
        f"""
        apiVersion: v1
        kind: Pod
        metadata: {{name: app}}
        spec:
          containers:
            - name: main
              image: {image}
              command: {json.dumps(command.split())}
          nodeSelector: {json.dumps(selector)}
        """
        + "".join(f"  {key}: {json.dumps(value)}\n        " for key, value in spec.items()),
    )


@pytest.mark.parametrize(
    ("command", "fails_on"),
    [
        *((command, WINDOWS) for command in ("/bin/sh -c x", "/usr/bin/env python", "./start.sh")),
        *((command, ARM) for command in ("PowerShell.exe", "powershell x", "cmd /C dir", r"C:\app\run.exe")),
        *((command, None) for command in ("pwsh", "python", "sh -c x", "/app/run", "run.exe", "cmd serve")),
    ],
)
def test_a_command_for_the_other_os(project, command, fails_on):
    for selector in (WINDOWS, ARM):
        put(project, selector, command)
        assert project.findings() == ([f"{WARNING}8"] if selector is fails_on else [])


def test_a_selector_cures_it_and_no_verdict_says_that_it_starts(project):
    put(project, {}, "/bin/bash")
    assert project.findings() == ["warning missing-node-selector app.yaml:8"]
    (judged,) = project.checker().run(None, with_verdicts=True).distinct_pods()
    assert {verdict.pool.name: verdict.fit for verdict in judged.verdicts} == {
        "x86": "ok",
        "arm": "ok",
        "win": "unknown",
    }


def test_an_image_that_cannot_be_pulled_is_reported_alone(project):
    put(project, WINDOWS, "/bin/bash", LINUX)
    assert project.findings() == ["error image-platform app.yaml:7"]


def test_an_unknown_image_keeps_its_own_finding(project):
    put(project, {}, "/bin/bash", "registry.example/unknown:1")
    assert project.findings() == ["warning missing-node-selector app.yaml:7"]


def test_a_host_process_pod_runs_the_hosts_programs(project):
    context = {"windowsOptions": {"hostProcess": True}}
    put(project, WINDOWS, "/bin/bash", hostNetwork=True, securityContext=context)
    assert project.findings() == []


@pytest.mark.parametrize(
    ("cpu", "command", "expected"),
    [("amd64", "bash", [f"{WARNING}13"]), ("arm64", "bash", []), ("amd64", "python", [])],
)
def test_an_argo_script(project, cpu, command, expected):
    project.write(
        "app.yaml",
        f"""
        apiVersion: argoproj.io/v1alpha1
        kind: Workflow
        metadata: {{name: ci}}
        spec:
          entrypoint: run
          nodeSelector: {json.dumps(ARM)}
          arguments: {{parameters: [{{name: cpu, value: {cpu}}}]}}
          templates:
            - name: run
              script:
                image: {BOTH}
                command: [{command}]
                source: |
                  wget https://files.example/{{{{workflow.parameters.cpu}}}}/tool
                  ./tool
        """,
    )
    assert project.findings() == expected


@pytest.mark.parametrize(
    ("cpu", "first_line", "expected"),
    [
        ("amd64", "#!/usr/bin/env bash", [f"{WARNING}12"]),
        ("amd64", "set -x", [f"{WARNING}12"]),
        ("arm64", "set -x", []),
        ("amd64", "#!/usr/bin/env python3", []),
    ],
)
def test_a_tekton_script(project, cpu, first_line, expected):
    project.write(
        "app.yaml",
        f"""
        apiVersion: tekton.dev/v1
        kind: TaskRun
        metadata: {{name: ci}}
        spec:
          podTemplate: {{nodeSelector: {json.dumps(ARM)}}}
          params: [{{name: cpu, value: {cpu}}}]
          taskSpec:
            params: [{{name: cpu}}]
            steps:
              - image: {BOTH}
                args: [one]
                script: |
                  {first_line}
                  wget https://files.example/$(params.cpu)/tool
                  ./tool
        """,
    )
    assert project.findings() == expected


def test_a_task_alone_can_still_be_given_the_right_os(project):
    project.write(
        "app.yaml",
        f"""
        apiVersion: tekton.dev/v1
        kind: Task
        metadata: {{name: ci}}
        spec:
          steps: [{{image: "{BOTH}", command: [powershell.exe]}}]
        """,
    )
    assert len(project.pods()) == 1
    assert project.findings() == []
