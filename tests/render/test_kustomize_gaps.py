"""An overlay is built without what podfit cannot have. No address here can be fetched."""

import pytest

from render.rendering import DEPLOYMENT, Rendered, place, write_base

pytestmark = pytest.mark.usefixtures("kustomize")

URL = "unfetchable://releases/install.yaml"
LOCAL_PATCH = DEPLOYMENT.replace("app:1", "app:2")
REMOTE_PATCH = DEPLOYMENT.replace("name: app", "name: far.away").replace("app:1", "far:2")
PLUGIN = "apiVersion: builtin\nmetadata: {name: p}\nkind: "
FROM_REMOTE = (
    "{source: {kind: ConfigMap, name: far, fieldPath: data.image}, "
    "targets: [{select: {kind: %s}, fieldPaths: [spec.template.spec.containers.0.image]}]}"
)


def build(project, text, resources=f"[../base, '{URL}']"):
    write_base(project)
    project.write("prod/kustomization.yaml", f"resources: {resources}\n{text}")
    return Rendered(project)


def gaps(rendered):
    return [(skip.cause, place(skip), skip.may_cure) for skip in rendered.skips if skip.render]


def test_each_remote_resource_is_counted_on_its_line(project):
    rendered = build(project, "namePrefix: eu-", f"\n- {URL}\n- ../base\n- {URL}?2\n- ../../outside")
    assert [pod.name for pod in rendered.pods] == ["eu-app"]
    assert gaps(rendered) == [
        ("outside-project", f"prod/kustomization.yaml:{line}", False) for line in (2, 4, 5)
    ]


@pytest.mark.parametrize(
    "text",
    [
        "patches: [{path: both.yaml}]",
        "patches: [{path: remote.yaml}, {path: local.yaml}]",
        "patchesStrategicMerge: [remote.yaml, local.yaml]",
        "patchesStrategicMerge: [both.yaml]",
        "transformers: [merge-plugin.yaml]",
        "transformers: [patch-plugin.yaml]",
        "components: [../component]",
    ],
)
def test_a_patch_of_a_remote_object_is_set_aside(project, text):
    both = f"{LOCAL_PATCH}---\n{REMOTE_PATCH}"
    if "component" in text:
        project.write("component/kustomization.yaml", "kind: Component\npatches: [{path: ../prod/both.yaml}]")
    project.write("prod/both.yaml", both)
    project.write("prod/local.yaml", LOCAL_PATCH)
    project.write("prod/remote.yaml", REMOTE_PATCH)
    project.write("prod/merge-plugin.yaml", f"{PLUGIN}PatchStrategicMergeTransformer\npaths: [both.yaml]")
    project.write("prod/patch-plugin.yaml", f"{PLUGIN}PatchTransformer\npath: both.yaml")
    rendered = build(project, text)
    assert rendered.texts == ["registry.example/app:2"]
    assert place(rendered.images[0]) in ("prod/both.yaml:10", "prod/local.yaml:10")
    assert gaps(rendered) == [("outside-project", "prod/kustomization.yaml:1", False)]
    patches = [item.name for item in rendered.resources if (item.role, item.kind) == ("patch", "Deployment")]
    assert patches == ["far.away"]


def test_a_patch_finds_an_object_by_a_name_that_it_had_on_the_way(project):
    project.write("first/kustomization.yaml", "resources: [../base]\nnamePrefix: a-")
    project.write("second/kustomization.yaml", f"resources: [../first, '{URL}']\nnamePrefix: b-")
    project.write("prod/patch.yaml", LOCAL_PATCH.replace("name: app", "name: a-app"))
    assert build(project, "patches: [{path: patch.yaml}]", "[../second]").texts == ["registry.example/app:2"]


def test_a_patch_of_a_namesake_in_another_namespace_is_not_applied(project):
    project.write("prod/patch.yaml", LOCAL_PATCH.replace("name: app", "name: app\n  namespace: far"))
    assert build(project, "patches: [{path: patch.yaml}]").texts == ["registry.example/app:1"]


def test_a_base_with_no_remote_part_must_still_have_its_targets(project):
    project.write("mid/kustomization.yaml", "resources: [../base]\npatches: [{path: patch.yaml}]")
    project.write("mid/patch.yaml", REMOTE_PATCH)
    rendered = build(project, "", f"[../mid, '{URL}']")
    assert "no resource matches" in rendered.reason
    assert rendered.skips[0].cause == "render-failed"


def test_a_build_that_fails_without_a_remote_component_is_put_down_to_it(project):
    patch = "{target: {kind: Deployment}, patch: '- {op: remove, path: /spec/added}'}"
    rendered = build(project, f"components: ['{URL}']\npatches: [{patch}]", "[../base]")
    assert "without it, `kustomize build` failed" in rendered.reason
    assert gaps(rendered) == [("outside-project", "prod/kustomization.yaml:2", False)]


@pytest.mark.parametrize("sibling", ["resources: [gone.yaml]", "patches: [{patch: 'a: b'}]"])
@pytest.mark.parametrize(("text", "role"), [("", "object"), ("namespace: shop", "base")])
def test_a_base_is_judged_in_full_if_the_unbuilt_overlay_only_lists_it(project, sibling, text, role):
    project.write("broken/kustomization.yaml", sibling)
    rendered = build(project, text, "[../broken, ../base]")
    assert [item.role for item in rendered.resources if item.kind == "Deployment"] == [role]
    assert len(gaps(rendered)) == 1


@pytest.mark.parametrize(
    ("text", "may_cure"),
    [
        ("configMapGenerator: [{name: far, behavior: merge, literals: [a=b]}]", False),
        ("secretGenerator: [{name: far, behavior: replace, literals: [a=b]}]", False),
        ("generators: [generator.yaml]", False),
        ("vars: [{name: FAR, objref: {apiVersion: v1, kind: Service, name: far}}]", False),
        ("patchesJson6902: [{target: {kind: Service, name: far}, patch: '[{op: remove, path: /a}]'}]", False),
        (f"replacements: [{FROM_REMOTE % 'StatefulSet'}]", False),
        (f"replacements: [{FROM_REMOTE % 'Deployment'}]", True),
        ("replacements: [{path: replacements.yaml}]", True),
    ],
)
def test_what_names_a_remote_object_does_not_fail_the_build(project, text, may_cure):
    project.write("prod/replacements.yaml", f"- {FROM_REMOTE % 'Deployment'}")
    project.write("prod/generator.yaml", f"{PLUGIN}ConfigMapGenerator\nbehavior: merge\nliterals: [a=b]")
    rendered = build(project, text.replace("'[{op: remove, path: /a}]'", "'- {op: remove, path: /a}'"))
    assert rendered.texts == ["registry.example/app:1"]
    assert gaps(rendered) == [("outside-project", "prod/kustomization.yaml:1", may_cure)]


def test_local_generators_replacements_and_variables_still_apply(project):
    project.write("mid/kustomization.yaml", "configMapGenerator: [{name: far, literals: [image=old]}]")
    text = (
        "configMapGenerator: [{name: far, behavior: merge, literals: ['image=registry.example/app:3']}]\n"
        f"replacements: [{FROM_REMOTE % 'Deployment'}]\n"
        "vars: [{name: APP, objref: {apiVersion: apps/v1, kind: Deployment, name: app}}]\n"
        "commonAnnotations: {owner: $(APP)}"
    )
    rendered = build(project, text, f"[../base, ../mid, '{URL}']")
    assert rendered.texts == ["registry.example/app:3"]
    assert rendered.pods[0].node["metadata"]["annotations"]["owner"].text == "app"
    assert gaps(rendered) == [("outside-project", "prod/kustomization.yaml:1", False)]


@pytest.mark.parametrize(
    ("text", "cause", "may_cure"),
    [
        (f"components: ['{URL}']", "outside-project", True),
        (f"patches: [{{path: '{URL}', target: {{kind: Deployment}}}}]", "outside-project", True),
        (f"patchesStrategicMerge: ['{URL}']", "outside-project", True),
        (f"transformers: ['{URL}']", "outside-project", True),
        (f"openapi: {{path: '{URL}'}}", "outside-project", True),
        (f"configMapGenerator: [{{name: a, files: ['a={URL}']}}]", "outside-project", False),
        ("helmCharts: [{name: web, repo: 'unfetchable://charts'}]", "outside-project", False),
        ("helmCharts: [{name: web}]", "invalid", False),
        ("transformers: ['{apiVersion: a/v1, kind: Mutate, metadata: {name: a}}']", "plugin", True),
        ("generators: ['{apiVersion: a/v1, kind: Make, metadata: {name: a}}']", "plugin", False),
        ("generators: ['{apiVersion: viaduct.ai/v1, kind: ksops, metadata: {name: a}}']", "secret", False),
    ],
)
def test_the_rest_is_judged(project, text, cause, may_cure):
    rendered = build(project, text, "[../base]")
    assert rendered.texts == ["registry.example/app:1"]
    assert gaps(rendered) == [(cause, "prod/kustomization.yaml:2", may_cure)]


def test_a_patch_of_a_decrypted_secret_does_not_fail_the_build(project):
    project.write("prod/sops.yaml", "apiVersion: viaduct.ai/v1\nkind: ksops\nfiles: [secret.enc.yaml]")
    project.write("prod/patch.yaml", "{apiVersion: v1, kind: Secret, metadata: {name: token}}")
    rendered = build(project, "generators: [sops.yaml]\npatches: [{path: patch.yaml}]", "[../base]")
    assert rendered.texts == ["registry.example/app:1"]
    assert gaps(rendered) == [("secret", "prod/sops.yaml:2", False)]


@pytest.mark.parametrize(
    ("text", "cause", "where"),
    [
        ("patches: [{path: gone.yaml}]", "invalid", "prod/kustomization.yaml:2"),
        ("components: [.]", "invalid", "prod/kustomization.yaml:2"),
        ("patchs: [a]", "invalid", "prod/kustomization.yaml:2"),
        ("a: b: c", "invalid", "prod/kustomization.yaml:2"),
        ("patches: [{path: broken.yaml}]", "invalid", "prod/broken.yaml:11"),
        ("components: [../deep/0]", "limit", "deep/49/kustomization.yaml:1"),
    ],
)
def test_a_problem_has_its_cause_and_line(project, text, cause, where):
    project.write("prod/broken.yaml", f"{LOCAL_PATCH}a: b: c\n")
    for level in range(52 if "deep" in text else 0):
        project.write(f"deep/{level}/kustomization.yaml", f"resources: [../{(level + 1) % 52}]")
    rendered = build(project, text)
    assert (cause, where, False) in gaps(rendered)
    assert not [pod for pod in rendered.pods if pod.trail[0].span.path.startswith("prod/")]


def test_an_overlay_of_only_remote_parts_needs_no_kustomize(project, monkeypatch):
    project.write("kustomization.yaml", f"resources: ['{URL}']")
    monkeypatch.setenv("PATH", "")
    assert gaps(Rendered(project)) == [("outside-project", "kustomization.yaml:1", False)]
