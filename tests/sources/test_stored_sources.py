"""A source in the store or in a local copy is read like a folder of the project."""

import zipfile

import pytest

from podfit.model.source import MissingSource, chart_at, location_of, source_at, without_secrets
from podfit.render.layout import joined
from support import require

WEB = chart_at("https://charts.example", "web", "1.x")
CHART = {
    "Chart.yaml": "{apiVersion: v2, name: web, version: 1.0.0}\n",
    "values.yaml": "image: registry.example/old:1\n",
    "templates/pod.yaml": """
        apiVersion: v1
        kind: Pod
        metadata: {name: web}
        spec:
          containers:
            - name: main
              image: {{ .Values.image }}
        """,
}
RELEASE = """
    apiVersion: source.toolkit.fluxcd.io/v1
    kind: HelmRepository
    metadata: {name: corp}
    spec: {url: "https://charts.example/"}
    ---
    apiVersion: helm.toolkit.fluxcd.io/v2
    kind: HelmRelease
    metadata: {name: web}
    spec:
      chart:
        spec: {chart: web, version: 1.x, sourceRef: {kind: HelmRepository, name: corp}}
    """


def gaps(project):
    return [(gap.cause, gap.source) for app in project.check().summary.apps for gap in app.gaps]


def test_a_release_is_judged_once_its_chart_is_locked_and_stored(project):
    require("helm")
    project.write("release.yaml", RELEASE)
    assert gaps(project) == [("remote-source", WEB)]
    locked = project.lock_source(WEB, CHART)
    assert (gaps(project), len(project.pods())) == ([], 1)
    project.checker().project.files.sources.store.location(locked.content).unlink()
    assert gaps(project) == [("not-fetched", WEB)]


def test_an_open_project_notices_a_new_lock(project):
    files = project.checker().project.files
    with pytest.raises(MissingSource):
        files.sources.folder(WEB)
    project.lock_source(WEB, CHART)
    files.refresh()
    assert files.entries(files.sources.folder(WEB)) == ["Chart.yaml", "templates", "values.yaml"]


def test_a_changed_file_in_the_store_is_refused(project):
    locked = project.lock_source(WEB, CHART)
    files = project.checker().project.files
    location = files.sources.store.location(locked.content)
    with zipfile.ZipFile(location) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(location, "w") as archive:
        for name, data in members.items():
            archive.writestr(name, data.replace(b"old:1", b"new:1"))
    assert not files.sources.store.is_intact(locked)
    with pytest.raises(OSError, match="differs from its digest"):
        files.read_bytes(f"{files.sources.folder(WEB)}/values.yaml")


def test_a_changed_digest_in_the_lock_is_refused(project):
    locked = project.lock_source(WEB, CHART)
    text = project.read("podfit.sources.json").replace(locked.pin.digest, "sha256:" + "0" * 64)
    project.write("podfit.sources.json", text)
    with pytest.raises(MissingSource, match="differs from its digest"):
        project.checker().project.files.sources.folder(WEB)


def test_no_path_leaves_a_source(project):
    project.lock_source(WEB, CHART)
    folder = project.checker().project.files.sources.folder(WEB)
    assert joined(f"{folder}/templates", "../values.yaml") == f"{folder}/values.yaml"
    assert joined(folder, "../../podfit.yaml") is None


@pytest.mark.parametrize("folder", ["vendor", "../checkout/charts"])
def test_a_local_copy_may_be_excluded_or_outside_the_project(project, folder):
    require("helm")
    project.write("podfit.yaml", f"exclude: ['vendor/**']\nsources: {{'https://charts.example': {folder}}}\n")
    project.write("release.yaml", RELEASE)
    for name, text in CHART.items():
        project.write(f"{folder}/web/{name}", text)
    assert (gaps(project), len(project.pods())) == ([], 1)


def test_a_link_out_of_a_local_copy_is_not_read(project):
    project.write("podfit.yaml", "sources: {'https://charts.example/web': ../web}\n")
    project.write("../web/Chart.yaml", CHART["Chart.yaml"])
    (project.root / "../web/values.yaml").symlink_to(project.write("../private.yaml", "key: secret\n"))
    files = project.checker().project.files
    folder = files.sources.folder(WEB)
    assert (files.text(f"{folder}/Chart.yaml"), files.text(f"{folder}/values.yaml")) == (
        CHART["Chart.yaml"],
        "",
    )


@pytest.mark.parametrize(
    ("written", "kept"),
    [
        ("https://user:p@ss@charts.example/stable/", "https://charts.example/stable"),
        ("https://user:a/b@charts.example/stable", "https://charts.example/stable"),
        ("oci://registry.example:5000/web@sha256:1", "oci://registry.example:5000/web@sha256:1"),
        ("https://token@git.example/ops.git", "https://git.example/ops.git"),
        ("ssh://git:secret@git.example:2222/ops.git", "ssh://git@git.example:2222/ops.git"),
        ("git@git.example:team/ops.git", "git@git.example:team/ops.git"),
        ("https://files.example/a.yaml?private_token=x&ref=main", "https://files.example/a.yaml?ref=main"),
    ],
)
def test_a_source_holds_no_secret(written, kept):
    assert source_at("git", written).url == without_secrets(kept) == kept


@pytest.mark.parametrize(
    "url",
    [
        "https://Git.example:443/team/ops.git/",
        "git@git.example:team/ops",
        "ssh://git@git.example:2222/team/ops.git",
        "git.example/team/ops",
    ],
)
def test_the_forms_of_one_repository_have_one_location(url):
    assert location_of(url) == "git.example/team/ops"
