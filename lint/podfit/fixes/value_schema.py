"""Checks added values against a chart's values.schema.json, which is left out of every render."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import reduce
from operator import getitem
from typing import Any

from jsonschema import Draft202012Validator, ValidationError, validators
from jsonschema.exceptions import UnknownType
from referencing import Registry, Resource
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT202012

from podfit.render.helm.staging import StagedChart
from podfit.syntax.transform import merge
from podfit.syntax.tree import Node

_SCHEMA_NAME = "values.schema.json"
_MAX_NESTED_REFERENCES = 40
# A schema is someone else's file, and jsonschema raises all of these for one that is malformed.
_UNUSABLE = (ValueError, TypeError, AttributeError, RecursionError, re.error, UnknownType, Unresolvable)


def schema_objection(chart: StagedChart, values: Node, added: Node) -> str:
    """Return what a schema has against the added values, or nothing. As in helm, each subchart's counts.

    Faults that the values have already are ignored, since a placeholder for a secret may be their cause.
    """
    extended = merge(values, added, {})
    for scope, member in chart.scopes():
        old, new = (_values_of(scope, top) for top in (values, extended))
        if old != new and _SCHEMA_NAME in member.files:
            with suppress(*_UNUSABLE):
                validator = _validator(json.loads(member.files[_SCHEMA_NAME]), member)
                if errors := list(validator.iter_errors(new)):
                    known = set(map(_identity, validator.iter_errors(old)))
                    if fresh := [error for error in errors if _identity(error) not in known]:
                        return str(fresh[0].message)
    return ""


def _values_of(scope: tuple[str, ...], top: Node) -> dict[str, Any]:
    own = reduce(getitem, scope, top)
    shared = merge(own["global"], top["global"], {})
    return {**(own.plain() if own.entries else {}), **({"global": shared.plain()} if shared else {})}


def _identity(error: ValidationError) -> object:
    # Other messages quote the whole value, and so change with any addition to it.
    names_keys = error.validator in ("additionalProperties", "unevaluatedProperties", "required")
    return tuple(error.absolute_path), tuple(error.absolute_schema_path), names_keys and error.message


def _validator(schema: Any, chart: StagedChart) -> Any:
    """Nothing is fetched. A reference to a schema that the chart does not hold allows any value."""
    draft = validators.validator_for(schema, default=Draft202012Validator)

    depth = 0

    def follow_if_known(*arguments: Any) -> list[ValidationError]:
        nonlocal depth
        if depth > _MAX_NESTED_REFERENCES:
            raise ValueError("the references form a cycle")
        depth += 1
        try:
            return list(draft.VALIDATORS["$ref"](*arguments))
        except Unresolvable:
            return []
        finally:
            depth -= 1

    registry: Registry[Any] = Registry().with_resources(_published_schemas(chart))
    lenient = validators.extend(draft, {"$ref": follow_if_known})  # type: ignore[no-untyped-call]
    return lenient(schema, registry=registry)


def _published_schemas(chart: StagedChart) -> Iterator[tuple[str, Resource[Any]]]:
    """Yield the schemas of the chart and its subcharts by URL, since one often refers to its library's."""
    for member in chart.family():
        with suppress(*_UNUSABLE):
            url = json.loads(member.files.get(_SCHEMA_NAME, b"{}")).get("$id", "")
            for name, data in member.files.items() if url.endswith(f"/{_SCHEMA_NAME}") else ():
                if name.endswith(".json"):
                    resource = Resource.from_contents(json.loads(data), DRAFT202012)
                    yield url.removesuffix(_SCHEMA_NAME) + name, resource
