"""Every rule has a page, a failing fixture and a silent one; and what is generated from them is current."""

import html
import re
import runpy
import shutil

import pytest

from podfit.engine.checker import Checker
from podfit.rules import all_rules
from podfit.verdicts.model import Options
from support import REPOSITORY

FIXTURES = REPOSITORY / "fixtures"


@pytest.fixture
def fixtures(project):
    shutil.copytree(FIXTURES, project.root, dirs_exist_ok=True)
    return project


@pytest.mark.parametrize("rule", all_rules().values(), ids=all_rules())
def test_rule(rule, fixtures):
    # A flag that asks for a rule's findings makes them errors.
    flags = FIXTURES / rule.id / "options.txt"
    names = flags.read_text("utf-8").split() if flags.exists() else ()
    checker = Checker(fixtures.checker().project, Options(**dict.fromkeys(names, True)))
    failing = checker.check([f"{rule.id}/fails.yaml"])
    silent = checker.check([f"{rule.id}/silent.yaml"])

    severity = "error" if names else rule.severity
    assert [(finding.rule, finding.severity) for finding in failing.findings] == [(rule.id, severity)]
    assert silent.findings == ()
    assert (silent.summary.files, silent.summary.skipped, silent.summary.unknown_images) == (1, 0, 0)
    assert rule.summary.endswith(".")
    assert "**Fix:**" in rule.page


def test_every_fixture_belongs_to_a_rule():
    assert {folder.name for folder in FIXTURES.iterdir() if folder.is_dir()} == set(all_rules())


def test_released_rule_ids_stay():
    released = """
        binary-platform colocation controller-limit daemonset-coverage declared-platform deprecated-label
        hostpath-type image-platform index-defect invalid-image invalid-yaml misplaced-field
        missing-node-selector node-label os-field runtime-socket single-platform-digest unknown-image
        unschedulable unused-ignore windows-build
    """
    assert set(released.split()) <= set(all_rules())


def test_generated_files_are_current():
    def words(path, text):
        # The picture's markup changes with rich's release; only what it says is ours.
        shown = "".join(re.findall(r"<text[^>]*>([^<]*)<", text)) if path.endswith(".svg") else text
        return "".join(html.unescape(shown).split()) if path.endswith(".svg") else shown

    for path, text in runpy.run_path(str(REPOSITORY / "scripts/generate.py"))["generated"]():
        stored = (REPOSITORY / path).read_text(encoding="utf-8")
        assert words(path, stored) == words(path, text), f"{path} is stale: run scripts/generate.py"


def test_rule_command(project):
    assert project.run("rule", "windows-build").stdout.endswith(all_rules()["windows-build"].page + "\n")
    assert [line.split()[0] for line in project.run("rule").stdout.splitlines()] == list(all_rules())
    misspelt = project.run("rule", "window-build")
    assert (misspelt.returncode, misspelt.stdout) == (2, "")
    assert 'did you mean "windows-build"' in misspelt.stderr
