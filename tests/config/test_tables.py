"""The types of the bundled tables agree with the tables."""

from importlib import import_module
from pathlib import Path
from typing import get_args

import pytest

import podfit.data

MODULES = sorted(path.stem for path in Path(podfit.data.__file__).parent.glob("*_behaviour.py"))


@pytest.mark.parametrize("module_name", MODULES)
def test_a_feature_literal_lists_the_keys_of_its_table(module_name):
    module = import_module(f"podfit.data.{module_name}")
    (literal,) = (value for name, value in vars(module).items() if name.endswith("Feature"))
    assert sorted(get_args(literal)) == sorted(podfit.data.features(module_name.replace("_", "-")))
