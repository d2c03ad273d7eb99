"""Evaluates Go templates, with Sprig's and helm's functions, by having helm render a chart made of them."""

import base64
import json
import math
import re
from collections.abc import Mapping, Sequence
from functools import partial

from podfit.render.helm.templates import made_repeatable, rewritten, with_functions_replaced
from podfit.render.layout import NotRendered
from podfit.render.programs import Programs

# Go prints this for a key that is missing or null.
NO_VALUE = "<no value>"

_CHART = "apiVersion: v2\nname: podfit\nversion: 1.0.0\n"
_FIELDS = r"(?<![\w)$.])(?:\$\w*)?(?:\.[^\W\d]\w*)+"
_RESULT = re.compile(r'^- "([^"]*)"', re.MULTILINE)
# helm names the files of the generated chart, which mean nothing to the user.
_PLACES = re.compile(r'.*podfit/templates/[\w.]+(?::\d+)*[")]*:? *(?:at <.*?>: )?(?:error calling \w+: )?')


def evaluate(
    jobs: Sequence[tuple[str, object]],
    programs: Programs,
    *,
    missing_key_error: bool = False,
    definitions: str = "",
    functions: Mapping[str, str] | None = None,
) -> list[str]:
    """Return what each template writes, given its data as the dot. Raise NotRendered if any of them fails.

    The data is made of dicts, lists and scalars. A missing key gives NO_VALUE, as it does in Go, unless
    `missing_key_error` makes it a failure. `definitions` holds `define` blocks that any template may use.
    `functions` gives the code that stands in for each function that helm lacks, such as `include "name"`.
    """
    if not jobs:
        return []
    files = {"Chart.yaml": _CHART, "templates/_definitions.tpl": definitions}
    names: dict[str, str] = {}
    variables: dict[int, str] = {}
    lines = ["results:"]
    for text, data in jobs:
        if text not in names:
            names[text] = f"templates/_{len(names)}.tpl"
            code = rewritten(text, _FIELDS, partial(_lookup, missing_key_error=missing_key_error))
            files[names[text]] = with_functions_replaced(code, functions or {})
        if id(data) not in variables:
            variables[id(data)] = f"$data{len(variables)}"
            lines.append(f"{{{{- {variables[id(data)]} := first (list {_literal(data)}) }}}}")
        # helm parses its output and removes NO_VALUE from it, so each result is encoded.
        lines.append(f'- "{{{{ include "podfit/{names[text]}" {variables[id(data)]} | b64enc }}}}"')
    files["templates/results.yaml"] = "\n".join(lines)
    staged = {name: made_repeatable(text.encode("utf-8", "replace")) for name, text in files.items()}
    try:
        output = programs.render(programs.find("helm"), ["release-name", "./stage"], staged)
    except NotRendered as error:
        raise NotRendered(_PLACES.sub("", str(error)), error.cause) from None
    return [base64.b64decode(result).decode("utf-8", "replace") for result in _RESULT.findall(output)]


def _lookup(fields: str, *, missing_key_error: bool) -> str:
    """Return code that reads `.a.b` as Go does. helm allows a missing `b`, and fails on a missing `a`."""
    start, *keys = fields.split(".")
    # A variable may hold a struct, such as a parsed version, which has no keys to test.
    if not missing_key_error or len(start) > 1:
        return "(" * (len(keys) - 1) + f"{start}.{').'.join(keys)}"
    code = start or "."
    for key in keys:
        code = f'(pick {code} "{key}" | values | default nil | required `{fields} has no value` | first)'
    return code


def _literal(data: object) -> str:
    """Return the data as template code. JSON would turn each integer into a float."""
    if isinstance(data, Mapping):
        return f"(dict {' '.join(f'{_literal(str(key))} {_literal(value)}' for key, value in data.items())})"
    if isinstance(data, list | tuple):
        return f"(list {' '.join(map(_literal, data))})"
    if data is None:
        return "nil"
    if isinstance(data, int | float) and not (abs(data) < 2**63 and math.isfinite(data)):
        data = str(data)
    return json.dumps(data, ensure_ascii=False)
