"""Reach against the real kube-scheduler, and refusals against the real API server."""

import copy
import os
from collections import Counter

import pytest

from oracle.generator import Generator, node_labels
from oracle.manifests import as_yaml, workload
from support import Workspace

SEED = int(os.environ.get("PODFIT_ORACLE_SEED", "1"))
POOLS, PODS, POOLS_FOR_A_POD = 24, 1000, 3
# Only the cluster sees this label. It holds a copy of a pod to one pool, and changes nothing else.
PIN = "oracle.example/pool"


class World:
    def __init__(self, seed):
        generator = Generator(seed)
        self.pools = {f"pool-{number}": generator.pool() for number in range(POOLS)}
        classes, namespaces = ([f"{word}-{number}" for number in range(16)] for word in ("class", "space"))
        self.objects = [*map(generator.runtime_class, classes), *map(generator.namespace, namespaces)]
        self.pods = {f"pod-{n}": generator.pod(f"pod-{n}", classes, namespaces) for n in range(PODS)}
        self.pairs = [
            (pod, pool)
            for pod in self.pods
            for pool in generator.random.sample(list(self.pools), POOLS_FOR_A_POD)
        ]


@pytest.fixture(scope="module")
def world():
    return World(SEED)


@pytest.fixture(scope="module")
def real(world, kubernetes):
    """By pair: "yes", "no" or "refused", and the API server's reasons."""
    for manifest in world.objects:
        kubernetes.create(manifest)
    for name, pool in world.pools.items():
        for number, labels in enumerate(node_labels(pool)):
            kubernetes.add_node(f"{name}-{number}", {**labels, PIN: name}, pool["taints"])
    # The scheduler learns of nodes in order, so once it uses the last it knows them all.
    kubernetes.add_node("last", {PIN: "last"}, [])
    kubernetes.create(pinned(workload("Pod", "probe", {"nodeSelector": {}}), "last"))
    kubernetes.bindings(["probe-last"], all_bound=True)
    refusals = {}
    for pod, pool in world.pairs:
        refusals[pod] = refusals.get(pod) or kubernetes.submit(pinned(world.pods[pod], pool))
    nodes = kubernetes.bindings([f"{pod}-{pool}" for pod, pool in world.pairs if not refusals[pod]])
    return {
        (pod, pool): (
            "refused" if refusals[pod] else "yes" if nodes[f"{pod}-{pool}"] else "no",
            refusals[pod],
        )
        for pod, pool in world.pairs
    }


@pytest.fixture(scope="module")
def predicted(world, kubernetes, tmp_path_factory):
    """By pair, for every pod on every pool: "yes", "no", "maybe" or "refused"."""
    project = Workspace(tmp_path_factory.mktemp("project"))
    project.write("podfit.yaml", as_yaml({"kubernetes": kubernetes.version, "pools": world.pools}))
    project.write("cluster.yaml", as_yaml(*world.objects))
    project.write("pods.yaml", as_yaml(*world.pods.values()))
    return {
        (judged.pod.name.removeprefix("Pod/"), verdict.pool.name): (
            "refused" if judged.pod.placement.refusal and not verdict.reached else verdict.reach.answer
        )
        for judged in project.checker().run(with_verdicts=True).distinct_pods()
        for verdict in judged.verdicts
    }


def pinned(pod, pool):
    pod = copy.deepcopy(pod)
    pod["metadata"]["name"] += f"-{pool}"
    pod["spec"]["nodeSelector"][PIN] = pool
    return pod


def test_no_pair_differs(world, real, predicted):
    differences = [
        f"podfit says {predicted[pod, pool]}, Kubernetes {answer} {why}\n"
        + as_yaml(world.pods[pod], world.pools[pool])
        for (pod, pool), (answer, why) in real.items()
        if predicted[pod, pool] != answer
    ]
    assert not differences, f"{len(differences)} pairs differ, such as:\n" + "\n".join(differences[:3])


def test_the_pairs_are_many_and_mixed(world, real):
    answers = Counter(answer for answer, _ in real.values())
    with_class = Counter(
        answer for (pod, _), (answer, _) in real.items() if "runtimeClassName" in world.pods[pod]["spec"]
    )
    print(f"all pairs: {dict(answers)}; with a RuntimeClass: {dict(with_class)}")
    assert answers["yes"] + answers["no"] >= 2000
    assert min(answers[answer] for answer in ("yes", "no", "refused")) >= 300
    assert min(with_class[answer] for answer in ("yes", "no", "refused")) >= 60


@pytest.mark.parametrize(
    "words",
    [
        "conflict: runtimeClass.scheduling.nodeSelector",
        "conflicts with its namespace",
        "cannot unmarshal",
        "spec.nodeSelector",
        "spec.tolerations",
        "matchExpressions",
        "matchFields",
        "preferredDuringScheduling",
    ],
)
def test_each_kind_of_refusal_is_among_them(real, words):
    assert any(words in reason for _, why in real.values() for reason in why)
