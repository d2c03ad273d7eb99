import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from jsonschema import Draft202012Validator

from podfit.data.kinds import bundled_kinds, operator_kinds
from podfit.model.errors import InputError
from podfit.syntax.schema import load_schema
from support import REPOSITORY, Workspace

APP = "registry.example/app:1"
SPEC = {"containers": [{"name": "main", "image": APP}]}
TEMPLATE = {"spec": SPEC}
JOB = {"spec": {"template": TEMPLATE}}
ARM = {"kubernetes.io/arch": "arm64"}
POOLS = "pools: {general: linux/amd64, arm: linux/arm64}\n"
RAY = {
    "headGroupSpec": {"template": TEMPLATE},
    "workerGroupSpecs": [{"groupName": "w", "template": TEMPLATE}],
}
DATA = REPOSITORY / "lint/podfit/data"
TABLES = [DATA / "kinds.json", *sorted(DATA.glob("operators/*.json"))]
SPARK = {"image": APP, "driver": {"cores": 1}, "executor": {"cores": 1}}


def put(project, type_, spec, path="a.yaml", metadata=(), **top):
    api_version, kind = type_.split()
    body = {
        "apiVersion": api_version,
        "kind": kind,
        "metadata": {"name": "x", **dict(metadata)},
        "spec": spec,
    }
    project.write(path, json.dumps({**body, **top}, indent=1))


def images(project):
    return {pod.name: [container.image.text for container in pod.containers] for pod in project.pods()}


def verdicts(project):
    return [finding.rsplit(" ", 1)[0] for finding in project.findings()]


def selector(pod):
    return {requirement.key.text: requirement.values[0].text for requirement in pod.placement.required}


@pytest.mark.parametrize(
    ("type_", "spec", "suffixes"),
    [
        ("v1 Pod", SPEC, [""]),
        ("v1 ReplicationController", {"template": TEMPLATE}, [""]),
        ("extensions/v1beta1 Deployment", {"template": TEMPLATE}, [""]),
        ("apps/v1 StatefulSet", {"template": TEMPLATE}, [""]),
        ("batch/v1beta1 CronJob", {"jobTemplate": JOB}, [""]),
        ("argoproj.io/v1alpha1 Rollout", {"template": TEMPLATE}, [""]),
        ("argoproj.io/v1alpha1 Experiment", {"templates": [{"name": "a", "template": TEMPLATE}]}, ["/a"]),
        (
            "argoproj.io/v1alpha1 AnalysisTemplate",
            {"metrics": [{"name": "web", "provider": {"web": {}}}, {"name": "m", "provider": {"job": JOB}}]},
            ["/m"],
        ),
        ("keda.sh/v1alpha1 ScaledJob", {"jobTargetRef": {"template": TEMPLATE}}, [""]),
        ("apps.openshift.io/v1 DeploymentConfig", {"template": TEMPLATE}, [""]),
        ("apps.kruise.io/v1alpha1 CloneSet", {"template": TEMPLATE}, [""]),
        ("apps.kruise.io/v1alpha1 AdvancedCronJob", {"template": {"broadcastJobTemplate": JOB}}, [""]),
        ("jobset.x-k8s.io/v1alpha2 JobSet", {"replicatedJobs": [{"name": "a", "template": JOB}]}, ["/a"]),
        ("ray.io/v1 RayCluster", RAY, ["/head", "/w"]),
        ("ray.io/v1 RayService", {"rayClusterConfig": RAY}, ["/head", "/w"]),
        ("ray.io/v1 RayJob", {"rayClusterSpec": RAY}, ["/head", "/w", "/submitter"]),
        ("ray.io/v1 RayJob", {"rayClusterSpec": RAY, "submissionMode": "HTTPMode"}, ["/head", "/w"]),
        ("sparkoperator.k8s.io/v1beta2 SparkApplication", SPARK, ["/driver", "/executor"]),
        (
            "sparkoperator.k8s.io/v1beta2 ScheduledSparkApplication",
            {"template": SPARK},
            ["/driver", "/executor"],
        ),
        ("example.com/v1 Widget", {"template": TEMPLATE}, [""]),
        ("example.com/v1 Widget", {"podTemplate": TEMPLATE}, [""]),
        ("example.com/v1 Widget", {"jobTemplate": JOB}, [""]),
        (
            "kubeflow.org/v1 PyTorchJob",
            {"specs": {"Master": {"template": TEMPLATE}, "Worker": {"template": TEMPLATE}}},
            ["/specs/Master", "/specs/Worker"],
        ),
        ("kyverno.io/v1 ClusterPolicy", {"template": TEMPLATE}, []),
        ("example.com/v1 PodPatch", {"template": TEMPLATE}, []),
        ("example.com/v1 Widget", {"patches": [{"template": TEMPLATE}]}, []),
        ("apps.kruise.io/v1alpha1 SidecarSet", SPEC, []),
        ("v1 Service", {"template": TEMPLATE}, []),
    ],
)
def test_pods_of_each_kind(project, type_, spec, suffixes):
    put(project, type_, spec)
    assert images(project) == {f"{type_.split()[1]}/x{suffix}": [APP] for suffix in suffixes}
    assert project.findings() == []


@pytest.mark.parametrize("table", TABLES, ids=lambda path: path.name)
def test_bundled_rows_have_the_form_of_the_configs(table):
    rows = json.loads(table.read_bytes())
    own_schema = json.loads((REPOSITORY / "schemas/data/kinds.schema.json").read_bytes())
    for schema in (load_schema("config"), own_schema):
        assert list(Draft202012Validator(schema).iter_errors(rows)) == []


@pytest.mark.parametrize(
    ("type_", "spec", "daemon"),
    [
        ("apps/v1 DaemonSet", {"template": TEMPLATE}, True),
        ("apps/v1 Deployment", {"template": TEMPLATE}, False),
        ("monitoring.coreos.com/v1alpha1 PrometheusAgent", {"mode": "DaemonSet"}, True),
        ("monitoring.coreos.com/v1alpha1 PrometheusAgent", {}, False),
    ],
)
def test_daemons(project, type_, spec, daemon):
    put(project, type_, spec)
    assert [pod.daemon for pod in project.pods()] == [daemon]


@pytest.mark.parametrize(
    "spec", [{"replicas": 2}, {"template": {"spec": {"containers": [{"name": "main"}]}}}]
)
def test_a_patch_is_counted_and_is_no_pod(project, spec):
    put(project, "apps/v1 Deployment", spec)
    report = project.check()
    assert (report.summary.pods, report.summary.skipped, list(report.findings)) == (0, 1, [])


def test_a_dump_with_what_the_server_wrote(project):
    managed = [{"fieldsV1": {"f:spec": {"nodeSelector": {"a": {}}}}}]
    metadata = {"managedFields": managed, "labels": {"nodeName": "a"}, "annotations": {"tolerations": "b"}}
    put(project, "v1 Pod", {**SPEC, "nodeName": "n"}, metadata=metadata, status={"nodeName": "n"})
    assert (images(project), project.findings()) == ({"Pod/x": [APP]}, [])


def test_a_rollout_borrows_a_template(project):
    reference = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "x"}
    put(project, "argoproj.io/v1alpha1 Rollout", {"workloadRef": reference})
    assert (images(project), project.check().summary.skipped) == ({}, 1)
    put(project, "apps/v1 Deployment", {"template": TEMPLATE}, path="b.yaml")
    assert images(project) == {"Rollout/x": [APP], "Deployment/x": [APP]}
    project.write("a.yaml", project.read("a.yaml") + "\n" + project.read("b.yaml"))
    assert [pod.name for pod in project.pods("a.yaml")] == ["Deployment/x"]


def test_image_streams_make_an_image_unknown(project):
    spec = {"containers": [{"name": "web", "image": " "}, {"name": "main", "image": APP}]}
    triggers = [{"type": "ImageChange", "imageChangeParams": {"containerNames": ["web"]}}]
    put(project, "apps.openshift.io/v1 DeploymentConfig", {"template": {"spec": spec}, "triggers": triggers})
    assert (images(project), project.findings()) == ({"DeploymentConfig/x": ["", APP]}, [])
    for choice in ('?(@.name=="web")', "0"):
        written = json.dumps([{"fieldPath": f"spec.template.spec.containers[{choice}].image"}])
        metadata = {"annotations": {"image.openshift.io/triggers": written}}
        put(project, "apps/v1 Deployment", {"template": {"spec": spec}}, metadata=metadata)
        assert images(project) == {"Deployment/x": ["", APP]}


def test_objects_of_an_openshift_template(project):
    pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "p"}, "spec": SPEC}
    put(project, "template.openshift.io/v1 Template", None, objects=[pod])
    assert images(project) == {"Pod/p": [APP]}


def test_subsets_narrow_a_united_deployment(project):
    term = {"matchExpressions": [{"key": "kubernetes.io/arch", "operator": "In", "values": ["arm64"]}]}
    patch = {"spec": {"containers": [{"name": "main", "image": "registry.example/arm:1"}]}}
    subsets = [{"name": "a", "nodeSelectorTerm": term, "patch": patch}, {"name": "b"}]
    spec = {"template": {"deploymentTemplate": JOB}, "topology": {"subsets": subsets}}
    put(project, "apps.kruise.io/v1alpha1 UnitedDeployment", spec)
    assert [(selector(pod), pod.containers[0].image.text) for pod in project.pods()] == [
        (ARM, "registry.example/arm:1"),
        ({}, APP),
    ]


def test_spark_roles_have_their_own_image_and_selector(project):
    executor = {"image": "registry.example/e:1", "nodeSelector": ARM, "sidecars": SPEC["containers"]}
    put(project, "sparkoperator.k8s.io/v1beta2 SparkApplication", {**SPARK, "executor": executor})
    assert list(images(project).values()) == [[APP], ["registry.example/e:1", APP]]
    assert [selector(pod) for pod in project.pods()] == [{}, ARM]


def test_spark_conf_may_place_the_pod(project):
    project.write("podfit.yaml", POOLS)
    project.images({APP: ["linux/amd64"]})
    put(project, "sparkoperator.k8s.io/v1beta2 SparkApplication", SPARK)
    assert set(verdicts(project)) == {"error missing-node-selector"}
    conf = {"spark.kubernetes.node.selector.kubernetes.io/arch": "amd64"}
    put(project, "sparkoperator.k8s.io/v1beta2 SparkApplication", {**SPARK, "sparkConf": conf})
    assert set(verdicts(project)) == {"warning missing-node-selector"}


def test_prometheus_containers_merge_with_the_operators(project):
    own = [{"name": "prometheus", "image": "registry.example/own:1"}]
    put(
        project,
        "monitoring.coreos.com/v1 Prometheus",
        {"image": APP, "containers": own, "thanos": {"image": APP}},
    )
    assert images(project) == {"Prometheus/x": ["registry.example/own:1", "", APP]}


@pytest.mark.parametrize(
    ("type_", "spec"),
    [
        ("monitoring.coreos.com/v1 Alertmanager", {}),
        ("serving.knative.dev/v1 Service", {"template": TEMPLATE}),
    ],
)
def test_an_operators_linux_helper_cannot_run_on_windows(project, type_, spec):
    project.write("podfit.yaml", "pools: {general: linux/amd64, win: 'windows/amd64:ltsc2022'}")
    put(project, type_, spec)
    assert verdicts(project) == ["error missing-node-selector"]


def test_an_unlisted_kind_with_placement_of_its_own_only_warns(project):
    project.write("podfit.yaml", POOLS)
    project.images({APP: ["linux/amd64"]})
    put(project, "example.com/v1 Widget", {"template": TEMPLATE})
    assert verdicts(project) == ["error missing-node-selector"]
    put(project, "example.com/v1 Widget", {"template": TEMPLATE, "nodeSelector": {"a": "b"}})
    assert verdicts(project) == ["warning missing-node-selector"]


def test_rows_in_the_config(project):
    project.write(
        "podfit.yaml",
        """
        kinds:
          - group: example.com
            kind: Database
            pods:
              - each: spec.shards.*
                fields: {nodeSelector: placement.labels}
                containers: [{name: db, image: [image, /spec.image]}]
          - {group: example.com, kind: Widget, pods: []}
        """,
    )
    put(project, "example.com/v1 Widget", {"template": TEMPLATE}, path="b.yaml")
    put(
        project,
        "example.com/v1 Database",
        {"image": APP, "shards": [{"name": "s", "placement": {"labels": ARM}}]},
    )
    assert images(project) == {"Database/x/s": [APP]}
    assert selector(project.pods()[0]) == ARM


def test_a_wrong_row_is_refused_with_its_line(project):
    project.write("podfit.yaml", "kinds:\n- group: a.b\n  kind: C\n  pods:\n  - templat: spec\n")
    with pytest.raises(InputError, match=r'podfit\.yaml:5:.*did you mean "template"'):
        project.check()


def nested(path, value):
    """A Deployment's spec and top-level keys, with `value` merged in at `path`."""
    top = json.loads(json.dumps({"metadata": {}, "spec": {"template": {"metadata": {}, **TEMPLATE}}}))
    node = top
    for step in path.split():
        node = node[0] if step == "0" else node.setdefault(step, {})
    node.update(value)
    return top


@pytest.mark.parametrize(
    ("path", "where"),
    [
        ("", "at the top level"),
        ("metadata", "under metadata"),
        ("spec", "under spec"),
        ("spec template", "under spec.template"),
        ("spec template metadata", "under spec.template.metadata"),
        ("spec template metadata labels", "under spec.template.metadata.labels"),
        ("spec template spec securityContext", "under spec.template.spec.securityContext"),
        ("spec template spec containers 0", "inside a container"),
        ("spec template spec containers 0 resources", "inside a container"),
    ],
)
@pytest.mark.parametrize(
    ("type_", "severity"), [("apps/v1 Deployment", "error"), ("argoproj.io/v1alpha1 Rollout", "warning")]
)
def test_misplaced_selector(project, path, where, type_, severity):
    put(project, type_, **nested(path, {"nodeSelector": ARM}))
    (finding,) = project.check().findings
    assert (finding.rule, finding.severity) == ("misplaced-field", severity)
    assert f"nodeSelector has no effect {where}" in finding.message


@pytest.mark.parametrize(
    "written",
    [{"nodeselector": ARM}, {"nodeAffinity": {}}, {"affinity": {"nodeAffinity": {"nodeSelectorTerms": []}}}],
)
def test_malformed_placement_is_reported_once(project, written):
    put(project, "apps/v1 Deployment", **nested("spec template spec", written))
    assert verdicts(project) == ["error misplaced-field"]


_KEYS = """
    template spec metadata containers image name driver sidecars workloadRef triggers topology subsets
    affinity nodeSelector podTemplate jobManager nodeSets predictor model version upgrade runtimeRef kafka
"""
_JUNK = st.recursive(
    st.sampled_from([None, 1, True, "", "x", SPEC, TEMPLATE, JOB]),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(_KEYS.split()), inner, max_size=4)
    ),
    max_leaves=10,
)


@settings(max_examples=25)
@given(spec=_JUNK)
def test_wrong_types_anywhere_stay_within_the_file(tmp_path_factory, spec):
    types = [*bundled_kinds(), *operator_kinds()]
    objects = [
        {"apiVersion": f"{group}/v1".lstrip("/"), "kind": kind, "spec": spec}
        for group, kind in (*types, ("example.com", "Widget"))
    ]
    project = Workspace(tmp_path_factory.mktemp("junk"))
    project.write("a.json", json.dumps(objects))
    assert {finding.span.path for finding in project.check().findings} <= {"a.json"}
