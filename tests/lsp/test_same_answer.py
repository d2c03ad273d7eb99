"""Whatever the server keeps between edits, it answers as a fresh check of the same texts does."""

import random
import shutil

import pytest

from lsp.editing import AMD64, BOTH, DEPLOYMENT, POOLS, RUN, TASK, Editor, with_selector
from podfit.engine.checker import check_selection
from podfit.files.cache import Cache
from podfit.lsp.documents import OpenDocument
from podfit.lsp.projects import OpenDocuments, Projects
from podfit.project.selection import ProjectFinder
from support import REPOSITORY, Workspace, require

INSTALLED = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: pipelines-info}\ndata: {version: %s}\n"
TEXTS = {
    "podfit.yaml": [POOLS, POOLS + "  win: windows/amd64:ltsc2019\n", POOLS + "exclude: [a/]", ""],
    "task.yaml": [TASK, TASK.replace(AMD64, BOTH), TASK.replace("build", "other"), TASK + "["],
    "a/task.yaml": [TASK.replace(AMD64, BOTH), DEPLOYMENT],
    "a/run.yaml": [RUN, RUN.replace("build", "other")],
    "install.yaml": [INSTALLED % "v0.20.0", INSTALLED % "v1.0.0"],
    "b/shop.yaml": [DEPLOYMENT, with_selector("kubernetes.io/arch: x64"), RUN],
    "b/kustomization.yaml": ["resources: [shop.yaml]", "resources: [shop.yaml]\nimages: [{name: a}]", "["],
}


def fresh(root, path):
    selector = ProjectFinder(root)
    selector.add_paths([path])
    return check_selection(selector.selections[0]).findings


@pytest.mark.parametrize("seed", range(2))
def test_after_any_edits_saves_and_deletions(mixed, tmp_path, seed):
    require("kustomize")
    choose, projects, compared = random.Random(seed).choice, Projects(Cache(None)), 0
    buffers = {"run.yaml": RUN, "shop.yaml": DEPLOYMENT}
    for path, texts in TEXTS.items():
        mixed.write(path, texts[0])
    for step in range(60):
        path, action = (
            choose(list(TEXTS)),
            choose(["edit", "edit", "edit", "write", "write", "close", "delete"]),
        )
        if action == "edit":
            buffers[path] = choose(TEXTS[path])
        elif action == "write":
            mixed.write(path, choose(TEXTS[path]))
        elif action == "close":
            buffers.pop(path, None)
        else:
            (mixed.root / path).unlink(missing_ok=True)
        documents = {
            name: OpenDocument(name, mixed.root / name, step, text) for name, text in buffers.items()
        }
        open_documents = OpenDocuments(tuple(documents.values()), (mixed.root,))
        if action in ("write", "delete"):
            projects.refresh(open_documents)
        saved = Workspace(shutil.copytree(mixed.root, tmp_path / str(step)))
        for name, text in buffers.items():
            saved.write(name, text)
        for name, document in documents.items():
            project, _ = projects.find(open_documents, document)
            findings = project.report(name).findings
            assert findings == fresh(saved.root, name), (step, name)
            compared += len(findings)
    assert compared > 20


@pytest.mark.asyncio(loop_scope="module")
async def test_every_rules_fixtures_through_the_server(client):
    fixtures = Workspace(REPOSITORY / "fixtures")
    editor = Editor(client, fixtures)
    paths = sorted(one.relative_to(fixtures.root).as_posix() for one in fixtures.root.glob("*/*.yaml"))
    assert len(paths) > 30
    for path in paths:
        await editor.put(path)
        shown = [
            (one.code, one.range.start.line + 1, one.message.split("\n")[0])
            for one in editor.shown(path)
            # The command line says this in its summary.
            if not (one.code == "not-checked" and path == "not-judged/fails.yaml")
        ]
        assert shown == [(one.rule, one.span.line, one.message) for one in fresh(fixtures.root, path)], path
        editor.close(path)
