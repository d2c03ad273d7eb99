"""Which files of a folder are read."""

import os
import subprocess

import pytest

from podfit.files.discovery import walk
from podfit.files.globs import matches
from podfit.model.observation import Skipped
from support import require

FILES = [
    f"{folder}{name}"
    for folder in ("", "a/", "a/b/", "build/", "a/build/", "x y/")
    for name in ("one.yaml", "keep.yaml", "#é.json")
]


@pytest.mark.parametrize(
    "ignores",
    [
        {".gitignore": "build/\n!build/keep.yaml\n"},
        {".gitignore": "/build/*\n!/build/keep.yaml\n"},
        {".gitignore": "*.yaml\n", "a/.gitignore": "!keep.yaml\n/b/keep.yaml"},
        {".gitignore": "*\n!*/\n!keep.*\n"},
        {".gitignore": "a/**/one.yaml\nx y\n\\#*\n"},
        {".gitignore": "a/**\n!a/b/\n!keep.yaml"},
        {".gitignore": "\ufeffone.yaml  \r\n# keep.yaml\r\n[\r\n!\r\n[z-a]\r\nb\\\r\n"},
        {".gitignore": "on[a-e].yam?\n[^o]eep.yam[l]\nx\\ y/\n"},
        {".gitignore": "**\n!**/\n!/a/**/one.yaml"},
        {".gitignore": "./one.yaml\n"},
        {".gitignore": "*e*e*.y*\n**/a/**/b/**/o*"},
        {".git/info/exclude": "*.yaml", ".gitignore": "!/one.yaml"},
    ],
    ids=ascii,
)
@pytest.mark.parametrize("folder", ["", "a/"])
def test_ignored_files_are_those_that_git_ignores(project, ignores, folder):
    git = [require("git"), "-C", project.root, "-c", f"core.excludesFile={os.devnull}"]
    subprocess.run([*git, "init", "-q", "--template="], check=True)
    for path, text in {**dict.fromkeys(FILES, ""), **ignores}.items():
        project.write(path, text.encode())
    listed = subprocess.check_output([*git, "ls-files", "-oz", "--exclude-standard", f"./{folder}"])
    assert set(walk(project.root / folder, folder, ())) == set(listed.decode().split("\0")[:-1])


def test_an_ignored_folder_is_read_when_it_is_asked_for(project):
    project.write(".git/HEAD", "")
    project.write(".gitignore", "build/")
    project.write("build/a.yaml", "")
    assert list(walk(project.root / "build", "build/", ())) == ["build/a.yaml"]


@pytest.mark.parametrize(
    ("pattern", "path", "expected"),
    [
        ("vendor/**", "vendor/a/b.yaml", True),
        ("vendor/**", "a/vendor/b.yaml", False),
        ("vendor", "a/vendor/b.yaml", True),
        ("./a.yaml", "a.yaml", True),
        ("./a.yaml", "b/a.yaml", False),
        ("*a" * 30 + "b", "a" * 200, False),
        ("*a" * 30 + "b", "a" * 200 + "b", True),
        ("**/a/" * 30 + "b", "a/" * 99 + "c", False),
        ("**/a/" * 30 + "b", "a/" * 99 + "b", True),
    ],
    ids=lambda one: str(one)[:12],
)
def test_globs(pattern, path, expected):
    assert matches([pattern], path) is expected


def test_tool_folders_and_excluded_ones_are_left_out(project):
    for path in ("a.yaml", "node_modules/a.yaml", "env/pyvenv.cfg", "env/a.yaml", "vendor/a.yaml"):
        project.write(path, "")
    assert list(walk(project.root, "", ["vendor/**"])) == ["a.yaml"]


def test_only_gos_vendor_folder_is_left_out(project):
    kept = ["docs/a.yaml", "docs/modules.txt", "vendor/a.yaml"]
    for path in (*kept, "tool/vendor/modules.txt", "tool/vendor/kit/a.yaml"):
        project.write(path, "")
    assert sorted(walk(project.root, "", [])) == kept


@pytest.mark.skipif(os.name != "posix", reason="needs links and named pipes")
def test_links_and_pipes(project):
    project.write("a/real.yaml", "")
    links = {
        "a/up": "..",
        "out": "..",
        "loop.yaml": "loop.yaml",
        "gone.yaml": "x",
        "link.yaml": "a/real.yaml",
    }
    for name, target in links.items():
        (project.root / name).symlink_to(target)
    for name in ("pipe.yaml", ".gitignore"):
        os.mkfifo(project.root / name)
    assert set(walk(project.root, "", ())) == {
        "a/real.yaml",
        "link.yaml",
        Skipped("out", "a link to a folder"),
        *(Skipped(f"{name}.yaml", "not a regular file") for name in ("loop", "gone", "pipe")),
    }
