"""The row by which other tables say where an operator's Deployment names one of its default images."""

from msgspec import field

from podfit.data import Row


class InstalledImage(Row):
    # The name of the Deployment, or the name or image of its container, holds a match of this pattern.
    program: str
    # Each is `env NAME` or `flag NAME`, without dashes. The first that is set wins.
    settings: tuple[str, ...] = field(name="from")
