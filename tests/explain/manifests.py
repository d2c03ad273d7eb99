"""Small manifests, and made-up platforms, for the tests of explain, impact and the API."""

import json

from jsonschema import Draft202012Validator

from podfit.syntax.schema import load_schema

AMD64, ARM64 = "linux/amd64", "linux/arm64"
WIN2019, WIN2022 = "windows/amd64:10.0.17763.1", "windows/amd64:10.0.20348.1"
ON_WINDOWS = {"nodeSelector": {"kubernetes.io/os": "windows"}}
ON_LINUX = {"nodeSelector": {"kubernetes.io/os": "linux"}}

_IMAGES = {
    "both:1": [AMD64, ARM64],
    "amd:1": [AMD64],
    "other-amd:1": [AMD64],
    "arm:1": [ARM64],
    "win:2019": [WIN2019],
    "new-win:1": [WIN2022],
    "amd-or-2019:1": [AMD64, WIN2019],
    "any-win:1": [WIN2019, WIN2022],
}


def image(name):
    return f"registry.example/{name}"


def containers(images):
    return [{"name": f"c{n}", "image": image(one), "command": ["run"]} for n, one in enumerate(images)]


def pod(name, *images, annotations=None, **spec):
    metadata = {"name": name, "annotations": annotations or {}}
    spec = {**spec, "containers": containers(images)}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}


def daemon_set(name, *images, **spec):
    template = {"spec": {**spec, "containers": containers(images)}}
    return {
        "apiVersion": "apps/v1",
        "kind": "DaemonSet",
        "metadata": {"name": name},
        "spec": {"template": template},
    }


def workflow(name, *images, **spec):
    """One pod for each image."""
    templates = [{"name": f"t{n}", "container": one} for n, one in enumerate(containers(images))]
    main = {"name": "main", "steps": [[{"name": one["name"], "template": one["name"]} for one in templates]]}
    spec = {**spec, "entrypoint": "main", "templates": [main, *templates]}
    return {
        "apiVersion": "argoproj.io/v1alpha1",
        "kind": "Workflow",
        "metadata": {"name": name},
        "spec": spec,
    }


def tekton(kind, name, **spec):
    return {"apiVersion": "tekton.dev/v1beta1", "kind": kind, "metadata": {"name": name}, "spec": spec}


def text_of(*objects):
    return "\n---\n".join(json.dumps(one, indent=1) for one in objects) + "\n"


def set_up(project, config, *objects):
    project.write(".git/HEAD", "")
    if config is not None:
        project.write("podfit.yaml", json.dumps(config))
    project.write("app.yaml", text_of(*objects))
    project.images({image(name): platforms for name, platforms in _IMAGES.items()})


def conforming(text, *schemas):
    data = json.loads(text)
    for schema in schemas:
        Draft202012Validator(load_schema(schema)).validate(data)
    return data
