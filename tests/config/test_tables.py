"""The types of the bundled tables agree with the tables."""

from importlib import import_module
from pathlib import Path
from typing import get_args

import pytest

import podfit.data

TABLES = sorted(path.stem for path in Path(podfit.data.__file__).parent.glob("*-behaviour.json"))


@pytest.mark.parametrize("table_name", TABLES)
def test_a_feature_literal_lists_the_keys_of_its_table(table_name):
    module = import_module(f"podfit.data.{table_name.replace('-', '_')}")
    (literal,) = (value for name, value in vars(module).items() if name.endswith("Feature"))
    assert sorted(get_args(literal)) == sorted(podfit.data.features(table_name))
