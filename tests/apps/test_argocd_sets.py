"""The Applications that an ApplicationSet makes."""

import pytest

from apps.argocd_project import URL, application, application_set, cluster_secret, deployed, listed, with_tag
from podfit.apps.argocd import generators
from podfit.model.observation import Skipped
from podfit.render.programs import Programs
from podfit.report.json_report import report_data
from render.rendering import DEPLOYMENT, Rendered, manifest, place, write_chart
from support import require

CLUSTERS = "clusters: {eu: {paths: [eu/]}, us: {paths: [us/]}}"
BY_SERVER = {"server": "{{server}}"}


@pytest.fixture(autouse=True)
def chart(project):
    require("helm")
    write_chart(project)


def made(project, *arguments, **options):
    project.write("set.yaml", application_set(*arguments, **options))
    return deployed(project)


def git(**fields):
    return {"git": {"repoURL": URL, **fields}}


def test_list_elements_and_their_values(project):
    elements = listed({"env": "a", "values": {"tag": "1"}}, {"env": "b", "values": {"tag": "2"}})
    assert made(project, [elements], "web-{{ env }}", with_tag("v{{values.tag}}")) == ["web-a v1", "web-b v2"]


@pytest.mark.parametrize(
    ("template", "tag"),
    [
        ("{{ .image.tag }}", "1.1"),
        ("{{ .big }}", "1.234567e+06"),
        ("{{ print .big }}", "1.234567e+06"),
        ('{{ index .list 1 }}{{ index .image "a-b" }}', "yc"),
        ('{{ .missing.tag | default "none" }}', "none"),
        ('{{ if eq .env "My_Env.x" }}yes{{ end }}', "yes"),
        ("{{ normalize .env }}", "my-env.x"),
        ("{{ .env | slugify }}.{{ .env | slugify 5 }}.{{ slugify 5 false .env }}", "my-env-x.my.my-en"),
    ],
)
def test_go_templates(project, template, tag):
    element = {"env": "My_Env.x", "image": {"tag": 1.1, "a-b": "c"}, "big": 1234567, "list": ["x", "y"]}
    assert made(project, [listed(element)], "web", with_tag(template), goTemplate=True) == [f"web {tag}"]


def test_plain_fields_need_no_run_of_helm_and_keep_their_line(project, monkeypatch):
    project.write("envs/a/config.yaml", "name: a\ntag: v7\n")
    runs, render = [], Programs.render
    monkeypatch.setattr(Programs, "render", lambda *call: runs.append(call[2][0]) or render(*call))
    files = git(files=[{"path": "envs/*/config.yaml"}])
    project.write(
        "set.yaml", application_set([files], "{{ .name }}", with_tag("{{ .tag }}"), goTemplate=True)
    )
    (image,) = Rendered(project).images
    assert "envs/a/config.yaml:2" in map(place, (image, *image.origins))
    assert set(runs) == {"a"}


def test_a_template_that_fails_for_one_element_leaves_the_others_judged(project):
    elements = listed({"env": "a", "tag": "v2"}, {"env": "b"}, {"env": "c", "tag": "v3"})
    options = {"goTemplate": True, "goTemplateOptions": ["missingkey=error"]}
    apps = made(project, [elements], "{{ .env }}", with_tag("{{ .tag | lower }}"), **options)
    assert apps == ["a v2", "b (invalid)", "c v3"]


@pytest.mark.parametrize(
    ("template", "is_go"), [("{{tga}}", False), ("{{ .tag }}", False), ("{{ .tga }}", True)]
)
def test_a_placeholder_that_is_not_filled_never_reaches_helm(project, template, is_go):
    apps = made(project, [listed({"tag": "v2"})], "web", with_tag(template), goTemplate=is_go)
    assert apps == ["web (variable)"]


def test_a_template_that_is_meant_for_the_chart_passes_through(project):
    values = "note: '{{ if $x }}{{ .Release.Name }}{{ end }}'\nimage: {tag: '{{tag}}'}"
    assert made(project, [listed({"tag": "v2"})], "web", {"helm": {"values": values}}) == ["web v2"]


def test_git_directories(project):
    for folder in ("apps/A_1", "apps/b", "apps/.hidden", "apps/old"):
        write_chart(project, folder)
    project.write("apps/README.md", "")
    rules = [{"path": "apps/old", "exclude": True}, {"path": "apps/*"}]
    generator = git(directories=rules, pathParamPrefix="app", values={"top": "{{app.path[0]}}"})
    source = {"path": "{{app.path}}", **with_tag("{{values.top}}")}
    assert made(project, [generator], "{{app.path.basenameNormalized}}", source) == ["a-1 apps", "b apps"]


def test_git_files_of_either_format(project):
    project.write("podfit.yaml", "exclude: [envs/]")
    project.write("envs/a/config.json", '{\n\t"image": {"tag": "v2"}\n}')
    project.write("envs/b/deep/config.yaml", "- image: {tag: v3}\n- image: {tag: v4}")
    project.write("envs/c/config.yaml", "image: [")
    project.write("envs/old/config.yaml", "image: {tag: v0}")
    generator = git(files=[{"path": "envs/*/config.*"}, {"path": "envs/old", "exclude": True}])
    apps = made(project, [generator], "{{path[1]}}", with_tag("{{image.tag}}"))
    assert apps == ["a v2", "b v3", "b v4", "c (invalid)"]


def test_the_new_globbing_keeps_a_star_within_one_folder(project):
    project.write("envs/a/config.yaml", "")
    project.write("envs/a/deep/config.yaml", "")
    setting = "data: {applicationsetcontroller.enable.new.git.file.globbing: 'true'}"
    project.write("argocd.yaml", f"apiVersion: v1\nkind: ConfigMap\n{setting}")
    assert made(project, [git(files=[{"path": "envs/*/config.yaml"}])], "{{path.basename}}") == ["a v1"]


def test_a_git_generator_of_another_repository_is_counted(project):
    generator = git(directories=[{"path": "services/*"}])
    assert made(project, [generator], "{{path}}", {"path": "{{path}}"}) == ["<unknown> (remote-source)"]


def test_a_matrix_fills_its_second_generator_from_the_first(project):
    project.write("envs/a.yaml", "apps: [{name: x, tag: v2}, {name: z}]\ntag: v9")
    project.write("envs/b.yaml", "apps: [{name: w, tag: v3}]")
    inner = {"list": {"elementsYaml": "{{ .apps | toJson }}"}}
    matrix = {"matrix": {"generators": [git(files=[{"path": "envs/*.yaml"}]), inner]}}
    name = '{{ .path.filename | trimSuffix ".yaml" }}-{{ .name }}'
    apps = made(project, [matrix], name, with_tag("{{ .tag }}"), goTemplate=True)
    assert apps == ["a-x v9", "a-z v9", "b-w v3"]


def test_a_merge_inside_a_matrix_with_a_selector(project):
    base = listed({"env": "a", "tag": "v1"}, {"env": "b", "tag": "v1"}, {"env": "c", "tag": "v1"})
    merge = {"mergeKeys": ["env"], "generators": [base, listed({"env": "b", "tag": "v2"}, {"env": "d"})]}
    matrix = {
        "matrix": {"generators": [{"merge": merge}, listed({"app": "web"})]},
        "selector": {"matchExpressions": [{"key": "env", "operator": "NotIn", "values": ["c"]}]},
    }
    assert made(project, [matrix], "{{app}}-{{env}}", with_tag("{{tag}}")) == ["web-a v1", "web-b v2"]


def test_a_generators_template_replaces_values_object_whole(project):
    own = {"spec": {"source": {"path": "", "helm": {"valuesObject": {"other": 1}}}}}
    source = {"helm": {"valuesObject": {"image": {"tag": "v2"}}}}
    entries = [{"list": {"elements": [{"env": "a"}], "template": own}}, listed({"env": "b"})]
    assert made(project, entries, "{{env}}", source) == ["a v1", "b v2"]


def test_a_template_patch(project):
    patch = "{{ if .tag }}\nspec: {source: {helm: {valuesObject: {image: {tag: {{ .tag }} }}}}}\n{{ end }}"
    elements = listed({"env": "a", "tag": "v2"}, {"env": "b"}, {"env": "c", "tag": "["})
    apps = made(project, [elements], "{{ .env }}", goTemplate=True, templatePatch=patch)
    assert apps == ["a v2", "b v1", "c (invalid)"]


def test_with_no_named_cluster_there_is_the_local_one(project):
    assert made(project, [{"clusters": {}}], "{{name}}", destination=BY_SERVER) == ["in-cluster v1"]


def test_with_no_named_cluster_a_selector_is_taken_to_match(project):
    generator = {"clusters": {"selector": {"matchLabels": {"env": "prod"}}}}
    assert made(project, [generator], "web", with_tag("{{metadata.labels.env}}")) == ["web prod"]


def test_cluster_secrets_tell_the_labels(project):
    project.write("podfit.yaml", CLUSTERS)
    project.write("secrets/eu.yaml", cluster_secret("eu", "https://eu.example", {"env": "prod", "tag": "v2"}))
    project.write("secrets/us.yaml", cluster_secret("us", "https://us.example", {"env": "test"}))
    generator = {"clusters": {"selector": {"matchLabels": {"env": "prod"}}}}
    apps = made(project, [generator], "{{name}}", with_tag("{{metadata.labels.tag}}"), BY_SERVER)
    assert apps == ["eu@eu v2"]


def test_each_argo_cd_has_its_own_secret_for_the_local_cluster(project):
    project.write("podfit.yaml", CLUSTERS)
    for name in ("eu", "us"):
        project.write(
            f"{name}/secret.yaml", cluster_secret(name, "https://kubernetes.default.svc", {"a": name})
        )
    project.write(
        "eu/set.yaml", application_set([{"clusters": {}}], "web", with_tag("{{metadata.labels.a}}"))
    )
    assert deployed(project) == ["web@eu (variable)", "web@eu eu"]


@pytest.mark.parametrize(
    "generator",
    [
        {"clusters": {"selector": {"matchLabels": {"env": "prod"}}}},
        {"clusters": {}, "selector": {"matchLabels": {"metadata.labels.env": "prod"}}},
    ],
)
def test_a_cluster_that_may_be_selected_is_partly_judged(project, generator):
    project.write("podfit.yaml", CLUSTERS)
    apps = made(project, [generator], "web", destination=BY_SERVER)
    assert apps == ["web@eu v1 (generator)", "web@us v1 (generator)"]
    assert all(skip.may_cure for skip in Rendered(project).skips)


@pytest.mark.parametrize(
    "template",
    [
        "{{ .metadata.labels.tag }}",
        '{{ index .metadata.labels "tag" | default "v2" }}',
        '{{ dig "metadata" "labels" "tag" "v2" . }}',
        "{{ .server | sha256sum }}",
    ],
)
def test_logic_does_not_hide_what_is_unknown_of_a_cluster(project, template):
    project.write("podfit.yaml", CLUSTERS)
    destination = {"name": "{{ .name }}"}
    apps = made(project, [{"clusters": {}}], "web", with_tag(template), destination, goTemplate=True)
    assert apps == ["web@eu (variable)", "web@us (variable)"]


def test_a_merge_with_an_override_that_may_apply_is_judged_both_ways(project):
    project.write("podfit.yaml", "clusters: {eu: {paths: [eu/]}}")
    override = {"clusters": {"selector": {"matchLabels": {"a": "b"}}, "values": {"tag": "v3"}}}
    merge = {"mergeKeys": ["server"], "generators": [{"clusters": {"values": {"tag": "v2"}}}, override]}
    apps = made(project, [{"merge": merge}], "web", with_tag("{{values.tag}}"), BY_SERVER)
    assert apps == ["web@eu v2 (generator)", "web@eu v3 (generator)"]


def test_the_doubt_reaches_plain_files_and_the_apps_below(project):
    project.write("podfit.yaml", "clusters: {eu: {paths: [eu/], pools: {arm: linux/arm64}}}")
    project.images({"registry.example/app:1": ["linux/amd64"], "registry.example/shop:v1": ["linux/amd64"]})
    project.write("plain/pod.yaml", DEPLOYMENT)
    project.write("plain/app.yaml", application("source: {path: chart}"))

    def severities(selector):
        generator = {"clusters": {"selector": selector}}
        project.write("set.yaml", application_set([generator], "web", {"path": "plain"}, BY_SERVER))
        return [finding["severity"] for finding in report_data(project.check())["findings"]]

    assert severities({}) == ["error", "error"]
    assert severities({"matchLabels": {"env": "prod"}}) == ["warning", "warning"]


def test_an_unknown_name_does_not_reach_helm_through_the_environment(project):
    apps = made(project, [listed({"a": "b"})], "web-{{c}}", with_tag("$ARGOCD_APP_NAME"))
    assert apps == ["web-<unknown> (variable)"]


def test_a_flat_list_of_clusters(project):
    project.write("eu.yaml", cluster_secret("eu", "https://kubernetes.default.svc", {}))
    project.write("us.yaml", cluster_secret("us", "https://us.example", {}))
    template = "{{ range .clusters }}{{ .name }}{{ end }}"
    apps = made(project, [{"clusters": {"flatList": True}}], "web", with_tag(template), goTemplate=True)
    assert apps == ["web euus"]


@pytest.mark.parametrize("kind", ["scmProvider", "pullRequest", "plugin", "clusterDecisionResource"])
def test_a_generator_that_asks_a_service_is_counted(project, kind):
    matrix = {"matrix": {"generators": [listed({"env": "a"}), {kind: {}}]}}
    apps = made(project, [matrix, listed({"env": "b", "sha": "v2"})], "{{env}}", with_tag("{{sha}}"))
    assert apps == ["a (generator)", "b v2"]
    assert not any(unit.app.defaults for unit in Rendered(project).plan.units)


@pytest.mark.parametrize(
    "generator",
    [
        {"lists": {}},
        "list",
        {"list": {"elements": "a"}},
        {"list": {"elements": ["a"]}},
        {"list": {"elementsYaml": "a: b: c"}},
        {"git": {}},
        {"matrix": {"generators": [listed({"a": "1"})]}},
        {"matrix": {"generators": [listed({"a": "1"}), listed({"a": "2"})]}},
        {"merge": {"generators": [listed({"a": "1"}), listed({"a": "1"})]}},
    ],
)
def test_a_malformed_generator_is_counted(project, generator):
    assert made(project, [generator], "web") == ["web (invalid)"]


def test_a_set_without_generators_is_counted_at_its_line(project):
    project.write("set.yaml", manifest("argoproj.io/v1alpha1", "ApplicationSet", "generators: 1"))
    (skip,) = (skip for skip in Rendered(project).observations if isinstance(skip, Skipped))
    assert (skip.cause, place(skip)) == ("invalid", "set.yaml:3")


def test_the_number_of_applications_is_bounded(project):
    side = int(generators.MAX_APPLICATIONS**0.5) + 1
    lists = [listed(*({key: str(number)} for number in range(side))) for key in "ab"]
    assert made(project, [{"matrix": {"generators": lists}}], "web") == ["web (limit)"]
