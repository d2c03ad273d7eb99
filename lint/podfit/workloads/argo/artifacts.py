"""Works out what a template's artifacts and logs add to a workflow: plugins, and garbage collection."""

from collections.abc import Iterable

from podfit.syntax.transform import build
from podfit.syntax.tree import Node
from podfit.workloads.argo.run import TemplateCall, WorkflowRun

_NO_STRATEGY = ("", "Never")
# A location is complete if it has these fields of its store.
_REQUIRED_FIELDS = {
    "s3": ("endpoint", "bucket", "key"),
    "oss": ("endpoint", "bucket", "key"),
    "gcs": ("bucket", "key"),
    "azure": ("endpoint", "container", "blob"),
    "plugin": ("name", "configuration", "key"),
    "artifactory": ("url", "usernameSecret"),
    "hdfs": ("addresses",),
    "git": ("repo",),
    "http": ("url",),
    "raw": (),
}


def archives_logs(run: WorkflowRun, call: TemplateCall) -> bool:
    archive = call.template["archiveLocation"]
    if _is_complete(archive):
        return archive["archiveLogs"].is_true
    setting = archive["archiveLogs"] or run.spec["archiveLogs"]
    return setting.is_true or run.argo.config["artifactRepository"]["archiveLogs"].is_true


def input_plugins(run: WorkflowRun, call: TemplateCall) -> list[str]:
    return _plugins(run, call, call.template["inputs"]["artifacts"].items)


def output_plugins(run: WorkflowRun, call: TemplateCall) -> list[str]:
    """Return the plugins of the call's output artifacts, and that of a repository which archives logs."""
    repository = _default_repository(run)
    for_logs = _plugin_names([repository]) if repository["archiveLogs"].is_true else []
    return _plugins(run, call, call.template["outputs"]["artifacts"].items) + for_logs


def collected_artifacts(run: WorkflowRun, template: Node) -> dict[str, list[Node]]:
    """Return the template's output artifacts that are to be deleted, by their strategy."""
    by_strategy: dict[str, list[Node]] = {}
    for artifact in template["outputs"]["artifacts"].items if run.argo.has("artifact-gc") else ():
        strategy = artifact["artifactGC"]["strategy"].text or run.spec["artifactGC"]["strategy"].text
        if strategy not in _NO_STRATEGY:
            by_strategy.setdefault(strategy, []).append(artifact)
    return by_strategy


def collects_artifacts(run: WorkflowRun, calls: Iterable[TemplateCall]) -> bool:
    """Return whether Argo turns garbage collection on. It decides at the start, without templateDefaults."""
    has_strategy = run.spec["artifactGC"]["strategy"].text not in _NO_STRATEGY
    if has_strategy and not run.argo.has("artifact-gc-needs-artifact"):
        return True
    templates = (*run.spec["templates"].items, *(call.written_template for call in calls))
    return any(collected_artifacts(run, template) for template in templates)


def collector_plugins(run: WorkflowRun, call: TemplateCall, artifacts: Iterable[Node]) -> list[str]:
    """Return the plugins that the pod which deletes these artifacts of the call gets."""
    archive = call.template["archiveLocation"]
    return _plugin_names([archive if _is_complete(archive) else _default_repository(run), *artifacts])


def _plugins(run: WorkflowRun, call: TemplateCall, artifacts: Iterable[Node]) -> list[str]:
    """Return each artifact's own plugin, or else the default one, even if it names another store."""
    template, archive = call.template, call.template["archiveLocation"]
    all_artifacts = (*template["inputs"]["artifacts"].items, *template["outputs"]["artifacts"].items)
    needs_archive = archives_logs(run, call) or not all(map(_is_complete, all_artifacts))
    # Argo puts the default repository in place of an incomplete archiveLocation that the pod needs.
    defaults = [archive] if _is_complete(archive) or not needs_archive else []
    defaults.append(_default_repository(run))
    return [name for artifact in artifacts for name in _plugin_names([artifact, *defaults])[:1]]


def _default_repository(run: WorkflowRun) -> Node:
    """Return the controller's repository, or a null node if the workflow refers to another."""
    reference = run.spec["artifactRepositoryRef"]
    return build(None, reference) if reference else run.argo.config["artifactRepository"]


def _plugin_names(locations: Iterable[Node]) -> list[str]:
    return [name for location in locations if (name := location["plugin"]["name"].text)]


def _is_complete(location: Node) -> bool:
    return any(
        location[store] and all(location[store][name] for name in names)
        for store, names in _REQUIRED_FIELDS.items()
    )
