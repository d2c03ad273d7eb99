"""The pod of a container, script, containerSet, resource or data template."""

from collections.abc import Iterator, Sequence
from typing import Any

from podfit.syntax.transform import merge, picked, updated
from podfit.syntax.tree import Node
from podfit.workloads.argo.assembly import Assembly, plugin_names
from podfit.workloads.argo.docker import docker_volumes
from podfit.workloads.argo.merging import overlaid
from podfit.workloads.argo.placement import placement, template_site
from podfit.workloads.argo.run import Call, Run
from podfit.workloads.argo.tags import TagScope
from podfit.workloads.displaced import lost_keys
from podfit.workloads.draft import Draft

_CONTAINER_FIELDS = ("name", "image", "securityContext", "resources", "volumeMounts", "restartPolicy")
_WORD_FIELDS = ("command", "args")
_HARDENING = {"runAsUser": 8737, "runAsNonRoot": True, "capabilities": {"drop": ["ALL"]}}
_STORES = ("plugin", "s3", "gcs", "azure", "oss", "hdfs", "artifactory", "http")
_BINARY_VOLUME = "argoexec-bin"


def template_pod(run: Run, call: Call) -> Draft:
    return _TemplatePod(run, call).build()


def mounted_names(call: Call) -> Iterator[Node]:
    """The names in the mounts that bring a workflow's volume into the pod. A containerSet member's do not."""
    template = call.template
    for holder in (template[call.type], *template["initContainers"].items, *template["sidecars"].items):
        yield from (call.scope.fill(mount["name"]) for mount in holder["volumeMounts"].items)


def output_locations(run: Run, call: Call) -> list[Node]:
    """Everywhere that the call's output artifacts and logs may go."""
    outputs, archive = call.template["outputs"]["artifacts"].items, call.template["archiveLocation"]
    if not _archives_logs(run, call) and all(map(_names_a_store, outputs)):
        return list(outputs)
    is_default = not (_names_a_store(archive) or run.spec["artifactRepositoryRef"])
    return [*outputs, run.argo.config["artifactRepository"] if is_default else archive]


def _names_a_store(location: Node) -> bool:
    return any(store in location for store in _STORES)


def _archives_logs(run: Run, call: Call) -> bool:
    switch = call.template["archiveLocation"]["archiveLogs"] or run.spec["archiveLogs"]
    return switch.is_true or run.argo.config["artifactRepository"]["archiveLogs"].is_true


class _TemplatePod(Assembly):
    def __init__(self, run: Run, call: Call) -> None:
        super().__init__(run, call)
        self._initless = run.argo.has("initless-pods") and run.argo.config["initlessPod"]["enabled"].is_true
        self._patches = [
            *self.patches(call.pod_scope, run.patch),
            *self.patches(call.scope, call.template["podSpecPatch"]),
        ]
        if len(self._patches) == 2 and not run.argo.has("patches-in-turn"):
            self._patches = [merge(self._patches[0], self._patches[1])]

    def build(self) -> Draft:
        run, call = self.run, self.call
        host_volumes, host_mounts = docker_volumes(self)
        inputs = plugin_names(call.template["inputs"]["artifacts"].items)
        outputs = plugin_names(output_locations(run, call))
        init_plugins, sidecar_plugins = ([], inputs + outputs) if self._initless else (inputs, outputs)
        parts: dict[str, Any] = {
            "initContainers": [
                *self._init(),
                *self.artifact_plugins("init-artifact-", init_plugins),
                *map(self._container, call.template["initContainers"].items),
            ],
            "containers": [
                *self._companion(host_mounts),
                *self._main(),
                *map(self._container, call.template["sidecars"].items),
                *self.artifact_plugins("artifact-plugin-", sidecar_plugins),
            ],
            "volumes": [*host_volumes, *self._volumes()],
            "shareProcessNamespace": True if run.executor == "pns" else None,
        }
        metadata = overlaid(
            call.pod_scope.fill(overlaid(run.spec["podMetadata"], call.library.pod_metadata)),
            call.scope.fill(call.template["metadata"]),
        )
        draft = self.draft(call.anchor.text, updated(placement(run, call), parts), self._patches, metadata)
        draft.trail = (*lost_keys(draft.spec, call.boundary, run.spec), *draft.trail)
        draft.site = template_site(run, call)
        draft.runs = self._programs()
        return draft

    def _init(self) -> Iterator[Node]:
        stages_files = self.call.type == "script" or self.call.template["inputs"]["artifacts"].items
        if not self._initless and (self.run.executor == "emissary" or stages_files):
            yield self._executor("init", "init")

    def _companion(self, mounts: Sequence[Node]) -> Iterator[Node]:
        run, call = self.run, self.call
        wanted = call.type != "data"
        if call.type == "resource":
            for_logs = run.argo.has("wait-for-archived-logs") and _archives_logs(run, call)
            wanted = for_logs or (self._initless and "manifestFrom" in call.template["resource"])
        if wanted:
            name = "supervisor" if self._initless else "wait"
            yield self._executor(name, name, volumeMounts=mounts)

    def _main(self) -> Iterator[Node]:
        call, argo = self.call, self.run.argo
        body = call.template[call.type]
        if call.type == "containerSet":
            shared = call.scope.fill(body["volumeMounts"]).items
            members = map(self._container, body["containers"].items)
            mains = [updated(one, {"volumeMounts": [*one["volumeMounts"].items, *shared]}) for one in members]
        elif call.type in ("resource", "data"):
            mains = [self._executor("main", call.type)]
        else:
            mains = [updated(self._container(body), {"name": self.node("main")})]
        defaults = argo.config["mainContainer"]
        for main in mains:
            if defaults and argo.has("main-container-defaults"):
                main = overlaid(picked(defaults, (*_CONTAINER_FIELDS, *_WORD_FIELDS)), main)
            if self._initless:
                mount = {"name": _BINARY_VOLUME, "mountPath": "/argo-bin"}
                main = updated(main, {"volumeMounts": [*main["volumeMounts"].items, mount]})
            yield main

    def _container(self, written: Node) -> Node:
        scope = self.call.scope
        # Calls that differ only in the arguments of the same program are one pod, so these go unrecorded.
        words = TagScope(scope.globals, scope.locals).fill(picked(written, _WORD_FIELDS))
        for program in written["command"].items[:1]:
            scope.fill(program)
        return updated(scope.fill(picked(written, _CONTAINER_FIELDS)), words.entries)

    def _executor(self, name: str, command: str, **fields: Any) -> Node:
        argo = self.run.argo
        context: Any = argo.config["executor"]["securityContext"]
        # What these settings do on Windows is not known, but the API server refuses them beside spec.os.
        has_os = any(patch["os"] for patch in self._patches)
        if not context and has_os and self.call.type == "resource" and argo.has("hardened-resource-pods"):
            context = _HARDENING
        return self.executor(name, command, securityContext=context, **fields)

    def _volumes(self) -> Iterator[Node]:
        run, call = self.run, self.call
        own = call.scope.fill(call.template["volumes"]).items
        mounted = {name.text for name in mounted_names(call)}
        yield from (one for one in own if run.argo.has("all-template-volumes") or one["name"].text in mounted)
        mounted -= {volume["name"].text for volume in own}
        for volume in run.spec["volumes"].items:
            if call.pod_scope.fill(volume["name"]).text in mounted:
                yield call.pod_scope.fill(volume)
        if self._initless:
            yield self.node(
                {"name": _BINARY_VOLUME, "image": {"reference": self.executor_image(_BINARY_VOLUME)}}
            )

    def _programs(self) -> dict[str, frozenset[str]]:
        programs = {}
        if self.call.type == "resource":
            outputs = self.call.template["outputs"]["parameters"].items
            uses_jq = any(output["valueFrom"]["jqFilter"].text for output in outputs)
            programs["main"] = frozenset(("kubectl", "jq") if uses_jq else ("kubectl",))
        elif self.run.executor == "docker" and self.call.type != "data":
            programs["wait"] = frozenset(("docker",))
        return programs
