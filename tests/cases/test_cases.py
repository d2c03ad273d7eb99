"""Whole projects with their expected findings. Each [[case]] in the TOML files here has a name and:

config    podfit.yaml
yaml      app.yaml, and/or  files = {path = text}
images    {reference = [platform, ...]}: made-up indexes for the snapshot
expect    "SEVERITY RULE" pairs that must be reported
allow     rules that may be reported too; any other error or warning fails the case
count     the exact number of expected findings
mentions  words that the findings must contain
pods      the fewest pods that must be counted (default 1), so that silence cannot come from reading nothing
apps      the apps that must be judged and counted, as [judged, all]
args      more arguments for `podfit check`
skipped   the fewest things that must be counted as not checked

Lines that end in `# <-` are exactly the primary lines of the expected findings.
`<digest REFERENCE PLATFORM>` stands for that entry's digest.
"""

import json
import re
import tomllib
from pathlib import Path

import pytest

from explain.commands import invoke
from support import made_up_digest, require

CASES = [
    pytest.param(case, id=f"{file.stem}: {case['name']}")
    for file in sorted(Path(__file__).parent.glob("*.toml"))
    for case in tomllib.loads(file.read_text(encoding="utf-8"))["case"]
]


def lay_out(case, project):
    """Write the case's files; return the marked places."""
    named = {
        name: case[key] for key, name in (("yaml", "app.yaml"), ("config", "podfit.yaml")) if key in case
    }
    marks = []
    for name, text in {**case.get("files", {}), **named}.items():
        lines = re.sub(r"<digest (\S+) (\S+)>", lambda match: made_up_digest(*match.groups()), text).split(
            "\n"
        )
        marks += [(name, number) for number, line in enumerate(lines, 1) if line.endswith("# <-")]
        project.write(name, "\n".join(line.removesuffix("# <-").rstrip() for line in lines).encode())
        for ending, program in (("Chart.yaml", "helm"), ("kustomization.yaml", "kustomize")):
            if name.endswith(ending):
                require(program)
    if "images" in case:
        project.images(case["images"])
    return marks


@pytest.mark.parametrize("case", CASES)
def test_case(case, project):
    marks = lay_out(case, project)
    (project.root / ".git").mkdir(exist_ok=True)
    report = json.loads(invoke(project, "check", "--format", "json", *case.get("args", ())).stdout)
    findings = [one for one in report["findings"] if one["severity"] != "note"]
    expected = [one for one in findings if f"{one['severity']} {one['rule']}" in case.get("expect", [])]

    assert {f"{one['severity']} {one['rule']}" for one in expected} == set(case.get("expect", [])), findings
    assert [one for one in findings if one not in expected and one["rule"] not in case.get("allow", [])] == []
    assert [word for word in case.get("mentions", []) if word not in json.dumps(findings)] == []
    assert len(expected) == case.get("count", len(expected))
    assert report["summary"]["pods"] >= case.get("pods", 1)
    apps = [report["summary"]["judgedApps"], report["summary"]["apps"]]
    assert apps == case.get("apps", apps)
    assert report["summary"]["skipped"] >= case.get("skipped", 0)
    if marks:
        assert sorted((one["path"], one["line"]) for one in expected) == sorted(marks)
