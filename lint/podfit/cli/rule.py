"""The command `podfit rule`."""

from typing import Annotated

import typer

from podfit.cli.common import echo
from podfit.model.errors import InputError


def rule(rule_id: Annotated[str | None, typer.Argument(metavar="[ID]", show_default=False)] = None) -> None:
    """Show a rule's page, or list all rules."""
    from podfit.rules import all_rules
    from podfit.syntax.schema import suggest

    rules = all_rules()
    if rule_id is None:
        for listed in rules.values():
            echo(f"{listed.id:<24}{listed.severity:<9}{listed.summary}")
    elif rule_id in rules:
        echo(f"# {rule_id} ({rules[rule_id].severity})\n\n{rules[rule_id].page}")
    else:
        raise InputError(f'there is no rule "{rule_id}"; {suggest(rule_id, list(rules))}')
