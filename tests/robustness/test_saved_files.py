"""Files as people save them give the same findings at the right places."""

import json
import os
import subprocess
import sys

import pytest

from podfit.model.errors import InputError
from support import made_up_index

POD = """\
# Café \u2013 déjà vu
apiVersion: v1
kind: Pod
metadata: {name: app, annotations: {é: à}}
spec:
  containers:
    # podfit: ignore[invalid-image] on purpose
    - {name: old, image: OLD}
    - {name: é, image: registry.example/app:1}
"""
CONFIG = "# Équipe\nkubernetes: 1.30\npools:\n  arm: linux/arm64\n"
INDEX = json.dumps(made_up_index("registry.example/app:1", ["linux/amd64"]), indent="\t")
SAVED_AS = [
    ("utf-8", "\r\n"),
    ("utf-8", "\r"),
    ("utf-8-sig", "\r\n"),
    ("utf-16", "\r\n"),
    ("utf-16-be", "\n"),
    ("cp1252", "\r\n"),
]


def places(report):
    return [(one.rule, one.span.path, one.span.line, one.span.column) for one in report.findings]


@pytest.fixture
def amd64_on_arm(project):
    project.write("podfit.yaml", CONFIG)
    project.images({"registry.example/app:1": ["linux/amd64"]})
    return project


@pytest.mark.parametrize(("encoding", "line_end"), SAVED_AS)
def test_every_kind_of_file(project, encoding, line_end):
    def save(path, text):
        project.write(path, text.replace("\n", line_end).encode(encoding))

    save("podfit.yaml", CONFIG)
    save("index.json", INDEX)
    save(".gitignore", "# é\nignored.yaml\n")
    save("ignored.yaml", POD)
    save("mes déploiements/POD.YML", POD)
    assert project.run("snapshot", "import", "registry.example/app:1=index.json").returncode == 0
    save("podfit.lock.json", project.read("podfit.lock.json"))
    assert places(project.check()) == [("image-platform", "mes déploiements/POD.YML", 9, 24)]
    assert project.checker().project.config.default.kubernetes == (1, 30, 0)


@pytest.mark.parametrize(("encoding", "line_end"), SAVED_AS)
@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("podfit.lock.json", '{\n"version": 1,\n}', "podfit.lock.json:2:13: not valid JSON: "),
        ("podfit.yaml", "# é\npools:\n  a: {platfrom: linux/arm64}", "podfit.yaml:3:7: pools.a: unknown key"),
        (
            "podfit.lock.json",
            '{\n\t"version": 1,\n\t"images": []\n}',
            "podfit.lock.json:3:12: images: expected",
        ),
        (
            "podfit.lock.json",
            "{\n<<<<<<< ours\n}",
            "podfit.lock.json:2:1: the file has an unresolved merge",
        ),
    ],
)
def test_a_fault_in_the_config_or_the_snapshot_keeps_its_place(
    project, encoding, line_end, name, text, message
):
    project.write(name, text.replace("\n", line_end).encode(encoding))
    with pytest.raises(InputError) as raised:
        project.check()
    assert str(raised.value).startswith(message)


def test_a_dump_as_tab_indented_json(amd64_on_arm):
    pod = {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"annotations": {"a": "😀"}, "managedFields": [{"fieldsV1": {'k:{"name":"a"}': {}}}]},
        "spec": {"containers": [{"name": "a", "image": "registry.example/app:1"}]},
        "status": {"containerStatuses": [{"image": "NOT READ"}]},
    }
    text = json.dumps({"apiVersion": "v1", "items": [pod], "kind": "List"}, indent="\t")
    amd64_on_arm.write("dump.json", text.encode())
    line = 1 + text[: text.index("registry")].count("\n")
    assert places(amd64_on_arm.check()) == [("image-platform", "dump.json", line, 16)]


def run(project, *arguments, console="utf-8", stdin=b""):
    return subprocess.run(
        [sys.executable, "-m", "podfit", "check", *arguments],
        cwd=project.root,
        env={**os.environ, "PYTHONIOENCODING": console},
        input=stdin,
        capture_output=True,
    )


def test_standard_input_from_powershell(amd64_on_arm):
    done = run(amd64_on_arm, "-", console="cp1252", stdin=POD.replace("\n", "\r\n").encode("utf-16"))
    assert (done.returncode, done.stderr) == (1, b"")
    assert b"<stdin>:9:24" in done.stdout


@pytest.mark.parametrize("console", ["ascii", "cp1252"])
def test_a_console_that_cannot_show_a_name(amd64_on_arm, console):
    amd64_on_arm.write("日本é😀.yaml", POD)
    text, machine = (run(amd64_on_arm, "--format", one, console=console) for one in ("text", "json"))
    assert (text.returncode, text.stderr) == (1, b"")
    assert b"\\u65e5\\u672c" in text.stdout
    assert json.loads(machine.stdout)["findings"][0]["path"] == "日本é😀.yaml"


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such a name")
@pytest.mark.parametrize("output_format", ["text", "json", "sarif", "github", "gitlab"])
def test_a_file_name_that_is_not_utf8(amd64_on_arm, output_format):
    amd64_on_arm.write(os.fsdecode(b"caf\xe9.yaml"), POD)
    done = run(amd64_on_arm, "--format", output_format)
    assert done.returncode == 1, done.stderr
    assert "caf" in done.stdout.decode()


def test_a_machine_without_the_c_parser(amd64_on_arm):
    amd64_on_arm.write("pod.yaml", POD.replace("\n", "\t\r\n"))
    program = (
        "import sys; sys.modules['_ruamel_yaml'] = sys.modules['_ruamel_yaml_clibz'] = None\n"
        "from podfit.syntax.parsers import CParser; assert CParser is None\n"
        "from podfit.cli.main import main; main()"
    )
    without = subprocess.run(
        [sys.executable, "-c", program, "check"], cwd=amd64_on_arm.root, capture_output=True
    )
    assert (without.stderr, without.stdout) == (b"", run(amd64_on_arm).stdout)
    assert b"pod.yaml:9:24" in without.stdout
