"""The taints, labels and tolerations that each Kubernetes provider adds by default."""

from functools import cache

from podfit.data import Row, load_table
from podfit.model.platform import Platform


class PlatformFilter(Row):
    """Selects pools by platform. An empty field matches any value."""

    os: str = ""
    architecture: str = ""
    build: str = ""

    def matches(self, platform: Platform) -> bool:
        return (
            self.os in ("", platform.os)
            and self.architecture in ("", platform.architecture)
            and self.build in ("", platform.build)
        )


class ProviderTaint(Row):
    on: PlatformFilter
    taint: str


class ProviderToleration(Row):
    """A pod that asks for the label `key` with `value` is made to tolerate `taint`."""

    key: str
    value: str
    taint: str


class ProviderLabelValue(Row):
    on: PlatformFilter
    # With None, such a pool lacks the label.
    value: str | None


class ProviderLabel(Row):
    key: str
    values: tuple[ProviderLabelValue, ...]


class ProviderDefault(Row):
    on: PlatformFilter
    name: str


class ProviderRow(Row):
    taints: tuple[ProviderTaint, ...] = ()
    tolerations: tuple[ProviderToleration, ...] = ()
    labels: tuple[ProviderLabel, ...] = ()
    # A pool that declares no runtime has this one.
    runtimes: tuple[ProviderDefault, ...] = ()
    # Some of the provider's node images have the sockets of these programs beside containerd's.
    possible_sockets: tuple[ProviderDefault, ...] = ()
    # It is a mode of this provider, and has that provider's row.
    mode_of: str = ""


_NO_PROVIDER = ProviderRow()


@cache
def provider_table() -> dict[str, ProviderRow]:
    return load_table("providers", dict[str, ProviderRow])


def provider_row(name: str) -> ProviderRow:
    row = provider_table().get(name, _NO_PROVIDER) if name else _NO_PROVIDER
    return provider_table()[row.mode_of] if row.mode_of else row
