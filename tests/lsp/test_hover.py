"""Hover on images and on pods."""

import pytest
from lsprotocol import types

from lsp.editing import AMD64, BOTH, DEPLOYMENT, POOLS, RUN, TASK, documented, with_selector, write_chart
from support import require

pytestmark = pytest.mark.asyncio(loop_scope="module")

WORKFLOW = f"""\
apiVersion: argoproj.io/v1alpha1
kind: Workflow
metadata: {{name: ci}}
spec:
  entrypoint: all
  arguments:
    parameters:
      - {{name: tool, value: "{AMD64}"}}
  templates:
    - name: all
      steps: [[{{name: a, template: compile}}, {{name: b, template: publish}}]]
    - name: compile
      tolerations: [{{operator: Exists}}]
      container: {{image: "{{{{workflow.parameters.tool}}}}", command: [make]}}
    - name: publish
      nodeSelector: {{kubernetes.io/arch: arm64}}
      container: {{image: "{BOTH}", command: [push]}}
"""


def titles(text):
    return [line.strip("*") for line in text.splitlines() if line.startswith("**")]


@pytest.mark.parametrize("word", ["image:", AMD64, "amd64:1"])
async def test_an_image(editor, word):
    await editor.put("shop.yaml", DEPLOYMENT)
    assert (await editor.hover("shop.yaml", word)).split("\n\n") == [
        f"**{AMD64}**",
        "Its index lists, by the snapshot:",
        "- linux/amd64",
        "Fits pool general.",
        "Does not fit pool graviton.",
    ]


@pytest.mark.parametrize(
    ("image", "words"),
    [
        ("registry.example/other:1", "Nothing is known about its platforms. Run podfit update."),
        ("$(IMAGE)", "only known at run time"),
        ("Registry.example/UPPER", "Not a valid image reference"),
        ("mcr.microsoft.com/windows/nanoserver:ltsc2022", "Server 2022"),
        ("alpine:3", "- linux (architecture not known)\n\nMay fit pools general and graviton."),
    ],
)
async def test_an_image_that_the_snapshot_lacks(editor, image, words):
    await editor.put("shop.yaml", DEPLOYMENT.replace(AMD64, image))
    assert words in await editor.hover("shop.yaml", image)


@pytest.mark.parametrize("word", ["nodeSelector", "kubernetes.io/os", "linux", "template", "shop", "kind"])
async def test_a_pod_reads_as_in_the_manual(editor, word):
    await editor.put("shop.yaml", with_selector("kubernetes.io/os: linux"))
    assert (await editor.hover("shop.yaml", word)).replace("**", "") + "\n" == documented("text")


@pytest.mark.parametrize("word", ["apiVersion", "metadata", "containers", "name: main"])
async def test_nothing_elsewhere(editor, word):
    await editor.put("shop.yaml", with_selector("kubernetes.io/os: linux"))
    assert await editor.hover("shop.yaml", word) is None
    assert await editor.hover("shop.yaml", types.Position(500, 500)) is None


async def test_each_document_of_a_file(editor):
    await editor.put("all.yaml", f"{DEPLOYMENT}---\n{DEPLOYMENT.replace('shop', 'cart')}")
    for line, name in ((5, "shop"), (16, "cart")):
        assert titles(await editor.hover("all.yaml", types.Position(line, 4))) == [f"Deployment/{name}"]


async def test_an_image_that_no_pod_has(editor):
    await editor.put(
        "other.yaml", f"apiVersion: example.com/v1\nkind: Other\nspec:\n  image: '{BOTH}' # why\n"
    )
    assert (await editor.hover("other.yaml", "image")).endswith("- linux/amd64\n- linux/arm64")
    assert await editor.hover("other.yaml", "why") is None


async def test_a_script_is_not_the_image_that_it_brings_in(editor):
    await editor.put("podfit.yaml", POOLS + "tekton: {version: v1.0.0}")
    await editor.put("task.yaml", TASK + "      script: make\n")
    assert await editor.hover("task.yaml", "make") is None


async def test_why_a_pod_cannot_land_or_may(editor):
    await editor.put("shop.yaml", with_selector("{kubernetes.io/arch: amd64, team: data}"))
    lines = (await editor.hover("shop.yaml", "nodeSelector")).splitlines()[2:]
    assert lines[0] == "- general (linux/amd64): may land, starts"
    assert lines[1].startswith("  - ") and "team" in lines[1]
    assert lines[2] == "- graviton (linux/arm64): cannot land"
    assert lines[3].startswith("  - ") and "kubernetes.io/arch" in lines[3]


async def test_each_template_of_a_workflow(editor):
    await editor.put("podfit.yaml", POOLS + "argo: {version: v3.5.5}")
    await editor.put("ci.yaml", WORKFLOW)
    compile_, publish = ["Workflow/ci/compile"], ["Workflow/ci/publish"]
    for word, expected in {
        "name: compile": compile_,
        "Exists": compile_,
        "name: publish": publish,
        "nodeSelector": publish,
        "templates:": compile_ + publish,
        "workflow.parameters": [AMD64],
        AMD64: [AMD64],
    }.items():
        assert titles(await editor.hover("ci.yaml", word)) == expected, word
    assert "argoexec:v3.5.5" in await editor.hover("ci.yaml", "nodeSelector")


async def test_a_task_alone_its_run_and_a_missing_one(editor):
    await editor.put("run.yaml", RUN)
    assert 'Task "build" is not in the project' in await editor.hover("run.yaml", "build")
    await editor.put("task.yaml", TASK)
    assert "graviton (linux/arm64): can land, fails" in await editor.hover("run.yaml", "build")
    assert "Judged alone" in await editor.hover("task.yaml", "build")


async def test_several_clusters_and_none(editor):
    await editor.put("shop.yaml", DEPLOYMENT)
    clusters = (f"  {name}: {{paths: ['*'], pools: {{p: linux/amd64}}}}\n" for name in ("east", "west"))
    await editor.put("podfit.yaml", "clusters:\n" + "".join(clusters))
    expected = ["Deployment/shop on cluster east", "Deployment/shop on cluster west"]
    assert titles(await editor.hover("shop.yaml", "template")) == expected
    assert titles(await editor.hover("shop.yaml", AMD64)) == [AMD64]
    await editor.put("podfit.yaml", "")
    assert "No pools are declared" in await editor.hover("shop.yaml", "template")


async def test_a_charts_template_and_values(editor, mixed):
    require("helm")
    write_chart(mixed)
    template = "chart/templates/shop.yaml"
    for path, word in ((template, ".Values"), ("chart/values.yaml", BOTH)):
        await editor.put(path)
        assert titles(await editor.hover(path, word)) == [BOTH]
    assert titles(await editor.hover(template, "template:")) == ["Deployment/shop"]


async def test_users_text_stays_text(editor):
    name = "[a](https://x.example) <b> `c` *d* _e_ f_g\\n# h"
    await editor.put("shop.yaml", DEPLOYMENT.replace("shop", f'"{name}"'))
    assert (await editor.hover("shop.yaml", "template")).splitlines()[0] == (
        r"**Deployment/\[a\](https\://x.example) \<b\> \`c\` \*d\* \_e\_ f_g # h**"
    )
