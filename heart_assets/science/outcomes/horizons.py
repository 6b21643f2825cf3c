"""A horizon in words."""

import re

from heart_assets.study import Data

_UNITS = {
    "hours": ("hours?|hrs?", 1 / 24),
    "days": ("days?", 1),
    "weeks": ("weeks?|wks?", 7),
    "months": ("months?|mos|mths?", 365.25 / 12),
    "years": ("years?|yrs?", 365.25),
}
_NUMBERS = "one two three four five six seven eight nine ten"


def horizon_words(data: Data, horizon: float) -> str:
    """Such as "five years". Without a unit, it names the column: "“time” = 180"."""
    if (unit := time_unit(data)) is None:
        return f"“{data.time}” = {horizon:,.10g}"
    days = horizon * _UNITS[unit][1]
    if (years := round(days / 365.25)) and abs(days - 365.25 * years) <= 0.25 * years + 0.5:
        horizon, unit = years, "years"
    if horizon not in range(1, 11):
        return f"{horizon:,.10g} {unit}"
    return f"{_NUMBERS.split()[int(horizon) - 1]} {unit.removesuffix('s' * (horizon == 1))}"


def time_unit(data: Data) -> str | None:
    """That of the study file, or the one unit that the column's name holds."""
    words = re.sub(r"[\W\d_]+|(?<=[a-z])(?=[A-Z])", " ", data.time or "").lower()
    named = [unit for unit, (name, _) in _UNITS.items() if re.search(rf"\b({name})\b", words)]
    return data.time_unit or (named[0] if len(named) == 1 else None)
