"""The rules. Each public module here is one: its name is the id, and its docstring the documentation.

A module sets `SEVERITY`, its usual one, and defines any of these generators of `Problem`:

| Hook | Called | Its errors |
|---|---|---|
| `on_pool(subject, pool)` | for each pod and pool | fail the pod there; the engine folds them across pools |
| `anywhere(subject)` | for each pod | fail the pod on every pool |
| `on_verdicts(judged)` | for each pod, once its verdicts stand | are reported as they are |
| `on_object(judged_pods)` | for the pods of one object together | are reported as they are |
| `on_observation(observation, options)` | for what was found besides pods | are reported as they are |

`SUPERSEDES` lists rules that an error of this one makes redundant on the same pod. A rule with
`JUDGES_DEFAULTS` sees a Task or template alone with its parameter defaults; the others see them as unknown.
"""

import os
from collections.abc import Callable, Iterator
from functools import cache, cached_property
from importlib import import_module
from types import ModuleType
from typing import Any

from podfit.model.finding import Severity
from podfit.model.record import Record


class Rule(Record, eq=False, order=False, dict=True):
    id: str
    module: ModuleType

    @property
    def severity(self) -> Severity:
        severity: Severity = self.module.SEVERITY
        return severity

    @property
    def page(self) -> str:
        """Markdown. Its first line is the summary."""
        return (self.module.__doc__ or "").strip()

    @property
    def summary(self) -> str:
        return self.page.partition("\n")[0]

    @property
    def supersedes(self) -> tuple[str, ...]:
        return getattr(self.module, "SUPERSEDES", ())

    @cached_property
    def judges_defaults(self) -> bool:
        return getattr(self.module, "JUDGES_DEFAULTS", False)


@cache
def all_rules() -> dict[str, Rule]:
    files = sorted(os.listdir(__path__[0]))  # noqa: PTH208 - names are all that is needed
    names = (file.removesuffix(".py") for file in files if file.endswith(".py") and file[0] not in "._")
    rules = (Rule(name.replace("_", "-"), import_module(f"{__name__}.{name}")) for name in names)
    return {rule.id: rule for rule in rules}


@cache
def hooks(name: str) -> list[tuple[Rule, Callable[..., Iterator[Any]]]]:
    return [(rule, getattr(rule.module, name)) for rule in all_rules().values() if hasattr(rule.module, name)]
