"""What the mutating webhooks of known products may change in a pod, and guesses for the others."""

from functools import cache

from podfit.data import Row, load_table
from podfit.model.pod import PodPart


class WebhookRow(Row):
    """schemas/data/webhooks.schema.json describes the fields."""

    names: str
    may_change: tuple[PodPart, ...] = ()
    product: str = ""
    chart: str = ""
    node_label: str = ""
    pod_label: str = ""
    skips_daemon_sets: bool = False
    skips_namespaces: tuple[str, ...] = ()
    any_kind: bool = False


class WebhookTable(Row):
    products: tuple[WebhookRow, ...]
    # The last of these matches every name.
    guesses: tuple[WebhookRow, ...]


@cache
def webhook_table() -> WebhookTable:
    return load_table("webhooks", WebhookTable)
