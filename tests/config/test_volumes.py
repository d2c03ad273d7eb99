"""How a PersistentVolume's node affinity narrows reach."""

import pytest

from oracle.manifests import as_yaml, workload
from support import require

HOST, ZONE = "kubernetes.io/hostname", "topology.kubernetes.io/zone"
NAMED_HOSTS = f"""
    pools:
      x86: {{platform: linux/amd64, labels: {{{HOST}: [a, b]}}}}
      arm: {{platform: linux/arm64, labels: {{{HOST}: c}}}}
    """
PLAIN_POOLS = "pools: {x86: linux/amd64, arm: linux/arm64}"
USES_DATA = [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]
HELD_FOR_DATA = {"name": "data", "namespace": "default"}


def manifest(kind, name, spec):
    return {"apiVersion": "v1", "kind": kind, "metadata": {"name": name}, "spec": spec}


def volume(name, value, key=HOST, **spec):
    terms = [{"matchExpressions": [{"key": key, "operator": "In", "values": [value]}]}]
    affinity = {"nodeAffinity": {"required": {"nodeSelectorTerms": terms}}} if value else {}
    defaults = {"storageClassName": "local", "capacity": {"storage": "5Gi"}}
    return manifest("PersistentVolume", name, {**defaults, **affinity, **spec})


def claim(name="data", **spec):
    defaults = {"storageClassName": "local", "resources": {"requests": {"storage": "5Gi"}}}
    return manifest("PersistentVolumeClaim", name, {**defaults, **spec})


def storage_class(provisioner="kubernetes.io/no-provisioner", mode="WaitForFirstConsumer", default="false"):
    annotations = {"storageclass.kubernetes.io/is-default-class": default}
    return {
        "apiVersion": "storage.k8s.io/v1",
        "kind": "StorageClass",
        "metadata": {"name": "local", "annotations": annotations},
        "provisioner": provisioner,
        "volumeBindingMode": mode,
    }


def pod(**spec):
    return workload("Pod", "web", {"volumes": USES_DATA, **spec})


def stateful_set(replicas, **spec):
    stateful = workload("StatefulSet", "db", {})
    stateful["spec"].update(replicas=replicas, volumeClaimTemplates=[claim()], **spec)
    return stateful


def lay_out(project, config, user, *storage):
    project.write("podfit.yaml", config)
    project.write("app.yaml", as_yaml(user))
    project.write("storage.yaml", as_yaml(*storage))


def reach(project):
    (judged,) = project.checker().run(with_verdicts=True).distinct_pods()
    return " ".join(verdict.reach.answer for verdict in judged.verdicts)


def problems(project):
    return [one for one in project.check().findings if one.severity != "note"]


ON_A, ON_C = volume("one", "a"), volume("two", "c")


@pytest.mark.parametrize(
    ("storage", "expected"),
    [
        ([claim(volumeName="two"), ON_A, ON_C], "no yes"),
        ([claim(volumeName="elsewhere"), ON_A], "yes yes"),
        ([claim(), ON_A, volume("two", "c", claimRef=HELD_FOR_DATA)], "no yes"),
        ([volume("two", "c", claimRef=HELD_FOR_DATA)], "maybe maybe"),
        ([claim(), volume("two", "c", claimRef={"name": "data", "namespace": "shop"})], "maybe maybe"),
        ([ON_A], "yes yes"),
        ([claim(), storage_class(), ON_A], "yes no"),
        ([claim(), storage_class(), ON_A, ON_C], "yes yes"),
        ([claim(), storage_class(), ON_A, volume("two", "")], "yes yes"),
        ([claim(), storage_class(), ON_A, ON_C, claim("other", volumeName="two")], "yes no"),
        ([claim(), storage_class(), ON_A, volume("two", "c", capacity={"storage": "5G"})], "yes no"),
        ([claim(), storage_class(mode="Immediate"), ON_A], "yes no"),
        ([claim(), storage_class(mode="Immediate"), ON_A, volume("two", "b")], "maybe no"),
        ([claim(), storage_class("disks.example"), ON_A], "maybe maybe"),
        ([claim(), ON_A], "maybe maybe"),
        ([claim(storageClassName="fast"), ON_A], "yes yes"),
        ([claim(storageClassName=""), volume("one", "a", storageClassName="")], "yes no"),
        ([claim(storageClassName=None), volume("one", "a", storageClassName="")], "maybe maybe"),
        ([claim(storageClassName=None), storage_class(default="true"), ON_A], "yes no"),
        ([claim(volumeName="one"), volume("one", "${NODE}")], "maybe maybe"),
        ([claim(volumeName="one"), volume("one", "a", nodeAffinity={"required": "${ON}"})], "maybe maybe"),
    ],
)
def test_a_claim_narrows_reach_as_far_as_its_volume_is_certain(project, storage, expected):
    lay_out(project, NAMED_HOSTS, pod(), *storage)
    assert reach(project) == expected


def held_for(name, host):
    return volume(f"for-{name}", host, claimRef={"name": name, "namespace": "default"})


@pytest.mark.parametrize(
    ("user", "storage", "expected"),
    [
        (stateful_set(2), [storage_class(), ON_A, volume("two", "b")], "yes no"),
        (stateful_set(2), [held_for("data-db-0", "a"), held_for("data-db-1", "c")], "yes yes"),
        (stateful_set(1), [held_for("data-db-0", "a"), held_for("data-db-1", "c")], "yes no"),
        (stateful_set(1, ordinals={"start": 1}), [held_for("data-db-1", "c")], "no yes"),
        (stateful_set(2), [held_for("data-db-0", "a")], "yes yes"),
        (stateful_set(1), [claim("data-db-0", volumeName="two"), storage_class(), ON_A, ON_C], "no yes"),
        (
            pod(volumes=[{"name": "scratch", "ephemeral": {"volumeClaimTemplate": claim()}}]),
            [storage_class(), ON_C],
            "no yes",
        ),
    ],
)
def test_claims_that_a_controller_makes(project, user, storage, expected):
    lay_out(project, NAMED_HOSTS, user, *storage)
    assert reach(project) == expected


def run_of(kind, **spec):
    api_version = "argoproj.io/v1alpha1" if kind == "Workflow" else "tekton.dev/v1"
    return {**manifest(kind, "nightly", spec), "apiVersion": api_version}


MAIN = {"image": "registry.example/app:1", "command": ["a"], "volumeMounts": [{"name": "data"}]}
TASK = {"workspaces": [{"name": "data"}], "taskSpec": {"steps": [MAIN]}}
WORKFLOW = {"entrypoint": "a", "templates": [{"name": "a", "container": MAIN}]}


@pytest.mark.parametrize(
    "run",
    [
        run_of("Workflow", **WORKFLOW, volumes=USES_DATA),
        run_of("Workflow", **WORKFLOW, volumeClaimTemplates=[claim()]),
        run_of("TaskRun", **{**TASK, "workspaces": USES_DATA}),
        run_of(
            "PipelineRun",
            workspaces=[{"name": "data", "volumeClaimTemplate": claim()}],
            pipelineSpec={"tasks": [{"name": "a", **TASK}]},
        ),
    ],
)
def test_the_pods_of_a_run_follow_its_claims(project, run):
    lay_out(project, NAMED_HOSTS, run, claim(), storage_class(), ON_C)
    pods = project.checker().run(with_verdicts=True).distinct_pods()
    assert {tuple(verdict.reach.answer for verdict in pod.verdicts) for pod in pods} == {("no", "yes")}


@pytest.mark.parametrize("key", [HOST, ZONE])
@pytest.mark.parametrize("config", [PLAIN_POOLS, PLAIN_POOLS + "\ncomplete: false", ""])
def test_a_pod_and_its_volume_must_agree_on_a_label_that_no_pool_declares(project, config, key):
    storage = claim(volumeName="one"), volume("one", "b", key)
    lay_out(project, config, pod(nodeSelector={key: "a"}), *storage)
    (finding,) = problems(project)
    assert (finding.severity, finding.rule, finding.span.path) == ("error", "unschedulable", "app.yaml")
    assert f'the volume "one" needs {key}=b, and the pod needs {key}=a' in finding.notes[0]
    assert "storage.yaml" in [label.span.path for label in finding.related]

    lay_out(project, config, pod(nodeSelector={key: "b"}), *storage)
    assert problems(project) == []


def test_two_volumes_on_different_hosts(project):
    both = [*USES_DATA, {"name": "logs", "persistentVolumeClaim": {"claimName": "logs"}}]
    claims = claim(volumeName="one"), claim("logs", volumeName="two")
    lay_out(project, PLAIN_POOLS, pod(volumes=both), *claims, ON_A, ON_C)
    (finding,) = problems(project)
    assert f'the volume "two" needs {HOST}=c, and the volume "one" needs {HOST}=a' in finding.notes[0]


def test_a_volume_on_a_host_of_unknown_pool_leaves_a_warning(project):
    project.images({"registry.example/app:1": ["linux/amd64"]})
    lay_out(project, PLAIN_POOLS, pod(), claim(volumeName="one"), ON_A)
    (finding,) = problems(project)
    assert (finding.severity, finding.rule) == ("warning", "missing-node-selector")
    assert 'the volume "one"' in finding.notes[-1]


@pytest.mark.parametrize(
    ("key", "value", "expected"), [(HOST, "a", "maybe no"), (HOST, "c", "no yes"), (ZONE, "c", "maybe yes")]
)
def test_a_pool_that_declares_no_host_or_zone_still_has_one(project, key, value, expected):
    config = f"pools: {{x86: linux/amd64, arm: {{platform: linux/arm64, labels: {{{key}: c}}}}}}"
    lay_out(project, config, pod(), claim(volumeName="one"), volume("one", value, key))
    assert reach(project) == expected


@pytest.mark.parametrize(("built_for", "rules"), [("linux/arm64", []), ("linux/amd64", ["image-platform"])])
def test_with_no_pools_a_volume_can_name_the_platform(project, built_for, rules):
    project.images({"registry.example/app:1": [built_for]})
    lay_out(project, "", pod(), claim(volumeName="one"), volume("one", "arm64", "kubernetes.io/arch"))
    assert [one.rule for one in problems(project)] == rules


def test_the_nearest_volume_of_a_name_counts_and_a_tie_is_unknown(project):
    project.write("podfit.yaml", NAMED_HOSTS)
    project.write("prod/app.yaml", as_yaml(pod(), claim(volumeName="one")))
    project.write("dev/volume.yaml", as_yaml(ON_A))
    project.write("test/volume.yaml", as_yaml(volume("one", "c")))
    assert reach(project) == "maybe maybe"
    project.write("prod/volume.yaml", as_yaml(volume("one", "c")))
    assert reach(project) == "no yes"


def test_an_overlay_moves_the_volume(project):
    require("kustomize")
    project.write("podfit.yaml", NAMED_HOSTS)
    project.write("base/all.yaml", as_yaml(pod(), claim(volumeName="one"), ON_A))
    project.write("base/kustomization.yaml", "resources: [all.yaml]")
    project.write("prod/volume.yaml", as_yaml(volume("one", "c")))
    project.write("prod/kustomization.yaml", "resources: [../base]\npatches: [{path: volume.yaml}]")
    assert reach(project) == "no yes"


def test_many_terms_are_not_all_compared(project):
    def spread(number):
        terms = [{"matchExpressions": [{"key": f"k{number}-{n}", "operator": "Exists"}]} for n in range(20)]
        return volume(f"v{number}", "", nodeAffinity={"required": {"nodeSelectorTerms": terms}})

    uses = [{"name": f"c{n}", "persistentVolumeClaim": {"claimName": f"c{n}"}} for n in range(10)]
    claims = (claim(f"c{n}", volumeName=f"v{n}") for n in range(10))
    lay_out(project, PLAIN_POOLS, pod(volumes=uses), *claims, *map(spread, range(10)))
    assert reach(project) == "maybe maybe"
