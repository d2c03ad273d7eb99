"""Tests pod templates, the affinity assistant, and where a selector belongs."""

import pytest

LINUX = {"kubernetes.io/os": "linux"}
ARM = {"kubernetes.io/arch": "arm64"}
TOLERATIONS = [{"key": "a", "operator": "Exists"}]
AFFINITY = {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": []}}}
CLAIM = [{"name": "data", "volumeClaimTemplate": {"spec": {}}}, {"name": "tmp", "emptyDir": {}}]
USES_CLAIM = {"workspaces": [{"name": "own", "workspace": "data"}]}
BETA = "tekton.dev/v1beta1"
OLD = "disable-affinity-assistant"


def layered(tekton, run, task, *tasks, **spec):
    entries = [{"pipelineTaskName": "t0", "taskPodTemplate": task}] if task else []
    return tekton.pipeline_run(*tasks, api=BETA, podTemplate=run, taskRunSpecs=entries, **spec)


@pytest.mark.parametrize(
    ("version", "merges"),
    [
        ("v0.44.3", False),
        ("v0.44.4", True),
        ("v0.46.0", False),
        ("v0.47.3", True),
        ("v0.49.0", False),
        ("v0.50.0", True),
    ],
)
def test_task_template_over_the_runs(tekton, version, merges):
    run = layered(tekton, {"nodeSelector": LINUX, "tolerations": TOLERATIONS}, {"nodeSelector": ARM})
    spec = tekton(run, version=version, defaultPodTemplate={"runtimeClassName": "r"}).spec
    assert (spec["nodeSelector"], spec["runtimeClassName"], "tolerations" in spec) == (ARM, "r", merges)


@pytest.mark.parametrize(("version", "merges"), [("v0.25.0", False), ("v0.26.0", True)])
def test_run_template_over_the_default(tekton, version, merges):
    run = tekton.task_run(podTemplate={"tolerations": TOLERATIONS, "hostNetwork": False})
    spec = tekton(run, version=version, defaultPodTemplate={"nodeSelector": LINUX, "hostNetwork": True}).spec
    assert ("nodeSelector" in spec, spec["hostNetwork"]) == (merges, merges)


@pytest.mark.parametrize(
    ("version", "names"), [("v0.55.0", ["task", "run"]), ("v0.56.0", ["task", "run", "default"])]
)
def test_volumes(tekton, version, names):
    run = tekton.task_run(
        {"volumes": [{"name": "task"}], **tekton.steps()}, podTemplate={"volumes": [{"name": "run"}]}
    )
    expansion = tekton(
        run, version=version, defaultPodTemplate={"volumes": [{"name": "default"}, {"name": "run"}]}
    )
    assert [volume["name"] for volume in expansion.spec["volumes"]] == names


def test_an_empty_selector_lets_the_lower_one_through_and_an_empty_affinity_does_not(tekton):
    run = tekton.task_run(podTemplate={"nodeSelector": {}, "affinity": {}})
    expansion = tekton(run, defaultPodTemplate={"nodeSelector": LINUX, "affinity": {"nodeAffinity": {}}})
    assert (expansion.spec["nodeSelector"], expansion.spec["affinity"]) == (LINUX, {})
    assert not expansion.pod.runtime_unknowns


def test_definitions_get_no_default_template(tekton):
    pipeline = tekton.object("Pipeline", tasks=[{"name": "a", "taskSpec": tekton.steps()}])
    assert "nodeSelector" not in tekton(pipeline, defaultPodTemplate={"nodeSelector": LINUX}).spec


@pytest.mark.parametrize(
    ("version", "passed", "value"),
    [("v1.3.0", True, "arm64"), ("v1.2.0", True, "$(params.arch)"), ("v1.3.0", False, "$(params.arch)")],
)
def test_parameters_in_a_template(tekton, version, passed, value):
    params = tekton.params(arch="arm64")
    template = {"nodeSelector": {"kubernetes.io/arch": "$(params.arch)"}}
    expansion = tekton(
        layered(tekton, None, template, {"params": params if passed else []}, params=params), version=version
    )
    assert expansion.spec["nodeSelector"] == {"kubernetes.io/arch": value}
    assert [field.refused for field in expansion.misplaced] == ([] if value == "arm64" else [False])


@pytest.mark.parametrize(
    ("version", "flags", "tied"),
    [
        ("v0.30.0", {}, [True, False]),
        ("v0.30.0", {OLD: "true"}, [False, False]),
        ("v0.49.0", {"coschedule": "disabled"}, [True, False]),
        ("v0.65.0", {OLD: True}, [False, False]),
        ("v0.70.0", {OLD: "true", "coschedule": "pipelineruns"}, [True, True]),
        ("v1.0.0", {OLD: "true"}, [True, False]),
        ("v1.0.0", {"coschedule": "Disabled"}, [False, False]),
        ("v1.0.0", {"coschedule": "isolate-pipelinerun"}, [True, True]),
    ],
)
def test_who_is_tied(tekton, version, flags, tied):
    run = tekton.pipeline_run(USES_CLAIM, {"workspaces": [{"name": "tmp"}]}, workspaces=CLAIM)
    expansion = tekton(run, version=version, flags=flags)
    assert [bool(pod.colocations) for pod in expansion.pods] == tied
    assert [assistant.colocations for assistant in expansion.assistants] == (
        [expansion.pods[0].colocations] if tied[0] else []
    )
    assert not expansion.limits
    assert not any(colocation.assumed for pod in expansion.drafts for colocation in pod.colocations)


@pytest.mark.parametrize(
    ("flags", "key"), [({}, "tekton.featureFlags.coschedule"), ({OLD: "true"}, "tekton.version")]
)
def test_with_no_version_the_assistant_is_assumed(tekton, flags, key):
    (assistant,) = tekton(tekton.pipeline_run(workspaces=CLAIM), flags=flags).assistants
    assert assistant.colocations[0].assumed == assistant.injections["affinity-assistant"].assumed == key


@pytest.mark.parametrize(
    ("version", "flags", "symptom"),
    [
        ("v0.65.0", {"coschedule": "disabled"}, "incompatible"),
        ("v0.50.0", {OLD: "true", "coschedule": "pipelineruns"}, "not implemented"),
    ],
)
def test_flags_that_do_not_go_together(tekton, version, flags, symptom):
    (limit,) = tekton(tekton.pipeline_run(), version=version, flags=flags).limits
    assert symptom in limit.symptom


@pytest.mark.parametrize(("version", "tied"), [("v0.39.0", False), ("v0.40.0", True)])
def test_a_propagated_workspace_ties(tekton, version, tied):
    run = tekton.pipeline_run(
        {"taskSpec": tekton.steps(script="ls $(workspaces.data.path)")}, workspaces=CLAIM
    )
    assert bool(tekton(run, version=version).pod.colocations) == tied


def test_the_assistant_sees_the_runs_template_and_its_own_default(tekton):
    run = layered(
        tekton, {"tolerations": TOLERATIONS, "runtimeClassName": "r"}, {"nodeSelector": ARM}, workspaces=CLAIM
    )
    expansion = tekton(run, version="v1.0.0", defaultAffinityAssistantPodTemplate={"nodeSelector": LINUX})
    spec = expansion.assistants[0].spec.plain()
    assert "nop" in spec.pop("containers")[0]["image"]
    assert [volume["name"] for volume in spec.pop("volumes")] == ["data"]
    assert spec == {"nodeSelector": LINUX, "tolerations": TOLERATIONS}


@pytest.mark.parametrize(("version", "kept"), [("v0.39.0", False), ("v0.40.0", True)])
def test_old_releases_replace_a_tied_pods_affinity(tekton, version, kept):
    expansion = tekton(
        layered(tekton, {"affinity": AFFINITY}, None, USES_CLAIM, {}, workspaces=CLAIM), version=version
    )
    assert ["affinity" in draft.spec for draft in expansion.drafts] == [kept, kept, True]
    assert len(expansion.misplaced) == (not kept)


@pytest.mark.parametrize(
    ("second", "flags", "count"), [("b", {}, 1), ("a", {}, 0), ("b", {"coschedule": "pipelineruns"}, 0)]
)
def test_two_claims(tekton, second, flags, count):
    claims = [{"name": n, "persistentVolumeClaim": {"claimName": c}} for n, c in (("x", "a"), ("y", second))]
    pipeline_run = tekton.pipeline_run({"workspaces": [{"name": "x"}, {"name": "y"}]}, workspaces=claims)
    for run in (pipeline_run, tekton.task_run(workspaces=claims)):
        assert [limit.certain for limit in tekton(run, version="v1.0.0", flags=flags).limits] == [
            True
        ] * count


def test_selector_sites(tekton):
    site = tekton(tekton.task_run(), defaultPodTemplate={"nodeSelector": ARM}).pod.site
    assert (site.keys, site.displaced) == (("podTemplate", "nodeSelector"), tuple(ARM.items()))
    assert tekton(tekton.pipeline_run()).pod.site.keys == ("taskRunTemplate", "podTemplate", "nodeSelector")
    site = tekton(layered(tekton, {"nodeSelector": ARM}, None, {}, {})).pods[1].site
    assert site.keys == ("taskRunSpecs", ("pipelineTaskName", "t1"), "taskPodTemplate", "nodeSelector")
    assert site.displaced == tuple(ARM.items())
    tied = tekton(layered(tekton, None, None, USES_CLAIM, USES_CLAIM, workspaces=CLAIM))
    assert {draft.site.keys for draft in tied.drafts} == {("podTemplate", "nodeSelector")}


def test_no_site_where_an_entry_would_drop_tolerations(tekton):
    expansion = tekton(layered(tekton, {"tolerations": TOLERATIONS}, None, {}, {}), version="v0.49.0")
    assert [pod.site for pod in expansion.pods] == [None, None]


@pytest.mark.parametrize(
    ("api", "spec", "key"),
    [
        ("tekton.dev/v1", {"podTemplate": {}}, "podTemplate"),
        (BETA, {"taskRunTemplate": {}}, "taskRunTemplate"),
        ("tekton.dev/v1", {"taskRunSpecs": [{"taskPodTemplate": {}}]}, "taskPodTemplate"),
        (BETA, {"taskRunSpecs": [{"podTemplate": {}}]}, "podTemplate"),
        ("tekton.dev/v1", {"taskRunTemplate": {"nodeSelector": LINUX}}, "nodeSelector"),
        (BETA, {"tolerations": []}, "tolerations"),
        (BETA, {"podTemplate": {"spec": {"nodeSelector": LINUX}}}, "nodeSelector"),
        (BETA, {"podTemplate": {"nodeName": "n"}}, "nodeName"),
        (BETA, {"podTemplate": {"nodeAffinity": {}}}, "nodeAffinity"),
        (
            BETA,
            {"pipeline": {"finally": [{"taskSpec": {"steps": [{"nodeSelector": LINUX}]}}]}},
            "nodeSelector",
        ),
    ],
)
def test_misplaced(tekton, api, spec, key):
    run = tekton.pipeline_run(api=api, **spec)
    (misplaced,) = tekton(run).misplaced
    assert (tekton.line(misplaced.span).partition(":")[0], misplaced.refused) == (key, True)
    assert [field.refused for field in tekton(run, path=".tekton/run.yaml").misplaced] == [False]


@pytest.mark.parametrize(
    ("template", "severity"),
    [
        # Go's decoder ignores case, so some releases accept these.
        ({"nodeselector": LINUX}, "warning"),
        ({"Tolerations": []}, "warning"),
        ({"nodeSelectors": LINUX}, "error"),
        ({"node_selector": LINUX}, "error"),
        ({"nodeSelectors": None}, "error"),
        ({"nodeAffinity": {}}, "error"),
        ({"nodeAffinity": None}, "error"),
    ],
)
def test_only_a_difference_of_case_makes_a_wrong_template_field_a_warning(tekton, template, severity):
    tekton.write("run.yaml", tekton.task_run(podTemplate=template))
    findings = tekton.project.findings("run.yaml")
    assert [finding.split()[:2] for finding in findings] == [[severity, "misplaced-field"]]


def test_a_custom_tasks_fields_are_its_own(tekton):
    expansion = tekton(
        tekton.pipeline_run({"taskSpec": {"apiVersion": "a/v1", "kind": "B", "nodeSelector": LINUX}})
    )
    assert (expansion.misplaced, expansion.drafts, len(expansion.unresolved)) == ([], [], 1)
