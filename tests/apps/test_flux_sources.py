"""Which source a Flux object asks for, and what is judged once that source is on the machine."""

import pytest

from podfit.model.source import chart_at, source_at
from support import require

CHART = {
    "Chart.yaml": "{apiVersion: v2, name: web, version: 1.0.0}\n",
    "values.yaml": "name: default\n",
    "prod.yaml": "name: prod\n",
    "templates/pod.yaml": "apiVersion: v1\nkind: Pod\nmetadata:\n  name: {{ .Values.name }}\n"
    "spec: {containers: [{name: main, image: registry.example/web:1}]}\n",
}
GIT_URL, OCI_URL = "https://git.example/team/shop", "oci://registry.example/web"
OWN_URL = "https://git.example/team/ops"
GIT, OCI = source_at("git", GIT_URL, "branch", "master"), source_at("oci", OCI_URL, "tag", "latest")
WEB = chart_at("https://charts.example", "web", ">=1.0 <2")
FROM_REPOSITORY = (
    "chart: {spec: {chart: web, version: '>=1.0 <2', sourceRef: {kind: HelmRepository, name: shop}}}"
)
FROM_OCI = "chartRef: {kind: OCIRepository, name: shop}"
_GROUPS = {"HelmRelease": "helm", "Kustomization": "kustomize", "ArtifactGenerator": "source.extensions"}


@pytest.fixture(autouse=True)
def _programs():
    require("helm")
    require("kustomize")


def flux(kind, spec, name="shop", namespace="flux-system"):
    version = f"{_GROUPS.get(kind, 'source')}.toolkit.fluxcd.io/v2"
    metadata = f"{{name: {name}, namespace: {namespace}}}"
    return f"---\napiVersion: {version}\nkind: {kind}\nmetadata: {metadata}\nspec: {{{spec}}}\n"


def deploys(path, source="shop", kind="GitRepository", name="shop", more=""):
    return flux("Kustomization", f"path: {path}, sourceRef: {{kind: {kind}, name: {source}}}, {more}", name)


def git(url=GIT_URL, name="shop", more=""):
    return flux("GitRepository", f"url: '{url}', {more}", name)


def pod(name):
    containers = "[{name: main, image: registry.example/web:1}]"
    return f"apiVersion: v1\nkind: Pod\nmetadata: {{name: {name}}}\nspec: {{containers: {containers}}}\n"


def below(folder, files):
    return {f"{folder}/{name}": text for name, text in files.items()}


def write(project, files):
    for name, text in files.items():
        project.write(name, text)


def gaps(project):
    return [(gap.cause, gap.source) for app in project.check().summary.apps for gap in app.gaps]


def judged(project):
    assert gaps(project) == []
    return sorted(found.name.rpartition("/")[2] for found in project.pods())


@pytest.mark.parametrize(
    ("ref", "by", "constraint"),
    [
        ("", "branch", "master"),
        ("branch: main", "branch", "main"),
        ("branch: main, tag: v1", "tag", "v1"),
        ("tag: v1, semver: '>=1'", "version", ">=1"),
        ("semver: 1.x, name: refs/pull/4/head", "revision", "refs/pull/4/head"),
        (f"name: refs/heads/a, commit: {'a' * 40}", "commit", "a" * 40),
    ],
)
def test_which_ref_of_a_git_repository_decides(project, ref, by, constraint):
    project.write("flux.yaml", git(more=f"ref: {{{ref}}}") + deploys("apps"))
    assert gaps(project) == [("remote-source", source_at("git", GIT_URL, by, constraint))]


@pytest.mark.parametrize(
    ("spec", "source"),
    [
        ("", OCI),
        ("ref: {tag: 1.10, semverFilter: rc}", source_at("oci", OCI_URL, "tag", "1.10")),
        (
            "ref: {tag: a, semver: 1.x, semverFilter: '-rc.{1}$'}",
            source_at("oci", OCI_URL, "version", "1.x", tag_filter="-rc.{1}$"),
        ),
        ("ref: {semver: 1.x, digest: 'sha256:ab'}", source_at("oci", OCI_URL, "digest", "sha256:ab")),
        ("layerSelector: {mediaType: a/b}", source_at("oci", OCI_URL, "tag", "latest", media_type="a/b")),
    ],
)
def test_which_ref_of_an_oci_repository_decides(project, spec, source):
    project.write(
        "flux.yaml", flux("OCIRepository", f"url: '{OCI_URL}', {spec}") + flux("HelmRelease", FROM_OCI)
    )
    assert gaps(project) == [("remote-source", source)]


@pytest.mark.parametrize(
    ("objects", "source", "files", "name"),
    [
        (
            flux("OCIRepository", f"url: '{OCI_URL}'") + flux("HelmRelease", FROM_OCI),
            OCI,
            below("web", CHART),
            "default",
        ),
        (
            flux("HelmRepository", "type: oci, url: 'oci://registry.example'")
            + flux("HelmRelease", f"{FROM_REPOSITORY}, values: {{name: own}}"),
            chart_at("oci://registry.example", "web", ">=1.0 <2"),
            CHART,
            "own",
        ),
        (
            flux("HelmRepository", "url: 'https://charts.example'")
            + flux(
                "HelmChart",
                "chart: web, valuesFiles: [./prod.yaml], sourceRef: {kind: HelmRepository, name: shop}",
            )
            + flux(
                "HelmRelease",
                "chartRef: {kind: HelmChart, name: shop, namespace: flux-system}",
                namespace="web",
            ),
            chart_at("https://charts.example", "web", ""),
            CHART,
            "prod",
        ),
        (
            git()
            + flux(
                "HelmRelease",
                "chart: {spec: {chart: ./web, valuesFiles: [web/prod.yaml], "
                "sourceRef: {kind: GitRepository, name: shop}}}",
            ),
            GIT,
            below("web", CHART),
            "prod",
        ),
        (
            flux("OCIRepository", f"url: '{OCI_URL}'") + deploys("./", kind="OCIRepository"),
            OCI,
            {"a.yaml": pod("a")},
            "a",
        ),
        (git() + deploys("./"), GIT, {"deep/a.yaml": pod("a"), ".github/b.yaml": pod("b")}, "a"),
        (
            git() + deploys("prod", more="namePrefix: eu-, postBuild: {substitute: {A: a}}"),
            GIT,
            {
                "prod/kustomization.yaml": "resources: [../base]",
                "base/kustomization.yaml": "resources: [a.yaml]",
                "base/a.yaml": pod("'x${A}'"),
            },
            "eu-xa",
        ),
        (
            git(more='ignore: "/apps/b.yaml\\n!kept.yaml"') + deploys("apps"),
            GIT,
            {
                ".sourceignore": "kept.yaml\nc.yaml",
                **{f"apps/{name}.yaml": pod(name) for name in ("kept", "b", "c")},
            },
            "kept",
        ),
    ],
)
def test_a_source_is_asked_for_and_then_judged(project, objects, source, files, name):
    project.write("flux.yaml", objects)
    assert gaps(project) == [("remote-source", source)]
    project.lock_source(source, files)
    assert judged(project) == [name]


def test_a_local_copy_of_an_oci_chart_has_it_at_its_top_whatever_its_tag(project):
    project.write("podfit.yaml", f"sources: {{'{OCI_URL}': vendor/web}}")
    project.write(
        "flux.yaml",
        flux("OCIRepository", f"url: '{OCI_URL}', ref: {{tag: '${{TAG}}'}}")
        + flux("HelmRelease", f"{FROM_OCI}, values: {{name: own}}"),
    )
    write(project, below("vendor/web", CHART))
    assert judged(project) == ["own"]


@pytest.mark.parametrize(
    ("objects", "cause", "advice"),
    [
        (flux("HelmRelease", FROM_OCI), "outside-project", "add the manifest"),
        (
            flux("OCIRepository", f"url: '{OCI_URL}'", namespace="other") + flux("HelmRelease", FROM_OCI),
            "outside-project",
            "in the namespace flux-system",
        ),
        (flux("Bucket", "bucketName: a") + deploys("./", kind="Bucket"), "outside-project", "cannot fetch"),
        (
            flux("HelmRepository", "url: 's3://charts'") + flux("HelmRelease", FROM_REPOSITORY),
            "outside-project",
            "local copy",
        ),
        (
            flux("OCIRepository", "url: 'oci://${HOST}/web'") + flux("HelmRelease", FROM_OCI),
            "variable",
            "`variables`",
        ),
        (git(more="ref: {branch: '${BRANCH}'}") + deploys("apps"), "variable", "`variables`"),
        (flux("HelmRelease", "chartRef: {kind: Bucket, name: shop}"), "invalid", "OCIRepository"),
        (
            git(more="include: [{repository: {name: shop}, fromPath: shop}]") + deploys("shop"),
            "invalid",
            "includes itself",
        ),
    ],
)
def test_what_no_update_can_fetch_asks_for_no_source(project, objects, cause, advice):
    project.write("flux.yaml", objects)
    ((gap,),) = [app.gaps for app in project.check().summary.apps]
    assert (gap.cause, gap.source) == (cause, None)
    assert advice in gap.reason


@pytest.mark.parametrize(
    ("second", "gap"),
    [("https://charts.example/", ("remote-source", WEB)), ("https://b.example", ("invalid", None))],
)
def test_namesakes_are_one_if_they_agree(project, second, gap):
    project.write("a/repository.yaml", flux("HelmRepository", "url: 'https://charts.example', interval: 1h"))
    project.write("b/repository.yaml", flux("HelmRepository", f"url: '{second}'"))
    project.write("release.yaml", flux("HelmRelease", FROM_REPOSITORY))
    assert gaps(project) == [gap]


def test_a_release_that_no_app_deploys_finds_a_source_object_that_one_applies(project):
    project.write("clusters/prod/flux.yaml", deploys("sources", "flux-system"))
    project.write("sources/all.yaml", flux("HelmRepository", "url: 'https://charts.example'"))
    project.write("retired/web.yaml", flux("HelmRelease", FROM_REPOSITORY))
    assert gaps(project) == [("remote-source", WEB)]


def test_a_source_object_is_read_as_another_app_patches_and_fills_it(project):
    patch = "- {op: add, path: /spec/ref, value: {tag: '${TAG}'}}"
    edits = f'patches: [{{target: {{kind: OCIRepository}}, patch: "{patch}"}}]'
    edits += ", postBuild: {substitute: {TAG: v2}}"
    project.write(
        "cluster/all.yaml",
        deploys("sources", "flux-system", name="a", more=edits) + deploys("apps", "flux-system", name="b"),
    )
    project.write("sources/web.yaml", flux("OCIRepository", f"url: '{OCI_URL}'"))
    project.write("apps/web.yaml", flux("HelmRelease", FROM_OCI))
    assert gaps(project) == [("remote-source", source_at("oci", OCI_URL, "tag", "v2"))]


@pytest.mark.parametrize(
    ("objects", "files"),
    [
        (deploys("gone"), {"a.yaml": pod("a")}),
        (
            flux("HelmRelease", "chart: {spec: {chart: gone, sourceRef: {kind: GitRepository, name: shop}}}"),
            CHART,
        ),
    ],
)
def test_a_path_that_a_fetched_source_lacks_is_invalid(project, objects, files):
    project.write("flux.yaml", git() + objects)
    project.lock_source(GIT, files)
    assert gaps(project) == [("invalid", None)]


def test_a_submodule_of_a_fetched_source_is_counted(project):
    project.write("flux.yaml", git() + deploys("apps"))
    project.lock_source(GIT, {".gitmodules": "[submodule]\n path = apps/more\n", "apps/a.yaml": pod("a")})
    assert (gaps(project), len(project.pods())) == ([("outside-project", None)], 1)


def test_a_remote_kustomization_leads_on_within_its_repository_and_back_to_the_project(project):
    project.write("cluster/flux.yaml", git() + git(OWN_URL, "ops") + deploys("entry"))
    # The project has a folder `inner` too, which is not the one that is meant.
    write(project, {"inner/a.yaml": pod("local"), "own/b.yaml": pod("own")})
    entry = deploys("inner", name="inner", more="namePrefix: a-") + deploys(
        "own", "ops", name="back", more="namePrefix: b-"
    )
    project.lock_source(GIT, {"entry/all.yaml": entry, "inner/a.yaml": pod("remote")})
    assert judged(project) == ["a-remote", "b-own", "local"]


def test_a_repository_that_a_source_defines_is_not_the_project_for_sharing_a_path(project):
    project.write("cluster/flux.yaml", git() + deploys("entry"))
    project.write("apps/a.yaml", pod("local"))
    third = "https://git.example/team/third"
    project.lock_source(GIT, {"entry/all.yaml": git(third, "third") + deploys("apps", "third", name="third")})
    assert gaps(project) == [("remote-source", source_at("git", third, "branch", "master"))]


@pytest.mark.parametrize("is_release_remote", [False, True])
def test_a_source_object_may_lie_in_a_remote_repository(project, is_release_remote):
    release = {"apps/web.yaml": flux("HelmRelease", FROM_REPOSITORY)}
    remote = {"sources/all.yaml": flux("HelmRepository", "url: 'https://charts.example'")}
    apps = deploys("apps", "shop" if is_release_remote else "flux-system", name="apps")
    write(project, {"flux.yaml": git() + deploys("sources") + apps, **({} if is_release_remote else release)})
    project.lock_source(GIT, remote | release if is_release_remote else remote)
    assert gaps(project) == [("remote-source", WEB)]


@pytest.mark.parametrize(
    ("sources", "names"),
    [
        (f"'{GIT_URL}.git': .", ["eu-local"]),
        (f"'{OWN_URL}': .", ["eu-stored", "local"]),
        (f"'{GIT_URL}': vendor", ["eu-copy", "local"]),
    ],
)
def test_the_config_says_which_repository_a_url_is(project, sources, names):
    project.write("podfit.yaml", f"exclude: ['vendor/**']\nsources: {{{sources}}}")
    project.write("flux.yaml", git() + deploys("apps", more="namePrefix: eu-"))
    write(project, {"apps/a.yaml": pod("local"), "vendor/apps/a.yaml": pod("copy")})
    project.lock_source(GIT, {"apps/a.yaml": pod("stored")})
    assert judged(project) == names


@pytest.mark.parametrize(
    "maker",
    [
        flux("OCIRepository", f"url: '{OCI_URL}'", "flux-system"),
        flux("FluxInstance", f"sync: {{kind: OCIRepository, url: '{OCI_URL}'}}"),
    ],
)
def test_an_oci_artifact_may_be_this_repository(project, maker):
    project.write("podfit.yaml", f"sources: {{'{OCI_URL}': .}}")
    project.write(
        "flux.yaml", maker + deploys("apps", "flux-system", "OCIRepository", more="namePrefix: eu-")
    )
    project.write("apps/a.yaml", pod("local"))
    assert judged(project) == ["eu-local"]


@pytest.mark.parametrize(
    ("path", "own_files", "names"),
    [
        ("apps/shop", {}, ["base"]),
        ("apps", {"apps/a.yaml": pod("own")}, ["base", "own"]),
        ("prod", {"prod/kustomization.yaml": "{namePrefix: eu-, resources: [../apps/shop]}"}, ["eu-base"]),
    ],
)
def test_a_git_repository_includes_another(project, path, own_files, names):
    include = "include: [{repository: {name: shop}, fromPath: deploy, toPath: apps/shop}]"
    write(project, {"flux.yaml": git() + git(OWN_URL, "ops", include) + deploys(path, "ops"), **own_files})
    assert ("remote-source", GIT) in gaps(project)
    project.lock_source(
        GIT, {"deploy/kustomization.yaml": "resources: [a.yaml]", "deploy/a.yaml": pod("base")}
    )
    assert judged(project) == names


def test_an_artifact_joins_a_remote_chart_with_the_projects_values(project):
    sources = (
        "[{alias: chart, kind: OCIRepository, name: shop}, {alias: repo, kind: GitRepository, name: ops}]"
    )
    merge = "{from: '@repo/v.yaml', to: '@artifact/web/values.yaml', strategy: Merge}"
    copies = f"[{{from: '@chart/**', to: '@artifact/'}}, {merge}]"
    generator = flux("ArtifactGenerator", f"sources: {sources}, artifacts: [{{name: web, copy: {copies}}}]")
    release = flux("HelmRelease", "chartRef: {kind: ExternalArtifact, name: web}")
    write(
        project,
        {
            "flux.yaml": flux("OCIRepository", f"url: '{OCI_URL}'") + generator + release,
            "v.yaml": "name: merged",
        },
    )
    assert gaps(project) == [("remote-source", OCI)]
    project.lock_source(OCI, below("web", CHART))
    assert judged(project) == ["merged"]


def test_a_release_is_known_by_its_own_line_though_a_shared_patch_names_its_chart(project):
    write(
        project,
        {
            "apps/kustomization.yaml": "{resources: [a.yaml, b.yaml], "
            "patches: [{target: {kind: HelmRelease}, path: all.yaml}]}",
            "apps/all.yaml": flux("HelmRelease", FROM_REPOSITORY),
            **{f"apps/{name}.yaml": flux("HelmRelease", "interval: 1h", name) for name in "ab"},
        },
    )
    assert sorted(app.app.span.path for app in project.check().summary.apps) == ["apps/a.yaml", "apps/b.yaml"]
