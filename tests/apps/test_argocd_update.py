"""`podfit update` fetches what Argo CD and Tekton name from real servers, round after round."""

import json

from apps.test_argocd_remotes import app, chart, deployed, pod
from sources.git_server import git_server
from sources.helm_server import helm_repository
from sources.registry_server import registry_server
from support import require


def tekton(kind, **spec):
    return json.dumps(
        {"apiVersion": "tekton.dev/v1", "kind": kind, "metadata": {"name": "work"}, "spec": spec}
    )


def resolved(resolver, **params):
    return {
        "resolver": resolver,
        "params": [{"name": name, "value": value} for name, value in params.items()],
    }


def test_one_update_reaches_every_level(project, tmp_path):
    require("helm")
    project.images(
        {
            f"registry.example/web:{tag}": ["linux/amd64"]
            for tag in ("large", "prod", "default", "art", "task")
        }
    )
    with (
        git_server(tmp_path / "git") as git,
        helm_repository(tmp_path / "helm") as charts,
        registry_server(tmp_path / "registry") as registry,
    ):
        charts.add("web", "1.0.0", chart())
        registry.push_chart("charts", "web", "1.0.0", chart())
        registry.push_artifact("plain:1", {"a/pod.yaml": pod("art")})
        task = tekton("Task", steps=[{"name": "run", "image": "registry.example/web:task"}])
        registry.push_bundle("tasks:1", {("task", "work"): task})
        stack, oci = git.repository("stack"), f"oci://{registry.host}"
        web = {"chart": "web", "targetRevision": "1.x"}
        sources = {
            "http": {**web, "repoURL": charts.url, "helm": {"valueFiles": ["$stack/prod.yaml"]}},
            "oci": {**web, "repoURL": f"{registry.host}/charts", "helm": {"valueFiles": ["large.yaml"]}},
            "whole": {"repoURL": f"{oci}/charts/web", "path": ".", "targetRevision": "1.*"},
            "plain": {"repoURL": f"{oci}/plain", "path": "a", "targetRevision": "1"},
        }
        ref = {"repoURL": stack.url, "ref": "stack"}
        work = resolved("bundles", bundle=f"{registry.host}/tasks:1", name="work")
        files = {f"apps/{name}.yaml": app(source, ref, name=name) for name, source in sources.items()}
        stack.commit(files, tag="v1.1.0")
        pipeline = tekton("Pipeline", tasks=[{"name": "a", "taskRef": work}])
        stack.commit({"prod.yaml": "tag: prod\n", "ci.yaml": pipeline})
        project.write("root.yaml", app({"repoURL": stack.url, "path": "apps", "targetRevision": "^1.0"}))
        project.write(
            "run.yaml",
            tekton("PipelineRun", pipelineRef=resolved("git", url=stack.url, pathInRepo="ci.yaml")),
        )
        hosts = (f"--plain-http={server.host}" for server in (git, charts, registry))
        done = project.run("update", *hosts)
    assert done.returncode == 0, done.stderr
    assert deployed(project) == ["http prod", "oci large", "plain art", "whole default"]
    summary = project.check().summary
    assert (summary.pods, list(summary.not_checked)) == (5, [])
