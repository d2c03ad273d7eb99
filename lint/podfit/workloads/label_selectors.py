"""Evaluates Kubernetes label selectors."""

from podfit.syntax.tree import Node


def selector_matches(selector: Node, labels: Node) -> bool:
    """Tell whether the labels pass. A null or empty selector lets all pass."""
    wanted = selector["matchLabels"].entries
    if not all(key in labels and labels[key].text == value.text for key, value in wanted.items()):
        return False
    return all(_expression_matches(expression, labels) for expression in selector["matchExpressions"].items)


def _expression_matches(expression: Node, labels: Node) -> bool:
    label, operator = labels[expression["key"].text], expression["operator"].text
    if operator == "Exists":
        return bool(label)
    if operator == "DoesNotExist":
        return not label
    is_listed = bool(label) and any(value.text == label.text for value in expression["values"].items)
    return is_listed if operator == "In" else not is_listed
