"""The Tekton installation of one cluster: podfit.yaml, over the project's files, over the stock defaults."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cached_property

from podfit.data import Behaviour
from podfit.images.releases import identify, stock_image
from podfit.model.record import Record, replace
from podfit.model.reference import parse_reference
from podfit.model.span import Label, has_placeholder
from podfit.model.version import Version, format_version, parse_version
from podfit.syntax.tree import Node, nothing
from podfit.workloads.context import Context
from podfit.workloads.tekton.discovery import FLAGS, HELPERS, TEMPLATES, FoundSetting, claims_in

_TABLE = "tekton-behaviour"
_TEMPLATE_KEYS = dict(
    zip(TEMPLATES, ("defaultPodTemplate", "defaultAffinityAssistantPodTemplate"), strict=True)
)


class Flag(Record):
    # In lower case.
    value: str
    # The config key that would settle it, if the value is only assumed.
    assumed: str = ""
    sources: tuple[Label, ...] = ()

    @property
    def is_on(self) -> bool:
        return self.value in ("true", "t", "1")


class TektonInstallation(Record, dict=True):
    version: Version | None
    flags: Mapping[str, Flag]
    # By helper: the image, empty if it is unknown, and where that was set.
    images: Mapping[str, tuple[str, tuple[Label, ...]]]
    default_template: Node
    assistant_template: Node
    default_resolver: str
    # Where files disagree about a default template.
    disputes: Mapping[str, Label]

    @cached_property
    def behaviour(self) -> Behaviour:
        return Behaviour(_TABLE, self.version)

    @property
    def title(self) -> str:
        return f"Tekton {format_version(self.version)}" if self.version else "Tekton"

    @property
    def alpha(self) -> bool:
        return self.flags["enable-api-fields"].value == "alpha"

    def has(self, feature: str) -> bool:
        return self.behaviour.has(feature)


def read_installation(context: Context) -> TektonInstallation:
    return _Reader(context).installation()


class _Reader:
    def __init__(self, context: Context) -> None:
        self._cluster = context.cluster
        self._config = context.cluster.tekton.settings
        self._agreed, self._disputed = _compare(claims_in(context))
        self._version_node = context.cluster.tekton.version or self._found("version")
        self._version = parse_version(self._version_node.text)
        self._found_version = parse_version(self._found("version").text)
        # Without the release that is only being tried.
        self._installed = parse_version(self._config["version"].text) or self._found_version
        self._several = self._installed is None and "version" in self._disputed

    def installation(self) -> TektonInstallation:
        templates = [self._config[key] or self._found(name) for name, key in _TEMPLATE_KEYS.items()]
        return TektonInstallation(
            self._version,
            {name: self._flag(name) for name in FLAGS},
            {name: self._image(name) for name in HELPERS},
            templates[0],
            templates[1],
            self._found("default-resolver-type").text,
            {
                name: self._disputed[name].label(f"files disagree about {name}; set tekton.{key}")
                for name, key in _TEMPLATE_KEYS.items()
                if name in self._disputed and not self._config[key]
            },
        )

    def _found(self, setting: str) -> Node:
        return self._agreed.get(setting) or nothing(self._config.span)

    def _flag(self, name: str) -> Flag:
        own, found, key = self._config["featureFlags"][name], self._found(name), f"tekton.featureFlags.{name}"
        if (value := own or found).text:
            # Several installations, or the sources of an unreleased one, do not say what a cluster runs.
            unreleased = self._installed is None and self._found("version").text == "devel"
            assumed = key if not own and (self._several or unreleased) else ""
            return Flag(_flag_text(value), assumed, (value.label(f"{name} is set here"),))
        behaviour = Behaviour(_TABLE, self._version)
        on_openshift = (
            self._cluster.provider == "openshift" or self._found("namespace").text == "openshift-pipelines"
        )
        if name == "disable-affinity-assistant" and on_openshift and self._version and behaviour.has(name):
            # The default of the operator there.
            return Flag("true", key)
        defaults = {
            "coschedule": "workspaces",
            "enable-api-fields": "beta" if behaviour.has("beta-fields-by-default") else "stable",
            "results-from": "termination-message",
        }
        return Flag(
            defaults.get(name, "false"), "" if self._installed and name not in self._disputed else key
        )

    def _image(self, helper: str) -> tuple[str, tuple[Label, ...]]:
        own = self._config["images"][helper]
        written = own or self._found(helper)
        release = self._installed if own else self._found_version or self._installed
        if written.text and (own or not self._several):
            image, is_stock = _recognised(written.text, release, self._cluster.mirrors)
            # A stock image belongs to its release, and gives way to that of another.
            if not (is_stock and (self._cluster.tekton.upgrade or release != self._version)):
                return image, (written.label("that image is set here"),)
        # Tekton's own sources name their images as ko:// paths, which say nothing about a release's.
        is_source = self._found("version").text == "devel"
        if self._version is None or (helper in self._disputed and not (own or is_source)):
            return "", ()
        image, registry = stock_image("tekton", helper, self._version), self._found("registry").text
        if image and registry:
            image = f"{registry}/{image.partition('/')[2]}"
        return image, (self._version_node.label("Tekton's version is set here"),)


def _compare(claims: Iterable[FoundSetting]) -> tuple[dict[str, Node], dict[str, Node]]:
    """The settings on which all files agree, and one value of each of the others."""
    by_setting = defaultdict(list)
    for claim in claims:
        by_setting[claim.setting].append(claim)
    found: dict[str, Node] = {}
    disputed: dict[str, Node] = {}
    for setting, made in by_setting.items():
        if any(claim.role == "patch" for claim in made):
            made = [claim for claim in made if claim.role != "base"]
        first = made[0].value
        agree = all(_meaning(claim.value) == _meaning(first) for claim in made)
        (found if agree and not has_placeholder(first.text) else disputed)[setting] = first
    return found, disputed


def _meaning(value: Node) -> object:
    return parse_version(value.text) or _flag_text(value) or value.plain()


def _flag_text(value: Node) -> str:
    return str(value.is_true).lower() if value.kind == "boolean" else value.text.lower()


def _recognised(image: str, release: Version | None, mirrors: Mapping[str, str]) -> tuple[str, bool]:
    """The image, and whether it is a stock one. The tables go by tag; release.notags.yaml has none."""
    try:
        written = parse_reference(image)
    except ValueError:
        return image, False
    if identify(written.upstream(mirrors)):
        return image, True
    if release and not written.tag:
        tagged = replace(written, tag=format_version(release))
        if identify(tagged.upstream(mirrors)):
            return str(tagged), True
    return image, False
