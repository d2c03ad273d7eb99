"""A suppression suppresses nothing.

A `# podfit: ignore[RULE]` comment covers its own line, or the next line if it stands alone. A
`podfit/ignore` annotation covers its object. One that matches no finding would hide the next real one.

**Fix:** remove the suppression, or correct its rule id.
"""

from podfit.model.span import Span
from podfit.syntax.schema import suggest
from podfit.verdicts.model import Problem

SEVERITY = "warning"


def unused(rule: str, span: Span, rule_ids: list[str]) -> Problem:
    """The engine calls this last, once every finding has had its chance to use the suppression."""
    if rule not in rule_ids:
        advice = suggest(rule, rule_ids) if rule else "name the rule, as in: podfit: ignore[image-platform]"
        return Problem(f'there is no rule "{rule}" to ignore', span, help=advice)
    return Problem(f"there is no {rule} finding here to ignore", span, help="remove the suppression")
