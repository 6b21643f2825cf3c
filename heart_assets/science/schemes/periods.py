"""A cohort's dates cut into consecutive periods."""

import numpy as np


def cut_periods(dates: np.ndarray, most: int) -> tuple[np.ndarray, list[str]]:
    """Each row's period, or -1 without a date, and the periods' names.

    They hold about equally many rows. A day is never divided, so there may be fewer than `most`.
    """
    dated = ~np.isnat(dates)
    days, day, rows = np.unique(dates[dated], return_inverse=True, return_counts=True)
    place = np.arange(len(days))
    if len(days) > most:
        middle = rows.cumsum() - rows / 2
        place = np.unique(middle * most // rows.sum(), return_inverse=True)[1]
    period = np.full(len(dates), -1)
    period[dated] = place[day]
    # Dates that are all New Year's Day were given as years.
    unit = "Y" if (days == days.astype("datetime64[Y]")).all() else "D"
    names = days.astype(f"datetime64[{unit}]").astype(str)
    ends = (names[place == each][[0, -1]] for each in np.unique(place))
    return period, [" to ".join(dict.fromkeys(pair)) for pair in ends]
