"""Writes Applications and ApplicationSets, and lists the apps that podfit makes of them."""

import json

from render.rendering import Rendered, manifest

URL = "https://git.example/team/ops.git"


def application(spec, name="shop"):
    return manifest("argoproj.io/v1alpha1", "Application", spec, name)


def application_set(generators, name, source=None, destination=None, **spec):
    """Return a set that deploys `chart`, unless `source` says otherwise."""
    source = {"repoURL": URL, "path": "chart", **(source or {})}
    template = {"metadata": {"name": name}, "spec": {"source": source, "destination": destination or {}}}
    text = json.dumps({"generators": generators, "template": template, **spec}, indent=1)
    return manifest("argoproj.io/v1alpha1", "ApplicationSet", text)


def with_tag(tag):
    return {"helm": {"parameters": [{"name": "image.tag", "value": tag, "forceString": True}]}}


def listed(*elements):
    return {"list": {"elements": list(elements)}}


def cluster_secret(name, server, labels):
    labels = json.dumps({"argocd.argoproj.io/secret-type": "cluster", **labels})
    metadata = f"metadata: {{name: {name}, labels: {labels}}}"
    return f"apiVersion: v1\nkind: Secret\n{metadata}\nstringData: {{name: {name}, server: '{server}'}}\n"


def deployed(project):
    """Describe each app that something deploys: NAME[@CLUSTER], its images' tags and its gaps' causes."""
    lines = []
    for unit in Rendered(project).plan.units:
        if not unit.app.defaults:
            contents = unit.load()
            pods = (resource.node["spec"] for resource in contents.resources)
            tags = [item["image"].text.partition(":")[2] for pod in pods for item in pod["containers"].items]
            causes = [f"({skip.cause})" for skip in contents.observations]
            lines.append(" ".join([f"{unit.app.name}@{unit.cluster}".removesuffix("@"), *tags, *causes]))
    return sorted(lines)
