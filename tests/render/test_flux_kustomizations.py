"""What a Flux Kustomization builds, and with which variables."""

from functools import partial

import pytest

from render.rendering import DEPLOYMENT, Rendered, manifest, place, write_base

pytestmark = pytest.mark.usefixtures("kustomize")

kustomization = partial(manifest, "kustomize.toolkit.fluxcd.io/v1", "Kustomization")
git_repository = partial(manifest, "source.toolkit.fluxcd.io/v1", "GitRepository")

SOPS_VALUE = "'ENC[AES256_GCM,data:AA==,type:str]'"
FROM_BOTH = "substituteFrom: [{kind: ConfigMap, name: vars}, {kind: Secret, name: vars}]"


def data_object(kind, body):
    return f"---\napiVersion: v1\nkind: {kind}\nmetadata: {{name: vars}}\n{body}\n"


def deployment(name, tag="1"):
    return DEPLOYMENT.replace("name: app", f"name: {name}").replace("app:1", f"{name}:{tag}")


def tags(project):
    return sorted(text.partition(":")[2] for text in Rendered(project).texts)


@pytest.mark.parametrize(
    ("post_build", "objects", "expected"),
    [
        ("", "", "${a:=1}-${b:=2}"),
        ("substitute: {}", "", "${a:=1}-${b:=2}"),
        ("substituteStrategy: Always", "", "1-2"),
        ("substitute: {a: x}", "", "x-2"),
        (FROM_BOTH, data_object("ConfigMap", "data: {a: x}"), "x-${b}"),
        (
            FROM_BOTH,
            data_object("ConfigMap", "data: {a: x, b: x}") + data_object("Secret", "data: {b: eQ==}"),
            "x-y",
        ),
        (
            FROM_BOTH,
            data_object("ConfigMap", "data: {a: x}") + data_object("Secret", f"data: {{a: {SOPS_VALUE}}}"),
            "${a}-2",
        ),
        (f"substitute: {{a: inline}}, {FROM_BOTH}", data_object("ConfigMap", "data: {a: x}"), "inline-${b}"),
    ],
)
def test_where_variables_come_from(project, post_build, objects, expected):
    project.write("app/kustomization.yaml", "resources: [app.yaml]")
    project.write("app/app.yaml", deployment("app", "${a:=1}-${b:=2}"))
    project.write("flux.yaml", kustomization(f"path: app\npostBuild: {{{post_build}}}") + objects)
    assert tags(project) == [expected]


def test_generators_of_another_app_give_variables(project):
    project.write("app/app.yaml", deployment("app", "${a}-${b}-${c:=3}"))
    project.write("vars/vars.env", "# comment\nb=2\n")
    generators = "configMapGenerator: [{name: vars, literals: ['a=\"1\"']}]\n"
    project.write("vars/kustomization.yaml", generators + "secretGenerator: [{name: vars, envs: [vars.env]}]")
    project.write("flux.yaml", kustomization(f"path: app\npostBuild: {{{FROM_BOTH}}}"))
    assert tags(project) == ["1-2-3"]


def test_the_config_gives_what_only_the_cluster_knows(project):
    project.write("podfit.yaml", "variables: {env: prod, a: config, b: config}")
    project.write("prod/app.yaml", deployment("app", "${a}-${b:=2}"))
    project.write(
        "flux.yaml", kustomization(f"path: ${{env}}\npostBuild: {{substitute: {{a: x}}, {FROM_BOTH}}}")
    )
    assert tags(project) == ["x-config"]


@pytest.mark.parametrize(("post_build", "cause"), [("substitute: {a: b}", "variable"), (FROM_BOTH, "secret")])
def test_a_path_that_stays_unfilled(project, post_build, cause):
    project.write("flux.yaml", kustomization(f"path: apps\npostBuild: {{{post_build}}}", name="root"))
    project.write("apps/shop.yaml", kustomization("path: ./shop/${env}"))
    (skip,) = Rendered(project).skips
    assert (skip.cause, place(skip)) == (cause, "apps/shop.yaml:5")


def test_a_child_does_not_use_a_default_that_its_parent_could_not_decide(project):
    project.write("flux.yaml", kustomization(f"path: apps\npostBuild: {{{FROM_BOTH}}}", name="root"))
    spec = """
        path: base
        images: [{name: registry.example/app, newTag: "${tag:=2}"}]
        postBuild: {substitute: {a: b}}
        """
    project.write("apps/shop.yaml", kustomization(spec))
    write_base(project)
    assert tags(project) == ["${tag}"]


def test_a_folder_with_no_kustomization(project):
    project.write("flux.yaml", kustomization("{path: apps, namePrefix: eu-}"))
    project.write(".sourceignore", "/apps/old/\n")
    project.write("apps/deep/.sourceignore", "draft*\n!draft-kept.yaml\n")
    for name in ("top", "deep/inner", "deep/draft", "deep/draft-kept", "old/gone", "base/unlisted"):
        project.write(f"apps/{name}.yaml", deployment(name.rpartition("/")[2]))
    write_base(project, "apps/base")
    assert sorted(pod.name for pod in Rendered(project).pods) == [
        "eu-app",
        "eu-draft-kept",
        "eu-inner",
        "eu-top",
    ]


@pytest.mark.parametrize(
    ("url", "is_local"),
    [
        ("ssh://git@git.example/team/ops.git", True),
        ("https://mirror.example/git/ops/", True),
        ("https://git.example/team/shop", False),
        ("https://git.example/other/ops", False),
    ],
)
def test_a_path_of_another_repository_is_remote_though_it_exists_here(project, url, is_local):
    root = kustomization("{path: apps, sourceRef: {kind: GitRepository, name: ops}}", name="root")
    project.write(
        "flux.yaml", f"{root}---\n{git_repository('url: https://git.example/team/ops', name='ops')}"
    )
    child = kustomization("{path: base, namePrefix: eu-, sourceRef: {kind: GitRepository, name: shop}}")
    project.write("apps/shop.yaml", f"{child}---\n{git_repository(f'url: {url}')}")
    write_base(project)
    rendered = Rendered(project)
    assert [pod.name for pod in rendered.pods] == ["eu-app" if is_local else "app"]
    assert [skip.cause for skip in rendered.skips] == ([] if is_local else ["remote-source"])


def test_a_missing_folder_of_this_repository_is_not_remote(project):
    source = "sourceRef: {kind: GitRepository, name: ops}"
    project.write("flux.yaml", kustomization(f"path: apps\n{source}", name="root"))
    project.write("apps/shop.yaml", kustomization(f"path: gone\n{source}"))
    assert [skip.cause for skip in Rendered(project).skips] == ["invalid"]


@pytest.mark.parametrize(("source", "names"), [("flux-system", ["eu-app"]), ("other", [])])
def test_the_root_folder_is_this_repositorys_only_on_evidence(project, source, names):
    project.write("app.yaml", DEPLOYMENT)
    project.write(".sourceignore", "flux.yaml")
    spec = f"{{path: ./, namePrefix: eu-, sourceRef: {{kind: GitRepository, name: {source}}}}}"
    project.write("flux.yaml", kustomization(spec))
    assert [pod.name for pod in Rendered(project).pods] == names


def write_artifact(project, copies, path, name="shop", extra=""):
    sources = "[{alias: repo, kind: GitRepository, name: ops}, {alias: oci, kind: OCIRepository, name: x}]"
    spec = f"sources: {sources}\nartifacts: [{{name: '{name}', copy: [{copies}]}}]\n{extra}"
    generator = manifest("source.extensions.fluxcd.io/v1beta1", "ArtifactGenerator", spec)
    user = kustomization(
        f"{{path: {path}, namePrefix: eu-, sourceRef: {{kind: ExternalArtifact, name: shop}}}}"
    )
    project.write("flux.yaml", f"{user}---\n{generator}")


def copy(source, target="", extra=""):
    return f"{{from: '@{source}', to: '@artifact/{target}', {extra}}},"


def deployed_names(rendered):
    return sorted(pod.name.removeprefix("eu-") for pod in rendered.pods if pod.name.startswith("eu-"))


@pytest.mark.parametrize(
    ("copies", "path", "names"),
    [
        (copy("repo/apps/shop/**"), "./", ["a", "b"]),
        (copy("repo/apps/shop/**", extra="exclude: ['deep/**']"), "./", ["a"]),
        (copy("repo/apps/shop/", "x/"), "x/shop/deep", ["b"]),
        (copy("repo/apps/shop/*.yaml"), "apps/shop", ["a"]),
        (copy("repo/apps/shop/**") + copy("repo/other/c.yaml", "a.yaml"), "./", ["b", "c"]),
        (copy("repo/apps/shop/deep/**") + copy("repo/base/**", "base/"), "./", ["app", "b"]),
    ],
)
def test_an_artifacts_copies(project, copies, path, names):
    for file in ("apps/shop/a", "apps/shop/deep/b", "other/c"):
        project.write(f"{file}.yaml", deployment(file[-1]))
    write_base(project)
    write_artifact(project, copies, path)
    rendered = Rendered(project)
    assert (deployed_names(rendered), rendered.skips) == (names, [])


def test_an_overlay_finds_its_base_where_the_artifact_puts_it(project):
    write_base(project, "shared/shop")
    project.write("envs/prod/kustomization.yaml", "resources: [../base]")
    write_artifact(project, copy("repo/shared/shop/**", "base/") + copy("repo/envs/prod/**", "prod/"), "prod")
    rendered = Rendered(project)
    assert ([pod.name for pod in rendered.pods], rendered.skips) == (["eu-app"], [])


def test_an_artifact_of_a_path_pattern(project):
    write_base(project, "apps/Shop")
    write_artifact(project, copy("repo/apps/{app}/**"), "./", "{app}", "pathPattern: '@repo/apps/{app}'")
    assert deployed_names(Rendered(project)) == ["app"]


@pytest.mark.parametrize(("local", "names"), [("", []), (copy("repo/apps/**"), ["app"])])
def test_an_artifacts_remote_part_is_counted(project, local, names):
    project.write("apps/app.yaml", DEPLOYMENT)
    write_artifact(project, local + copy("oci/apps/**"), "./")
    rendered = Rendered(project)
    assert (deployed_names(rendered), [skip.cause for skip in rendered.skips]) == (names, ["outside-project"])


def test_plain_files_do_not_hide_an_artifacts_remote_part(project):
    project.write("apps/app.yaml", DEPLOYMENT)
    write_artifact(project, copy("repo/apps/**") + copy("oci/apps/**"), "./")
    project.write("flux.yaml", (project.root / "flux.yaml").read_text().replace("namePrefix: eu-, ", ""))
    (unit,) = Rendered(project).plan.applied_units
    assert [skip.cause for skip in unit.load().observations] == ["outside-project"]


def test_a_submodule_that_is_not_checked_out_is_counted(project):
    (project.root / "shared").mkdir()
    project.write("flux.yaml", kustomization("path: shared"))
    assert [skip.cause for skip in Rendered(project).skips] == ["not-read"]


@pytest.mark.parametrize(
    ("resource", "causes"),
    [
        ("{apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease}", ["generator"]),
        ("{apiVersion: v1, kind: Namespace}", []),
    ],
)
def test_a_resource_set_that_deploys_something_is_counted(project, resource, causes):
    project.write(
        "set.yaml", manifest("fluxcd.controlplane.io/v1", "ResourceSet", f"resources: [{resource}]")
    )
    assert [skip.cause for skip in Rendered(project).skips] == causes


def test_the_layout_of_flux_bootstrap_deploys_each_app_once(project):
    source = "sourceRef: {kind: GitRepository, name: flux-system}"
    sync = kustomization(f"path: ./clusters/prod\n{source}", name="flux-system")
    project.write("clusters/prod/flux-system/gotk-sync.yaml", sync)
    patch = "{patch: '- {op: add, path: /spec/postBuild, value: {substitute: {env: prod}}}', target: {}}"
    project.write(
        "clusters/prod/flux-system/kustomization.yaml", f"resources: [gotk-sync.yaml]\npatches: [{patch}]"
    )
    project.write("clusters/prod/apps.yaml", kustomization(f"path: ./apps/${{env}}\n{source}"))
    write_base(project, "apps/prod")
    rendered = Rendered(project)
    apps = [unit.app.name for unit in rendered.plan.units]
    assert (apps, len(rendered.pods), rendered.skips) == (["flux-system", "shop"], 1, [])
