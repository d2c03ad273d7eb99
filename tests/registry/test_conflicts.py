"""`podfit snapshot update` resolves the merge conflicts that git leaves in the snapshot."""

import subprocess

import pytest

from podfit.images.snapshot import SNAPSHOT_NAME, load_snapshot
from podfit.images.snapshot_format import encode_snapshot
from podfit.model.image import Entry, ImageRecord, Scan
from podfit.model.platform import Platform
from podfit.model.record import replace
from podfit.model.reference import parse_reference
from snapshot.made_up import pod
from support import made_up_digest, require

UPDATE = ("snapshot", "update", "--plain-http", "127.0.0.1")


def index(seed, *architectures):
    entries = (Entry(Platform("linux", name), made_up_digest(seed, name)) for name in architectures)
    return ImageRecord(tuple(entries), digest=made_up_digest(seed))


def scanned(record, position):
    entries = list(record.entries)
    entries[position] = replace(entries[position], scan=Scan())
    return replace(record, entries=tuple(entries))


@pytest.fixture
def merge(project, front):
    """Merge two branches with git. Each argument gives the records of one commit, by REPOSITORY:TAG."""

    def git(*words):
        identity = ("-c", "user.name=test", "-c", "user.email=test@example.invalid")
        return subprocess.run([require("git"), *identity, *words], cwd=project.root, check=False).returncode

    def commit(records):
        if records is not None:
            by_ref = {parse_reference(f"{front.host}/{name}"): record for name, record in records.items()}
            project.write(SNAPSHOT_NAME, encode_snapshot(by_ref))
        git("add", ".")
        git("commit", "-qm", "Change the snapshot")

    def merge(base, ours, theirs, style="merge"):
        project.write("podfit.yaml", "")
        git("init", "-qb", "ours")
        commit(base)
        git("checkout", "-qb", "theirs")
        commit(theirs)
        git("checkout", "-q", "ours")
        commit(ours)
        assert git("-c", f"merge.conflictStyle={style}", "merge", "theirs") == 1

    return merge


def records_of(project):
    return {f"{ref.path}:{ref.tag}": record for ref, record in load_snapshot(project.root).records().items()}


@pytest.mark.parametrize(
    ("style", "attributes"),
    [("merge", ""), ("diff3", ""), ("zdiff3", ""), ("diff3", "*.json conflict-marker-size=12 eol=crlf")],
)
def test_both_sides_are_kept_with_no_request(project, front, merge, style, attributes):
    project.write(".gitattributes", attributes)
    base = {"a:1": index("a", "amd64")}
    ours, theirs = {**base, "b:1": index("b", "amd64")}, {**base, "c:1": index("c", "amd64", "arm64")}
    merge(base, ours, theirs, style)
    run = project.run(*UPDATE)
    assert (run.returncode, run.stdout) == (0, "podfit.lock.json: merge conflict resolved\n")
    assert (records_of(project), front.requests) == (ours | theirs, [])


def test_both_branches_may_have_made_the_file(project, merge):
    ours, theirs = {"b:1": index("b", "amd64")}, {"c:1": index("c", "arm64")}
    merge(None, ours, theirs)
    assert project.run(*UPDATE).returncode == 0
    assert records_of(project) == ours | theirs


def test_scans_from_both_sides_are_kept(project, front, merge):
    record = index("a", "amd64", "arm64")
    merge({"a:1": record}, {"a:1": scanned(record, 0)}, {"a:1": scanned(record, 1)})
    assert project.run(*UPDATE).returncode == 0
    assert (records_of(project), front.requests) == ({"a:1": scanned(scanned(record, 0), 1)}, [])


@pytest.mark.parametrize("style", ["merge", "diff3"])
def test_a_disputed_image_is_resolved_again_and_then_the_missing_ones(project, real, front, merge, style):
    # Our side has the current digest, which must not vouch for its platforms.
    ours = replace(index("ours", "s390x"), digest=real.digest)
    merge(
        {"team/app:1": index("base", "amd64")}, {"team/app:1": ours}, {"team/app:1": index("x", "arm")}, style
    )
    project.write("app.yaml", pod(f"{front.host}/team/app:1", f"{front.host}/public/app:1"))
    assert project.run(*UPDATE).stdout == (
        f"resolved {front.host}/team/app:1  linux/amd64, linux/arm64\n"
        f"added    {front.host}/public/app:1  linux/amd64, linux/arm64\n"
        "podfit.lock.json: merge conflict resolved, 1 added\n"
    )
    records = records_of(project)
    assert records["team/app:1"] == records["public/app:1"]
    assert project.run("check", "--locked").returncode == 0


def test_an_image_does_not_get_the_lines_that_git_took_from_another(project, merge, push):
    digests = {
        name: push(name, platform) for name, platform in (("mix:1", "linux/amd64"), ("mix:2", "linux/arm64"))
    }
    # One side bumps the tag. The other adds an image above it, so git keeps only the bumped tag's lines.
    base = {"mix:1": index("1", "amd64")}
    merge(base, {"mix:2": index("2", "arm64")}, {"a:1": index("a", "amd64"), **base}, "diff3")
    assert project.run(*UPDATE).returncode == 0
    recorded = {name: record.digest for name, record in records_of(project).items()}
    assert recorded == {"a:1": made_up_digest("a"), **digests}


def test_the_file_stays_as_it_is_while_a_disputed_image_fails(project, merge):
    merge(*({"gone:1": index(side, "amd64")} for side in ("base", "ours", "theirs")))
    before = project.read(SNAPSHOT_NAME)
    run = project.run(*UPDATE)
    assert (run.returncode, project.read(SNAPSHOT_NAME)) == (1, before)
    assert "gone:1: the tag" in run.stderr
    assert "the merge conflict stays, since 1 disputed image failed" in run.stdout


def test_damage_in_one_side_is_named_with_its_line(project, merge):
    merge({}, {"b:1": index("b", "amd64")}, {"c:1": index("c", "s390x")})
    damaged = project.read(SNAPSHOT_NAME).replace('"s390x"', "390")
    project.write(SNAPSHOT_NAME, damaged)
    run, line = project.run(*UPDATE), damaged[: damaged.index(": 390")].count("\n") + 1
    assert (run.returncode, project.read(SNAPSHOT_NAME)) == (2, damaged)
    assert run.stderr.startswith(f"podfit: podfit.lock.json:{line}:")


@pytest.mark.parametrize(
    "command",
    [
        "check",
        "explain",
        "impact --add-pool arm=linux/arm64 --target linux/amd64",
        "snapshot show",
        "snapshot verify",
    ],
)
def test_the_other_commands_say_what_to_run(project, merge, command):
    merge({}, {"b:1": index("b", "amd64")}, {"c:1": index("c", "arm64")})
    run = project.run(*command.split())
    assert (run.returncode, run.stderr) == (
        2,
        "podfit: podfit.lock.json:4:1: the file has an unresolved merge conflict; "
        "run `podfit snapshot update` to resolve it\n",
    )
