import pytest

from podfit.model.observation import Unparsable
from podfit.syntax.embedded import embedded
from render.rendering import DEPLOYMENT, Rendered, place, pod_spec, write_base
from support import require

pytestmark = pytest.mark.usefixtures("kustomize")

PATCH = DEPLOYMENT.replace("app:1", "app:2")
COMPONENT = "apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\n"


def write_overlay(project, text="", folder="prod"):
    project.write(f"{folder}/kustomization.yaml", f"resources: [../base]\n{text}")


def test_a_base_is_judged_only_through_its_overlays(project):
    write_base(project)
    write_overlay(project, "namePrefix: eu-\npatches: [{path: patch.yaml}]")
    project.write("prod/patch.yaml", PATCH)
    write_overlay(project, folder="test")
    rendered = Rendered(project)
    assert [unit.path for unit in rendered.plan.units] == [
        "prod/kustomization.yaml",
        "test/kustomization.yaml",
    ]
    assert list(map(place, rendered.images)) == ["prod/patch.yaml:10", "base/app.yaml:10"]
    assert list(map(place, rendered.images[0].origins)) == ["base/app.yaml:10"]
    pod = rendered.pods[0]
    assert (pod.name, pod.path, place(pod.name_node)) == ("eu-app", "base/app.yaml", "base/app.yaml:4")
    assert pod.trail[0].message == "through the overlay prod/"
    assert pod.owner_files == {
        "base/app.yaml",
        "base/kustomization.yaml",
        "prod/kustomization.yaml",
        "prod/patch.yaml",
    }
    assert pod.owner_files <= rendered.plan.claimed


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("images:\n  - name: other\n    newTag: '2'\n  - name: registry.example/app\n    newTag: '2'", 6),
        (
            "patches:\n  - target: {kind: Deployment, name: a.*}\n    patch: |\n      - op: replace\n"
            "        path: /spec/template/spec/containers/0/image\n        value: registry.example/app:2",
            7,
        ),
        ("patchesStrategicMerge:\n  - |\n" + "".join(f"    {row}\n" for row in PATCH.splitlines()), 13),
        (
            "transformers:\n  - |\n    apiVersion: builtin\n    kind: ImageTagTransformer\n"
            "    metadata: {name: a}\n    imageTag: {name: registry.example/app, newTag: '2'}",
            7,
        ),
        (
            "configMapGenerator: [{name: c, literals: [i=registry.example/app:2]}]\nreplacements:\n"
            "  - source: {kind: ConfigMap, fieldPath: data.i}\n"
            "    targets:\n      - select: {kind: Deployment}\n"
            "        fieldPaths: [spec.template.spec.containers.0.image]",
            7,
        ),
    ],
)
def test_an_image_leads_to_what_set_it(project, text, line):
    write_base(project)
    write_overlay(project, text)
    (image,) = Rendered(project).images
    assert (image.text, place(image)) == ("registry.example/app:2", f"prod/kustomization.yaml:{line}")


def test_what_a_component_adds_leads_to_its_patch(project):
    write_base(project)
    write_overlay(project, "components: [../proxy]")
    project.write("proxy/kustomization.yaml", f"{COMPONENT}patches: [{{path: add.yaml}}]")
    added = PATCH.replace("main", "proxy") + "      nodeSelector:\n        kubernetes.io/os: linux\n"
    project.write("proxy/add.yaml", added)
    rendered = Rendered(project)
    assert list(map(place, rendered.images)) == ["proxy/add.yaml:10", "base/app.yaml:10"]
    spec = pod_spec(rendered.pods[0])
    assert place(spec.key("nodeSelector")) == "proxy/add.yaml:11"
    assert place(spec["nodeSelector"]["kubernetes.io/os"]) == "proxy/add.yaml:12"
    assert not rendered.skips


def test_a_base_used_twice_keeps_its_two_histories_apart(project):
    write_base(project)
    for name in ("eu", "us"):
        write_overlay(project, f"namePrefix: {name}-\npatches: [{{path: patch.yaml}}]", name)
        project.write(f"{name}/patch.yaml", PATCH)
    project.write("all/kustomization.yaml", "resources: [../eu, ../us]")
    assert list(map(place, Rendered(project).images)) == ["eu/patch.yaml:10", "us/patch.yaml:10"]


def test_plugins_listed_by_a_kustomization(project):
    write_base(project)
    write_overlay(project, "transformers: [../plugins]")
    project.write("prod/patch.yaml", PATCH)
    project.write("plugins/kustomization.yaml", "resources: [two.yaml]")
    config = "apiVersion: builtin\nkind: PatchTransformer\nmetadata: {name: %s}\npath: patch.yaml\n"
    project.write("plugins/two.yaml", f"{config % 'a'}---\n{config % 'b'}")
    assert list(map(place, Rendered(project).images)) == ["prod/patch.yaml:10"]


def test_a_generated_config_map_keeps_its_name_and_lines(project):
    project.write("kustomization.yaml", "configMapGenerator:\n  - {name: settings, files: [config=c.yaml]}")
    project.write("c.yaml", "# comment\nexecutor:\n  image: registry.example/exec:1\n")
    (config_map,) = Rendered(project).resources
    assert config_map.name == "settings"
    assert place(embedded(config_map.node["data"]["config"])["executor"]["image"]) == "c.yaml:3"


def test_a_secrets_files_may_be_missing(project):
    write_base(project)
    write_overlay(project, "secretGenerator: [{name: s, envs: [.env], files: [key=key.pem]}]")
    assert Rendered(project).texts == ["registry.example/app:1"]


def test_an_excluded_base_and_unsaved_text_go_into_the_build(project):
    write_base(project)
    write_overlay(project)
    project.write("podfit.yaml", "exclude: [base/]")
    (image,) = Rendered(project, buffers={"base/app.yaml": f"\n{PATCH}"}).images
    assert (image.text, place(image)) == ("registry.example/app:2", "base/app.yaml:11")


def test_kubectl_stands_in_for_kustomize(project, tmp_path, monkeypatch):
    write_base(project)
    write_overlay(project, "images: [{name: registry.example/app, newTag: '2'}]")
    (tmp_path / "kubectl").symlink_to(require("kubectl"))
    monkeypatch.setenv("PATH", str(tmp_path))
    rendered = Rendered(project)
    assert (rendered.texts, rendered.pods[0].path) == (["registry.example/app:2"], "base/app.yaml")
    monkeypatch.setenv("PATH", "")
    assert "neither kustomize nor kubectl" in Rendered(project).reason


def test_an_unbuilt_kustomization_still_shows_its_parts(project):
    write_base(project)
    project.write("prod/patch.yaml", PATCH)
    project.write("prod/flags.env", "# comment\nb=2\n")
    project.write(
        "prod/kustomization.yaml",
        """
        resources: [../base, "unfetchable://releases/v3.5.5/install.yaml"]
        configMapGenerator: [{name: flags, behavior: merge, literals: ['a="1"'], envs: [flags.env]}]
        patches:
          - path: patch.yaml
          - target: {kind: ConfigMap, name: settings}
            patch: "data: {c: d}"
        """,
    )
    rendered = Rendered(project)
    assert "unable to parse SM or JSON patch" in rendered.reason
    assert [remote.text for remote in rendered.plan.remotes] == ["unfetchable://releases/v3.5.5/install.yaml"]
    assert [(part.role, part.title, part.path, part.node["data"].plain()) for part in rendered.resources] == [
        ("base", "Deployment/app", "base/app.yaml", None),
        ("patch", "Deployment/app", "prod/patch.yaml", None),
        ("patch", "ConfigMap/settings", "prod/kustomization.yaml", {"c": "d"}),
        ("patch", "ConfigMap/flags", "prod/kustomization.yaml", {"a": "1", "b": "2"}),
        ("patch", "Kustomization", "prod/kustomization.yaml", None),
    ]


@pytest.mark.parametrize("broken", ["base/app.yaml", "prod/patch.yaml", "prod/kustomization.yaml"])
def test_a_file_that_does_not_parse_is_reported_on_its_line(project, broken):
    write_base(project)
    write_overlay(project, "patches: [{path: patch.yaml}]\n")
    project.write("prod/patch.yaml", PATCH)
    text = project.read(broken)
    project.write(broken, f"{text}a: b: c\n")
    rendered = Rendered(project)
    unparsable = [
        place(observation) for observation in rendered.observations if isinstance(observation, Unparsable)
    ]
    assert unparsable == [f"{broken}:{len(text.splitlines()) + 1}"]
    assert rendered.reason
    assert {"base/app.yaml", "prod/patch.yaml"} <= rendered.plan.claimed


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("resources: [gone.yaml]", "gone.yaml does not exist"),
        ("resources: [../../elsewhere]", "outside the project"),
        ("resources: [.]", "includes itself"),
        ("resources: 5", "`kustomize build` failed"),
        ("[1, null]", "is not a mapping"),
        ("resources: [../base]\npatches: [{patch: '{kind: Job, metadata: {name: x}}'}]", "failed"),
    ],
)
def test_no_kustomization_vanishes(project, text, reason):
    if "../base" in text:
        write_base(project)
    project.write("prod/kustomization.yaml", text)
    skip_reason = Rendered(project).reason
    assert reason in skip_reason
    assert "podfit-" not in skip_reason


def test_a_base_that_builds_is_built_even_if_its_overlay_is_not(project, monkeypatch):
    write_base(project)
    project.write("base/kustomization.yaml", "resources: [app.yaml]\nnamePrefix: a-")
    project.write("prod/kustomization.yaml", "resources: [../base, gone.yaml]\nnamespace: a")
    assert [resource.name for resource in Rendered(project).resources if resource.role == "base"] == ["a-app"]
    monkeypatch.setenv("PATH", "")
    assert [resource.name for resource in Rendered(project).resources if resource.role == "base"] == ["app"]


def test_an_unused_component_is_counted(project):
    project.write("proxy/kustomization.yaml", f"{COMPONENT}resources: [app.yaml]")
    project.write("proxy/app.yaml", DEPLOYMENT)
    rendered = Rendered(project)
    assert [(skip.path, skip.render) for skip in rendered.skips] == [("proxy/kustomization.yaml", False)]
    assert not rendered.resources
    assert "proxy/app.yaml" in rendered.plan.claimed
