import pytest

from podfit.config.loading import load_config
from podfit.files.cache import Cache
from podfit.files.files import Files
from podfit.project.project import Project
from podfit.render import programs
from podfit.syntax.text import TextFile
from render.rendering import DEPLOYMENT, manifest, place, plan, pod_spec, write_base, write_chart

pytestmark = pytest.mark.usefixtures("helm", "kustomize")


def images(made):
    resources = (resource for unit in made.units for resource in unit.load().resources)
    return [item["image"] for resource in resources for item in pod_spec(resource)["containers"].items]


def test_planning_runs_no_program(project, monkeypatch):
    write_base(project)
    write_chart(project)
    monkeypatch.setattr(programs, "_program", lambda *_: pytest.fail("a program was looked for"))
    assert [unit.path for unit in plan(project).units] == ["base/kustomization.yaml", "chart/Chart.yaml"]


def test_a_kept_plan_follows_every_edit(project):
    write_base(project)
    write_chart(project)
    project.write("app.yaml", "")
    files = Files(project.root)
    kept = Project(load_config(project.root), files, Cache(None))

    def after(path, text):
        files.set_buffer(path, TextFile(path, text))
        return [image.text.removeprefix("registry.example/") for image in images(kept.plan)]

    assert after("app.yaml", "# nothing yet") == ["app:1", "shop:v1"]
    chart = kept.plan.units[1].load()
    assert after("base/app.yaml", DEPLOYMENT.replace("app:1", "app:2")) == ["app:2", "shop:v1"]
    assert kept.plan.units[1].load() is chart
    edited = "resources: [app.yaml]\nimages: [{name: registry.example/app, newTag: '3'}]"
    assert after("base/kustomization.yaml", edited) == ["app:3", "shop:v1"]
    for tag in ("v2", "v3"):
        source = f"source: {{path: chart, helm: {{values: 'image: {{tag: {tag}}}'}}}}"
        assert after("app.yaml", manifest("argoproj.io/v1alpha1", "Application", source)) == [
            f"shop:{tag}",
            "app:3",
        ]
    assert after("new/kustomization.yaml", "resources: [../base]\nnamePrefix: a-") == ["shop:v3", "app:3"]
    assert kept.plan.units[1].path == "new/kustomization.yaml"


def test_a_named_folder_outside_the_root_is_rendered(project):
    write_base(project, "app/base")
    write_chart(project, "app/chart")
    project.write("app/prod/kustomization.yaml", "resources: [../base]")
    project.write("app/leak/kustomization.yaml", "resources: [../../other.yaml]")
    project.write("other.yaml", DEPLOYMENT)
    root = project.write("config/podfit.yaml", "{}").parent
    files = Files(root)
    files.include(project.root / "app")
    rendered_images = images(Project(load_config(root), files, Cache(None)).plan)
    assert list(map(place, rendered_images)) == [
        "../app/base/app.yaml:10",
        "../app/chart/templates/pod.yaml:12",
    ]
