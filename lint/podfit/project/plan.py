"""The way into rendering. A project with nothing to render does not pay for importing the rest."""

from typing import TYPE_CHECKING

from podfit.apps.kinds import DEPLOYER_GROUPS
from podfit.config.loading import Config
from podfit.files.cache import Cache
from podfit.files.files import Files
from podfit.files.names import KUSTOMIZATION_NAMES
from podfit.project.units import RenderPlan

if TYPE_CHECKING:
    from podfit.project.planner import Planner

_NOTHING = RenderPlan()
_KEPT_PLANS = 4
# An editor asks after every keystroke, and few of these touch a file that the plan rests on.
_planners: dict[tuple[Config, Files, Cache], "Planner"] = {}


def plan_renders(config: Config, files: Files, cache: Cache) -> RenderPlan:
    """Raises InputError for a `helm` entry of the config that names a missing file."""
    key = (config, files, cache)
    planner = _planners.pop(key, None)
    if planner is None or not planner.refresh():
        if not _may_render(config, files):
            return _NOTHING
        from podfit.project.planner import Planner

        planner = Planner(config, files, cache)
    _planners[key] = planner
    for old in list(_planners)[:-_KEPT_PLANS]:
        _planners.pop(old, None)
    return planner.plan


def _may_render(config: Config, files: Files) -> bool:
    endings = ("Chart.yaml", *KUSTOMIZATION_NAMES)
    has_marker = any(path.endswith(endings) for path in (*files.manifest_paths, *files.buffers))
    return bool(has_marker or config.tree["helm"].items or files.mentioning(DEPLOYER_GROUPS))
