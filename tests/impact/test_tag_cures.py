"""A tag of another flavour may hold another program, so a cure that offers one says so."""

import json


def test_only_another_flavour_is_marked(project):
    both = ["linux/amd64", "linux/arm64"]
    name = "registry.example/ldap"
    project.images({f"{name}:cron-2": ["linux/amd64"], f"{name}:cron-3": both, f"{name}:2": both})
    project.write(
        "pod.yaml",
        f"{{apiVersion: v1, kind: Pod, metadata: {{name: a}}, "
        f"spec: {{containers: [{{name: a, image: '{name}:cron-2'}}]}}}}",
    )
    run = project.run("impact", "--target", "linux/amd64", "--add-pool", "linux/arm64", "--format", "json")
    same, other, *_ = (cure["message"] for cure in json.loads(run.stdout)["causes"][0]["cures"])
    assert same.startswith(f"use {name}:cron-3,") and "flavour" not in same
    assert other.startswith(f"use {name}:2,") and "another flavour" in other
