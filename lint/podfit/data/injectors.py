"""The mutating webhooks that add containers to pods.

A *setting* names a value that a webhook sees, such as `pod.labels KEY`. schemas/data/injectors.schema.json
lists the forms. *Conditions* map settings to regular expressions that their whole values must match.
"""

from functools import cache

from msgspec import field

from podfit.data import Row, load_table
from podfit.data.installed_images import ConfiguredImage, InstalledImage


class InjectionRule(Row):
    conditions: dict[str, str] = field(name="if")
    inject: bool
    # The outcome also depends on a setting of the webhook that podfit cannot see.
    assumed: bool = False


class ImageOverride(Row):
    """Names the settings by which a pod replaces the injector's own image."""

    image_setting: str = field(name="from")
    tag_setting: str = field(default="", name="tag")
    must_contain: str = ""


class ImageInstance(Row):
    """Says that the image is written in another object, which an annotation selects."""

    annotation: str
    group: str
    kind: str
    image_path: str = field(name="image")
    mode: str = ""


class InjectedContainerRow(Row):
    name: str
    title: str
    init: bool = False
    conditions: dict[str, str] = field(default_factory=dict, name="if")
    only_os: str = ""
    # The container also depends on a setting of the webhook that podfit cannot see.
    assumed: bool = False
    advice: str = ""
    image: ImageOverride | None = None
    instance: ImageInstance | None = None
    # These two say where the injector's installation names its own image.
    installed: InstalledImage | None = None
    configured: ConfiguredImage | None = None
    # With one of these settings the pod gets another image, whose name cannot be worked out.
    unknown_with: tuple[str, ...] = ()


class InjectorRow(Row):
    # Every label, annotation or container name that turns the injector on contains this word.
    name: str
    product: str
    advice: str
    rules: tuple[InjectionRule, ...]
    containers: tuple[InjectedContainerRow, ...]
    # The webhook replaces this image with its own.
    stand_in_image: str = ""


class InjectorTable(Row):
    injectors: tuple[InjectorRow, ...]


@cache
def injector_rows() -> tuple[InjectorRow, ...]:
    return load_table("injectors", InjectorTable).injectors
