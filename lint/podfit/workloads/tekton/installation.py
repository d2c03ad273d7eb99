"""Works out how one cluster's Tekton is set up.

Each setting comes from podfit.yaml, or else from the project's files, or else from the release's defaults.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from podfit.data import Behaviour
from podfit.data.tekton_behaviour import TektonFeature, tekton_behaviour
from podfit.images.releases import identify, stock_image
from podfit.model.record import Record, replace
from podfit.model.reference import parse_reference
from podfit.model.span import Label, has_placeholder
from podfit.model.version import Version, format_version, parse_version
from podfit.syntax.tree import Node
from podfit.workloads.context import Context
from podfit.workloads.tekton.discovery import (
    FLAG_NAMES,
    HELPER_NAMES,
    FlagName,
    FoundSetting,
    HelperName,
    SettingName,
    TemplateName,
    find_settings,
)


class FeatureFlag(Record):
    # The value is in lower case.
    value: str
    # This config key would settle the value, if it is only assumed.
    assumed: str = ""
    # These mark where the flag is set.
    sources: tuple[Label, ...] = ()

    @property
    def is_on(self) -> bool:
        return self.value in ("true", "t", "1")


class HelperImage(Record):
    # The reference is empty if the image is unknown.
    reference: str = ""
    # These mark where the image, or the version that implies it, is set.
    sources: tuple[Label, ...] = ()


class DefaultTemplate(Record):
    """A default pod template of the ConfigMap config-defaults."""

    # The node is null if no template is set, or if files disagree about it.
    node: Node
    # This marks one of the files that disagree.
    conflicts: tuple[Label, ...] = ()


class TektonInstallation(Record):
    # With None, the newest release's behaviour is assumed.
    version: Version | None
    behaviour: Behaviour[TektonFeature]
    flags: Mapping[FlagName, FeatureFlag]
    images: Mapping[HelperName, HelperImage]
    default_pod_template: DefaultTemplate
    default_assistant_template: DefaultTemplate
    default_resolver: str

    def has(self, feature: TektonFeature) -> bool:
        """Whether this release has a feature of `tekton-behaviour.json`."""
        return self.behaviour.has(feature)

    @property
    def title(self) -> str:
        return f"Tekton {format_version(self.version)}" if self.version else "Tekton"

    @property
    def allows_alpha_fields(self) -> bool:
        return self.flags["enable-api-fields"].value == "alpha"

    @property
    def uses_native_sidecars(self) -> bool:
        return self.has("native-sidecars") and self.flags["enable-kubernetes-sidecar"].is_on

    @property
    def propagates_params(self) -> bool:
        """Whether a Pipeline's parameters reach an embedded Task that does not declare them."""
        return self.has("propagated-parameters") or (
            self.allows_alpha_fields and self.has("alpha-propagated-parameters")
        )

    @property
    def when_guards_one_task(self) -> bool:
        """Whether the tasks after one that its own `when` skips still run."""
        return self.has("when-always-guards-one-task") or (
            self.has("when-may-guard-one-task") and self.flags["scope-when-expressions-to-task"].is_on
        )


def read_installation(context: Context) -> TektonInstallation:
    """Return the installation of the context's cluster. Call it through `Context.once`."""
    return _InstallationReader(context).read()


class _InstallationReader:
    def __init__(self, context: Context) -> None:
        self._cluster = context.cluster
        self._config = context.cluster.tekton
        self._agreed, self._conflicting = _split_by_agreement(find_settings(context))
        version_in_files = self._in_files("version")
        self._version_in_files = parse_version(version_in_files.text)
        self._installed_version = parse_version(self._config.declared_version.text) or self._version_in_files
        # Pods are judged by this version. It is the installed one, unless `impact` is trying another.
        self._version_node = self._config.version or version_in_files
        self._version = parse_version(self._version_node.text)
        self._behaviour = tekton_behaviour(self._version)
        self._has_several_installations = self._installed_version is None and "version" in self._conflicting
        # Tekton's own source tree has this in place of a version.
        self._files_are_unreleased = version_in_files.text == "devel"

    def read(self) -> TektonInstallation:
        config = self._config
        return TektonInstallation(
            version=self._version,
            behaviour=self._behaviour,
            flags={name: self._flag(name) for name in FLAG_NAMES},
            images={helper: self._image(helper) for helper in HELPER_NAMES},
            default_pod_template=self._default_template(
                "default-pod-template", "defaultPodTemplate", config.default_pod_template
            ),
            default_assistant_template=self._default_template(
                "default-affinity-assistant-pod-template",
                "defaultAffinityAssistantPodTemplate",
                config.default_affinity_assistant_pod_template,
            ),
            default_resolver=self._in_files("default-resolver-type").text,
        )

    def _in_files(self, name: SettingName) -> Node:
        """Return the value that the project's files agree on, or a null node."""
        return self._agreed.get(name, self._config.anchor)

    def _default_template(self, name: TemplateName, config_key: str, in_config: Node) -> DefaultTemplate:
        if in_config:
            return DefaultTemplate(in_config)
        if name not in self._conflicting:
            return DefaultTemplate(self._in_files(name))
        conflict = self._conflicting[name].label(f"files disagree about {name}; set tekton.{config_key}")
        return DefaultTemplate(self._config.anchor, (conflict,))

    def _flag(self, name: FlagName) -> FeatureFlag:
        config_key = f"tekton.featureFlags.{name}"
        in_config = self._config.feature_flags[name]
        value = in_config or self._in_files(name)
        if value.text:
            # Several installations, or the sources of an unreleased one, do not say what a cluster runs.
            is_unreleased = self._installed_version is None and self._files_are_unreleased
            is_assumed = not in_config and (self._has_several_installations or is_unreleased)
            source = value.label(f"{name} is set here")
            return FeatureFlag(_flag_text(value), config_key if is_assumed else "", (source,))
        if name == "disable-affinity-assistant" and self._openshift_disables_assistant():
            return FeatureFlag("true", config_key)
        is_assumed = self._installed_version is None or name in self._conflicting
        return FeatureFlag(self._default_flag_value(name), config_key if is_assumed else "")

    def _openshift_disables_assistant(self) -> bool:
        """OpenShift's operator turns the assistant off by default, in the releases that have that flag."""
        is_openshift = (
            self._cluster.provider == "openshift" or self._in_files("namespace").text == "openshift-pipelines"
        )
        return (
            is_openshift and self._version is not None and self._behaviour.has("disable-affinity-assistant")
        )

    def _default_flag_value(self, name: FlagName) -> str:
        match name:
            case "coschedule":
                return "workspaces"
            case "enable-api-fields":
                return "beta" if self._behaviour.has("beta-fields-by-default") else "stable"
            case "results-from":
                return "termination-message"
            case "scope-when-expressions-to-task":
                return "true" if self._behaviour.has("when-guards-one-task-by-default") else "false"
            case "disable-affinity-assistant" | "enable-kubernetes-sidecar":
                return "false"

    def _image(self, helper: HelperName) -> HelperImage:
        if in_config := self._config.images[helper]:
            return self._written_image(in_config, self._installed_version) or self._stock_image(helper)
        if not self._has_several_installations:
            release = self._version_in_files or self._installed_version
            if image := self._written_image(self._in_files(helper), release):
                return image
        # Tekton's own sources name their images as ko:// paths, which do not replace those of a release.
        if helper in self._conflicting and not self._files_are_unreleased:
            return HelperImage()
        return self._stock_image(helper)

    def _written_image(self, written: Node, release: Version | None) -> HelperImage | None:
        """Return the image that is written for `release`, or None if none is or it no longer applies."""
        if not written.text:
            return None
        stock_reference = _as_stock_reference(written.text, release, self._cluster.mirrors)
        # A stock image belongs to its release, so another release brings its own.
        if stock_reference and (self._config.upgrade or release != self._version):
            return None
        return HelperImage(stock_reference or written.text, (written.label("that image is set here"),))

    def _stock_image(self, helper: HelperName) -> HelperImage:
        if self._version is None:
            return HelperImage()
        reference, registry = stock_image("tekton", helper, self._version), self._in_files("registry").text
        if reference and registry:
            reference = f"{registry}/{reference.partition('/')[2]}"
        return HelperImage(reference, (self._version_node.label("Tekton's version is set here"),))


def _split_by_agreement(
    settings: Iterable[FoundSetting],
) -> tuple[dict[SettingName, Node], dict[SettingName, Node]]:
    """Return the values that all files agree on, and the first value of each other setting.

    A value with a placeholder in it counts as a conflict, since it may become anything.
    """
    by_name = defaultdict(list)
    for setting in settings:
        by_name[setting.name].append(setting)
    agreed: dict[SettingName, Node] = {}
    conflicting: dict[SettingName, Node] = {}
    for name, mentions in by_name.items():
        is_patched = any(mention.role == "patch" for mention in mentions)
        first, *others = (
            mention.value for mention in mentions if not (is_patched and mention.role == "base")
        )
        if all(_comparable(other) == _comparable(first) for other in others) and not has_placeholder(
            first.text
        ):
            agreed[name] = first
        else:
            conflicting[name] = first
    return agreed, conflicting


def _comparable(value: Node) -> object:
    """Return a form in which spellings such as `v1.0` and `1.0.0`, or `True` and `"true"`, are equal."""
    return parse_version(value.text) or _flag_text(value) or value.plain()


def _flag_text(value: Node) -> str:
    return str(value.is_true).lower() if value.kind == "boolean" else value.text.lower()


def _as_stock_reference(image: str, release: Version | None, mirrors: Mapping[str, str]) -> str | None:
    """Return a reference by which the table of releases knows the image, or None if it is no stock image."""
    try:
        reference = parse_reference(image)
    except ValueError:
        return None
    if identify(reference.upstream(mirrors)):
        return image
    # The table goes by tag, and Tekton's release.notags.yaml has only digests.
    if release and not reference.tag:
        tagged = replace(reference, tag=format_version(release))
        if identify(tagged.upstream(mirrors)):
            return str(tagged)
    return None
