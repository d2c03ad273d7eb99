import json
import re

import pytest

from explain.commands import invoke
from explain.manifests import AMD64, ARM64, pod, set_up
from podfit.model.errors import InputError

CONFIG = {"pools": {"general": AMD64}}


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("", "say what changes"),
        ("--remove-pool genral", 'no pool "genral"; did you mean "general"'),
        ("--add-pool arm64", '"arm64" is not a platform'),
        (f"--add-pool general={ARM64}", 'there is a pool "general" already'),
        (f"--add-pool a={ARM64} --add-pool a={AMD64}", 'there is a pool "a" already'),
        (f"--add-pool {ARM64},taints=a:NoSchedule", 'did you mean "taint"'),
        (f"--add-pool {ARM64},taint=a=b", '"a=b" is not a taint'),
        (f"--add-pool {ARM64},label=team", '"team" is not a label'),
        (f"--add-pool {ARM64},label=kubernetes.io/os=linux", "follows from the platform"),
        (f"--add-pool {ARM64},runtime=rkt", "not a container runtime"),
        (f"--add-pool {ARM64},providerTaints=no", "true or false"),
        ("--argo latest", '--argo: "latest" is not a version'),
        ("--argo 3.4", '--argo: Argo "3.4" needs its patch number'),
        ("--tekton=", '--tekton: "" is not a version'),
        ("--argo v3.5.5 --cluster prod", 'no cluster "prod"'),
    ],
)
def test_bad_usage(project, arguments, words):
    set_up(project, CONFIG, pod("a", "amd:1"))
    with pytest.raises(InputError, match=re.escape(words)):
        invoke(project, "impact", *arguments.split())


def test_with_no_pools_the_real_command_says_what_to_do(project):
    set_up(project, None, pod("a", "amd:1"))
    result = project.run("impact", "--add-pool", ARM64)
    assert (result.returncode, result.stdout) == (2, "")
    assert "podfit init" in result.stderr
    assert "--target" in result.stderr


@pytest.mark.parametrize(
    ("output_format", "rules"),
    [
        ("sarif", lambda text: [one["ruleId"] for one in json.loads(text)["runs"][0]["results"]]),
        ("gitlab", lambda text: [one["check_name"] for one in json.loads(text)]),
        ("github", lambda text: re.findall(r"^::error .*?(missing-node-selector|invalid-image)", text, re.M)),
    ],
)
def test_the_formats_for_ci_hold_only_what_is_new(project, output_format, rules):
    set_up(project, CONFIG, pod("a", "amd:1"), pod("old", "UPPER:1"))
    result = invoke(project, "impact", "--add-pool", ARM64, "--format", output_format)
    assert (result.exit_code, rules(result.stdout)) == (1, ["missing-node-selector"])
    assert "1 pod newly broken" in result.stderr


def test_long_lists_are_shortened_unless_asked_for(project):
    set_up(project, CONFIG, *(pod(f"p{number}", "amd:1") for number in range(12)))
    short, long = (invoke(project, "impact", "--add-pool", ARM64, *more).stdout for more in ((), ("-v",)))
    assert (short.count("Pod/p"), long.count("Pod/p")) == (8, 12)
    assert "and 4 more, which --verbose lists" in short


def test_names_cannot_command_a_terminal(project):
    set_up(project, CONFIG, pod("a\x1b[2J", "amd:1"), pod("b\x1b[2J", "$\x1b[2J"))
    text = invoke(project, "impact", "--add-pool", f"c\x1b[2J={ARM64}").stdout
    assert "\x1b" not in text
    assert all(f"{start}\ufffd[2J" in text for start in "abc$")
