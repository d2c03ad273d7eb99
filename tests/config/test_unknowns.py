"""Unknown is a third answer. The pools are amd, arm and a tainted win."""

import pytest

pytestmark = pytest.mark.usefixtures("three_pools")

GPU = "containers: [{name: main, image: 'registry.example/amd:1', resources: {limits: {%s}}}]"


def required(terms):
    block = f"{{requiredDuringSchedulingIgnoredDuringExecution: {{nodeSelectorTerms: {terms}}}}}"
    return f"affinity: {{nodeAffinity: {block}}}"


def term(key, operator, values="[]"):
    return f"{{matchExpressions: [{{key: {key}, operator: {operator}, values: {values}}}]}}"


@pytest.mark.parametrize(
    ("spec", "answers"),
    [
        ("", "yes yes no"),
        ("nodeSelector: {team: data}", "yes no no"),
        ("nodeSelector: {disk: ssd}", "maybe maybe no"),
        ("nodeSelector: {disk: ssd, kubernetes.io/arch: arm64}", "no maybe no"),
        ("nodeSelector: {beta.kubernetes.io/arch: arm64}", "no yes no"),
        ("nodeSelector: {node.kubernetes.io/windows-build: 10.0.20348}", "no no no"),
        ("nodeSelector: {team: }", "maybe maybe no"),
        (required(f"[{term('disk', 'DoesNotExist')}]"), "maybe maybe no"),
        (required(f"[{term('disk', 'Exists')}, {term('team', 'Exists')}]"), "yes maybe no"),
        (required("[{matchFields: [{key: metadata.name, operator: In, values: [a]}]}]"), "maybe maybe no"),
        (GPU % "nvidia.com/gpu: 1", "maybe maybe no"),
        (GPU % "nvidia.com/gpu: 0, cpu: 1", "yes yes no"),
        ("runtimeClassName: elsewhere", "maybe maybe maybe"),
        ("runtimeClassName: elsewhere\nnodeSelector: {kubernetes.io/os: linux}", "maybe maybe no"),
        ("nodeName: node-1", "maybe maybe maybe"),
        ("nodeName: node-1\nnodeSelector: {team: web}", "maybe no no"),
        ("tolerations: $TOLERATIONS", "yes yes maybe"),
        ("tolerations: [{key: os, value: '${OS}'}]", "yes yes maybe"),
        ("nodeSelector: $SELECTOR", "maybe maybe no"),
        ("affinity: $AFFINITY", "maybe maybe no"),
        (required("$TERMS"), "maybe maybe no"),
        (required("[$TERM]"), "maybe maybe no"),
        (required("[{matchFields: $FIELDS}]"), "maybe maybe no"),
        (required(f"[{term('team', 'In', '$TEAMS')}]"), "maybe maybe no"),
        (required(f"[{term('team', '$OPERATOR')}]"), "maybe maybe no"),
        (required(f"[{term('$KEY', 'Exists')}]"), "maybe maybe no"),
    ],
)
def test_reach(site, spec, answers):
    assert site.reach(spec) == answers


@pytest.mark.parametrize("value", ["$ARCH", "${ARCH}", "{{ arch }}", "<arch>", "%ARCH%", "@ARCH@"])
def test_a_placeholder_is_unknown_and_not_invalid(site, value):
    spec = f"nodeSelector: {{kubernetes.io/arch: '{value}'}}"
    assert site.reach(spec) == "maybe maybe no"
    assert site.findings(spec) == []
    assert site.project.check().summary.uncertain_pods == 1


def test_a_failure_on_a_pool_that_is_only_maybe_reached_is_a_warning(site):
    amd_only = "registry.example/amd:1"
    assert site.findings(image=amd_only) == ["error missing-node-selector"]
    assert site.findings("nodeSelector: {disk: ssd}", image=amd_only) == ["warning missing-node-selector"]
    assert site.findings(GPU % "nvidia.com/gpu: 1") == ["warning missing-node-selector"]


def test_a_failure_wherever_the_pod_might_land_is_an_error(site):
    findings = site.findings("nodeSelector: {disk: ssd}", image="registry.example/windows:1")
    assert set(findings) == {"error image-platform"}


def test_a_bound_pod_is_held_back_only_by_no_execute(site):
    site.config("""
        pools:
          closed: {platform: linux/amd64, taints: ["a:NoSchedule"]}
          evicting: {platform: linux/amd64, taints: ["a:NoExecute"]}
    """)
    assert site.reach("nodeName: node-1") == "maybe no"


def test_a_gpu_request_tolerates_the_taint_of_that_name(site):
    site.config("pools: {gpu: {platform: linux/amd64, taints: ['nvidia.com/gpu=present:NoSchedule']}}")
    assert site.reach(GPU % "nvidia.com/gpu: 1") == "maybe"
    assert site.reach() == "no"


def test_a_build_selector_on_a_pool_with_no_release(site):
    site.config("pools: {win: windows/amd64, amd: linux/amd64}")
    assert site.reach("nodeSelector: {node.kubernetes.io/windows-build: 10.0.20348}") == "maybe no"


def test_unschedulable_is_a_warning_where_pools_may_be_missing(site, three_pools):
    spec = "nodeSelector: {kubernetes.io/arch: s390x}"
    assert site.findings(spec) == ["error unschedulable"]
    three_pools("complete: false")
    assert site.findings(spec) == ["warning unschedulable"]


def test_what_no_cluster_could_run_stays_an_error_where_pools_may_be_missing(site, three_pools):
    three_pools("complete: false")
    contradiction = required(f"[{term('kubernetes.io/os', 'In', '[windows]')}]")
    assert site.findings("nodeSelector: {kubernetes.io/os: linux}\n" + contradiction) == [
        "error unschedulable"
    ]
    assert site.findings(required("[]")) == ["error unschedulable"]


@pytest.mark.parametrize(
    ("spec", "accepting", "refusing"),
    [
        (required(f"[{term('team', 'NotIn', '[a b]')}, {term('team', 'Exists')}]"), "1.32", "1.33"),
        ("tolerations: [{key: tier, operator: Gt, value: '1'}]", "1.35", "1.34"),
    ],
)
def test_refusals_that_depend_on_the_release(site, three_pools, spec, accepting, refusing):
    three_pools(f"kubernetes: {accepting}")
    assert site.reach(spec).startswith("yes")
    three_pools(f"kubernetes: {refusing}")
    assert site.reach(spec) == "no no no"


def test_a_field_behind_a_feature_gate_is_a_warning(site, three_pools):
    spec = (
        "os: {name: windows}\nnodeSelector: {kubernetes.io/os: windows}\ntolerations: [{operator: Exists}]\n"
    )
    assert site.findings(spec + "hostUsers: true") == ["error os-field"]
    three_pools("kubernetes: 1.32")
    assert site.findings(spec + "hostUsers: true") == ["warning os-field"]
    assert site.findings(spec + "hostPID: true") == ["error os-field"]


def test_a_refusal_stands_on_its_line_and_names_the_cure(site):
    site.workload("""
        tolerations:
          - key: spot
            value: true
    """)
    (finding,) = site.project.check().findings
    assert (finding.rule, finding.span.line) == ("unschedulable", 7)
    assert "put it in quotes" in finding.notes[0]
