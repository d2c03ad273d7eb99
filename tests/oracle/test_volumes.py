"""The reach of pods with PersistentVolumes against the real kube-scheduler."""

import itertools
import os
import random
from collections import Counter

import pytest

from oracle.control_plane import BOUND
from oracle.manifests import REQUIRED, as_yaml, workload
from support import Workspace

SEED = int(os.environ.get("PODFIT_ORACLE_SEED", "1"))
PODS = 300
PIN = "oracle.example/storage-pool"
HOST, ZONE, ARCH = "kubernetes.io/hostname", "topology.kubernetes.io/zone", "kubernetes.io/arch"
POOLS = {
    "x86": {ARCH: ["amd64"], HOST: ["a", "b"], ZONE: ["east", "west"], "disk": ["ssd"]},
    "arm": {ARCH: ["arm64"], HOST: ["c", "d"], ZONE: ["east"]},
}
VALUES = {
    ARCH: ["amd64", "arm64"],
    HOST: ["a", "b", "c", "d"],
    ZONE: ["east", "west"],
    "disk": ["ssd", "hdd"],
}
SIZES = ["1Gi", "1G", "1024Mi", "1e9", "1.5Gi"]


class Scenario:
    """One pod that is held to one pool, with claims, volumes and classes that no other pod uses."""

    def __init__(self, name, chance):
        self.name, self._chance = name, chance
        self.pool = chance.choice(list(POOLS))
        self.ways, self.volumes, self.others = [], [], []
        claims = [self._claim(f"{name}-{number}") for number in range(chance.choice([1, 1, 2]))]
        spec = {
            "nodeSelector": {PIN: self.pool},
            "volumes": [{"name": claim, "persistentVolumeClaim": {"claimName": claim}} for claim in claims],
        }
        if chance.random() < 0.3:
            spec["nodeSelector"][HOST] = chance.choice(POOLS[self.pool][HOST])
        if chance.random() < 0.3:
            spec["affinity"] = {"nodeAffinity": {REQUIRED: self._terms()}}
        self.pod = workload("Pod", name, spec)
        self.pod["metadata"]["namespace"] = "default"

    def _terms(self):
        def expression():
            key = self._chance.choice(list(VALUES))
            operator = self._chance.choice(["In", "In", "In", "NotIn", "NotIn", "Exists", "DoesNotExist"])
            values = self._chance.sample(VALUES[key], self._chance.choice([1, 2])) if "In" in operator else []
            return {"key": key, "operator": operator, "values": values}

        terms = [[expression() for _ in range(self._few())] for _ in range(self._few())]
        return {"nodeSelectorTerms": [{"matchExpressions": term} for term in terms]}

    def _few(self):
        return self._chance.choice([1, 1, 2])

    def _claim(self, name):
        way = self._chance.choice(["volumeName", "claimRef", "class"])
        self.ways.append(way)
        spec = {
            "storageClassName": name,
            "accessModes": ["ReadWriteOnce"],
            "resources": {"requests": {"storage": self._chance.choice(SIZES)}},
            "selector": {"matchLabels": {"use": "data"}},
        }
        metadata, first = {"name": name}, self._volume(f"{name}-0", name)
        if way == "volumeName":
            spec["volumeName"], metadata["annotations"] = f"{name}-0", dict(BOUND)
        elif way == "claimRef":
            first["claimRef"] = {"name": name, "namespace": "default"}
        for number in range(1, self._chance.choice([1, 2, 3])):
            self._volume(
                f"{name}-{number}", name, self._chance.choice(["data", "data", "data", "logs"])
            ).update(
                self._chance.choice(
                    [
                        *({"capacity": {"storage": size}} for size in SIZES),
                        {"accessModes": ["ReadOnlyMany"]},
                        {"volumeMode": "Block"},
                        {"storageClassName": "other"},
                        {"claimRef": {"name": name, "namespace": "other"}},
                    ]
                )
            )
        self.others += [
            {"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": metadata, "spec": spec},
            {
                "apiVersion": "storage.k8s.io/v1",
                "kind": "StorageClass",
                "metadata": {"name": name},
                "provisioner": "kubernetes.io/no-provisioner",
                "volumeBindingMode": "WaitForFirstConsumer",
            },
        ]
        return name

    def _volume(self, name, storage_class, use="data"):
        required = self._terms()
        if self._chance.random() < 0.1:
            on_name = [{"key": "metadata.name", "operator": "In", "values": ["no-such-node"]}]
            first = required["nodeSelectorTerms"][0]
            required["nodeSelectorTerms"][0] = {**self._chance.choice([first, {}]), "matchFields": on_name}
        spec = {
            "storageClassName": storage_class,
            "capacity": {"storage": "2Gi"},
            "accessModes": ["ReadWriteOnce", "ReadOnlyMany"],
            "local": {"path": "/mnt/data"},
            "nodeAffinity": {"required": required},
        }
        metadata = {"name": name, "labels": {"use": use}}
        self.volumes.append(
            {"apiVersion": "v1", "kind": "PersistentVolume", "metadata": metadata, "spec": spec}
        )
        return spec


@pytest.fixture(scope="module")
def scenarios():
    chance = random.Random(SEED)
    return [Scenario(f"stored-{number}", chance) for number in range(PODS)]


@pytest.fixture(scope="module")
def real(scenarios, kubernetes):
    for pool, labels in POOLS.items():
        for number, values in enumerate(itertools.product(*labels.values())):
            kubernetes.add_node(f"{pool}-{number}", {**dict(zip(labels, values, strict=True)), PIN: pool}, [])
    kubernetes.add_node("last-stored", {PIN: "last"}, [])
    # The scheduler learns of each kind in order, so once it binds this pod it knows all the objects.
    probe = Scenario("stored-probe", random.Random(0))
    probe.pod["spec"].update(nodeSelector={PIN: "last"}, affinity={})
    for volume in probe.volumes:
        anywhere = {"matchExpressions": [{"key": PIN, "operator": "Exists"}]}
        volume["spec"]["nodeAffinity"]["required"]["nodeSelectorTerms"] = [anywhere]
    for scenario in (*scenarios, probe):
        for volume in scenario.volumes:
            kubernetes.add_volume(volume)
        for manifest in scenario.others:
            kubernetes.create(manifest)
    kubernetes.create(probe.pod)
    kubernetes.bindings([probe.name], all_bound=True)
    for scenario in scenarios:
        kubernetes.create(scenario.pod)
    nodes = kubernetes.bindings([scenario.name for scenario in scenarios])
    return {scenario.name: "yes" if nodes[scenario.name] else "no" for scenario in scenarios}


@pytest.fixture(scope="module")
def project(scenarios, tmp_path_factory):
    project = Workspace(tmp_path_factory.mktemp("project"))
    pools = {
        name: {
            "platform": f"linux/{labels[ARCH][0]}",
            "labels": {PIN: name, **{key: values for key, values in labels.items() if key != ARCH}},
        }
        for name, labels in POOLS.items()
    }
    project.write("podfit.yaml", as_yaml({"pools": pools}))
    for scenario in scenarios:
        project.write(f"{scenario.name}.yaml", as_yaml(scenario.pod, *scenario.others))
    project.write("volumes.yaml", as_yaml(*(volume for one in scenarios for volume in one.volumes)))
    return project


def test_no_pod_differs(scenarios, real, project, kubernetes):
    predicted = {
        (judged.pod.owner_name, verdict.pool.name): verdict.reach.answer
        for judged in project.checker().run(with_verdicts=True).distinct_pods()
        for verdict in judged.verdicts
    }
    differences = [
        f"podfit says {predicted[one.name, one.pool]}, Kubernetes {kubernetes.outcome(one.name)}\n"
        + as_yaml(one.pod, *one.others, *one.volumes)
        for one in scenarios
        if predicted[one.name, one.pool] != real[one.name]
    ]
    assert not differences, f"{len(differences)} pods differ, such as:\n" + "\n".join(differences[:2])


def test_each_way_to_bind_has_both_answers(scenarios, real):
    answers = Counter((way, real[one.name]) for one in scenarios for way in one.ways)
    print(f"pods: {dict(Counter(real.values()))}; claims: {dict(answers)}")
    assert len(answers) == 6
    assert min(answers.values()) >= 20


def test_the_symptom_is_the_schedulers(scenarios, real, project, kubernetes):
    named = next(
        one
        for one in scenarios
        if real[one.name] == "no" and one.ways == ["volumeName"] and "affinity" not in one.pod["spec"]
    )
    (finding,) = (one for one in project.check(f"{named.name}.yaml").findings if one.rule == "unschedulable")
    assert finding.symptom.removeprefix("Pending, ") in kubernetes.outcome(named.name)
