"""Where the values of each kind of release are, and how the selector is written there."""

import pytest

from fixes.charts import (
    ARCH,
    METADATA,
    NEW,
    OLD,
    POOLS,
    REPOSITORY,
    application,
    chart,
    deployment,
    lock_chart,
    release,
    write_chart,
)
from podfit.fixes import plan_fix
from support import require

SELECTOR = f"nodeSelector:\n  {ARCH}\n"
IMAGE = f"image: {OLD}\n"


@pytest.fixture(autouse=True)
def remote_chart(bench):
    require("helm")
    bench.write("podfit.yaml", POOLS)
    lock_chart(bench.project, chart())


def changes(bench, *paths, unsafe=False):
    return {path: rewrite.new.text for path, rewrite in bench.fix(*paths, unsafe=unsafe).rewrites.items()}


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (release(), release(SELECTOR)),
        (release() + "  values: {}  # none\n", release(SELECTOR).replace("values:", "values:  # none")),
        (release("a: 1  # one\n"), release(f"a: 1  # one\n{SELECTOR}")),
        (release("nodeSelector:\n"), release(SELECTOR)),
        (release() + "  values: {a: 1}\n", release() + f"  values: {{a: 1, nodeSelector: {{{ARCH}}}}}\n"),
        (release("a: {}\n  # b: 1\n# end\n"), release(f"a: {{}}\n  # b: 1\n{SELECTOR}# end\n")),
        (release("a: &a 1\nb: *a\n"), release(f"a: &a 1\nb: *a\n{SELECTOR}")),
        (application(), application(f"valuesObject:\n  nodeSelector:\n    {ARCH}\n")),
        (
            application("valuesObject:\n  a: 1\n"),
            application(f"valuesObject:\n  a: 1\n  nodeSelector:\n    {ARCH}\n"),
        ),
        (
            application("values: |  # why\n\n  a: 1\nreleaseName: x\n"),
            application(f"values: |  # why\n\n  a: 1\n  nodeSelector:\n    {ARCH}\nreleaseName: x\n"),
        ),
        (
            application("values: |-\n  nodeSelector: {}\n"),
            application(f"values: |-\n  nodeSelector:\n    {ARCH}\n"),
        ),
        (application('values: "a: 1"\n'), application(f'values: "a: 1\\nnodeSelector:\\n  {ARCH}"\n')),
    ],
)
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_inline_values_keep_their_style(bench, before, after, ending):
    assert bench.fixed(before.replace("\n", ending).encode()) == after.replace("\n", ending)


def test_a_mapping_that_an_alias_uses_is_left_alone(bench):
    assert bench.fixed(release("nodeSelector: &all {kubernetes.io/os: linux}\nother: *all\n")) is None
    assert "an alias uses it" in bench.fix().obstacles[0].reason


def test_releases_in_one_file_are_fixed_beside_one_that_is_not_fetched(bench):
    absent = release(name="absent").replace("1.0.0", "2.0.0")
    before = [release(name="a"), absent, release(f"image: {NEW}\n", "b"), release(name="c")]
    after = [release(SELECTOR, "a"), *before[1:3], release(SELECTOR, "c")]
    assert bench.fixed("---\n".join(before)) == "---\n".join(after)
    assert bench.fix().count == 2


def test_a_release_with_unknown_values_is_not_fixed(bench):
    assert bench.fixed(release() + "  valuesFrom: [{kind: Secret, name: hidden}]\n", unsafe=True) is None
    assert "judged only in part" in bench.fix().obstacles[0].reason


def test_a_local_copy_is_never_edited(bench):
    bench.write("podfit.yaml", POOLS + "sources: {https://charts.example/web: vendor/web}\n")
    beta = f"image: {OLD}\nnodeSelector: {{kubernetes.io/os: Linux}}\n"
    write_chart(bench.project, "vendor/web", chart(values=beta))
    bench.write("app.yaml", release())
    assert changes(bench, unsafe=True) == {}
    assert "never edits" in bench.fix().obstacles[0].reason


def test_a_wrong_value_for_a_remote_chart_is_corrected(bench):
    wrong = release("nodeSelector:\n  kubernetes.io/arch: x86_64\n")
    assert bench.fixed(wrong, unsafe=True) == release(SELECTOR)


def test_an_overlay_s_patch_is_preferred_to_the_shared_base(bench):
    require("kustomize")
    bench.write("base/app.yaml", f"{release(f'image: {NEW}' + chr(10))}---\n{REPOSITORY}")
    bench.write("base/kustomization.yaml", "resources: [app.yaml]")
    bench.write("one/kustomization.yaml", "resources: [../base]")
    bench.write("two/kustomization.yaml", "resources: [../base]\npatches: [{path: patch.yaml}]\n")
    patch = release().partition("  chart:")[0] + f"  values:\n    {IMAGE}"
    bench.write("two/patch.yaml", patch)
    assert changes(bench) == {"two/patch.yaml": f"{patch}    nodeSelector:\n      {ARCH}\n"}


def with_files(*paths, name="web"):
    listed = ", ".join(f"$own/{path}" for path in paths)
    helm = f"helm: {{valueFiles: [{listed}]}}"
    source = f"{{repoURL: https://charts.example, chart: web, targetRevision: 1.0.0, {helm}}}"
    own = "{repoURL: https://git.example/ops.git, ref: own}"
    return application(name=name).partition("  source:")[0] + f"  sources:\n  - {source}\n  - {own}\n"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (IMAGE, IMAGE + SELECTOR),
        ("", SELECTOR),
        ("# nothing yet", f"# nothing yet\n{SELECTOR}"),
        ("---\n", f"---\n{SELECTOR}"),
        ("{}\n", f"{{nodeSelector: {{{ARCH}}}}}\n"),
        ("---\na: |\n  text\n...\n", f"---\na: |\n  text\n{SELECTOR}...\n"),
    ],
)
def test_the_last_values_file_gets_it(bench, before, after):
    bench.write("app.yaml", with_files("first.yaml", "last.yaml"))
    bench.write("first.yaml", "a: 1\n")
    bench.write("last.yaml", before)
    assert changes(bench) == {"last.yaml": after}


@pytest.mark.parametrize("unsafe", [False, True])
def test_a_shared_file_is_edited_only_if_that_is_right_for_all(bench, unsafe):
    bench.write("common.yaml", "a: 1\n")
    bench.write("new.yaml", f"image: {NEW}\n")
    bench.write("one.yaml", with_files("common.yaml", name="one"))
    bench.write("two.yaml", with_files("common.yaml", name="two"))
    assert changes(bench, unsafe=unsafe) == {"common.yaml": f"a: 1\n{SELECTOR}"}
    bench.write("two.yaml", with_files("common.yaml", "new.yaml", name="two"))
    assert list(changes(bench, unsafe=unsafe)) == ["one.yaml"]
    assert changes(bench, "common.yaml", unsafe=unsafe) == {}


HELMFILE = """\
repositories: [{name: corp, url: https://charts.example}]
releases:
  - name: web
    chart: corp/web
    version: 1.0.0
"""
ITEM = f"      - nodeSelector:\n          {ARCH}\n"


def test_a_helmfile_s_release_gets_it_inline_or_in_its_file(bench):
    assert bench.fixed(HELMFILE, path="helmfile.yaml") == f"{HELMFILE}    values:\n{ITEM}"
    inline = f"{HELMFILE}    values:\n      - a: 1\n"
    assert bench.fixed(inline, path="helmfile.yaml") == f"{inline}        nodeSelector:\n          {ARCH}\n"
    bench.write("helmfile.yaml", f"{HELMFILE}    values:\n      - web.yaml\n")
    bench.write("web.yaml", IMAGE)
    assert changes(bench) == {"web.yaml": IMAGE + SELECTOR}


def test_an_encrypted_file_is_never_edited(bench):
    text = f"{HELMFILE}    secrets:\n      - secrets.yaml\n"
    bench.write("helmfile.yaml", text)
    bench.write("secrets.yaml", "password: ENC[AES256_GCM,data:eA==,type:str]\nsops: {version: 3.9.0}\n")
    assert changes(bench) == {"helmfile.yaml": f"{text}    values:\n{ITEM}"}


def test_an_entry_of_helm_charts_gets_it_inline_or_in_its_file(bench):
    require("kustomize")
    entry = "namePrefix: shop-\nhelmCharts:\n- {name: web, repo: https://charts.example, version: 1.0.0%s}\n"
    inline = entry % f", valuesInline: {{nodeSelector: {{{ARCH}}}}}"
    assert bench.fixed(entry % "", path="kustomization.yaml") == inline
    bench.write("kustomization.yaml", entry % ", valuesFile: web.yaml")
    bench.write("web.yaml", IMAGE)
    assert changes(bench) == {"web.yaml": IMAGE + SELECTOR}


def test_a_local_chart_gets_it_in_its_defaults_or_in_its_entry_s_file(bench):
    write_chart(bench.project, "web", chart())
    assert changes(bench) == {"web/values.yaml": IMAGE + SELECTOR}
    assert changes(bench, "web/templates/app.yaml") == {}
    bench.write("podfit.yaml", POOLS + "helm: [{chart: web, values: [prod.yaml]}]\n")
    bench.write("prod.yaml", "a: 1\n")
    assert changes(bench) == {"prod.yaml": f"a: 1\n{SELECTOR}"}


def test_a_wrapper_chart_gets_it_under_its_dependency(bench):
    dependency = "dependencies: [{name: web, version: 1.0.0, repository: 'https://charts.example'}]\n"
    bench.write("shop/Chart.yaml", METADATA.replace("web", "shop") + dependency)
    bench.write("shop/values.yaml", "web:\n  a: 1\n")
    assert changes(bench) == {"shop/values.yaml": f"web:\n  a: 1\n  nodeSelector:\n    {ARCH}\n"}


def test_a_remote_base_has_no_automatic_fix(bench):
    require("kustomize")
    bench.write("podfit.yaml", POOLS + "sources: {https://git.example/org/base.git: vendor/base}\n")
    pod = f"apiVersion: v1\nkind: Pod\nmetadata: {{name: web}}\nspec: {{containers: [{{image: {OLD}}}]}}\n"
    write_chart(
        bench.project, "vendor/base", {"kustomization.yaml": "resources: [pod.yaml]", "pod.yaml": pod}
    )
    bench.write("shop/kustomization.yaml", "resources: ['https://git.example/org/base.git?ref=v1']")
    result = bench.project.run("check", "--diff", "--unsafe-fixes")
    assert result.stdout == ""
    assert "No automatic fix for Pod/web in shop: it is written in a source" in result.stderr


def test_an_editor_is_offered_the_key_and_no_buffer_stays(bench):
    lock_chart(bench.project, chart(deployment(selector=".Values.pod.nodeSelector"), f"{IMAGE}pod: {{}}\n"))
    bench.write("app.yaml", release())
    checker = bench.project.checker()
    (finding,) = checker.check(["app.yaml"]).findings
    fix = plan_fix(checker, finding)
    assert (fix.title, fix.path, fix.safe) == (
        f"Add nodeSelector {{{ARCH}}} under pod.nodeSelector",
        "app.yaml",
        True,
    )
    assert not checker.project.files.buffers


def test_a_release_on_standard_input_gets_a_diff(bench):
    result = bench.project.run("check", "--diff", "-", stdin=f"{release()}---\n{REPOSITORY}")
    assert f"+  values:\n+    nodeSelector:\n+      {ARCH}\n" in result.stdout
