"""Reads the selectors and affinities that belong to no judged pod, so that their labels are checked too."""

from collections.abc import Iterator, Sequence

from podfit.model.observation import LoosePlacement, Misplaced
from podfit.model.pod import Placement, Pod
from podfit.model.span import Span
from podfit.syntax.embedded import embedded_documents
from podfit.syntax.transform import build, picked
from podfit.syntax.tree import Node
from podfit.workloads.context import Context
from podfit.workloads.draft import Product
from podfit.workloads.kubernetes.pod_signs import Sign, is_named_as_pod, signs_in
from podfit.workloads.kubernetes.unlisted import may_have_no_effect
from podfit.workloads.misplaced import REQUIRED_AFFINITY
from podfit.workloads.placement import read_placement

_ONLY_PODS_HAVE = ("tolerations", "affinity", "resources")


def loose_placement(
    signs: Sequence[Sign], products: Sequence[Product], pods: Sequence[Pod], is_listed: bool, context: Context
) -> Iterator[LoosePlacement]:
    """Yield each block among an object's signs, unless a pod has it or it is reported as misplaced."""
    blocks = [sign for sign in signs if sign.kind == "placement"]
    for text in (sign.place.node for sign in signs if sign.kind == "text"):
        if "kubernetes" in text.text:
            inner = (sign for document in embedded_documents(text) for sign in signs_in(document.root))
            blocks += (sign for sign in inner if sign.kind == "placement")
    if not blocks:
        return
    judged = {span for pod in pods for span in _key_spans(pod.placement)}
    misplaced = {product.span for product in products if isinstance(product, Misplaced)}
    declared_keys = frozenset(key for pool in context.cluster.pools for key in pool.labels)
    has_image = any(sign.kind in ("image", "spec") for sign in signs)
    for block in blocks:
        if misplaced and any(place.key.span in misplaced for place in block.place.lineage):
            continue
        for spec in _as_pod_specs(block.place.step, block.place.node):
            placement = read_placement(spec)
            spans = _key_spans(placement)
            if spans and judged.isdisjoint(spans):
                # Where the kind is known and has pods, a block that none of them got is overridden or unused.
                is_used = not (is_listed and pods) and not may_have_no_effect(block.place)
                yield LoosePlacement(placement, declared_keys, is_used and (has_image or _is_for_pods(block)))


def _key_spans(placement: Placement) -> list[Span]:
    return [requirement.key.span for requirement in (*placement.required, *placement.preferred)]


def _is_for_pods(block: Sign) -> bool:
    above = block.place.lineage[:-1]
    is_beside_pod_field = any(key in above[-1].node for key in _ONLY_PODS_HAVE)
    is_affinity = above[-1].step == "affinity"
    return bool(block.spec) or is_beside_pod_field or is_affinity or any(map(is_named_as_pod, above))


def _as_pod_specs(key: str, block: Node) -> Iterator[Node]:
    """Write each of the forms that operators use as it would stand in a pod's spec."""

    def with_terms(terms: object) -> Node:
        return build({"affinity": {"nodeAffinity": {REQUIRED_AFFINITY: {"nodeSelectorTerms": terms}}}}, block)

    key = key.lower()
    if key.endswith("tolerations"):
        return
    if block["nodeSelectorTerms"] or block["required"].entries:
        yield with_terms((block["required"] or block)["nodeSelectorTerms"])
    elif key.endswith("affinity") and block.entries:
        yield build({"affinity": {"nodeAffinity": block}}, block)
    elif any(item["operator"] for item in block.items):
        yield with_terms([{"matchExpressions": block}])
    elif selectors := [
        item for item in block.items or (block,) if item["matchExpressions"] or item["matchLabels"]
    ]:
        yield from (build({"nodeSelector": item["matchLabels"]}, item) for item in selectors)
        yield with_terms([picked(item, ["matchExpressions"]) for item in selectors])
    elif block.entries:
        yield build({"nodeSelector": block}, block)
