import json
import textwrap

import pytest


class Site:
    """A project with one workload, in app.yaml."""

    def __init__(self, project):
        self.project = project

    def config(self, text):
        self.project.write("podfit.yaml", text)

    def workload(self, spec="", *, kind="Pod", namespace="", image="registry.example/app:1", path="app.yaml"):
        """`spec` holds fields of the pod's spec. In a Pod its first line is line 5."""
        lines = textwrap.dedent(spec).strip().splitlines()
        if "containers:" not in spec:
            lines.append(f"containers: [{{name: main, image: {json.dumps(image)}}}]")
        version, way, indent = ("v1", "", 2) if kind == "Pod" else ("apps/v1", "  template:\n    spec:\n", 6)
        head = (
            f"apiVersion: {version}\nkind: {kind}\nmetadata: {{name: app, namespace: '{namespace}'}}\nspec:\n"
        )
        self.project.write(path, head + way + "".join(f"{' ' * indent}{line}\n" for line in lines))

    def reach(self, spec="", **details):
        """The answers for this pod, in the order of the pools: "yes no maybe"."""
        self.workload(spec, **details)
        (judged,) = (
            self.project.checker().run([details.get("path", "app.yaml")], with_verdicts=True).distinct_pods()
        )
        return " ".join(verdict.reach.answer for verdict in judged.verdicts)

    def findings(self, spec="", **details):
        """Errors and warnings on this pod, as "SEVERITY RULE"."""
        self.workload(spec, **details)
        return [
            finding.rpartition(" ")[0] for finding in self.project.findings(details.get("path", "app.yaml"))
        ]


@pytest.fixture
def site(project):
    project.images(
        {
            "registry.example/app:1": ["linux/amd64", "linux/arm64", "windows/amd64:10.0.20348.1"],
            "registry.example/linux:1": ["linux/amd64", "linux/arm64"],
            "registry.example/amd:1": ["linux/amd64"],
            "registry.example/windows:1": ["windows/amd64:10.0.20348.1"],
        }
    )
    return Site(project)


@pytest.fixture
def three_pools(site):
    """amd, arm and a tainted win. Called with text, it adds that to the config."""
    pools = """
        pools:
          amd: {platform: linux/amd64, labels: {team: [web, data]}}
          arm: linux/arm64
          win: {platform: "windows/amd64:ltsc2022", taints: ["os=windows:NoSchedule"]}
    """

    def extend(more):
        site.config(textwrap.dedent(pools) + textwrap.dedent(more))

    extend("")
    return extend
