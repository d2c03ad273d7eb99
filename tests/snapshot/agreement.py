"""Compares a msgspec type with the JSON Schema that it mirrors."""

import msgspec
from jsonschema import Draft202012Validator

from podfit.syntax.schema import load_schema

DIGESTS = [f"sha{bits}:{'a' * digits}" for bits in (256, 384, 512) for digits in (64, 96, 128)]
REPLACEMENTS = (None, True, 0, 1, 1.0, 1.5, 2, "", "x", "manifest", [], ["x"], {}, *DIGESTS)


def variations(value):
    """Yield the value with each part in turn replaced, dropped or joined by an unknown key."""
    yield from REPLACEMENTS
    if isinstance(value, dict):
        yield {**value, "unknown": "x"}
        for key in value:
            yield {other: item for other, item in value.items() if other != key}
            yield from ({**value, key: changed} for changed in variations(value[key]))
    elif isinstance(value, list):
        for position, item in enumerate(value):
            yield from ([*value[:position], changed, *value[position + 1 :]] for changed in variations(item))


def assert_agreement(shape, schema_name, sample):
    """Assert that both accept the same variations of the sample, and return those."""
    validator, accepted = Draft202012Validator(load_schema(schema_name)), []
    for document in (sample, *variations(sample)):
        try:
            msgspec.convert(document, shape)
        except msgspec.ValidationError:
            assert not validator.is_valid(document), document
        else:
            assert validator.is_valid(document), document
            accepted.append(document)
    assert accepted[0] is sample
    return accepted
