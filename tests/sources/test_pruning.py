"""`--prune` drops what nothing uses, and nothing that may still be used."""

import pytest

SNAPSHOT = "podfit.lock.json"
BOTH = ["old 1.0.0", "web 1.0.0"]


@pytest.fixture
def retired(stage, project):
    """The chart `old` and its image are locked and recorded, but no longer deployed."""
    project.write("podfit.yaml", "sourceStore: vendor/sources\n")
    stage.store = project.root / "vendor/sources"
    for name, image in (("old", "thin"), ("web", "multi")):
        stage.publish(name, "1.0.0", image)
        stage.deploy(name, "1.x")
    stage.run("update")
    (project.root / "old.yaml").unlink()
    return stage


def test_the_lock_the_store_and_the_snapshot_are_pruned(retired, project):
    project.write("vendor/sources/README.md", "Fetched charts.")
    assert "1 pruned, 1 removed from the store" in retired.run("update", "--prune").stdout
    assert (retired.locked(), len(retired.stored())) == (["web 1.0.0"], 2)
    assert "thin" not in project.read(SNAPSHOT)
    assert len(project.pods()) == 1


def test_nothing_is_pruned_while_a_user_may_be_hidden(retired, project, tmp_path):
    assert (
        "only a part"
        in retired.run("update", "--prune", "--image", f"{retired.images}/thin:1", "web.yaml").stderr
    )
    assert "nothing is pruned" in retired.run("update", "--prune", env={"PATH": str(tmp_path)}).stderr
    project.write("other.yaml", "apiVersion: v1\nkind: Pod\nspec: [\n")
    assert "since other.yaml was not read" in retired.run("update", "--prune").stderr
    retired.deploy("other", "1.x")
    assert "a source that failed" in retired.run("update", "--prune", status=1).stderr
    assert (retired.locked(), len(retired.stored())) == (BOTH, 2)
    assert "thin" in project.read(SNAPSHOT)


def test_a_shared_store_keeps_what_another_project_has_locked(retired, project):
    project.write("edge/podfit.yaml", "sourceStore: ../vendor/sources\n")
    retired.deploy("old", "1.0.0", folder="edge")
    retired.run("update", "edge")
    assert "Left out edge/" in retired.run("update", "--prune").stderr
    assert (retired.locked(), retired.locked("edge"), len(retired.stored())) == (BOTH[1:], BOTH[:1], 2)
    retired.empty_store()
    assert (
        "podfit.sources.json: 1 fetched\nedge/podfit.sources.json: 1 fetched" in retired.run("fetch").stdout
    )


@pytest.mark.parametrize("config", ["", "sourceStore: ../shared"])
def test_a_store_outside_the_repository_is_left_alone(stage, project, config):
    project.write("podfit.yaml", config)
    stage.store = project.root / "../shared" if config else stage.store
    stage.publish("web", "1.0.0")
    stage.deploy("web", "1.x")
    stage.run("update")
    (project.root / "web.yaml").unlink()
    stage.run("update", "--prune")
    assert (stage.locked(), len(stage.stored())) == ([], 1)


def test_snapshot_update_fetches_no_source_and_prunes_beside_unlocked_ones(retired, project):
    for name in "abc":
        retired.deploy(name, "1.x")
    requests = len(retired.charts.requests)
    done = retired.run("snapshot", "update", "--prune")
    [note] = done.stderr.splitlines()
    assert "a.yaml and 2 more files" in note
    assert "run `podfit update`" in note
    assert "thin" not in project.read(SNAPSHOT)
    assert "multi" in project.read(SNAPSHOT)
    assert (retired.locked(), len(retired.charts.requests)) == (BOTH, requests)


def test_snapshot_update_keeps_the_images_of_a_locked_chart_that_it_cannot_render(retired, project):
    retired.empty_store()
    assert "run `podfit fetch`" in retired.run("snapshot", "update", "--prune").stderr
    retired.deploy("web", "2.x")
    assert "nothing is pruned" in retired.run("snapshot", "update", "--prune").stderr
    assert "multi" in project.read(SNAPSHOT)
