"""Renders an app, and reads what its objects deploy. The renderers are imported only when needed."""

from collections.abc import Iterable, Iterator
from functools import cache, partial
from typing import TYPE_CHECKING

from podfit.apps.deployers import created_by, deployments_of
from podfit.apps.deployment import Deployment, Scope
from podfit.apps.kinds import is_deployer
from podfit.config.loading import Config
from podfit.data.api_kinds import served_kinds
from podfit.files.files import Files
from podfit.files.stored_results import RecentResults
from podfit.model.finding import IGNORE_ANNOTATION
from podfit.model.observation import Observation, Skipped
from podfit.model.record import Record, replace
from podfit.model.version import format_version
from podfit.project.roots import root_deployment
from podfit.project.steps import Step, StepMaker, digest_of, identity_of
from podfit.project.surroundings import Surroundings
from podfit.project.tree import AppNode
from podfit.project.units import FileUnit, not_replaced, object_key
from podfit.render.helm.chart import Chart
from podfit.render.kustomize.overlay import KustomizationIndex
from podfit.render.layout import ProjectPaths
from podfit.render.programs import Programs
from podfit.render.requests import FilesRequest, HelmRequest, KustomizeRequest, UnrenderedRequest
from podfit.syntax.allowance import free_of_charge
from podfit.syntax.resource import Contents, Resource

if TYPE_CHECKING:
    from podfit.apps.helmfile.reader import Helmfile

# A parsed render takes about a megabyte.
_RENDERS_KEPT = 64


class _Deployed(Record, eq=False, order=False):
    deployment: Deployment
    # A helmfile's release and a root come from no object.
    deployer: Resource | None = None


class AppLoader:
    """Follows every change to the files. A step holds no YAML, so it is read again from the app above."""

    def __init__(self, config: Config, files: Files, programs: Programs) -> None:
        self._config = config
        self._files = files
        self._programs = programs
        self._contents = RecentResults[Contents](files.reads, _RENDERS_KEPT)
        self._deployed = RecentResults[dict[str, _Deployed]](files.reads, _RENDERS_KEPT)
        self._helmfiles = RecentResults["Helmfile"](files.reads, _RENDERS_KEPT)
        self._last_parent_key = ""

    def kustomizations(self) -> KustomizationIndex:
        """Return an index that remembers nothing, so that its user asks for all that it depends on."""
        return KustomizationIndex(ProjectPaths(self._files))

    def contents(self, node: AppNode) -> Contents:
        step = node.step
        if step.kind == "file":
            return FileUnit(
                self._files, step.path, step.namespace, app=node.app, replaced=step.replaced
            ).load()
        if step.kind in ("skipped", "helmfile") and not step.has_values:
            return Contents(observations=[*(step.missing or filter(None, [step.skip]))])
        return self._contents.get(node.key, partial(self._render, node))

    def releases(self, node: AppNode) -> list[HelmRequest]:
        """Return the requests that helm gets for this app. A kustomization has one for each of its charts."""
        with free_of_charge():
            deployed = self._find_again(node) if node.step.kind in ("chart", "kustomization") else None
        if deployed is None:
            return []
        request, flags = deployed.deployment.request, self._helm_flags(deployed.deployment, node.step.cluster)
        releases = [request] if isinstance(request, HelmRequest) else []
        if isinstance(request, KustomizeRequest):
            flags += request.helm_flags
            releases += (
                chart.request for chart in self.kustomizations().as_deployed(request).local_charts.values()
            )
        return [replace(release, flags=[*flags, *release.flags]) for release in releases]

    def steps_below(self, node: AppNode, consulted_files: set[str]) -> Iterator[Step]:
        """`consulted_files` gets the files outside this app and those above it whose objects were needed."""
        maker = StepMaker(self._config, self.kustomizations())
        with free_of_charge():
            all_deployed = self._read_deployers(node, self.contents(node), self._scope(node, consulted_files))
        for deployed in all_deployed.values():
            deployer, ignored = "", ""
            if deployed.deployer:
                deployer = identity_of(deployed.deployer)
                ignored = deployed.deployer.node["metadata"]["annotations"][IGNORE_ANNOTATION].text
            is_generated = deployed.deployer is not None and deployed.deployer.kind == "ApplicationSet"
            later_keys = cache(partial(self._later_keys, deployed.deployment))
            for step in maker.steps(deployed.deployment, node.step):
                replaced = frozenset[str]() if step.skip else later_keys(step.cluster)
                yield replace(
                    step,
                    deployer=deployer,
                    ignored_rules=ignored,
                    is_generated=is_generated,
                    replaced=replaced,
                )
        if node.step.kind == "helmfile":
            for folder in self._helmfile(node).not_installed:
                yield maker.not_installed(folder, node.step.path)
            # Which files are its parts is known only now that its templates are evaluated.
            yield Step(kind="helmfile", path=node.step.path, claimed=self._helmfile(node).parts)

    def _later_keys(self, deployment: Deployment, cluster: str) -> frozenset[str]:
        """Return the keys of the objects that the later sources of the same Application yield."""
        resources: list[Resource] = []
        with free_of_charge():
            for request in deployment.later_sources:
                if isinstance(request, FilesRequest):
                    for path in request.files:
                        resources += FileUnit(self._files, path, request.namespace).load().resources
                else:
                    resources += self._run_program(Deployment(deployment.name, request), cluster).resources
        return frozenset(object_key(resource) for resource in resources if resource.role == "object") - {""}

    def _helmfile(self, node: AppNode) -> "Helmfile":
        from podfit.apps.helmfile.reader import read_helmfile

        return self._helmfiles.get(node.key, lambda: read_helmfile(node.step.path, self._scope(node, set())))

    def _render(self, node: AppNode, only_name: str = "") -> Contents:
        step, reads = node.step, self._files.reads
        # Spans are traced back to these files only when a finding needs them, which is after the render.
        for path in sorted(step.inputs | node.deployed_through):
            self._files.depend_on(path)
        with free_of_charge():
            # The node's key changes with its request, so an edit to a neighbour need not concern this work.
            deployed, _ = reads.record(partial(self._find_again, node))
            if deployed is None:
                reads.note_unrepeatable()
                reason = "what deploys it could not be rendered a second time"
                return Contents(observations=[Skipped(step.path, reason, render=True, cause="time-out")])
        contents = (
            Contents(observations=[step.skip]) if step.skip else self._as_applied(deployed, step, only_name)
        )
        if any(isinstance(seen, Skipped) and seen.render for seen in contents.observations):
            from podfit.apps.missing_charts import objects_from_values

            with free_of_charge():
                contents.resources += objects_from_values(
                    deployed.deployment, contents.observations, self._files
                )
        if deployed.deployer and (way := deployed.deployer.trail):
            contents.resources = [replace(item, trail=(*way, *item.trail)) for item in contents.resources]
        if not step.deploys:
            for deployer in filter(is_deployer, contents.resources):
                reason = f"{deployer.title} is written in no file, so what it deploys is not followed"
                contents.observations.append(Skipped(deployer.path, reason, render=True, cause="limit"))
        return contents

    def _as_applied(self, deployed: _Deployed, step: Step, only_name: str) -> Contents:
        """Return the objects of a render that its deployer applies, and the parts that it lacks."""
        with free_of_charge():
            contents = self._run_program(deployed.deployment, step.cluster, only_name, is_app=bool(step.span))
        # A render that fails without some of its values most likely fails for lack of them.
        has_failed = not contents.resources and any(map(_is_failure, contents.observations))
        position = 0 if has_failed else len(contents.observations)
        contents.observations[position:position] = filter(None, (*deployed.deployment.missing, step.doubt))
        if deployed.deployer:
            contents.resources = not_replaced(
                created_by(deployed.deployer, contents.resources), step.replaced
            )
        return contents

    def _find_again(self, node: AppNode) -> _Deployed | None:
        if node.parent:
            return self._deployed_with(node, node.parent).get(node.step.digest)
        deployment = root_deployment(node.step, self._config, self.kustomizations())
        return _Deployed(deployment) if deployment else None

    def _deployed_with(self, node: AppNode, parent: AppNode) -> dict[str, _Deployed]:
        """Return all that the node's own deployer deploys, by digest."""
        step = node.step

        def read() -> dict[str, _Deployed]:
            # After an edit, one app of a large build is often all that is needed, so the rest is not parsed.
            is_alone = parent.key not in self._contents and parent.key != self._last_parent_key
            self._last_parent_key, scope = parent.key, self._scope(parent, set())
            if is_alone and parent.step.kind == "kustomization":
                deployed = self._read_deployers(parent, self._render(parent, step.name), scope, step.deployer)
                if step.digest in deployed:
                    return deployed
            return self._read_deployers(parent, self.contents(parent), scope, step.deployer)

        return self._deployed.get(f"{parent.key_with_appliers} {step.deployer}", read)

    def _deployers_above(self, node: AppNode) -> list[Resource]:
        levels = (self._deployed_with(below, below.parent) for below in node.upward() if below.parent)
        firsts = (next(iter(level.values())) for level in levels if level)
        return [deployed.deployer for deployed in firsts if deployed.deployer]

    def _helm_flags(self, deployment: Deployment, cluster: str) -> list[str]:
        version = self._config.cluster_named(cluster).kubernetes
        flags = [f"--kube-version={format_version(version)}"] if version else []
        if deployment.request.by and not deployment.lists_api_versions:
            # A cluster also names its kinds to a chart, which `helm template` does not.
            flags.append(f"--api-versions={','.join(served_kinds(version))}")
        return flags

    def _run_program(
        self, deployment: Deployment, cluster: str, only_name: str = "", *, is_app: bool = True
    ) -> Contents:
        request, kustomizations = deployment.request, self.kustomizations()
        flags = self._helm_flags(deployment, cluster)
        if isinstance(request, KustomizeRequest):
            from podfit.render.kustomize.run import build_overlay, count_component

            request = replace(request, helm_flags=[*flags, *request.helm_flags], only_name=only_name)
            overlay = kustomizations.as_deployed(request)
            return build_overlay(overlay, request, self._programs) if is_app else count_component(overlay)
        from podfit.render.helm.run import render_release

        assert isinstance(request, HelmRequest)
        request = replace(request, flags=[*flags, *request.flags])
        release = render_release(Chart(kustomizations.paths, request.folder), request, self._programs)
        if request.post_renderers:
            from podfit.render.kustomize.post_render import post_rendered

            return post_rendered(release, request, kustomizations, self._programs)
        return release

    def _read_deployers(
        self, node: AppNode, contents: Contents, scope: Scope, only_deployer: str = ""
    ) -> dict[str, _Deployed]:
        """Return what the node's objects deploy, by digest."""
        all_deployed: list[_Deployed] = []
        if node.step.kind == "helmfile":
            all_deployed += map(_Deployed, self._helmfile(node).deployments)
        for deployer in filter(is_deployer, contents.resources):
            if deployer.role == "patch" or only_deployer not in ("", identity_of(deployer)):
                continue
            deployments = deployments_of(deployer, scope)
            if deployer.role == "base":
                deployments = _until_built(deployments, deployer, node.step, contents)
            all_deployed += (_Deployed(deployment, deployer) for deployment in deployments)
        return {digest_of(deployed.deployment): deployed for deployed in all_deployed}

    def _scope(self, node: AppNode, consulted_files: set[str]) -> Scope:
        kustomizations = self.kustomizations()
        surroundings = Surroundings(node, self._config, kustomizations.paths, self.contents, consulted_files)
        return Scope(
            config=self._config,
            cluster=self._config.cluster_named(node.step.cluster),
            kustomizations=kustomizations,
            programs=self._programs,
            search=surroundings.search,
            all_of_kind=surroundings.all_of_kind,
            deployers_above=partial(self._deployers_above, node),
        )


def _until_built(
    deployments: Iterable[Deployment], deployer: Resource, step: Step, contents: Contents
) -> Iterator[Deployment]:
    """Count what a base deploys, since the overlay that was not built may change it."""
    skips = (skip for skip in contents.observations if isinstance(skip, Skipped) and skip.cause)
    cause = next((skip.cause for skip in skips), None) or "render-failed"
    for deployment in deployments:
        request = deployment.request
        if request.by and not isinstance(request, UnrenderedRequest):
            reason = f"{deployer.title} is not checked until {step.path} builds"
            folder = None if isinstance(request, FilesRequest) else request.folder
            request = UnrenderedRequest(request.by, reason, cause, folder, request.sources)
        yield replace(deployment, request=request)


def _is_failure(observation: Observation) -> bool:
    return isinstance(observation, Skipped) and observation.cause == "render-failed"
