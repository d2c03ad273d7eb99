"""Reads mutating webhooks. What one may change is told by its names, as data/webhooks.json lists them."""

import re
from collections.abc import Iterator, Sequence
from functools import partial

from podfit.data.webhooks import WebhookRow, webhook_table
from podfit.files.names import RENDERED_NAMES
from podfit.model.source_paths import is_in_source
from podfit.model.span import Label, Span
from podfit.project.units import Unit
from podfit.syntax.tree import Node, nothing
from podfit.workloads.context import Context
from podfit.workloads.placement import read_placement
from podfit.workloads.policies import INSTALLER_KINDS, WEBHOOK_KINDS
from podfit.workloads.policies.effects import ANY, Effect
from podfit.workloads.policies.mutation import Mutation, declared
from podfit.workloads.policies.request import Match, Request, matches_any
from podfit.workloads.policies.resource_rules import is_covered, is_selected

_GROUPS = ("admissionregistration.k8s.io", "multiarch.openshift.io")
# A file that has none of these words holds no webhook that concerns pods.
_POD_WORDS = ("pods", "deployments", "'*'", '"*"', "ClusterPodPlacementConfig")


def read(units: Sequence[Unit], context: Context) -> Iterator[Mutation]:
    table, seen = webhook_table(), set()
    for found in declared(_concerning_pods(units, context), _GROUPS, WEBHOOK_KINDS):
        resource = found.resource
        is_webhook = resource.kind == "MutatingWebhookConfiguration"
        for webhook in resource.node["webhooks"].items if is_webhook else [resource.node["spec"]]:
            service = webhook["clientConfig"]["service"]
            words = (webhook["name"].text, service["name"].text, service["path"].text)
            names = " ".join((resource.name, *words)).lower() if is_webhook else resource.group
            row = next(row for row in (*table.products, *table.guesses) if re.search(row.names, names))
            seen.add(row.chart)
            if row.may_change:
                label = Label(found.span, f'the webhook "{resource.name}"') if is_webhook else found.label
                yield _mutation(row, label, webhook)
    for row in table.products:
        if row.chart and row.chart not in seen and (span := _installed_at(row.chart, context)):
            yield _mutation(row, Label(span, f"the webhook of {row.product}"), nothing(span))


def _concerning_pods(units: Sequence[Unit], context: Context) -> list[Unit]:
    """Leave out the many charts whose webhooks are for their own kinds, so that they are not rendered."""
    files = context.files
    paths = {path for word in _POD_WORDS for path in files.mentioning(WEBHOOK_KINDS, word)}

    def concerns_pods(path: str) -> bool:
        if not is_in_source(path):
            return path in paths
        has_webhook = not files.kinds(path).isdisjoint(WEBHOOK_KINDS)
        return has_webhook and any(word in files.text(path) for word in _POD_WORDS)

    return [unit for unit in units if any(map(concerns_pods, sorted(unit.inputs)))]


def _installed_at(chart: str, context: Context) -> Span | None:
    """Return the line that installs a chart or an operator which is not rendered."""
    files = context.files
    line = re.compile(
        rf"""^[^#\n]*?\b(?:(?:chart|name|path|url|repoURL)["']?: |https:)(?:\S{{,300}}[/"'])?"""
        rf"({chart})(?![\w-])",
        re.MULTILINE,
    )
    for path in (*files.mentioning(INSTALLER_KINDS, chart), *files.named(RENDERED_NAMES, containing=chart)):
        if context.index.sees(path) and (found := line.search(text := files.text(path))):
            number = text.count("\n", 0, found.start()) + 1
            start, end = (offset - found.start() + 1 for offset in found.span(1))
            return Span(path, number, start, number, end)
    return None


def _mutation(row: WebhookRow, label: Label, webhook: Node) -> Mutation:
    effects = frozenset(Effect(part, row.node_label or ANY) for part in row.may_change)
    return Mutation(label=label, effects=effects, matches=partial(_matches, row, webhook))


def _matches(row: WebhookRow, webhook: Node, request: Request) -> Match:
    """`webhook` is null if it is not in the project. An operator's settings have no `clientConfig`."""
    is_pod, has_rules = request.kind == "Pod", "clientConfig" in webhook
    if has_rules and not is_covered(webhook["rules"], request):
        return False
    # Many operators have a webhook for their own kinds or for controllers, and few of those place pods.
    if not is_pod and not (has_rules and row.any_kind):
        return False
    if is_pod and _skips(row, request):
        return False
    return is_selected(webhook, request)


def _skips(row: WebhookRow, pod: Request) -> bool:
    if (row.skips_daemon_sets and pod.is_daemon) or matches_any(row.skips_namespaces, pod.namespace_name):
        return True
    if row.pod_label and row.pod_label not in pod.node["metadata"]["labels"]:
        return True
    required = read_placement(pod.node["spec"]).required if row.node_label else ()
    return any(requirement.key.text == row.node_label for requirement in required)
