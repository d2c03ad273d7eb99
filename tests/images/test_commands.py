"""From a command line or a script to the programs that surely run."""

import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from podfit.images.command_lines import script_position, steps_of
from podfit.images.downloads import downloads_run
from podfit.images.executables import foreign_programs
from podfit.model.image import Executable, Scan
from support import require

SCAN = Scan(
    foreign=(Executable("/app/tool", "amd64"), Executable("/usr/bin/kubectl", "amd64")),
    search_path=("/usr/bin",),
)


def started(*command):
    position = script_position(command)
    script = "" if position is None else "".join(command[position : position + 1])
    program, _ = foreign_programs(SCAN, command, (), script)
    return program is not None


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("tini -g -- /app/tool", True),
        ("/sbin/tini -p SIGTERM kubectl get", True),
        ("dumb-init --rewrite 15:3 env A=1 gosu app /app/tool", True),
        ("timeout -s KILL 5 /app/tool", True),
        ("tini -- bash -euo pipefail -c /app/tool", True),
        ("sh -c -- /app/tool", True),
        ("tini -- echo /app/tool", False),
        ("tini --version /app/tool", False),
        ("env PATH=/opt kubectl", False),
        ("env -C /opt app/tool", False),
        ("gosu kubectl id", False),
        ("sh /app/tool", False),
        ("sh -nc /app/tool", False),
        ("sh -c true /app/tool", False),
        ("sh -c", False),
        ("python -c kubectl", False),
    ],
)
def test_launchers(line, expected):
    assert started(*line.split()) is expected


def test_args_may_mean_anything_to_the_images_own_entrypoint():
    scan = Scan(foreign=SCAN.foreign, entrypoint=("tini",))
    assert foreign_programs(scan, (), ("sh", "-c", "/app/tool"), "/app/tool")[0] is None


RUNS = [
    "exec /app/tool --verbose",
    "set -e\n# it's first\nA=1 '/app/tool' >log 2>&1",
    "cd /app && ./tool",
    "cd /app || exit\n./tool",
    "T=/app; ${T}/tool",
    "echo a \\\n b &&\n /app/tool",
    'echo "$(echo ")")" | /app/tool',
    "if false; then exit 1; fi\n/app/tool",
    "case a in a) echo;; (b) echo;; esac; /app/tool",
    "f() { echo; }\n/app/tool || exit 1",
    "cat <<-'END'\n\tit's text\n\tEND\n/app/tool",
    "chmod +x /app/tool; sleep 0 && /app/tool",
]
DOES_NOT_RUN = [
    "echo /app/tool",
    "echo ';' /app/tool",
    "echo 'a\n/app/tool'",
    "# /app/tool",
    "echo a # ; /app/tool",
    "cat <<END\n/app/tool\nEND",
    "echo > /app/tool.log",
    "if false; then\n/app/tool\nfi",
    "case a in\nb) /app/tool;;\nesac",
    "while false; do /app/tool; done",
    "[ a = b ] && /app/tool",
    "echo a | grep b && /app/tool",
    "cmp a b && /app/tool; echo",
    "true || /app/tool",
    "true || {\n/app/tool\n}",
    "f() {\n/app/tool\n}",
    "function f {\n/app/tool\n}",
    "if true; then exit 0; fi\n/app/tool",
    "if true; then exec true; fi\n/app/tool",
    "exit 1\n/app/tool",
    "T=/app/tool; true && [ a ] && T=true; $T",
    "cp /bin/true /app/tool; /app/tool",
    "echo 'unclosed; /app/tool",
]


@pytest.mark.parametrize("script", RUNS + DOES_NOT_RUN)
def test_scripts_are_read_as_bash_runs_them(script, tmp_path):
    tool, mark = tmp_path / "tool", tmp_path / "ran"
    tool.write_text(f"#!/bin/sh\ntouch '{mark}'\n")
    tool.chmod(0o755)
    command = [require("bash"), "-c", script.replace("/app", str(tmp_path))]
    subprocess.run(command, cwd=tmp_path, stdin=subprocess.DEVNULL, capture_output=True, check=False)
    assert started("sh", "-c", script) is mark.exists() is (script in RUNS)


@pytest.mark.parametrize(
    "script",
    [
        "/app/tool || true",
        "/app/tool && echo || other",
        "PATH=/opt:$PATH; kubectl",
        ". /etc/profile; kubectl",
        "kubectl() { echo; }; kubectl",
        "cd $DIR; app/tool",
        "apk add kubectl; kubectl",
    ],
)
def test_a_program_that_may_be_replaced_or_may_fail_is_not_sure(script):
    assert not started("sh", "-c", script)


URL = "https://files.example/v1/linux/amd64/tool"
ARCHIVE = "https://files.example/tool-v1.2_Linux_x86_64.tar.gz"


@pytest.mark.parametrize(
    "script",
    [
        f"wget -q {URL} && chmod +x tool && ./tool",
        f"curl -fsSLo /usr/local/bin/tool {URL}\ntool version",
        f"curl {URL} > /tmp/tool || exit 1; cd /tmp; exec ./tool",
        f"curl -LO {URL}; install -m 755 tool /usr/bin/; tool",
        f"wget -P /opt {URL}; export PATH=/opt:$PATH; tool",
        'curl -LO "https://files.example/$(curl -s "https://files.example/v")/linux/amd64/tool"; ./tool',
        "ARCH=amd64; wget -O tool https://files.example/{{version}}/x-linux-${ARCH}; ./tool",
        f"wget -qO- {ARCHIVE} | tar -xz -C /usr/local/bin; tool",
        f"curl -o a.tgz {ARCHIVE}; tar xf a.tgz; mv linux-amd64/tool /bin/tool; tool",
    ],
)
def test_a_download_that_runs(script):
    ((name, download),) = downloads_run(script)
    assert (name, download.os, download.architecture) == ("tool", "linux", "amd64")


@pytest.mark.parametrize(
    "script",
    [
        f"wget {URL}; chmod +x tool; cp tool /out/",
        f"wget -O /out/tool {URL}; tool build",
        f"wget -O /out/tool {URL}; /usr/bin/tool build",
        f"wget {URL}; docker build --platform linux/amd64 .",
        f"wget {URL}; qemu-x86_64 ./tool",
        f"wget {URL}; [ $RUN ] && ./tool",
        f"wget {URL}; ./tool || ./other",
        f"wget {URL}; wget -O tool https://files.example/tool; ./tool",
        f"echo wget {URL}; ./tool",
        f"case $CPU in x86) wget {URL};; esac; ./tool",
        f"uname -m | grep x86 || fail; wget {URL}; ./tool",
        f"curl {ARCHIVE} | tar -xz -C /out; tool; tar -cf a /out",
        f"curl {ARCHIVE} | tar -xz; ./install.sh",
        "GOARCH=amd64 go build -o tool https://files.example/src; ./tool",
        "wget https://files.example/${TARGETARCH:-amd64}/tool; ./tool",
        "A=amd64; if [ $B ]; then A=arm64; fi; wget https://files.example/$A/tool; ./tool",
        "wget https://amd64.example/linux-tools/tool; ./tool",
        "wget https://files.example/amd64-and-arm64/tool; ./tool",
        "wget https://files.example/setup-linux-amd64.sh; ./setup-linux-amd64.sh",
    ],
)
def test_a_download_that_is_in_doubt_or_does_not_run(script):
    assert downloads_run(script) == ()


PIECES = [
    *"'\"`(){};&|<>#\\\n $",
    "$(",
    "<<",
    "&&",
    "||",
    "if ",
    "fi ",
    "function ",
    "cd ",
    "env ",
    "mv ",
    "curl ",
]


@given(st.lists(st.sampled_from([*PIECES, URL, "a="])).map("".join))
def test_any_text_can_be_read(script):
    assert all(step.command.words for step in steps_of(script))
    assert all(name for name, _ in downloads_run(script))
