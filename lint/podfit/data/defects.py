"""Faults inside released images of Argo and Tekton that no index shows."""

from functools import cache
from typing import Literal

from podfit.data import Row, VersionRange, load_table


class Defect(Row):
    product: str
    image: str
    ranges: tuple[VersionRange, ...]
    # The platform is written as OS/ARCHITECTURE.
    platform: str
    # The fault shows only in a container that runs this program.
    program: str
    rule: str
    severity: Literal["error", "warning"]
    problem: str
    source: str
    # This release is the first without the fault.
    fixed: str = ""
    symptom: str = ""
    advice: str = ""


@cache
def all_defects() -> tuple[Defect, ...]:
    return load_table("defects", tuple[Defect, ...])
