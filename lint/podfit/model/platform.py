"""Platforms of nodes and of image entries."""

from podfit.model.record import Record

OS_LABEL = "kubernetes.io/os"
ARCH_LABEL = "kubernetes.io/arch"
BUILD_LABEL = "node.kubernetes.io/windows-build"
BETA_LABELS = {"beta.kubernetes.io/os": OS_LABEL, "beta.kubernetes.io/arch": ARCH_LABEL}
PLATFORM_LABELS = (OS_LABEL, ARCH_LABEL, BUILD_LABEL)

OPERATING_SYSTEMS = ("linux", "windows")
# Virtual kubelets and ports of the kubelet add two more values of the OS label.
NODE_SYSTEMS = (*OPERATING_SYSTEMS, "darwin", "freebsd")
# The kubelet copies Go's GOARCH into the label.
ARCHITECTURES = (
    *("amd64", "arm64", "arm", "386", "ppc64le", "s390x", "riscv64"),
    *("loong64", "ppc64", "mips", "mipsle", "mips64", "mips64le", "wasm"),
)

# Each alias gives an architecture and a variant. None keeps the variant that is written.
_ALIASES = {
    "x86_64": ("amd64", None),
    "x86-64": ("amd64", None),
    "i386": ("386", ""),
    "aarch64": ("arm64", None),
    "armhf": ("arm", "v7"),
    "armel": ("arm", "v6"),
}
_VARIANTS = {
    "amd64": {"v1": ""},
    "arm64": {"8": "", "v8": "", "v8.0": "", "9": "v9", "9.0": "v9", "v9.0": "v9"},
    "arm": {"": "v7", "5": "v5", "6": "v6", "7": "v7", "8": "v8"},
}


class Platform(Record):
    """An OS and a CPU. An empty field is absent from an image entry, or is left open on a node."""

    os: str
    architecture: str = ""
    variant: str = ""
    os_version: str = ""

    @property
    def build(self) -> str:
        """The Windows build as the node's label holds it: `10.0.20348` for `10.0.20348.2322`."""
        return ".".join(self.os_version.split(".")[:3])

    def normalised(self) -> "Platform":
        """Return the platform in the spelling that containerd compares."""
        os, written = self.os.lower(), self.architecture.lower()
        architecture, implied = _ALIASES.get(written, (written, None))
        variant = self.variant.lower() if implied is None else implied
        variant = _VARIANTS.get(architecture, {}).get(variant, variant)
        return Platform("darwin" if os == "macos" else os, architecture, variant, self.os_version)

    def __str__(self) -> str:
        name = "/".join(part for part in (self.os, self.architecture, self.variant) if part)
        return f"{name}:{self.os_version}" if self.os_version else name


def stable_label(key: str) -> str:
    """Return the stable key for a deprecated beta key, and any other key as it is."""
    return BETA_LABELS.get(key, key)
