"""Takes rendered objects apart into their placement and the rest, so that two renders can be compared."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from podfit.apps.kinds import is_deployer
from podfit.engine.views import CheckedUnit
from podfit.model.observation import Observation, Skipped
from podfit.workloads.misplaced import REQUIRED_AFFINITY

# Charts put a digest of their values into an annotation, so that any change restarts the pods.
_DIGEST_ANNOTATION = re.compile(r"(?i)checksum|hash")


def mappings_named(name: str, data: Any) -> Iterator[dict[str, Any]]:
    """Yield the mappings that stand under this key, at any depth."""
    children = data.items() if isinstance(data, dict) else enumerate(data) if isinstance(data, list) else ()
    for key, value in children:
        yield from [value] if key == name and isinstance(value, dict) else mappings_named(name, value)


def without_placement(data: Any, holder: str = "") -> Any:
    """Return plain data without selectors and required node affinity, and without what is then empty."""
    if isinstance(data, list):
        return [without_placement(item) for item in data]
    if not isinstance(data, dict):
        return data
    kept = ((key, without_placement(value, key)) for key, value in data.items() if _is_kept(key, holder))
    return {key: value for key, value in kept if value not in (None, {})}


def _is_kept(key: str, holder: str) -> bool:
    if holder == "annotations":
        return not _DIGEST_ANNOTATION.search(key)
    return key != "nodeSelector" and (holder, key) != ("nodeAffinity", REQUIRED_AFFINITY)


def may_hide_pods(observations: Iterable[Observation]) -> bool:
    """Return whether a release that was rendered lacks more than a secret such as a password."""
    gaps = (seen for seen in observations if isinstance(seen, Skipped) and seen.render)
    return any(gap.may_cure or gap.cause != "secret" for gap in gaps)


def output_to_keep(checked: CheckedUnit) -> str:
    """Return all of a unit's output that a selector in the values must leave as it is.

    Only an object with judged pods may get other placement. What a deployer deploys is compared by itself.
    """
    with_pods = {pod.object_title for pod in checked.result.pods or ()}
    objects = [
        without_placement(resource.node.plain()) if resource.title in with_pods else resource.node.plain()
        for resource in checked.unit.load().resources
        if not is_deployer(resource)
    ]
    return _unordered(objects)


def _unordered(data: Any) -> str:
    """Describe data without its order, since a template that uses `keys` gives another one in each render."""
    if isinstance(data, dict):
        return "{" + ",".join(sorted(f"{key!r}:{_unordered(value)}" for key, value in data.items())) + "}"
    return f"[{','.join(sorted(map(_unordered, data)))}]" if isinstance(data, list) else repr(data)
