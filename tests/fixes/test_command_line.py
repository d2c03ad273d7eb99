import json
import os
import stat
import subprocess
import sys

import pytest

from podfit.fixes.output import save
from podfit.model.errors import InputError
from support import require

HEAD = "apiVersion: v1\nkind: Pod\nmetadata: {name: a}\nspec:\n"
CONTAINERS = "  containers: [{name: a, image: registry.example/linux:1}]\n"
BROKEN = HEAD + CONTAINERS
FIXED = HEAD + "  nodeSelector:\n    kubernetes.io/os: linux\n" + CONTAINERS
PENDING = FIXED.replace("os: linux", "os: Linux")


def test_fix_reports_what_remains_and_what_more_could_be_fixed(bench):
    project = bench.project
    location = project.write("a.yaml", BROKEN)
    location.chmod(0o640)
    mode = stat.S_IMODE(location.stat().st_mode)
    project.write("b.yaml", PENDING)
    result = project.run("check", "--fix", "--format", "json")
    assert (result.returncode, result.stderr) == (
        1,
        "Fixed 1 finding in 1 file. --unsafe-fixes would fix 1 more.\n",
    )
    assert [(finding["path"], finding["rule"]) for finding in json.loads(result.stdout)["findings"]] == [
        ("b.yaml", "node-label")
    ]
    assert (project.read("a.yaml"), project.read("b.yaml")) == (FIXED, PENDING)
    assert stat.S_IMODE(location.stat().st_mode) == mode
    result = project.run("check", "--fix", "--unsafe-fixes")
    assert (result.returncode, result.stderr) == (0, "Fixed 1 finding in 1 file.\n")
    assert project.read("b.yaml") == FIXED


def test_only_the_files_that_are_named_are_fixed(bench):
    bench.write("a.yaml", BROKEN)
    bench.write("b.yaml", BROKEN)
    assert list(bench.fix("b.yaml").rewrites) == ["b.yaml"]


def test_a_project_nested_in_another_is_fixed_by_its_own_config(bench):
    bench.write("inner/podfit.yaml", "{pools: {a: linux/amd64}, requireSelector: [kubernetes.io/os]}")
    bench.write("inner/a.yaml", BROKEN)
    bench.write("a.yaml", BROKEN)
    assert bench.project.run("check", "--fix").stderr == "Fixed 2 findings in 2 files.\n"
    assert bench.project.read("inner/a.yaml") == FIXED


@pytest.mark.parametrize("tool", [("git", "apply"), ("patch", "-p1", "--binary", "-i")])
def test_the_diff_changes_nothing_and_can_be_applied(bench, tool):
    forms = {
        "plain.yaml": lambda text: text.encode(),
        "no line end.yaml": lambda text: text.rstrip().encode(),
        "deep/é.yaml": lambda text: ("\ufeff" + text).replace("\n", "\r\n").encode(),
        "old.yaml": lambda text: text.replace("spec:", "spec: # é\u2026").encode("cp1252"),
        "wide.yaml": lambda text: text.encode("utf-16"),
    }
    root = bench.project.root
    for path, form in forms.items():
        bench.write(path, form(BROKEN))
    subprocess.run([require("git"), "init", "-q"], cwd=root, check=True)
    result = bench.project.run("check", "--diff", "--output", "../fixes.patch")
    assert (result.returncode, result.stderr) == (1, "Would fix 5 findings in 5 files.\n")
    assert all((root / path).read_bytes() == form(BROKEN) for path, form in forms.items())
    subprocess.run([require(tool[0]), *tool[1:], "../fixes.patch"], cwd=root, check=True)
    assert {path: (root / path).read_bytes() for path in forms} == {
        path: form(FIXED) for path, form in forms.items()
    }


def test_with_nothing_to_fix_the_diff_is_empty_whatever_is_found(bench):
    bench.write("a.yaml", PENDING)
    result = bench.project.run("check", "--diff")
    assert (result.returncode, result.stdout) == (0, "")
    assert result.stderr == "Would fix 0 findings. --unsafe-fixes would fix 1 more.\n"


def test_standard_input_has_a_diff(bench):
    result = bench.project.run("check", "--diff", "--exit-zero", "-", stdin=BROKEN)
    assert result.returncode == 0
    assert "\n+  nodeSelector:\n+    kubernetes.io/os: linux\n" in result.stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--fix", "-"], "standard input"),
        (["--unsafe-fixes"], "needs --fix or --diff"),
        (["--diff", "--format", "json"], "no --format"),
        (["--diff", "--write-baseline", "b.json"], "--write-baseline"),
        (["--fix", "--baseline", "missing.json"], "no such baseline"),
    ],
)
def test_bad_usage_changes_nothing(bench, arguments, message):
    bench.write("a.yaml", BROKEN)
    result = bench.project.run("check", *arguments)
    assert (result.returncode, result.stdout) == (2, "")
    assert message in result.stderr
    assert bench.project.read("a.yaml") == BROKEN


def test_a_finding_in_the_baseline_is_not_fixed(bench):
    bench.write("old.yaml", BROKEN)
    bench.project.run("check", "--write-baseline", "baseline.json")
    bench.write("new.yaml", BROKEN)
    assert bench.project.run("check", "--fix", "--baseline", "baseline.json").returncode == 0
    assert (bench.project.read("old.yaml"), bench.project.read("new.yaml")) == (BROKEN, FIXED)


def test_no_file_is_written_if_one_changed_meanwhile(bench):
    bench.write("a.yaml", BROKEN)
    bench.write("b.yaml", BROKEN)
    rewrites = {bench.project.root / path: rewrite for path, rewrite in bench.fix().rewrites.items()}
    bench.write("b.yaml", PENDING)
    with pytest.raises(InputError, match="changed while"):
        save(rewrites)
    assert (bench.project.read("a.yaml"), bench.project.read("b.yaml")) == (BROKEN, PENDING)


def test_a_read_only_file_is_not_replaced(bench):
    bench.write("a.yaml", BROKEN).chmod(0o444)
    result = bench.project.run("check", "--fix")
    assert (result.returncode, bench.project.read("a.yaml")) == (2, BROKEN)
    assert "read-only" in result.stderr


@pytest.mark.skipif(sys.platform == "win32" or os.geteuid() != 0, reason="only root can give a file away")
def test_the_owner_is_kept(bench):
    location = bench.write("a.yaml", BROKEN)
    os.chown(location, 1234, 5678)
    assert bench.project.run("check", "--fix").returncode == 0
    assert (bench.project.read("a.yaml"), location.stat().st_uid, location.stat().st_gid) == (
        FIXED,
        1234,
        5678,
    )


# This runs podfit, and does something else right after its second file has been replaced.
AFTER_THE_SECOND_WRITE = """
import os, resource, runpy, signal
replace = os.replace
def replace_and_stop(source, target):
    replace(source, target)
    if str(target).endswith("b.yaml"):
        {}
os.replace = replace_and_stop
runpy.run_module("podfit", run_name="__main__")
"""


@pytest.mark.skipif(sys.platform == "win32", reason="it needs POSIX signals and limits")
@pytest.mark.parametrize(
    ("event", "status"),
    [
        ("signal.raise_signal(signal.SIGINT)", 130),
        ("signal.raise_signal(signal.SIGTERM)", 130),
        ("resource.setrlimit(resource.RLIMIT_FSIZE, (1, 1))", 2),
    ],
)
def test_a_run_that_stops_names_the_files_that_it_changed(bench, event, status):
    names = ["a.yaml", "b.yaml", "c.yaml"]
    for name in names:
        bench.write(name, BROKEN)
    command = [sys.executable, "-c", AFTER_THE_SECOND_WRITE.format(event), "check", "--fix", "--no-cache"]
    result = subprocess.run(command, cwd=bench.project.root, capture_output=True, text=True, check=False)
    assert result.returncode == status
    assert result.stderr.startswith("--fix had changed 2 of 3 files when it stopped:\n  a.yaml\n  b.yaml\n")
    assert [bench.project.read(name) for name in names] == [FIXED, FIXED, BROKEN]
    assert not list(bench.project.root.glob(".*.tmp"))


def test_a_link_is_not_followed(bench, tmp_path):
    (tmp_path / "elsewhere.yaml").write_text(BROKEN)
    (bench.project.root / "a.yaml").symlink_to(tmp_path / "elsewhere.yaml")
    assert bench.project.findings("a.yaml")
    assert not bench.fix("a.yaml").rewrites


def test_the_config_is_not_edited(bench):
    bench.write("podfit.yaml", "podDefaults: [{nodeSelector: {kubernetes.io/os: Linux}}]")
    bench.write("a.yaml", BROKEN)
    assert bench.project.findings() == ["error node-label a.yaml:3"]
    assert not bench.fix(unsafe=True).rewrites
