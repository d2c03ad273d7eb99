"""Runs podfit with the words of its messages, notes and advice in upper case.

Only the code that writes a sentence is changed, so code that reads one no longer finds its words.
"""

import ast
import re
import runpy
from importlib.machinery import SourceFileLoader

_WRITES_MESSAGES = re.compile(
    r"podfit\.(rules|verdicts|scheduling|workloads|engine\.(fold|findings|severity))\b"
)
_ordinary_code = SourceFileLoader.get_code


def _reworded_code(loader, name):
    if not _WRITES_MESSAGES.match(name):
        return _ordinary_code(loader, name)
    tree = ast.parse(loader.get_source(name))
    for node in ast.walk(tree):
        if isinstance(node, ast.JoinedStr):
            for part in node.values:
                if isinstance(part, ast.Constant) and " " in part.value and "\\" not in part.value:
                    part.value = part.value.upper()
    return compile(tree, loader.path, "exec")


if __name__ == "__main__":
    SourceFileLoader.get_code = _reworded_code
    runpy.run_module("podfit", run_name="__main__")
