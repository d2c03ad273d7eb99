"""Reads from Tekton's feature flags which affinity assistants a PipelineRun gets."""

from typing import Final, Literal

from podfit.model.record import Record, replace
from podfit.model.span import Label
from podfit.workloads.tekton.installation import TektonInstallation

DISABLE_FLAG: Final = "disable-affinity-assistant"
_PER_RUN_MODES = ("pipelineruns", "isolate-pipelinerun")


class AssistantMode(Record):
    """Says which assistants the feature flags ask for."""

    assistants: Literal["per-workspace", "per-run", "none"]
    # This config key would settle the mode, if it is only assumed.
    assumed: str = ""
    # These mark where the flags are set.
    sources: tuple[Label, ...] = ()
    # Tekton prints this error if it cannot work with the flags.
    error: str = ""


def assistant_mode(tekton: TektonInstallation) -> AssistantMode:
    if not tekton.has("affinity-assistant"):
        return AssistantMode("none")
    if tekton.has(DISABLE_FLAG):
        return _mode_from_both_flags(tekton)
    return _mode_from_coschedule(tekton)


def _mode_from_coschedule(tekton: TektonInstallation) -> AssistantMode:
    """Return the mode of a release that no longer reads disable-affinity-assistant."""
    disable, coschedule = tekton.flags[DISABLE_FLAG], tekton.flags["coschedule"]
    if coschedule.value == "disabled":
        return AssistantMode("none")
    is_per_run = coschedule.value in _PER_RUN_MODES
    assumed, sources = coschedule.assumed, coschedule.sources
    if disable.is_on:
        ignored = f"{tekton.title} ignores {DISABLE_FLAG}"
        sources += tuple(replace(label, message=ignored) for label in disable.sources)
        if tekton.version is None and not is_per_run:
            # The cluster may run an older release, which would obey the flag.
            assumed = "tekton.version"
    return AssistantMode("per-run" if is_per_run else "per-workspace", assumed, sources)


def _mode_from_both_flags(tekton: TektonInstallation) -> AssistantMode:
    """Return the mode of a release that reads disable-affinity-assistant, and perhaps coschedule too."""
    disable, coschedule = tekton.flags[DISABLE_FLAG], tekton.flags["coschedule"]
    sources = (*disable.sources, *coschedule.sources)
    if not disable.is_on:
        if tekton.has("coschedule") and coschedule.value != "workspaces":
            error = (
                f"coschedule value {coschedule.value} is incompatible with {DISABLE_FLAG} setting to false"
            )
            return AssistantMode("per-workspace", f"tekton.featureFlags.{DISABLE_FLAG}", sources, error)
        return AssistantMode("per-workspace", disable.assumed, sources)
    assumed = disable.assumed or coschedule.assumed
    if not (tekton.has("coschedule") and coschedule.value in _PER_RUN_MODES):
        return AssistantMode("none", assumed, sources)
    if not tekton.has("assistant-per-run"):
        return AssistantMode("none", assumed, sources, error="is not implemented")
    return AssistantMode("per-run", assumed, sources)
