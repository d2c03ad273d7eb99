"""What each fix writes, and which need --unsafe-fixes."""

import json

import pytest

from podfit.fixes import plan_fix
from podfit.images.snapshot import update_snapshot
from podfit.model.reference import parse_reference
from podfit.oci.manifests import record_from_json
from podfit.syntax.text import TextFile
from support import made_up_digest, made_up_index

OS, ARCH = "kubernetes.io/os", "kubernetes.io/arch"
SELECTOR = f"  nodeSelector:\n    {OS}: linux\n"


def pod(image, fields="", name="a"):
    containers = f"  containers: [{{name: a, image: registry.example/{image}}}]\n"
    return f"apiVersion: v1\nkind: Pod\nmetadata: {{name: {name}}}\nspec:\n{fields}{containers}"


def test_the_selector_keeps_exactly_the_pools_where_the_pod_runs(bench):
    assert bench.fixed(pod("amd64:1")) == pod("amd64:1", f"{SELECTOR}    {ARCH}: amd64\n")


def test_a_selector_for_an_unknown_image_is_unsafe(bench):
    assert bench.fixed(pod("unheard-of:1")) is None
    assert bench.fix().unsafe_count == 1
    assert bench.fixed(pod("unheard-of:1"), unsafe=True) == pod("unheard-of:1", SELECTOR)


def test_a_fault_on_every_pool_does_not_make_giving_one_up_safe(bench):
    text = pod("unheard-of:1", "  os: {name: plan9}\n")
    assert bench.fixed(text) is None


def test_correcting_a_value_that_gives_the_pod_a_pool_is_unsafe(bench):
    text = pod("any:1", f"  nodeSelector: {{{ARCH}: x64}}\n")
    assert bench.fixed(text) is None
    assert bench.fixed(text, unsafe=True) == text.replace("x64", "amd64")


def test_a_fix_that_brings_a_new_finding_is_not_offered(bench):
    bench.assert_left_alone(
        pod("amd64:1", f"  nodeSelector: {{{OS}: linux, {ARCH}: aarch64}}\n"), "node-label"
    )


def test_two_wrong_values_are_both_corrected(bench):
    text = pod("linux:1", f"  nodeSelector: {{{OS}: Linux, {ARCH}: x64}}\n")
    assert bench.fixed(text, unsafe=True) == text.replace("x64", "amd64").replace("Linux", "linux")


def test_a_suppressed_finding_is_not_fixed(bench):
    assert bench.fixed(pod("linux:1", "  # podfit: ignore[missing-node-selector]\n")) is None


def test_with_no_pools_the_os_selector_is_safe_where_the_image_lacks_the_other(bench):
    bench.write("podfit.yaml", "")
    assert bench.fixed(pod("windows:1")) == pod("windows:1", SELECTOR.replace("linux", "windows"))


@pytest.mark.parametrize(
    ("complete", "image", "safe"),
    [("true", "mainframe:1", True), ("false", "mainframe:1", False), ("false", "amd64:1", True)],
)
def test_a_pool_that_may_be_missing_from_the_config_counts(bench, complete, image, safe):
    bench.project.images({"registry.example/mainframe:1": ["linux/amd64", "linux/s390x"]})
    bench.write("podfit.yaml", f"{{pools: {{a: linux/amd64, b: linux/arm64}}, complete: {complete}}}")
    wanted = pod(image, f"  nodeSelector:\n    {ARCH}: amd64\n")
    assert bench.fixed(pod(image)) == (wanted if safe else None)
    assert bench.fixed(pod(image), unsafe=True) == wanted


def test_every_cluster_of_a_file_counts(bench):
    bench.project.images({"registry.example/mainframe:1": ["linux/amd64", "linux/s390x"]})
    bench.write(
        "podfit.yaml",
        """
        clusters:
          cloud: {paths: ["*.yaml"], pools: {a: linux/amd64, b: linux/arm64}}
          bank: {paths: ["*.yaml"], pools: {a: linux/amd64, z: linux/s390x}}
        """,
    )
    assert bench.fixed(pod("mainframe:1")) is None
    assert bench.fix().unsafe_count == 1


def test_safe_and_unsafe_fixes_in_one_file_are_told_apart(bench):
    def text(selector):
        pairs = (pod("linux:1", selector, f"a{n}") + "---\n" + pod("unheard-of:1") for n in range(3))
        return "---\n".join(pairs)

    assert bench.fixed(text("")) == text(SELECTOR)
    assert (bench.fix().count, bench.fix().unsafe_count) == (3, 3)


@pytest.fixture
def three_architectures(bench):
    bench.write("podfit.yaml", "pools: {a: linux/amd64, b: linux/arm64, p: linux/ppc64le}")
    bench.project.images({"registry.example/linux:1": ["linux/amd64", "linux/arm64"]})


@pytest.mark.usefixtures("three_architectures")
def test_several_values_need_node_affinity(bench):
    bench.assert_fix("""
         apiVersion: v1
         kind: Pod
         metadata: {name: a}
         spec:
        +  affinity:
        +    nodeAffinity:
        +      requiredDuringSchedulingIgnoredDuringExecution:
        +        nodeSelectorTerms:
        +        - matchExpressions:
        +          - key: kubernetes.io/arch
        +            operator: In
        +            values:
        +            - amd64
        +            - arm64
           containers:
           - {name: a, image: registry.example/linux:1}
        """)


@pytest.mark.usefixtures("three_architectures")
def test_the_expression_joins_every_term_but_an_empty_one(bench):
    bench.assert_fix("""
         apiVersion: v1
         kind: Pod
         metadata: {name: a}
         spec:
           affinity:
             nodeAffinity:
               requiredDuringSchedulingIgnoredDuringExecution:
                 nodeSelectorTerms:
                   - matchExpressions:
                       - key: zone
                         operator: Exists
        +              - key: kubernetes.io/arch
        +                operator: In
        +                values:
        +                  - amd64
        +                  - arm64
                   - {}
        -          - matchExpressions: [{key: b, operator: Exists}]
        +          - matchExpressions: [{key: b, operator: Exists}, {key: kubernetes.io/arch, operator: In, values: [amd64, arm64]}]
           containers: [{name: a, image: registry.example/linux:1}]
        """)  # noqa: E501


@pytest.mark.usefixtures("three_architectures")
def test_new_affinity_that_may_replace_default_pod_affinity_is_unsafe(bench):
    defaults = "\npodDefaults: [{affinity: {podAntiAffinity: {}}}]"
    bench.write("podfit.yaml", bench.project.read("podfit.yaml") + defaults)
    assert bench.fixed(pod("linux:1")) is None
    assert bench.fix().unsafe_count == 1


def with_volume(os, source, mount="/var/run/docker.sock"):
    return pod(
        "any:1", f"  nodeSelector: {{{OS}: {os}}}\n  volumes:\n  - name: v\n    hostPath:\n{source}"
    ).replace("any:1}", f"any:1, volumeMounts: [{{name: v, mountPath: {mount}}}]}}")


def test_a_socket_gets_its_type(bench):
    text = with_volume("linux", "      path: /var/run/docker.sock\n      type: File\n")
    assert bench.fixed(text) == text.replace("File", "Socket")


def test_a_named_pipe_loses_its_type(bench):
    pipe = r"\\.\pipe\docker_engine"
    text = with_volume("windows", f"      path: {pipe}\n      type: Socket\n", pipe)
    assert bench.fixed(text) == text.replace("      type: Socket\n", "")


def test_on_windows_a_socket_and_its_mounts_become_the_named_pipe(bench):
    text = with_volume("windows", '      path: "/var/run/docker.sock"\n      type: Socket\n')
    quoted = r'"\\\\.\\pipe\\docker_engine"'
    assert bench.fixed(text) == with_volume("windows", f"      path: {quoted}\n", r"\\.\pipe\docker_engine")


def test_the_index_digest_is_pinned(bench):
    name, digest = "registry.example/linux:1", made_up_digest("index")
    index = {**made_up_index(name, ["linux/amd64", "linux/arm64"]), "digest": digest}
    record = record_from_json(TextFile(name, json.dumps(index)))
    update_snapshot(bench.project.root, {parse_reference(name): record})
    text = pod(f"linux@{made_up_digest(name, 'linux/amd64')}", SELECTOR)
    assert bench.fixed(text) == pod(f"linux@{digest}", SELECTOR)


@pytest.mark.parametrize(
    ("pools", "image", "fixed"),
    [("", "linux:1", True), ("", "unheard-of:1", False), ("pools: {a: linux/amd64}", "unheard-of:1", True)],
)
def test_a_required_selector_is_added_where_the_os_is_known(bench, pools, image, fixed):
    bench.write("podfit.yaml", f"requireSelector: [{OS}]\n{pools}")
    assert bench.fixed(pod(image)) == (pod(image, SELECTOR) if fixed else None)
    assert bench.fix().unsafe_count == 0


def test_planning_one_fix_reads_buffers_and_leaves_them_as_they_were(bench):
    bench.write("app.yaml", pod("any:1"))
    checker, buffer = bench.project.checker(), TextFile("app.yaml", pod("linux:1"))
    checker.project.files.set_buffer("app.yaml", buffer)
    report = checker.check()
    planned = plan_fix(checker, report.findings[0])
    (edit,) = planned.edits
    assert (planned.path, planned.safe) == ("app.yaml", True)
    assert buffer.text[: edit.start] + edit.text + buffer.text[edit.end :] == pod("linux:1", SELECTOR)
    assert checker.project.files.buffers == {"app.yaml": buffer}
    assert checker.check() == report
