"""A rule that would never run cannot be loaded."""

from types import ModuleType

import pytest

from podfit.rules import all_rules, load_rule

HEAD = '''"""A summary.

More.
"""
from podfit.verdicts.rule import Rule
def on_verdicts(judged): return ()
'''


def load(body):
    module = ModuleType("podfit.rules.my_rule")
    exec(HEAD + body, vars(module))
    return load_rule(module)


def test_a_rule_takes_its_id_and_page_from_its_module_and_is_a_policy_by_default():
    rule = load('RULE = Rule(severity="error", on_verdicts=on_verdicts)')

    assert (rule.id, rule.summary, rule.breaks_pod_at) == ("my-rule", "A summary.", None)


@pytest.mark.parametrize(
    ("body", "complaint"),
    [
        ("", "must end in RULE"),
        ('RULE = Rule(severity="error")', "at least one hook"),
        ('RULE = Rule(severity="error", on_verdict=on_verdicts)', "Unexpected keyword argument 'on_verdict'"),
        ('RULE = Rule(severity="error", on_pod=on_verdicts)', "set breaks_pod_at"),
        (
            'def on_pools(context, pool): ...\nRULE = Rule(severity="error", on_verdicts=on_verdicts)',
            "on_pools is public, but is not passed",
        ),
    ],
)
def test_a_rule_with_a_part_that_would_never_run_is_refused(body, complaint):
    with pytest.raises(TypeError, match=complaint):
        load(body)


def test_superseded_rules_exist():
    superseded = {rule_id for rule in all_rules().values() for rule_id in rule.supersedes}

    assert superseded
    assert superseded <= set(all_rules())
