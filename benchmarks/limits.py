"""CPU time and peak memory of `podfit check` on input made to be costly. POSIX only.

    python benchmarks/limits.py [NAME...]

Each input stands beside a manifest with one error, which must still be reported.
"""

import json
import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

CPU_SECONDS = 60
MEMORY_BYTES = 1 << 30
MIB = 1 << 20

HEAD = "apiVersion: v1\nkind: Pod\nmetadata: {name: a}\n"
WITNESS = HEAD + "spec: {containers: [{name: a, image: UPPER}]}\n"
ARGO = "apiVersion: argoproj.io/v1alpha1\nkind: Workflow\nmetadata: {name: a}\n"
TEKTON = "apiVersion: tekton.dev/v1\nkind: PipelineRun\nmetadata: {name: a}\n"
TASK = "apiVersion: tekton.dev/v1\nkind: Task\nmetadata: {name: a}\nspec: {steps: [{name: a, image: A}]}\n"


def bomb(levels, width=9):
    lines = (f"a{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * width)}]\n" for n in range(levels))
    return "a0: &a0 [x]\n" + "".join(lines)


def workflow(*templates, **spec):
    return ARGO + "spec: " + json.dumps({"entrypoint": "main", "templates": templates, **spec}) + "\n"


def loop(leaf, count=10**9, **spec):
    """Return a workflow that calls `leaf` with each number of a sequence as the parameter p."""
    arguments = {"parameters": [{"name": "p", "value": "{{item}}"}]}
    step = {"name": "s", "template": "leaf", "arguments": arguments, "withSequence": {"count": str(count)}}
    container = {"image": "registry.example/a:{{inputs.parameters.p}}", "command": ["a"]}
    leaf = {"name": "leaf", "inputs": {"parameters": [{"name": "p"}]}, "container": container, **leaf}
    return workflow({"name": "main", "steps": [[step]]}, leaf, **spec)


def doubling(levels=60):
    def template(n):
        value = "{{inputs.parameters.p}}" * 2
        steps = [
            {
                "name": end,
                "template": f"t{n + 1}",
                "arguments": {"parameters": [{"name": "p", "value": value + end}]},
            }
            for end in "ab"
        ]
        inputs = {"parameters": [{"name": "p", "value": "x"}]}
        body = {"steps": [steps]} if n < levels else {"container": {"image": "a", "args": [value]}}
        return {"name": f"t{n}" if n else "main", "inputs": inputs, **body}

    return workflow(*map(template, range(levels + 1)))


def matrix(axes=9, rows=0, step=None, params=()):
    values = [{"name": f"p{n}", "value": list("0123456789")} for n in range(axes)]
    include = [{"name": "r", "params": [{"name": "p0", "value": f"v{n}"}]} for n in range(rows)]
    image = "registry.example/a:" + "".join(f"$(params.p{n})" for n in range(axes))
    spec = {"steps": [{"name": "s", "image": image, **(step or {})}]}
    task = {"name": "t", "matrix": {"params": values, "include": include}, "taskSpec": spec}
    return TEKTON + "spec: " + json.dumps({"params": params, "pipelineSpec": {"tasks": [task]}}) + "\n"


def pod(**spec):
    return HEAD + "spec: " + json.dumps({"containers": [{"name": "a", "image": "a"}], **spec}) + "\n"


def repeated(document, size=30 * MIB):
    return (document + "---\n") * (size // (len(document) + 4))


LONG = {"name": "g", "value": "x" * 500_000}
INPUTS = {
    "large file": lambda: HEAD + "#" * 40 * MIB,
    "nesting": lambda: HEAD + "a: " + "[" * 20 * MIB,
    "nesting, JSON": lambda: '{"apiVersion": "v1", "kind": "Pod", "a": ' + '{"a":' * 5 * MIB,
    "many values": lambda: HEAD + "a: [" + "{}," * 10 * MIB + "]",
    "many documents": lambda: HEAD + "---\n" * 7 * MIB,
    "many broken documents": lambda: repeated(HEAD + "a: [\n"),
    "many pods": lambda: repeated(pod()),
    "JSON stream": lambda: '{"apiVersion": "v1", "kind": "A"}' * 900_000,
    "documents under the limit": lambda: repeated(HEAD + "a: [" + "a," * 900_000 + "]\n"),
    "broken documents under the limit": lambda: repeated(HEAD + "a: [" + "a," * 900_000 + "{{a}}:b\n"),
    "slow parser": lambda: repeated(HEAD + "a: [a':b, " + "a, " * 300_000 + "]\n"),
    "alias bomb": lambda: HEAD + bomb(12),
    "alias bombs": lambda: repeated(HEAD + bomb(5), 10 * MIB),
    "aliased text": lambda: HEAD + f"a: &a {'x' * MIB}\nb: [{'*a,' * 100_000}]",
    "merge bomb": lambda: (
        HEAD
        + "a0: &a0 {a: b}\n"
        + "".join(f"a{n + 1}: &a{n + 1} {{<<: [{f'*a{n},' * 9}]}}\n" for n in range(12))
    ),
    "alias bomb in a patch": lambda: loop({"podSpecPatch": "p: '{{inputs.parameters.p}}'\n" + bomb(5)}),
    "Argo sequence": lambda: loop({}),
    "Argo sequences": lambda: repeated(loop({}), 200_000),
    "Argo doubling": doubling,
    "Argo large template": lambda: loop({"sidecars": [{"name": f"s{n}", "image": "a"} for n in range(2000)]}),
    "Argo long values": lambda: loop(
        {"sidecars": [{"name": "s", "image": "a", "args": ["{{workflow.parameters.g}}."] * 5000}]},
        arguments={"parameters": [LONG]},
    ),
    "Argo long values, looped": lambda: loop(
        {"sidecars": [{"name": "s", "image": "a", "args": ["{{workflow.parameters.g}}."] * 4}]},
        arguments={"parameters": [LONG]},
    ),
    "Argo open tags": lambda: loop({"podSpecPatch": "{{a" * 300_000}, count=1),
    "Tekton matrix": matrix,
    "Tekton matrices": lambda: repeated(matrix(), 200_000),
    "Tekton matrix rows": lambda: matrix(rows=2000),
    "Tekton long values": lambda: matrix(step={"args": ["$(params.g)."] * 5000}, params=[LONG]),
    "Tekton open variables": lambda: matrix(1, step={"script": "$(" * 500_000, "args": ["$(a" * 300_000]}),
    "many faulty definitions": lambda: repeated(TASK, 200_000),
    "blank file": lambda: HEAD + "\n" * 30 * MIB + "[",
    "many containers": lambda: pod(containers=[{"name": f"c{n}", "image": f"A{n}"} for n in range(20_000)]),
    "long names": lambda: pod(
        containers=[{"name": "a", "image": "@a" + "a" * MIB}],
        nodeSelector={"kubernetes.io/" + "o" * 900: "a", "kubernetes.io/os": "l" * MIB},
        volumes=[{"name": "a", "hostPath": {"path": "/a" * MIB, "type": "Socket"}}],
    ),
    "comments after a key": lambda: HEAD + "a:\n  kind:\r\n" + "  # a\r\n" * 60 + "   - b\n",
    "repeated keys": lambda: HEAD + "a: |\n  " + "kind: #" * 100_000,
    "blank lines": lambda: HEAD + "a: [\n" + " \n" * MIB + " " * MIB + "{{ " * MIB,
    "suppressions": lambda: HEAD + "a: b " + "# podfit: ignore[a] " * 20_000,
    "directives": lambda: HEAD + "%YAML 1.2\n" * 200_000 + "a: b",
    "config alias bomb": lambda: {"podfit.yaml": bomb(12)},
    "config wrong values": lambda: {"podfit.yaml": "exclude: [" + "{}," * 900_000 + "]"},
    "snapshot values": lambda: {"podfit.lock.json": "[" + "{}," * 10 * MIB + "{}]"},
    "ignore pattern": lambda: {
        ".gitignore": "*a" * 20 + "b\n" + "**/a/" * 20 + "b",
        "a/" * 60 + "a" * 99: "",
    },
}


def cap():
    resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY_BYTES, MEMORY_BYTES))


def write(name, folder):
    made = INPUTS[name]()
    files = made if isinstance(made, dict) else {"input.yaml": made}
    for path, text in {**files, "witness.yaml": WITNESS}.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(text.encode())


def measure(name):
    """Print one row, and return whether the check ended properly."""
    with tempfile.TemporaryDirectory() as folder:
        # Another process writes the input, or the check would inherit this one's peak memory.
        subprocess.run([sys.executable, __file__, "--write", name, folder], check=True)
        command = [sys.executable, "-m", "podfit", "check", "--no-cache"]
        with tempfile.TemporaryFile() as output:
            child = subprocess.Popen(command, cwd=folder, stdout=output, stderr=output, preexec_fn=cap)
            _, status, usage = os.wait4(child.pid, 0)
            output.seek(0)
            lines = [line[:200].decode(errors="replace").strip() for line in output]
    child.returncode = os.waitstatus_to_exitcode(status)
    expected = "witness.yaml" if child.returncode == 1 else "podfit: podfit."
    is_proper = any(expected in line for line in lines)
    said = next((line for line in lines if "limit" in line or "were " in line), lines[0] if lines else "")
    seconds, megabytes = usage.ru_utime + usage.ru_stime, usage.ru_maxrss // 1024
    print(
        f"{name:34}{seconds:5.1f} s{megabytes:5} MB {'' if is_proper else 'FAILED '}{said[:100]}", flush=True
    )
    return is_proper


if __name__ == "__main__":
    if sys.argv[1:2] == ["--write"]:
        write(sys.argv[2], Path(sys.argv[3]))
    else:
        results = [measure(name) for name in sys.argv[1:] or INPUTS]
        sys.exit(not all(results))
