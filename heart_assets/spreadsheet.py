"""Keeps users' text from running as a formula when a CSV file is opened in a spreadsheet."""

import re
from typing import Any

# A signed number is left alone: it is no formula, and must stay a number.
FORMULA = r"^(?:[=@\t\r]|[+-](?:.*[^0-9.,eE+ -]|.*[0-9.,][+-]))"
_FORMULA = re.compile(FORMULA, re.DOTALL)


def escape_formula(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell
