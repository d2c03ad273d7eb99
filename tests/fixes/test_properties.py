"""Fixed files parse, lose findings, gain none, and do not change on a second run."""

import json
from collections import Counter
from io import StringIO

from hypothesis import given, settings
from hypothesis import strategies as st
from ruamel.yaml import YAML

OS, ARCH = "kubernetes.io/os", "kubernetes.io/arch"
CONFIGS = (
    "pools: {a: linux/amd64, b: linux/arm64, w: 'windows/amd64:ltsc2022'}",
    "pools: {a: linux/amd64, b: linux/arm64, p: linux/ppc64le, w: 'windows/amd64:ltsc2022'}",
    "{pools: {a: linux/amd64, b: linux/arm64}, complete: false}",
    f"requireSelector: [{OS}]",
)

images = st.sampled_from(
    [f"registry.example/{name}:1" for name in ("linux", "amd64", "windows", "any", "new")]
)
entries = st.sampled_from(
    [("team", "ci"), (f"beta.{OS}", "linux"), (OS, "linux"), (OS, "Linux"), (ARCH, "x64"), ("spot", True)]
)
TERMS = {"nodeSelectorTerms": [{"matchExpressions": [{"key": f"beta.{ARCH}", "operator": "Exists"}]}]}
placements = st.fixed_dictionaries(
    {},
    optional={
        "nodeSelector": st.none() | st.lists(entries, max_size=2).map(dict),
        "affinity": st.sampled_from(
            [{}, {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": TERMS}}]
        ),
    },
)


def manifest(api_version, kind, spec):
    return {"apiVersion": api_version, "kind": kind, "spec": spec}


def pod(image, placement, socket_type):
    container = {"name": "a", "image": image, "volumeMounts": [{"name": "v", "mountPath": "/s"}]}
    volumes = [{"name": "v", "hostPath": {"path": "/var/run/docker.sock", "type": socket_type}}]
    return manifest(
        "v1", "Pod", {"containers": [container], "volumes": volumes if socket_type else [], **placement}
    )


def workflow(leaves, placement):
    templates = [
        {"name": f"t{n}", "script": {"image": image, "command": ["x"], "source": "a\n# b\n"}, **own}
        for n, (image, own) in enumerate(leaves)
    ]
    steps = [[{"name": one["name"], "template": one["name"]} for one in templates]]
    spec = {"entrypoint": "main", **placement, "templates": [{"name": "main", "steps": steps}, *templates]}
    return manifest("argoproj.io/v1alpha1", "Workflow", spec)


def pipeline_run(task_images, placement):
    tasks = [
        {"name": f"t{n}", "taskSpec": {"steps": [{"name": "a", "image": image, "command": ["x"]}]}}
        for n, image in enumerate(task_images)
    ]
    spec = {"pipelineSpec": {"tasks": tasks}, "taskRunTemplate": {"podTemplate": placement}}
    return manifest("tekton.dev/v1", "PipelineRun", spec)


objects = (
    st.builds(pod, images, placements, st.sampled_from(["", "", "File", "Socket"]))
    | st.builds(workflow, st.lists(st.tuples(images, placements), min_size=1, max_size=2), placements)
    | st.builds(pipeline_run, st.lists(images, min_size=1, max_size=2), placements)
)


@st.composite
def files(draw):
    documents = draw(st.lists(objects, min_size=1, max_size=3))
    named = [{**one, "metadata": {"name": f"n{n}"}} for n, one in enumerate(documents)]
    # Through JSON, so that no two parts are one object, which would be dumped as an alias.
    text = json.dumps(
        {"apiVersion": "v1", "kind": "List", "items": named}, indent=draw(st.sampled_from([None, 2]))
    )
    if draw(st.integers(0, 4)):
        yaml, stream = YAML(typ="safe", pure=True), StringIO()
        yaml.default_flow_style = draw(st.sampled_from([False, None, True]))
        yaml.indent(*draw(st.sampled_from([(2, 2, 0), (2, 4, 2), (4, 4, 0)])))
        yaml.width = 4096
        yaml.dump_all(json.loads(text)["items"], stream)
        lines = stream.getvalue().splitlines()
        text = "".join(f"{line} # note\n" if line.endswith(":") else f"{line}\n" for line in lines)
    return text.replace("\n", draw(st.sampled_from(["\n", "\r\n"])))


def names_in(text):
    """By another parser than podfit's."""
    documents = YAML(typ="safe", pure=True).load_all(text)
    return [one["metadata"]["name"] for document in documents for one in document.get("items", [document])]


def state(project):
    checker = project.checker()
    findings = Counter((one.rule, one.pod) for one in checker.run().draft().findings)
    verdicts = [
        (one.pod.name, verdict)
        for one in checker.run(with_verdicts=True).distinct_pods()
        for verdict in one.verdicts
    ]
    reached = {(name, one.pool.name): one.fit for name, one in verdicts if one.reached and one.pool.declared}
    return findings, reached


def test_fixes_settle_and_keep_what_they_should(bench):
    changed = Counter()

    @settings(max_examples=60)
    @given(files(), st.sampled_from(CONFIGS), st.booleans())
    def holds(text, config, unsafe):
        bench.write("podfit.yaml", config)
        bench.write("app.yaml", text.encode())
        findings, reached = state(bench.project)
        fixed = bench.fix(unsafe=unsafe)
        if not fixed.rewrites:
            return
        changed[unsafe] += 1
        new = fixed.rewrites["app.yaml"].new.text
        assert names_in(new) == names_in(text)
        if '"List"' in text:
            assert json.loads(new)["kind"] == "List"
        assert new.count("# note") == text.count("# note")
        assert new.count("\r\n") == (new.count("\n") if "\r\n" in text else 0)
        bench.write("app.yaml", new.encode())
        findings_after, reached_after = state(bench.project)
        assert findings_after < findings
        assert not bench.fix(unsafe=unsafe).rewrites
        if not unsafe:
            assert (
                {key for key, fit in reached.items() if fit != "fails"}
                <= reached_after.keys()
                <= reached.keys()
            )

    holds()
    assert min(changed[True], changed[False]) >= 8
