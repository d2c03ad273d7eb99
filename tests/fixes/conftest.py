import textwrap

import pytest

from podfit.fixes.planning import fix_project

POOLS = """
pools:
  general: linux/amd64
  graviton: linux/arm64
  win: windows/amd64:ltsc2022
"""
WINDOWS = "windows/amd64:10.0.20348.1"
# All made up.
IMAGES = {
    "registry.example/linux:1": ["linux/amd64", "linux/arm64", "linux/s390x"],
    "registry.example/amd64:1": ["linux/amd64"],
    "registry.example/windows:1": [WINDOWS],
    "registry.example/any:1": ["linux/amd64", "linux/arm64", WINDOWS],
}


class Bench:
    """A project with three pools and the images above."""

    def __init__(self, project):
        self.project = project
        self.write = project.write
        project.write("podfit.yaml", POOLS)
        project.images(IMAGES)

    def fix(self, *paths, unsafe=False):
        return fix_project(self.project.checker(), paths or None, unsafe)

    def fixed(self, text, unsafe=False, path="app.yaml"):
        """The text after fixing; None if it is left alone."""
        self.write(path, text)
        rewrite = self.fix(unsafe=unsafe).rewrites.get(path)
        return rewrite and rewrite.new.text

    def assert_fix(self, marked, unsafe=False, path="app.yaml"):
        """Each line starts with a space, or with the + or - that a diff would give it."""
        lines = textwrap.dedent(marked).removeprefix("\n").splitlines(keepends=True)
        before, after = ("".join(line[1:] for line in lines if line[0] != mark) for mark in "+-")
        if unsafe:
            assert self.fixed(before, path=path) is None
        assert self.fixed(before, unsafe, path) == after

    def assert_left_alone(self, text, rule, path="app.yaml"):
        assert self.fixed(text, unsafe=True, path=path) is None
        assert rule in [finding.rule for finding in self.project.check().findings]


@pytest.fixture
def bench(project):
    return Bench(project)
