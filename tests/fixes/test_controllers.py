"""The selector goes where the controller reads it, and every caller counts."""

import pytest

from support import require

ARGO = "argo: {version: v3.5.5}\n"
TEKTON = "tekton: {version: v0.62.0, featureFlags: {disable-affinity-assistant: 'true'}}\n"
OS = "kubernetes.io/os"


@pytest.fixture(autouse=True)
def _two_architectures(bench):
    pools = (f"  {one}: {{platform: linux/{one}, labels: {{team: ci}}}}\n" for one in ("amd64", "arm64"))
    bench.write("podfit.yaml", f"pools:\n{''.join(pools)}{ARGO}{TEKTON}")


def test_an_argo_template_repeats_the_workflow_keys_that_it_displaces(bench):
    bench.assert_fix("""
         apiVersion: argoproj.io/v1alpha1
         kind: Workflow
         metadata: {name: ci}
         spec:
           entrypoint: main
           nodeSelector: {team: ci, spot: "true"}
           templates:
           - name: main
             steps: [[{name: a, template: old}, {name: b, template: new}]]
           - name: old
        +    nodeSelector:
        +      team: ci
        +      spot: "true"
        +      kubernetes.io/arch: amd64
             container: {image: registry.example/amd64:1, command: [x]}
           - name: new
             container: {image: registry.example/linux:1, command: [x]}
        """)


def test_an_argo_template_repeats_the_affinity_that_it_displaces(bench):
    bench.write("podfit.yaml", "pools: {a: linux/amd64, b: linux/arm64, p: linux/ppc64le}")
    bench.assert_fix("""
         apiVersion: argoproj.io/v1alpha1
         kind: Workflow
         metadata: {name: ci}
         spec:
           entrypoint: main
           affinity: {podAntiAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [{weight: 1}]}}
           templates:
           - name: main
        +    affinity:
        +      podAntiAffinity:
        +        preferredDuringSchedulingIgnoredDuringExecution:
        +        - weight: 1
        +      nodeAffinity:
        +        requiredDuringSchedulingIgnoredDuringExecution:
        +          nodeSelectorTerms:
        +          - matchExpressions:
        +            - key: kubernetes.io/arch
        +              operator: In
        +              values:
        +              - amd64
        +              - arm64
             container: {image: registry.example/linux:1, command: [x]}
        """)


def test_a_template_that_runs_two_images_cannot_safely_be_kept_to_one_of_them(bench):
    text = """
        apiVersion: argoproj.io/v1alpha1
        kind: Workflow
        metadata: {name: ci}
        spec:
          entrypoint: main
          templates:
          - name: main
            steps:
            - - name: a
                template: run
                arguments: {parameters: [{name: image, value: "{{item}}"}]}
                withItems: [registry.example/amd64:1, registry.example/linux:1]
          - name: run
            inputs: {parameters: [{name: image}]}
            container: {image: "{{inputs.parameters.image}}", command: [x]}
        """
    assert bench.fixed(text) is None
    assert "kubernetes.io/arch: amd64" in bench.fixed(text, unsafe=True)


def shared_template(bench, caller_fields, image):
    """A workflow of its own, one of whose templates a workflow in a file that is not named calls too."""
    bench.write(
        "lib/library.yaml",
        """
        apiVersion: argoproj.io/v1alpha1
        kind: WorkflowTemplate
        metadata: {name: library}
        spec:
          templates:
          - name: run
            inputs: {parameters: [{name: image, value: registry.example/amd64:1}]}
            container: {image: "{{inputs.parameters.image}}", command: [x]}
        ---
        apiVersion: argoproj.io/v1alpha1
        kind: Workflow
        metadata: {name: own}
        spec: {entrypoint: run, workflowTemplateRef: {name: library}}
        """,
    )
    bench.write(
        "far/caller.yaml",
        f"""
        apiVersion: argoproj.io/v1alpha1
        kind: Workflow
        metadata: {{name: caller}}
        spec:
          entrypoint: main
          {caller_fields}
          templates:
          - name: main
            steps:
            - - name: a
                templateRef: {{name: library, template: run}}
                arguments: {{parameters: [{{name: image, value: registry.example/{image}}}]}}
        """,
    )
    fixed = bench.fix("lib/library.yaml")
    return fixed.count, fixed.unsafe_count


def test_a_caller_in_another_file_counts(bench):
    assert shared_template(bench, "", "amd64:1") == (1, 0)
    assert shared_template(bench, "", "linux:1") == (0, 1)


def test_a_selector_that_would_displace_a_caller_s_is_not_offered(bench):
    assert shared_template(bench, "nodeSelector: {team: ci}", "amd64:1") == (0, 0)


def test_a_fix_that_would_leave_a_caller_s_suppression_unused_is_not_offered(bench):
    ignored = "metadata: {name: caller, annotations: {podfit/ignore: missing-node-selector}}"
    assert shared_template(bench, "", "amd64:1") == (1, 0)
    bench.write(
        "far/caller.yaml", bench.project.read("far/caller.yaml").replace("metadata: {name: caller}", ignored)
    )
    assert not bench.fix(unsafe=True).rewrites


def test_a_task_run_gets_a_pod_template(bench):
    bench.assert_fix("""
         apiVersion: tekton.dev/v1
         kind: TaskRun
         metadata: {name: ci}
         spec:
        +  podTemplate:
        +    nodeSelector:
        +      kubernetes.io/arch: amd64
           taskSpec:
             steps: [{name: a, image: registry.example/amd64:1, command: [x]}]
        """)


@pytest.mark.parametrize(
    ("version", "run_template", "key"),
    [
        ("v1", "taskRunTemplate: {podTemplate: {nodeSelector: {team: ci}}}", "podTemplate"),
        ("v1beta1", "podTemplate: {nodeSelector: {team: ci}}", "taskPodTemplate"),
    ],
)
def test_each_task_of_a_pipeline_run_gets_its_own_entry(bench, version, run_template, key):
    bench.assert_fix(f"""
         apiVersion: tekton.dev/{version}
         kind: PipelineRun
         metadata: {{name: ci}}
         spec:
        +  taskRunSpecs:
        +  - pipelineTaskName: a
        +    {key}:
        +      nodeSelector:
        +        team: ci
        +        kubernetes.io/arch: amd64
        +  - pipelineTaskName: c
        +    {key}:
        +      nodeSelector:
        +        team: ci
        +        kubernetes.io/arch: amd64
           {run_template}
           pipelineSpec:
             tasks:
             - {{name: a, taskSpec: {{steps: [{{name: a, image: registry.example/amd64:1, command: [x]}}]}}}}
             - {{name: b, taskSpec: {{steps: [{{name: a, image: registry.example/linux:1, command: [x]}}]}}}}
             - {{name: c, taskSpec: {{steps: [{{name: a, image: registry.example/amd64:1, command: [x]}}]}}}}
        """)


def test_tasks_that_share_a_node_get_the_selector_with_their_assistant(bench):
    bench.write("podfit.yaml", "{pools: {a: linux/amd64, b: linux/arm64}, tekton: {version: v0.62.0}}")
    bench.assert_fix("""
         apiVersion: tekton.dev/v1
         kind: PipelineRun
         metadata: {name: ci}
         spec:
        +  taskRunTemplate:
        +    podTemplate:
        +      nodeSelector:
        +        kubernetes.io/arch: amd64
           workspaces: [{name: w, persistentVolumeClaim: {claimName: w}}]
           pipelineSpec:
             workspaces: [{name: w}]
             tasks:
             - name: a
               workspaces: [{name: w, workspace: w}]
               taskSpec: {steps: [{name: a, image: registry.example/amd64:1, command: [x]}]}
             - name: untied
               taskSpec: {steps: [{name: a, image: registry.example/amd64:1, command: [x]}]}
        """)


def test_one_fix_serves_a_failing_pool_and_require_selector(bench):
    bench.write("podfit.yaml", f"{{pools: {{a: linux/amd64, b: linux/arm64}}, requireSelector: [{OS}]}}")
    fixed = bench.fixed(DEPLOYMENT)
    assert f"{OS}: linux" in fixed
    assert "kubernetes.io/arch: amd64" in fixed


DEPLOYMENT = """\
apiVersion: apps/v1
kind: Deployment
metadata: {name: shop}
spec:
  template:
    spec:
      containers:
      - name: shop
        image: registry.example/amd64:1
"""
BETA = f"      nodeSelector: {{beta.{OS}: linux, kubernetes.io/arch: amd64}}\n"


def test_a_helm_template_is_never_edited(bench):
    require("helm")
    bench.write("shop/Chart.yaml", "{apiVersion: v2, name: shop, version: 1.0.0}")
    bench.assert_left_alone(DEPLOYMENT + BETA, "deprecated-label", "shop/templates/app.yaml")


def test_a_value_in_a_chart_s_values_is_corrected(bench):
    require("helm")
    bench.write("shop/Chart.yaml", "{apiVersion: v2, name: shop, version: 1.0.0}")
    bench.write(
        "shop/templates/app.yaml",
        DEPLOYMENT + "      nodeSelector:\n        kubernetes.io/arch: {{ .Values.arch }}\n",
    )
    assert bench.fixed("arch: x86_64\n", unsafe=True, path="shop/values.yaml") == "arch: amd64\n"


@pytest.fixture
def overlays(bench):
    require("kustomize")
    bench.write("base/kustomization.yaml", "resources: [app.yaml]")
    bench.write("one/kustomization.yaml", "resources: [../base]")
    bench.write("two/kustomization.yaml", "resources: [../base]\nnamePrefix: two-\n")


@pytest.mark.usefixtures("overlays")
def test_a_kustomize_base_is_fixed_where_every_overlay_agrees(bench):
    assert bench.fixed(DEPLOYMENT + BETA, path="base/app.yaml") == DEPLOYMENT + BETA.replace("beta.", "")
    selector = "      nodeSelector:\n        kubernetes.io/arch: amd64\n      containers:"
    assert bench.fixed(DEPLOYMENT, path="base/app.yaml") == DEPLOYMENT.replace("      containers:", selector)


@pytest.mark.usefixtures("overlays")
def test_an_overlay_that_would_lose_a_pool_makes_the_fix_unsafe(bench):
    image = "images: [{name: registry.example/amd64, newName: registry.example/linux}]"
    bench.write("two/kustomization.yaml", f"resources: [../base]\n{image}\n")
    assert bench.fixed(DEPLOYMENT, path="base/app.yaml") is None
    assert bench.fix().unsafe_count == 1


@pytest.mark.usefixtures("overlays")
@pytest.mark.parametrize(
    "more",
    [
        "components: [../missing]",
        "patches:\n- target: {kind: Deployment}\n  patch: '[{op: remove, path: "
        "/spec/template/spec/nodeSelector/beta.kubernetes.io~1os}]'",
    ],
)
def test_a_base_is_left_alone_if_an_overlay_does_not_build_before_or_after(bench, more):
    bench.write("two/kustomization.yaml", f"resources: [../base]\n{more}\n")
    bench.assert_left_alone(DEPLOYMENT + BETA, "deprecated-label", "base/app.yaml")


def test_a_runtime_class_is_tried_against_every_pod_that_uses_it(bench):
    using = DEPLOYMENT + "      runtimeClassName: old\n"
    bench.write("one.yaml", using)
    text = "apiVersion: node.k8s.io/v1\nkind: RuntimeClass\nmetadata: {name: old}\nhandler: runc\n"
    text += "scheduling: {nodeSelector: {kubernetes.io/arch: x64}}\n"
    bench.write("app.yaml", text)
    assert bench.fix("app.yaml", "one.yaml", unsafe=True).rewrites["app.yaml"].new.text == text.replace(
        "x64", "amd64"
    )
    assert not bench.fix("one.yaml", unsafe=True).rewrites
    bench.project.images({"registry.example/arm64:1": ["linux/arm64"]})
    bench.write("two.yaml", using.replace("amd64", "arm64"))
    assert not bench.fix("app.yaml", "one.yaml", unsafe=True).rewrites


def test_a_selector_that_also_moves_a_task_that_was_not_found_is_unsafe(bench):
    bench.write("podfit.yaml", "pools: {lin: linux/amd64, win: 'windows/amd64:ltsc2022'}")
    bench.assert_fix(
        """
         apiVersion: tekton.dev/v1
         kind: PipelineRun
         metadata: {name: nightly}
         spec:
        +  taskRunTemplate:
        +    podTemplate:
        +      nodeSelector:
        +        kubernetes.io/os: linux
           workspaces: [{name: src, volumeClaimTemplate: {spec: {}}}]
           pipelineSpec:
             tasks:
             - {name: fetch, workspaces: [{name: src}], taskRef: {name: elsewhere}}
             - name: build
               workspaces: [{name: src}]
               taskSpec: {steps: [{name: make, image: registry.example/linux:1, command: [make]}]}
        """,
        unsafe=True,
    )
