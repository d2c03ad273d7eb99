"""Fills in variables as Flux's postBuild does."""

import re
from collections.abc import Mapping

from podfit.model.record import Record
from podfit.model.span import Label
from podfit.syntax.tree import Node

_VARIABLE = re.compile(r"(?<!\$)\$\{(\w+)(?::?[=-][^}]*)?\}")


class Substitution(Record):
    variables: Mapping[str, Node]

    def apply(self, text: str) -> str:
        """Return kustomize's output with the variables filled in. Unknown ones stay, as placeholders."""
        variables = self.variables
        return _VARIABLE.sub(
            lambda match: variables[match[1]].text if match[1] in variables else match[0], text
        )

    def origins(self, scalar: Node) -> tuple[Label, ...]:
        """Return the lines that set the variables in a value as it is written."""
        names = dict.fromkeys(name for name in _VARIABLE.findall(scalar.text) if name in self.variables)
        return tuple(self.variables[name].label(f"{name} is set here") for name in names)
