"""Releases of remote charts."""

import pytest

from sources.releases import CHART_LINE, IMAGE_LINE, OWN_IMAGE, provide, release, write_shop

pytestmark = pytest.mark.asyncio(loop_scope="module")

FOUND = [f"missing-node-selector {CHART_LINE}"]


async def test_the_lock_and_the_store_are_followed(editor, mixed):
    write_shop(mixed)
    mixed.write("podfit.yaml", mixed.read("podfit.yaml") + "sourceStore: store\n")
    assert await editor.put("a.yaml") == [f"not-checked {CHART_LINE}"]
    stored = mixed.root / "store" / provide(mixed).content.replace(":", "-")
    editor.tell_of_change("podfit.sources.json")
    await editor.comes_to_show("a.yaml", FOUND)
    (diagnostic,) = editor.shown("a.yaml")
    assert "<web@1.0.0>/templates/pod.yaml:8: " in diagnostic.message
    assert ("@sources" in diagnostic.message, diagnostic.related_information) == (False, None)
    stored.unlink()
    await editor.comes_to_show("a.yaml", [f"not-judged {CHART_LINE}"])
    mixed.write("podfit.sources.json", "{")
    editor.tell_of_change("podfit.sources.json")
    await editor.comes_to_show("podfit.sources.json", ["invalid-lock 1"])


async def test_a_local_copy_is_linked_by_its_real_path(editor, mixed):
    provide(write_shop(mixed), place="copy")
    assert await editor.put("a.yaml", release("a", OWN_IMAGE.format(""))) == [
        f"missing-node-selector {IMAGE_LINE}"
    ]
    (diagnostic,) = editor.shown("a.yaml")
    assert diagnostic.related_information[0].location.uri == editor.uri("vendor/web/templates/pod.yaml")
    assert "Does not fit pool graviton" in await editor.hover("a.yaml", "registry.example/own")
    assert "graviton (linux/arm64): can land, fails" in await editor.hover("a.yaml", "kind")
