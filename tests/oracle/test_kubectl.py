"""What an unquoted value is, against the real kubectl, which turns YAML into JSON for the server."""

import json
import random
import re

from podfit.syntax.parse import parse_file
from podfit.syntax.text import TextFile

WORDS = "y n yes no on off true false null t f nil none"
NEAR_NUMBERS = """
    ~ 0 2022 -1 +1 007 089 1_000 1_ _1 1.30 1. .5 -.5 1.2.3 10.0.20348 1e3 1E+3 1.e3 1e e3
    0x1F 0X1f 0x 0xZ 0o17 0o8 0b101 -0b101 0b2 1:30 190:20:30 2024-01-01 2024-01-01T10:00:00Z
    386 64bit 12e45 18446744073709551616 inf nan NaN -.nan Infinity = 1,000
    1234e567 0x_ 0x10000000000000000 ._5 .5_ 1_e3 1e_3 -_1 0_x1 0b-1
"""
SCALARS = [
    *f"{WORDS} {WORDS.upper()} {WORDS.title()} {WORDS.title().swapcase()} {NEAR_NUMBERS}".split(),
    *("'true'", '"2022"', "!!str 2022"),
]
KINDS = {str: "string", bool: "boolean", int: "number", float: "number", type(None): "null"}
POD = """\
apiVersion: v1
kind: Pod
metadata:
  name: {name}
spec:
  containers: [{{name: main, image: "registry.example/app:1"}}]
"""
PLACES = (
    "  nodeSelector:\n    team: {}\n",
    """\
  affinity:
    nodeAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
        nodeSelectorTerms:
          - matchExpressions:
              - key: team
                operator: In
                values:
                  - {}
""",
)


def random_scalars(count):
    generator = random.Random(1)
    texts = ("".join(generator.choices("00119._exob+-", k=generator.randint(2, 6))) for _ in range(count))
    return list(dict.fromkeys(texts))


def test_scalars_have_the_type_that_kubectl_gives_them(kubernetes, project):
    scalars = [*SCALARS, *random_scalars(3000)]
    text = POD.format(name="scalars") + "samples:\n" + "".join(f"- {scalar}\n" for scalar in scalars)
    location = project.write("scalars.yaml", text)
    result = kubernetes.kubectl("create", "--dry-run=client", "--validate=false", "-o=json", "-f", location)
    assert result.returncode == 0, result.stderr
    real = [KINDS[type(value)] for value in json.loads(result.stdout)["samples"]]
    ours = [node.kind for node in parse_file(TextFile("scalars.yaml", text))["samples"].items]
    print(f"{len(scalars)} scalars, {real.count('string')} of them strings")
    assert [row for row in zip(scalars, ours, real, strict=True) if row[1] != row[2]] == []
    assert set(real) == set(KINDS.values())


def test_node_label_reports_just_the_values_that_kubectl_cannot_send(kubernetes, project):
    values = ("y", "No", "on", "true", "tRUE", "2022", "1.30", "0x1F", "1e3", ".inf", "10.0.20348")
    values += ("2024-01-01", "'true'", '"2022"', "!!str 7", "64bit", "[a]", "{a: b}")
    texts = [place.format(value) for place in PLACES for value in values]
    cases = {f"case-{number}": text for number, text in enumerate(texts)}
    for name, text in cases.items():
        project.write(f"{name}.yaml", POD.format(name=name) + text)
    result = kubernetes.kubectl("create", "--dry-run=server", "-o=name", "-f", project.root)
    accepted = set(re.findall(r"^pod/(\S+)", result.stdout, re.MULTILINE))
    reported = {
        finding.span.path.removesuffix(".yaml")
        for finding in project.check().findings
        if (finding.rule, finding.severity) == ("node-label", "error")
    }
    assert reported == cases.keys() - accepted, result.stderr
    assert min(len(accepted), len(reported)) >= 10
