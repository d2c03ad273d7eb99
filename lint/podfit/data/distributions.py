"""Node operating systems and Kubernetes distributions whose folders or sockets are not the usual ones."""

from functools import cache

from podfit.data import Row, load_table


class ReadOnlyRoot(Row):
    """Describes a read-only root file system. The longest folder that holds a path decides."""

    # Anything can be created below these.
    writable: tuple[str, ...]
    # These exist, and so may anything below them.
    present: tuple[str, ...]
    # These are read-only, and what they hold is not listed.
    unlisted: tuple[str, ...]
    # These are read-only, but the node's configuration can add files to them.
    configurable: tuple[str, ...] = ()
    # These exist, and are empty.
    empty: tuple[str, ...] = ()
    absent: tuple[str, ...] = ()


class NodeSigns(Row):
    """Says how `init` recognises a distribution. One sign is enough."""

    # The node's `osImage` starts with this.
    os_image: str = ""
    # The kubelet's version contains this.
    kubelet: str = ""
    # The node has this label, written as KEY=VALUE.
    label: str = ""
    # The image family of a Karpenter node class or an eksctl node group starts with this, in any case.
    image_family: str = ""


class DistributionRow(Row):
    title: str
    signs: NodeSigns = NodeSigns()
    # Its nodes have the sockets of these programs, unless they run Docker or CRI-O. The runtime's is first.
    sockets: tuple[str, ...] = ()
    # The first is the kubelet's folder, and the others are links to it.
    kubelet_roots: tuple[str, ...] = ()
    read_only_root: ReadOnlyRoot | None = None
    # Its nodes, and no others, have this taint and a label with the same key and value.
    taint: str = ""

    @property
    def label_key(self) -> str:
        return self.taint.partition("=")[0]


@cache
def distribution_table() -> dict[str, DistributionRow]:
    return load_table("distributions", dict[str, DistributionRow])
