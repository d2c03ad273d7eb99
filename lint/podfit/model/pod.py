"""The pod that a controller really creates."""

from collections.abc import Mapping
from typing import Literal

from podfit.model.platform import Platform
from podfit.model.record import Record, field, replace
from podfit.model.span import Label, Span, Value, has_placeholder

Role = Literal["container", "init container", "sidecar", "ephemeral container", "image volume"]


class Injection(Record):
    """Why a pod has a container or volume that its author never wrote."""

    # The subject of a sentence: "Argo's executor".
    title: str
    # Shown on the line that gets it: "Argo v3.5.5 adds quay.io/argoproj/argoexec:v3.5.5 to this pod".
    why: str
    # How to be rid of it, or to get one that fits.
    advice: str = ""
    # The only OS that any release of it was built for, where that is certain without an image name.
    only_os: str = ""
    # The config key that would settle it, if its presence rests on an assumed setting.
    assumed: str = ""
    # Where its image or its switch was set, if that is written anywhere.
    sources: tuple[Label, ...] = ()
    # "argo" or "tekton", if it is one of that controller's helper images.
    controller: str = ""


class Lookup(Record):
    """A controller reads this image's entrypoint from the registry before any pod exists."""

    controller: str
    # What it asks the registry for. An empty architecture stands for the controller's own.
    platform: Platform
    assumed: str = ""


class Container(Record):
    name: str
    # Empty text: the image is not written anywhere that podfit can see.
    image: Value
    # Its name; for an injected one, the line that brings it in.
    span: Span
    role: Role = "container"
    command: tuple[str, ...] = ()
    args: tuple[str, ...] = ()
    # These replace the image's own, and so decide which file a command names.
    search_path: str | None = None
    working_dir: str = ""
    # Fields that bear on the OS, by dotted path: "securityContext.runAsUser". Spans are on the keys.
    fields: Mapping[str, Value] = field(default_factory=dict)
    injection: Injection | None = None
    # Programs that the controller has it run, by the names in the table of known defects: "kubectl".
    runs: frozenset[str] = frozenset()
    lookup: Lookup | None = None


class HostPath(Record):
    """A hostPath volume that some container mounts. The kubelet never sets up the others."""

    name: str
    path: Value
    type: Value | None = None
    injection: Injection | None = None


class Requirement(Record):
    """A node affinity expression, or a nodeSelector entry as `In` with one value."""

    key: Value
    operator: str
    values: tuple[Value, ...] = ()
    # From matchFields: it tests the node's name, not a label.
    on_field: bool = False

    @property
    def span(self) -> Span:
        """The key, and the values too where they follow on its line."""
        key, last = self.key.span, (self.values or (self.key,))[-1].span
        follows = (last.path, last.end_line) == (key.path, key.line) and last.end_column > key.end_column
        return replace(key, end_column=last.end_column) if follows else key

    @property
    def known(self) -> bool:
        operator_known = not has_placeholder(self.operator)
        return operator_known and self.key.known and all(value.known for value in self.values)


class Toleration(Record):
    key: str = ""
    operator: str = "Equal"
    value: str = ""
    effect: str = ""


class Placement(Record):
    selector: tuple[Requirement, ...] = ()
    # Required node affinity: one term must hold. None if there is no such affinity.
    terms: tuple[tuple[Requirement, ...], ...] | None = None
    preferred: tuple[Requirement, ...] = ()
    tolerations: tuple[Toleration, ...] = ()
    node_name: Value | None = None
    # What may narrow the choice of nodes in ways that cannot be known here: a GPU, an absent RuntimeClass.
    unknowns: tuple[Label, ...] = ()
    # Whole requirements may be added that cannot be known here.
    may_select_more: bool = False
    # Tolerations may be added or filled in that cannot be known here.
    may_tolerate_more: bool = False
    # Why the API server or admission refuses the pod's placement, if it does.
    refusal: Label | None = None

    @property
    def required(self) -> tuple[Requirement, ...]:
        return (*self.selector, *(requirement for term in self.terms or () for requirement in term))


class SelectorSite(Record):
    """Where this pod's controller reads a node selector that applies to it."""

    # An existing mapping.
    mapping: Span
    # From there to the selector; what is missing can be created. A pair picks a list item by key and value:
    # ("taskRunSpecs", ("pipelineTaskName", "build"), "podTemplate", "nodeSelector").
    keys: tuple[str | tuple[str, str], ...]
    # Entries of a higher-level selector that one written here would displace, and so must repeat.
    displaced: tuple[tuple[str, str], ...] = ()


class Colocation(Record):
    """Pods of one object that hold an equal Tie must share a node."""

    # The line that causes it: 'workspace "data" is a volume claim, so Tekton ties its tasks to one node'.
    cause: Label
    advice: str
    assumed: str = ""


class Pod(Record):
    # "Deployment/shop", "Workflow/ci/compile".
    name: str
    # These are the kind and the name of the object that starts the pod.
    owner_kind: str
    owner_name: str
    # The name of the object, template or task that becomes this pod.
    anchor: Span
    # The files that may hold a finding's primary span: those of the object that starts the pod.
    owner_files: frozenset[str]
    containers: tuple[Container, ...]
    placement: Placement = Placement()
    host_paths: tuple[HostPath, ...] = ()
    namespace: str = ""
    os: Value | None = None
    # The pod's own kubernetes.io/os label, which the kubelet also checks.
    os_label: Value | None = None
    fields: Mapping[str, Value] = field(default_factory=dict)
    # The RuntimeClass, if its handler isolates with Hyper-V.
    hyper_v: Value | None = None
    # The references followed from the object that starts the pod to `anchor`, outermost first.
    trail: tuple[Label, ...] = ()
    site: SelectorSite | None = None
    daemon: bool = False
    # A Task or template seen alone, with its parameter defaults: no such pod exists until something runs it.
    is_definition: bool = False
    # Its tekton.dev/platforms annotation.
    declared_platforms: Value | None = None
    colocations: tuple[Colocation, ...] = ()
    # It is the affinity assistant of its ties, and is placed first.
    is_affinity_assistant: bool = False
    # What may change any part of the pod at run time, such as a patch from an earlier step's output.
    runtime_unknowns: tuple[Label, ...] = ()

    @property
    def host_process(self) -> bool:
        key = "securityContext.windowsOptions.hostProcess"
        values = (self.fields.get(key), *(container.fields.get(key) for container in self.containers))
        return any(value is not None and value.text == "true" for value in values)
