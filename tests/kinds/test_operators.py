"""The pods of operators' kinds: their images, their placement, and where a fix writes a selector."""

import json

import pytest
import yaml

from explain.commands import invoke
from podfit.model.errors import InputError

OLD, NEW = "registry.example/old:1", "registry.example/new:1"
POOLS = "pools: {general: linux/amd64, arm: linux/arm64}\n"
AMD = "{kubernetes.io/arch: amd64}"
AFFINITY = (
    "{nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms:"
    " [{matchExpressions: [{key: kubernetes.io/arch, operator: In, values: [amd64]}]}]}}}"
)
POSTGRES = "postgresql.cnpg.io/v1 Cluster"
KAFKA = "kafka.strimzi.io/v1beta2 Kafka"
POOL = "kafka.strimzi.io/v1beta2 KafkaNodePool"
ELASTIC = "elasticsearch.k8s.elastic.co/v1 Elasticsearch"
RABBIT = "rabbitmq.com/v1beta1 RabbitmqCluster"
SEARCH = "opensearch.org/v1 OpenSearchCluster"
OTEL = "opentelemetry.io/v1beta1 OpenTelemetryCollector"
GRAFANA = "grafana.integreatly.org/v1beta1 Grafana"
DYNAKUBE = "dynatrace.com/v1beta5 DynaKube"
DATADOG = "datadoghq.com/v2alpha1 DatadogAgent"
FLINK = "flink.apache.org/v1beta1 FlinkDeployment"
MODEL = "serving.kserve.io/v1beta1 InferenceService"
TRAIN = "trainer.kubeflow.org/v1alpha1 TrainJob"
CATALOG = "operators.coreos.com/v1alpha1 CatalogSource"
PLAN = "upgrade.cattle.io/v1 Plan"
RUNNER = "actions.summerwind.dev/v1alpha1 Runner"


def put(project, type_, spec, path="a.yaml", **metadata):
    """Write an object in block style. In `spec`, OLD and NEW stand for those images."""
    api_version, kind = type_.split()
    for word, text in (("OLD", f'"{OLD}"'), ("NEW", f'"{NEW}"'), ("AMD", AMD), ("AFFINITY", AFFINITY)):
        spec = spec.replace(word, text)
    top = {"apiVersion": api_version, "kind": kind, "metadata": {"name": "x", **metadata}}
    project.write(path, yaml.safe_dump({**top, "spec": yaml.safe_load(f"{{{spec}}}")}, sort_keys=False))


def images(project):
    """Return the images of each pod of a.yaml, by what follows the object's name in the pod's."""
    return {
        "/".join(pod.name.split("/")[2:]): [container.image.text for container in pod.containers]
        for pod in project.pods("a.yaml")
    }


def written(project, path):
    value = yaml.safe_load(project.read("a.yaml"))["spec"]
    for step in path.split():
        value = value[int(step) if step.isdigit() else step]
    return value


def verdicts(project):
    return sorted({f"{finding.severity} {finding.rule}" for finding in project.check().findings})


@pytest.fixture
def mixed(project):
    project.write("podfit.yaml", POOLS)
    project.images({OLD: ["linux/amd64"], NEW: ["linux/amd64", "linux/arm64"]})
    return project


@pytest.mark.parametrize(
    ("type_", "spec", "expected"),
    [
        (POSTGRES, "instances: 1", {"": ["", ""]}),
        (
            POSTGRES,
            "imageName: NEW, postgresql: {extensions: [{name: e, image: {reference: OLD}}]}",
            {"": ["", NEW, OLD]},
        ),
        (
            "postgresql.cnpg.io/v1 Pooler",
            "pgbouncer: {image: OLD}, template: {spec: {containers: [{name: pgbouncer, image: NEW}]}}",
            {"": ["", NEW]},
        ),
        (
            KAFKA,
            "kafka: {image: OLD}, zookeeper: {}, entityOperator: {}, cruiseControl: {}",
            {"kafka": [OLD], "zookeeper": [OLD], "cruise-control": [""]},
        ),
        (
            "kafka.strimzi.io/v1 KafkaConnect",
            "image: OLD, build: {output: {image: NEW}}",
            {"": [""], "build": [""]},
        ),
        (
            ELASTIC,
            "image: OLD, nodeSets: [{name: a}, {name: b,"
            " podTemplate: {spec: {containers: [{name: elasticsearch, image: NEW}]}}}]",
            {"a": [OLD], "b": [NEW]},
        ),
        (
            "beat.k8s.elastic.co/v1beta1 Beat",
            "type: filebeat, image: OLD, daemonSet: {podTemplate: {spec: {containers: [{name: filebeat}]}}}",
            {"": [OLD]},
        ),
        (
            SEARCH,
            "general: {version: 2.4.0, defaultRepo: r.example}, dashboards: {enable: true}",
            {"dashboards": ["r.example/opensearch-dashboards:2.4.0"]},
        ),
        (
            SEARCH,
            "general: {image: OLD}, initHelper: {image: NEW}, nodePools: [{component: a}],"
            " dashboards: {enable: no}",
            {"a": [NEW, OLD], "bootstrap": [NEW, OLD]},
        ),
        (
            OTEL,
            "image: OLD, additionalContainers: [{name: a, image: NEW}], targetAllocator: {enabled: true}",
            {"": [OLD, NEW], "target-allocator": [""]},
        ),
        (GRAFANA, "version: 11.1.0", {"": ["docker.io/grafana/grafana:11.1.0"]}),
        (GRAFANA, "version: OLD", {"": [OLD]}),
        (GRAFANA, "external: {url: 'https://grafana.example'}", {}),
        (
            DYNAKUBE,
            "logMonitoring: {}, templates: {logMonitoring: {imageRef: {repository: registry.example/old,"
            " tag: '1'}}}",
            {"log-monitoring": [OLD]},
        ),
        (
            DYNAKUBE,
            "logMonitoring: {}, oneAgent: {hostMonitoring: {}}, activeGate: {capabilities: [routing]}",
            {"oneagent": [""], "activegate": [""]},
        ),
        (
            DATADOG,
            "override: {nodeAgent: {image: {name: OLD}}, clusterAgent: {image: {name: 'agent:7'}}}",
            {"node-agent": [OLD], "cluster-agent": [""]},
        ),
        (
            DATADOG,
            "global: {registry: registry.example}, override: {nodeAgent: {image: {name: old, tag: '1'}},"
            " clusterAgent: {disabled: true}}",
            {"node-agent": [OLD]},
        ),
        (
            FLINK,
            "image: NEW, podTemplate: {spec: {containers: [{name: a, image: OLD}]}},"
            " taskManager: {podTemplate: {spec: {containers: [{name: b, image: NEW}]}}}",
            {"jobmanager": [OLD, NEW], "taskmanager": [NEW, NEW]},
        ),
        (
            FLINK,
            "image: NEW, flinkConfiguration: {kubernetes.operator.pod-template.merge-arrays-by-name:"
            " 'true'}, podTemplate: {spec: {containers: [{name: a, image: OLD}]}},"
            " taskManager: {podTemplate: {spec: {containers: [{name: b, image: NEW}]}}}",
            {"jobmanager": [OLD, NEW], "taskmanager": [OLD, NEW, NEW]},
        ),
        (
            MODEL,
            "predictor: {sklearn: {storageUri: 's3://m'}}, transformer: {containers: [{name: t,"
            " image: OLD}]}",
            {"predictor": ["", ""], "transformer": [OLD]},
        ),
        (CATALOG, "sourceType: grpc, address: 'catalog.example:50051'", {}),
        (
            PLAN,
            "nodeSelector: {}, version: v1.30.4+k3s1, upgrade: {image: r.example/up}, prepare: {image: OLD}",
            {"": [OLD, "r.example/up:v1.30.4-k3s1"]},
        ),
        (PLAN, "nodeSelector: {}, channel: 'https://up.example', upgrade: {image: r.example/up}", {"": [""]}),
        ("argoproj.io/v1alpha1 EventBus", "nats: {native: {}}", {"": ["", ""]}),
        ("argoproj.io/v1alpha1 EventBus", "kafka: {url: kafka.example}", {}),
        ("cert-manager.io/v1 Issuer", "acme: {solvers: [{dns01: {}}]}", {}),
        (RUNNER, "image: OLD, containers: [{name: runner, image: NEW}]", {"": [OLD, ""]}),
        (RUNNER, "dockerEnabled: false, sidecarContainers: [{name: a, image: OLD}]", {"": ["", OLD]}),
        (
            "sparkoperator.k8s.io/v1alpha1 SparkConnect",
            "image: OLD, server: {template: {spec: {containers: [{name: a}]}}}",
            {"server": [OLD], "executor": [OLD]},
        ),
    ],
)
def test_pods_and_their_images(project, type_, spec, expected):
    put(project, type_, spec)
    assert images(project) == expected


@pytest.mark.parametrize(
    ("type_", "spec", "path"),
    [
        (POSTGRES, "imageName: OLD", "affinity nodeSelector"),
        (POSTGRES, "imageName: OLD, affinity: {topologyKey: zone}", "affinity nodeSelector"),
        (ELASTIC, "image: OLD, nodeSets: [{name: a}]", "nodeSets 0 podTemplate spec nodeSelector"),
        (
            RABBIT,
            "image: OLD, override: {statefulSet: {spec: {template: {spec: {containers: []}}}}}",
            "override statefulSet spec template spec nodeSelector",
        ),
        (SEARCH, "general: {image: OLD}, nodePools: [{component: a}]", "bootstrap nodeSelector"),
        (OTEL, "image: OLD", "nodeSelector"),
        (GRAFANA, "version: OLD", "deployment spec template spec nodeSelector"),
        (DYNAKUBE, "oneAgent: {hostMonitoring: {image: OLD}}", "oneAgent hostMonitoring nodeSelector"),
        (DATADOG, "override: {clusterAgent: {image: {name: OLD}}}", "override clusterAgent nodeSelector"),
        (FLINK, "image: OLD", "podTemplate spec nodeSelector"),
        (
            FLINK,
            "image: OLD, jobManager: {replicas: 1}, taskManager: {replicas: 1}",
            "taskManager podTemplate spec nodeSelector",
        ),
        (MODEL, "predictor: {model: {image: OLD}}", "predictor nodeSelector"),
        (CATALOG, "image: OLD", "grpcPodConfig nodeSelector"),
        (PLAN, "nodeSelector: {matchExpressions: []}, upgrade: {image: OLD}", "nodeSelector matchLabels"),
        (RUNNER, "image: OLD", "nodeSelector"),
    ],
)
def test_a_fix_writes_the_selector_where_the_operator_reads_it(mixed, type_, spec, path):
    put(mixed, type_, spec)
    assert verdicts(mixed) == ["error missing-node-selector"]
    invoke(mixed, "check", "--fix", "--unsafe-fixes")
    kept = {"kubernetes.io/os": "linux"} if type_ == CATALOG else {}
    assert (written(mixed, path), verdicts(mixed)) == ({**kept, "kubernetes.io/arch": "amd64"}, [])


@pytest.mark.parametrize(
    ("type_", "spec", "path"),
    [
        (KAFKA, "kafka: {image: NEW}", "kafka template pod affinity"),
        (KAFKA, "kafka: {image: NEW, template: {pod: {tolerations: []}}}", "kafka template pod affinity"),
        (RABBIT, "image: NEW", "affinity"),
        (POSTGRES, "imageName: NEW", "affinity"),
        (POSTGRES, "imageName: NEW, affinity: {nodeAffinity: {}}", "affinity"),
    ],
)
def test_a_fix_writes_affinity_where_the_operator_reads_it(mixed, type_, spec, path):
    mixed.write("podfit.yaml", "pools: {general: linux/amd64, arm: linux/arm64, z: linux/s390x}")
    put(mixed, type_, spec)
    invoke(mixed, "check", "--fix", "--unsafe-fixes")
    expected = yaml.safe_load(AFFINITY.replace("[amd64]", "[amd64, arm64]"))
    assert (written(mixed, path), verdicts(mixed)) == (expected, [])


def test_one_value_is_written_as_affinity_where_no_selector_is_read(mixed):
    put(mixed, KAFKA, "kafka: {image: OLD}")
    invoke(mixed, "check", "--fix", "--unsafe-fixes")
    assert written(mixed, "kafka template pod") == {"affinity": yaml.safe_load(AFFINITY)}


def test_no_fix_needs_an_affinity_that_the_operator_does_not_read(mixed):
    mixed.write("podfit.yaml", "pools: {general: linux/amd64, arm: linux/arm64, z: linux/s390x}")
    put(mixed, DYNAKUBE, "oneAgent: {hostMonitoring: {image: NEW}}")
    assert [finding.fix for finding in mixed.check().findings] == [None]


def test_no_fix_hides_the_pod_template_that_a_node_pool_inherits(mixed):
    put(mixed, KAFKA, "kafka: {image: OLD, template: {pod: {tolerations: []}}}", "b.yaml")
    put(mixed, POOL, "replicas: 1", labels={"strimzi.io/cluster": "x"})
    assert [finding.fix for finding in mixed.check().findings] == [None]


@pytest.mark.parametrize(
    ("type_", "spec", "advice"),
    [
        (POSTGRES, "nodeSelector: AMD", "move it to spec.affinity"),
        (POSTGRES, "affinity: {affinity: AFFINITY}", "move it to spec.affinity"),
        (POSTGRES, "affinity: {nodeSelector: AMD, nodeAffinity: {}, tolerations: []}", None),
        (
            KAFKA,
            "kafka: {template: {pod: {nodeSelector: AMD}}}, zookeeper: {}",
            "write it as node affinity in spec.kafka.template.pod",
        ),
        (
            KAFKA,
            "kafka: {template: {pod: {affinity: {nodeSelectorTerms: []}}}}",
            "move it under affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution",
        ),
        (RABBIT, "nodeSelector: AMD", "move it to spec.override.statefulSet.spec.template.spec"),
        (ELASTIC, "nodeSets: [{name: a, nodeSelector: AMD}]", "move it to spec.nodeSets[].podTemplate.spec"),
        (
            DYNAKUBE,
            "oneAgent: {hostMonitoring: {affinity: AFFINITY}}",
            "write it as a nodeSelector in spec.oneAgent.hostMonitoring",
        ),
        (SEARCH, "dashboards: {enable: false, nodeSelector: AMD}", None),
        (OTEL, "config: {receivers: {a: {nodeName: b}}}", None),
        (PLAN, "nodeSelector: {matchLabels: AMD}, upgrade: {image: OLD}", None),
    ],
)
def test_placement_that_the_operator_does_not_read(project, type_, spec, advice):
    put(project, type_, spec)
    found = [(finding.rule, finding.severity, finding.help) for finding in project.check().findings]
    assert found == ([("misplaced-field", "warning", advice)] if advice else [])


def test_an_image_from_a_catalog(project):
    put(project, POSTGRES, "imageCatalogRef: {kind: ClusterImageCatalog, name: x, major: 16}")
    assert (images(project), project.check().summary.skipped) == ({"": ["", ""]}, 1)
    entries = "images: [{major: 15, image: OLD}, {major: 16, image: NEW}]"
    put(project, "postgresql.cnpg.io/v1 ClusterImageCatalog", entries, "b.yaml")
    assert (images(project), project.check().summary.skipped) == ({"": ["", NEW]}, 0)


@pytest.mark.parametrize(
    ("kafka", "pool", "expected"),
    [
        ("", "template: {pod: {affinity: AFFINITY}}", []),
        ("template: {pod: {affinity: AFFINITY}}", "replicas: 1", []),
        (
            "template: {pod: {affinity: AFFINITY}}",
            "template: {pod: {tolerations: []}}",
            ["error missing-node-selector"],
        ),
    ],
)
def test_a_node_pool_has_the_kafkas_image_and_replaces_its_pod_template(mixed, kafka, pool, expected):
    put(mixed, KAFKA, f"kafka: {{image: OLD, {kafka}}}", "b.yaml")
    put(mixed, POOL, pool, labels={"strimzi.io/cluster": "x"})
    assert [pod.name for pod in mixed.pods() if not pod.is_definition] == ["KafkaNodePool/x"]
    assert (verdicts(mixed), mixed.check().summary.skipped) == (expected, 0)


def test_a_serving_runtime_gives_the_image_and_placement(mixed):
    runtime = "serving.kserve.io/v1alpha1 ClusterServingRuntime"
    container = "containers: [{name: kserve-container, image: OLD}]"
    put(mixed, MODEL, "predictor: {model: {runtime: x, image: OLD}}")
    assert verdicts(mixed) == ["warning missing-node-selector"]
    put(mixed, MODEL, "predictor: {model: {runtime: x}}")
    put(mixed, runtime, container, "b.yaml")
    assert verdicts(mixed) == ["error missing-node-selector"]
    put(mixed, runtime, f"{container}, nodeSelector: AMD", "b.yaml")
    assert verdicts(mixed) == []
    put(mixed, MODEL, "predictor: {model: {runtime: x, runtimeVersion: '2'}}")
    assert images(mixed) == {"predictor": ["registry.example/old:2"]}
    put(mixed, MODEL, "predictor: {model: {runtime: x, resources: {limits: {nvidia.com/gpu: 1}}}}")
    assert images(mixed) == {"predictor": [""]}


def test_a_runtime_that_may_be_chosen_puts_placement_in_doubt(mixed):
    put(mixed, MODEL, "predictor: {model: {modelFormat: {name: onnx}, image: OLD}}")
    runtime = "supportedModelFormats: [{name: onnx}], nodeSelector: AMD, containers: [{name: a, image: OLD}]"
    put(mixed, "serving.kserve.io/v1alpha1 ServingRuntime", runtime, "b.yaml")
    assert verdicts(mixed) == ["warning missing-node-selector"]


@pytest.mark.parametrize(
    ("patch", "expected"),
    [
        ("", ["error missing-node-selector"]),
        ("podTemplateOverrides: [{targetJobs: [{name: node}], spec: {nodeSelector: AMD}}]", []),
        (
            "podTemplateOverrides: [{targetJobs: [{name: data}], spec: {nodeSelector: AMD}}]",
            ["error missing-node-selector"],
        ),
        (
            "runtimePatches: [{trainingRuntimeSpec: {template: {spec: {replicatedJobs: [{name: node,"
            " template: {spec: {template: {spec: {nodeSelector: AMD}}}}}]}}}}]",
            [],
        ),
    ],
)
def test_a_train_job_patches_its_runtime(mixed, patch, expected):
    jobs = [
        {
            "name": name,
            "template": {
                "metadata": {"labels": {"trainer.kubeflow.org/trainjob-ancestor-step": step}},
                "spec": {"template": {"spec": {"containers": [{"name": name, "image": NEW}]}}},
            },
        }
        for name, step in (("data", "dataset-initializer"), ("node", "trainer"))
    ]
    runtime = f"template: {{spec: {{replicatedJobs: {json.dumps(jobs)}}}}}"
    put(mixed, "trainer.kubeflow.org/v1alpha1 ClusterTrainingRuntime", runtime, "b.yaml")
    put(mixed, TRAIN, f"runtimeRef: {{name: x}}, trainer: {{image: OLD}}, {patch}")
    assert (images(mixed), verdicts(mixed)) == ({"data": [NEW], "node": [OLD]}, expected)


@pytest.mark.parametrize(
    ("type_", "spec", "program", "setting"),
    [
        (
            RABBIT,
            "replicas: 1",
            "rabbitmq-cluster-operator",
            "env: [{name: DEFAULT_RABBITMQ_IMAGE, value: OLD}]",
        ),
        (OTEL, "mode: deployment", "opentelemetry-operator", f"args: ['--collector-image={OLD}']"),
        (
            KAFKA,
            "kafka: {version: 4.2.1}",
            "strimzi-cluster-operator",
            f'env: [{{name: STRIMZI_KAFKA_IMAGES, value: "4.2.0={NEW}\\n4.2.1={OLD}\\n"}}]',
        ),
    ],
)
def test_the_default_image_of_an_operator_in_the_project(mixed, type_, spec, program, setting):
    put(mixed, type_, spec)
    assert verdicts(mixed) == []
    operator = f"template: {{spec: {{containers: [{{name: manager, image: NEW, {setting}}}]}}}}"
    put(mixed, "apps/v1 Deployment", operator, "b.yaml", name=program)
    (finding,) = mixed.check().findings
    assert (finding.rule, finding.severity, finding.span.path) == ("missing-node-selector", "error", "a.yaml")
    assert "b.yaml" in {label.span.path for label in finding.related}


def test_dynatrace_keeps_its_agent_to_linux(mixed):
    mixed.write("podfit.yaml", "pools: {general: linux/amd64, win: 'windows/amd64:ltsc2022'}")
    put(mixed, DYNAKUBE, "oneAgent: {classicFullStack: {image: OLD}}")
    assert verdicts(mixed) == []


def test_layers_in_the_config(mixed):
    row = """
        kinds:
          - group: example.com
            kind: Cache
            uses: {class: [{kind: CacheClass, name: spec.class, placesPods: true}]}
            pods:
              - inherits: [{spec: $class.spec, only: [nodeSelector]}]
                containers: [{name: cache, image: [{text: "registry.example/old:{spec.version}"}]}]
                overrides: [{spec: spec.pod, replaces: [nodeSelector]}]
          - {group: example.com, kind: CacheClass, pods: []}
        """
    mixed.write("podfit.yaml", f"\n        {POOLS}{row}")
    put(mixed, "example.com/v1 CacheClass", "nodeSelector: AMD", "b.yaml")
    put(mixed, "example.com/v1 Cache", "class: x, version: '1'")
    assert (images(mixed), verdicts(mixed)) == ({"": [OLD]}, [])
    put(
        mixed,
        "example.com/v1 Cache",
        "class: x, version: '1', pod: {nodeSelector: {kubernetes.io/os: linux}}",
    )
    assert verdicts(mixed) == ["error missing-node-selector"]


def test_a_broken_pattern_is_refused_with_its_line(project):
    row = "- group: a.b\n  kind: C\n  pods:\n  - containers: [{name: c, image: [{text: a, matches: '('}]}]\n"
    project.write("podfit.yaml", f"kinds:\n{row}")
    with pytest.raises(InputError, match=r"podfit\.yaml:5:.*regex"):
        project.check()
