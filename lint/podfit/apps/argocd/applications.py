"""Makes the Applications of an ApplicationSet, as its controller does."""

from collections.abc import Callable, Iterator, Sequence

from podfit.apps.argocd.clusters import Clusters
from podfit.apps.argocd.generators import Generators, kinds_in
from podfit.apps.argocd.parameters import UNFILLED, ParameterSet, Problem, unfilled_problem
from podfit.apps.argocd.repository import Repository
from podfit.apps.argocd.templating import Templater
from podfit.model.record import Record
from podfit.render.layout import ProjectPaths
from podfit.render.programs import Programs
from podfit.syntax.embedded import embedded_documents
from podfit.syntax.resource import Resource
from podfit.syntax.transform import build, merge, picked, updated
from podfit.syntax.tree import Node

_SPEC_FIELDS = ("project", "destination", "source", "sources", "sourceHydrator")


class Application(Record, eq=False, order=False, kw_only=True):
    # This is the Application itself, or the ApplicationSet that makes it.
    deployer: Resource
    name: str
    spec: Node
    # This is the cluster of the config that the destination names, if any.
    cluster: str
    unknown_destination: str
    # These three are those of its ParameterSet.
    problem: Problem | None = None
    doubt: Problem | None = None
    files: Sequence[str] = ()

    @property
    def shown_name(self) -> str:
        return UNFILLED.sub("<unknown>", self.name)


class ApplicationReader:
    def __init__(
        self, paths: ProjectPaths, programs: Programs, repository: Repository, clusters: Clusters
    ) -> None:
        self._paths = paths
        self._programs = programs
        self._repository = repository
        self._clusters = clusters

    def applications(
        self, deployer: Resource, is_wanted: Callable[[Node], bool] = bool
    ) -> Iterator[Application]:
        """Yield the object's Applications. A generator is evaluated only if its template's spec is wanted."""
        spec = deployer.node["spec"]
        if deployer.kind == "Application":
            yield self._application(deployer, deployer.node, None, None)
            return
        if spec["generators"].kind != "list":
            invalid = Problem("has no list of `generators`; add one", "invalid")
            yield self._application(deployer, spec["template"], None, invalid)
        templater = Templater(spec, self._programs)
        generators = Generators(templater, self._paths, self._repository, self._clusters)
        for generator in spec["generators"].items:
            template = _template(spec, generator)
            if is_wanted(template["spec"]) or "source" in spec["templatePatch"].text:
                sets = generators.parameter_sets(generator)
                whole = build({"template": template, "patch": spec["templatePatch"]}, spec)
                results = templater.fill([(whole, parameters.values) for parameters in sets])
                for parameters, (filled, problem) in zip(sets, results, strict=True):
                    root, patch_problem = _patched(filled["template"], filled["patch"])
                    yield self._application(deployer, root, parameters, problem or patch_problem)

    def _application(
        self, deployer: Resource, root: Node, parameters: ParameterSet | None, problem: Problem | None
    ) -> Application:
        return Application(
            deployer=deployer,
            name=root["metadata"]["name"].text or deployer.name,
            spec=root["spec"],
            cluster=self._clusters.destination(root["spec"]["destination"], parameters),
            unknown_destination=self._clusters.unknown_destination(root["spec"]["destination"], parameters),
            problem=(parameters and parameters.problem) or problem,
            doubt=parameters.doubt if parameters else None,
            files=parameters.files if parameters else (),
        )


def _template(spec: Node, generator: Node) -> Node:
    """Return the parts of the generator's template that decide what is deployed, and where."""
    template = spec["template"]
    for kind in kinds_in(generator):
        template = _with_defaults(generator[kind]["template"], template)
    parts = {
        "metadata": picked(template["metadata"], ("name",)),
        "spec": picked(template["spec"], _SPEC_FIELDS),
    }
    return build(parts, template)


def _with_defaults(own: Node, defaults: Node) -> Node:
    """Fill the empty fields of a generator's template from the outer one. Its `valuesObject` stays whole."""
    if is_empty(own):
        return defaults
    if not (own.entries and defaults.entries):
        return own
    fields = {
        key: own[key] if key == "valuesObject" and own[key] else _with_defaults(own[key], default)
        for key, default in defaults.entries.items()
    }
    return updated(own, fields)


def is_empty(node: Node) -> bool:
    """Say whether Go would hold the zero value for this node."""
    if node.kind == "boolean":
        return not node.is_true
    fields = node.entries.items()
    return not (node.text or node.items) and all(
        not value.entries if key == "valuesObject" else is_empty(value) for key, value in fields
    )


def _patched(template: Node, patch: Node) -> tuple[Node, Problem | None]:
    documents = embedded_documents(patch)
    if not documents:
        return template, None
    root = documents[0].root
    if documents[0].error or root.kind not in ("mapping", "null"):
        invalid = Problem("has a templatePatch that is not a YAML mapping; correct it", "invalid")
        return template, unfilled_problem(patch) or invalid
    return merge(template, root, {}), None
