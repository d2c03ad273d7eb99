"""What a front end hands over: a pod as its controller would submit it, before admission."""

from msgspec import Struct

from podfit.model.observation import Observation
from podfit.model.pod import Colocation, Injection, Lookup, SelectorSite
from podfit.model.record import field
from podfit.model.span import Label, Value
from podfit.syntax.resource import Resource
from podfit.syntax.tree import Node


class Draft(Struct):
    """Fields that `Pod` also has mean the same there."""

    name: str
    # The object that starts the pod.
    owner: Resource
    anchor: Node
    # A PodSpec. Parameters that are only known at run time stay in it as written, which makes them unknown.
    spec: Node
    # The pod's labels and annotations, which injectors read.
    metadata: Node
    trail: tuple[Label, ...] = ()
    site: SelectorSite | None = None
    # By container or volume name. An injected container with no image has an unknown one.
    injections: dict[str, Injection] = field(default_factory=dict)
    # By container name.
    runs: dict[str, frozenset[str]] = field(default_factory=dict)
    lookups: dict[str, Lookup] = field(default_factory=dict)
    daemon: bool = False
    is_definition: bool = False
    declared_platforms: Value | None = None
    colocations: tuple[Colocation, ...] = ()
    is_affinity_assistant: bool = False
    runtime_unknowns: tuple[Label, ...] = ()


# A front end is a generator of these. A Resource is an object inside another, to be expanded in its turn.
Product = Draft | Observation | Resource
