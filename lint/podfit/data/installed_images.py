"""The rows by which other tables say where an operator or an injector is told one of its default images."""

from msgspec import field

from podfit.data import Row


class InstalledImage(Row):
    """Says that the program's Deployment names the image."""

    # The name of the Deployment, or the name or image of its container, holds a match of this pattern.
    program: str
    # Each is `env NAME` or `flag NAME`, without dashes. The first that is set wins.
    settings: tuple[str, ...] = field(name="from")


class ImageForm(Row):
    # `{a.b}` stands for the value at that path. The form applies only if all such values are set.
    image: str
    # Each pair is a path, and a pattern that its whole value must match.
    conditions: tuple[tuple[str, str], ...] = field(default=(), name="if")


class ConfiguredImage(Row):
    """Says that the program's ConfigMap names the image, in the YAML or JSON under one of its keys."""

    config_map: str
    key: str
    # The first form that applies wins.
    forms: tuple[ImageForm, ...]
    # The ConfigMap of a second installation has a suffix after its name.
    may_have_suffix: bool = False
