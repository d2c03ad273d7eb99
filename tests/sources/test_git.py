"""What git sources resolve to, and which files they have."""

import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from types import SimpleNamespace

import pytest

from podfit.model.source import Pin, source_at
from podfit.sources import archives_bounds, git_process
from podfit.sources.fetcher import SourceError
from podfit.sources.git import GitFetcher
from sources.git_server import git_server
from sources.isolation import empty_home, loopback_network


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    return empty_home(tmp_path / "home", monkeypatch)


@pytest.fixture
def fetcher():
    with closing(GitFetcher(loopback_network())) as fetcher:
        yield fetcher


@pytest.fixture
def server(tmp_path):
    with git_server(tmp_path / "served") as server:
        yield server


@pytest.fixture(scope="module")
def history(tmp_path_factory):
    """Each commit has one file, `name`, which holds the commit's key in `commits`."""
    with git_server(tmp_path_factory.mktemp("served")) as server:
        repository = server.repository("team/app.git")
        names = ("first", "untagged", "annotated", "candidate", "branch", "head", "pull")
        commits = {name: repository.commit({"name": name}) for name in names}
        refs = {"tags/v1.0.0": "first", "tags/both": "first", "tags/v1.3.0-rc.1": "candidate"}
        refs |= {"tags/v1.9": "branch", "heads/both": "branch", "heads/release/next": "branch"}
        refs |= {"heads/7.x": "branch", "heads/main": "head", "pull/1/head": "pull"}
        for ref, name in refs.items():
            repository.git("update-ref", f"refs/{ref}", commits[name])
        repository.git("tag", "--annotate", "--message=Release", "v1.2.0", commits["annotated"])
        yield SimpleNamespace(server=server, url=repository.url, commits=commits)


def head_of(fetcher, repository):
    source = source_at("git", repository.url, "revision")
    return dict(fetcher.files(source, fetcher.resolve(source)))


@pytest.mark.parametrize("speaks_version_2", [True, False])
@pytest.mark.parametrize(
    ("by", "constraint", "name", "version"),
    [
        ("revision", "", "head", ""),
        ("revision", "HEAD", "head", ""),
        ("revision", "release/next", "branch", ""),
        ("revision", "both", "first", "both"),
        ("revision", "refs/heads/both", "branch", ""),
        ("revision", "refs/pull/1/head", "pull", ""),
        ("revision", "refs/tags/v1.2.0^{}", "annotated", ""),
        ("revision", "1.0.*", "first", "v1.0.0"),
        ("revision", "{untagged:.8}", "untagged", ""),
        ("branch", "both", "branch", ""),
        ("tag", "v1.2.0", "annotated", "v1.2.0"),
        ("version", "1.x", "annotated", "v1.2.0"),
        ("version", ">=1.0.0-0", "candidate", "v1.3.0-rc.1"),
        ("version", "7.x", "branch", ""),
        ("commit", "{untagged}", "untagged", ""),
    ],
)
def test_selectors(history, fetcher, speaks_version_2, by, constraint, name, version):
    history.server.speaks_version_2 = speaks_version_2
    source = source_at("git", history.url, by, constraint.replace("{}", "{{}}").format(**history.commits))
    pin = fetcher.resolve(source)
    assert pin == Pin(version, commit=history.commits[name])
    assert dict(fetcher.files(source, pin)) == {"name": name.encode()}


@pytest.mark.parametrize(
    ("by", "constraint", "message"),
    [
        ("branch", "v1.0.0", "has no branch 'v1.0.0'"),
        ("tag", "main", "has no tag 'main'"),
        ("revision", "1.0.0", "has no branch or tag '1.0.0'"),
        ("revision", "--upload-pack=true", "has no branch or tag"),
        ("version", "2.x", r"no tag matches .2.x. \(the newest are v1.3.0-rc.1, v1.2.0"),
        ("commit", "main", "is not a commit"),
        ("commit", "0000000", "no single commit"),
        ("commit", "1" * 40, "has no commit 1111"),
    ],
)
def test_what_is_not_there(history, fetcher, by, constraint, message):
    source = source_at("git", history.url, by, constraint)
    with pytest.raises(SourceError, match=message):
        dict(fetcher.files(source, fetcher.resolve(source)))


def test_a_pin_is_no_option(history, fetcher):
    with pytest.raises(SourceError, match="no full commit"):
        dict(fetcher.files(source_at("git", history.url), Pin(commit="--all")))


def test_an_empty_repository(server, fetcher):
    with pytest.raises(SourceError, match="no default branch"):
        head_of(fetcher, server.repository("empty"))


@pytest.mark.parametrize("speaks_version_2", [True, False])
def test_a_pin_outlasts_a_moved_tag(server, fetcher, speaks_version_2):
    server.speaks_version_2 = speaks_version_2
    repository = server.repository("app")
    locked = Pin("v1", commit=repository.commit({"a": "old"}, tag="v1"))
    repository.commit({"a": "new"}, tag="v1")
    assert dict(fetcher.files(source_at("git", repository.url, "tag", "v1"), locked)) == {"a": b"old"}


def test_a_server_of_plain_files_has_no_shallow_fetch(server, fetcher):
    repository = server.repository("app")
    repository.commit({"a": "text"})
    repository.git("update-server-info")

    def plain_file(request):
        file = repository.folder / ".git" / request.path.removeprefix("/app/").partition("?")[0]
        return (200, {}, file.read_bytes()) if file.is_file() else (404, {}, b"")

    server.fault = plain_file
    assert head_of(fetcher, repository) == {"a": b"text"}


def test_a_repository_with_sha_256(server, fetcher):
    repository = server.repository("app", "--object-format=sha256")
    repository.commit({"a": "text"})
    assert head_of(fetcher, repository) == {"a": b"text"}


def test_one_shallow_fetch_serves_all_sources_of_a_commit(server, fetcher):
    repository = server.repository("app")
    repository.commit({"a": "text"}, tag="v1.0.0")
    selectors = [("tag", "v1.0.0"), ("branch", "main"), ("version", "1.x")]
    sources = [source_at("git", repository.url, *selector) for selector in selectors]
    with ThreadPoolExecutor() as pool:
        found = list(pool.map(lambda source: dict(fetcher.files(source, fetcher.resolve(source))), sources))
    assert found == [{"a": b"text"}] * 3
    fetches = [request.body for request in server.requests if b"command=fetch" in request.body]
    assert [b"deepen 1" in body for body in fetches] == [True]


def test_links_stay_inside(server, fetcher, home):
    repository = server.repository("app")
    (home / "private").write_text("private")
    for name, target in {"same": "base/ä b\n.yaml", "folder": "base", "out": home / "private"}.items():
        (repository.folder / name).symlink_to(target)
    repository.commit({"base/ä b\n.yaml": "text\n", "empty": ""})
    copies = dict.fromkeys(("base/ä b\n.yaml", "folder/ä b\n.yaml", "same"), b"text\n")
    assert head_of(fetcher, repository) == {**copies, "empty": b""}


def test_an_entry_outside_the_tree_is_refused(server, fetcher):
    repository = server.repository("app")
    tree = repository.git("rev-parse", repository.commit({"a": "text"}) + "^{tree}")
    outer = repository.git("mktree", stdin=f"040000 tree {tree}\t..\n")
    repository.git("update-ref", "HEAD", repository.git("commit-tree", "-m", "Change", outer))
    with pytest.raises(SourceError, match="outside its folder"):
        head_of(fetcher, repository)


def test_no_hook_filter_attribute_or_submodule_takes_effect(server, fetcher, home):
    library, repository = server.repository("library"), server.repository("app")
    files = {
        ".gitattributes": "a filter=mark export-subst eol=crlf\nb export-ignore\n",
        ".gitmodules": f'[submodule "library"]\npath = library\nurl = {library.url}\n',
        "a": "$Format:%H$\n",
        "b": "kept",
    }
    repository.commit(files)
    repository.git("update-index", "--add", "--cacheinfo", f"160000,{library.commit({'c': ''})},library")
    repository.git("commit", "--message=Add a submodule")
    (home / "hooks").mkdir()
    for name in ("reference-transaction", "post-checkout", "smudge"):
        (home / "hooks" / name).write_text(f"#!/bin/sh\ntouch {home}/ran\n")
        (home / "hooks" / name).chmod(0o755)
    (home / ".gitconfig").write_text(
        f'[core]\nhooksPath = {home}/hooks\n[init]\ntemplateDir = {home}\n[filter "mark"]\n'
        f"smudge = {home}/hooks/smudge\n[submodule]\nrecurse = true\n[safe]\nbareRepository = explicit\n"
    )
    # An abbreviated commit makes git write refs, which would run the first hook.
    source = source_at("git", repository.url, "commit", repository.git("rev-parse", "--short", "HEAD"))
    found = dict(fetcher.files(source, fetcher.resolve(source)))
    assert found == {name: text.encode() for name, text in files.items()}
    assert not (home / "ran").exists()
    assert not [request for request in server.requests if "library" in request.path]


def test_the_environment_of_a_hook_does_no_harm(server, fetcher, monkeypatch):
    repository, own = server.repository("app"), server.repository("own")
    repository.commit({"a": "text"})
    own.commit({"b": "text"})
    places = {"GIT_DIR": ".git", "GIT_COMMON_DIR": ".git", "GIT_OBJECT_DIRECTORY": ".git/objects"}
    for name, place in {**places, "GIT_WORK_TREE": ".", "GIT_INDEX_FILE": ".git/index"}.items():
        monkeypatch.setenv(name, str(own.folder / place))
    monkeypatch.chdir(own.folder)
    before = {file: file.read_bytes() for file in own.folder.rglob("*") if file.is_file()}
    assert head_of(fetcher, repository) == {"a": b"text"}
    assert {file: file.read_bytes() for file in own.folder.rglob("*") if file.is_file()} == before


@pytest.mark.parametrize(
    ("module", "limit", "value", "message"),
    [
        (git_process, "MAX_PACK_BYTES", 20_000, "download is larger than"),
        (archives_bounds, "MAX_SOURCE_BYTES", 20_000, "it is larger than"),
        (archives_bounds, "MAX_SOURCE_FILES", 1, "more than 1 files"),
    ],
)
def test_limits(server, fetcher, monkeypatch, module, limit, value, message):
    repository = server.repository("app")
    repository.commit({"a": " ".join(str(number**3) for number in range(10_000)), "b": ""})
    monkeypatch.setattr(module, limit, value)
    with pytest.raises(SourceError, match=message):
        head_of(fetcher, repository)


def test_close_removes_everything_and_starts_no_more(server, fetcher, tmp_path, monkeypatch):
    repository = server.repository("app")
    repository.commit({"a": "text"})
    monkeypatch.setattr(tempfile, "tempdir", tempfile.mkdtemp(dir=tmp_path))
    head_of(fetcher, repository)
    assert list(tmp_path.glob("*/podfit-git-*"))
    fetcher.close()
    monkeypatch.setattr(subprocess, "Popen", None)
    with pytest.raises(SourceError, match="was stopped"):
        head_of(fetcher, repository)
    assert not list(tmp_path.glob("*/podfit-git-*"))
