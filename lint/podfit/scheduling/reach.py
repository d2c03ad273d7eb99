"""Applies the scheduler's rules, with the answer "maybe" for what cannot be known."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal

from podfit.model.platform import ARCH_LABEL, BUILD_LABEL, OS_LABEL, PLATFORM_LABELS, stable_label
from podfit.model.pod import Placement, Requirement, Toleration
from podfit.model.pool import Pool, Taint
from podfit.model.record import Record
from podfit.model.span import Label, Span

Answer = Literal["yes", "no", "maybe"]

# An assumed pool has this value for a label that it leaves open. No pod can name it.
_SOME_OTHER_VALUE = "\0"
_INTEGER = re.compile(r"[-+]?[0-9]{1,63}")
_LABEL_VALUE = re.compile(r"(?:[A-Za-z0-9](?:[-\w.]{0,61}[A-Za-z0-9])?)?", re.ASCII)


class Reason(Record):
    message: str
    span: Span | None = None
    # The value at the span is set in these places.
    origins: tuple[Label, ...] = ()


class Reach(Record):
    """Says whether a pod can land on a pool."""

    answer: Answer
    # These say what keeps the pod off, or what is not known.
    reasons: tuple[Reason, ...] = ()
    # The pod's selector and affinity allow the pool, but it is not known to tolerate these taints.
    barring_taints: tuple[Taint, ...] = ()


_YES = Reach("yes")


def is_label_value(text: str) -> bool:
    return _LABEL_VALUE.fullmatch(text) is not None


def label_values(pool: Pool, key: str) -> tuple[str, ...] | None:
    """Return the label's values on the pool's nodes: empty if they lack it, None if that is not known."""
    platform, stable = pool.platform, stable_label(key)
    if stable not in PLATFORM_LABELS:
        return pool.labels.get(key, ())
    if stable == BUILD_LABEL and platform.os != "windows":
        return ()
    value = {OS_LABEL: platform.os, ARCH_LABEL: platform.architecture, BUILD_LABEL: platform.build}[stable]
    if value:
        return (value,)
    return None if pool.declared else (_SOME_OTHER_VALUE,)


class Scheduler:
    """Decides reach in one cluster. A label that one of its pools declares is absent from the others."""

    def __init__(self, pools: Sequence[Pool]) -> None:
        self.pools = pools
        self.declared_keys = frozenset(key for pool in pools for key in pool.labels)

    def reach(self, placement: Placement, pool: Pool) -> Reach:
        if pool.removed:
            return Reach("no", (Reason("it is removed"),))
        if placement.refusal:
            return Reach("no", (Reason(placement.refusal.message, placement.refusal.span),))
        selected = self._selects(placement, pool)
        if selected.answer == "no":
            return selected
        barring = tuple(_barring_taints(placement, pool))
        reasons = [Reason(f"the pod does not tolerate the taint {taint}") for taint in barring]
        if barring and not placement.may_tolerate_more:
            return Reach("no", tuple(reasons), barring)
        reasons = [Reason(f"whether it tolerates the taint {taint} is not known") for taint in barring]
        reasons += selected.reasons
        reasons += (Reason(unknown.message, unknown.span) for unknown in placement.unknowns)
        if placement.node_name:
            message = f'it is bound to the node "{placement.node_name.text}", whose pool is not known'
            reasons.append(Reason(message, placement.node_name.span))
        return Reach("maybe", tuple(reasons), barring) if reasons else _YES

    def _selects(self, placement: Placement, pool: Pool) -> Reach:
        by_selector = self._holds(placement.selector, pool)
        if by_selector.answer == "no" or placement.terms is None:
            return by_selector
        # One node must satisfy both, so the selector is tested again with each term.
        answers = [self._term_holds(term, placement.selector, pool) for term in placement.terms]
        for wanted in ("yes", "maybe"):
            for answer in answers:
                if answer.answer == wanted:
                    return answer
        return Reach("no", tuple(dict.fromkeys(reason for answer in answers for reason in answer.reasons)))

    def _term_holds(self, term: Sequence[Requirement], selector: Sequence[Requirement], pool: Pool) -> Reach:
        if not term:
            return Reach("no", (Reason("an empty nodeSelectorTerm matches no node"),))
        for requirement in term:
            for value in requirement.values:
                if value.known and not requirement.on_field and not is_label_value(value.text):
                    message = f'"{value.text}" is not a valid label value'
                    return Reach("no", (Reason(message, value.span, value.origins),))
        return self._holds((*selector, *term), pool)

    def _holds(self, requirements: Iterable[Requirement], pool: Pool) -> Reach:
        unknowns: list[Reason] = []
        # Given the requirements so far, some node of the pool may still have these values. None is no label.
        remaining: dict[str, list[str | None]] = {}
        for requirement in requirements:
            key, values = requirement.key.text, label_values(pool, requirement.key.text)
            if pool.ruled_out and _asks_for_ruled_out(requirement, pool):
                message = (
                    f"the pod needs {describe(requirement)}, which the provider gives only to other pools"
                )
                return Reach("no", (Reason(message, requirement.key.span, requirement.origins),))
            if why := self._why_unknown(requirement, values):
                unknowns.append(Reason(why, requirement.key.span))
                continue
            candidates = remaining.get(key) or list(values or (None,))
            remaining[key] = [value for value in candidates if satisfies(requirement, value)]
            if not remaining[key]:
                message = _mismatch(requirement, values or ())
                return Reach("no", (Reason(message, requirement.key.span, requirement.origins),))
        return Reach("maybe", tuple(unknowns)) if unknowns else _YES

    def _why_unknown(self, requirement: Requirement, values: tuple[str, ...] | None) -> str:
        key = requirement.key.text
        if requirement.on_field:
            return "it selects on node names, whose pools are not known"
        if not requirement.known:
            return f"the selector {describe(requirement)} is only known at run time"
        if values is None:
            return "the pool's Windows release is not declared"
        if stable_label(key) not in PLATFORM_LABELS and key not in self.declared_keys:
            return f'no pool declares the label "{key}"'
        return ""


def _asks_for_ruled_out(requirement: Requirement, pool: Pool) -> bool:
    pairs = {(requirement.key.text, value.text) for value in requirement.values}
    return requirement.operator == "In" and pairs <= pool.ruled_out


def satisfies(requirement: Requirement, value: str | None) -> bool:
    """Tell whether a node passes that has this value for the label. None means that it lacks the label."""
    operator, wanted = requirement.operator, [wanted_value.text for wanted_value in requirement.values]
    if operator in ("In", "NotIn"):
        return (value in wanted) == (operator == "In")
    if operator in ("Exists", "DoesNotExist"):
        return (value is not None) == (operator == "Exists")
    return value is not None and len(wanted) == 1 and _compares(value, operator, wanted[0])


def describe(requirement: Requirement) -> str:
    """Write a requirement as messages show it: `KEY=VALUE` or `KEY OPERATOR [VALUES]`."""
    key, values = requirement.key.text, [value.text for value in requirement.values]
    if requirement.operator == "In" and len(values) == 1:
        return f"{key}={values[0]}"
    return (
        f"{key} {requirement.operator} [{', '.join(values)}]" if values else f"{key} {requirement.operator}"
    )


def _mismatch(requirement: Requirement, values: tuple[str, ...]) -> str:
    has = ", ".join("another value" if value == _SOME_OTHER_VALUE else value for value in values)
    return f"the pod needs {describe(requirement)}, and the pool has {has if values else 'no such label'}"


def _compares(left: str, operator: str, right: str) -> bool:
    if not all(_INTEGER.fullmatch(text) and -(2**63) <= int(text) < 2**63 for text in (left, right)):
        return False
    return {"Gt": int(left) > int(right), "Lt": int(left) < int(right)}.get(operator, False)


def _barring_taints(placement: Placement, pool: Pool) -> Iterator[Taint]:
    # A pod that is bound by name skips the scheduler, and the kubelet heeds only NoExecute.
    effects = ("NoExecute",) if placement.node_name else ("NoSchedule", "NoExecute")
    for taint in pool.taints:
        if taint.effect in effects and not any(
            _tolerates(toleration, taint) for toleration in placement.tolerations
        ):
            yield taint


def _tolerates(toleration: Toleration, taint: Taint) -> bool:
    if toleration.effect not in ("", taint.effect) or toleration.key not in ("", taint.key):
        return False
    if toleration.operator in ("Gt", "Lt"):
        return _compares(taint.value, toleration.operator, toleration.value)
    return toleration.operator == "Exists" or toleration.value == taint.value
