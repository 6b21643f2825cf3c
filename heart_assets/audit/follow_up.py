"""Columns that hold how long a patient was followed, or stayed: known only with the outcome."""

import re
import shlex

import numpy as np
from scipy.special import kolmogorov

from heart_assets.audit.findings import KEPT, Finding, column_error, example_rows
from heart_assets.audit.leaks import roc_auc
from heart_assets.reading.cells import holds_numbers, words_of
from heart_assets.reading.source import SourceTable

# Names are matched whole and without their spaces, so that a walking time is not among them.
_UNIT = "(days?|weeks?|wks?|months?|mos?|mths?|years?|yrs?|hours?|hrs?|nights?|tage|monate|jahre)"
_SPAN = f"(time|duration|length|period|{_UNIT})"
_END = (
    "(death|dth|dead|died|event|outcome|endpoint|censor(ing|ed)?|relapse|recurrence|progression"
    "|failure|mace|readmission|rehospitali[sz]ation|lastcontact|lastfollowup|lastvisit|lastseen"
    "|mi|stroke|strk|cvd|chd)"
)
_WARD = "(hosp(ital)?|inhospital|icu|ccu|itu|ward|inpatient|bed|hospitali[sz](ed|ation)|postop)"
_FOLLOW_UP = (
    rf"({_SPAN}(of|in|to|under)?)?(last)?(follow(ed)?up|fup?|(overall)?surv(ival|ived)?|os|pfs|dfs"
    rf"|rfs|efs|tte|nachbeobachtung(szeit)?|überlebenszeit|seguimiento|suivi){_SPAN}?"
    rf"|{_SPAN}(to|2|until|till)?(first)?{_END}|(t|tt){_END}|({_END}|obs(ervation)?|person|d|r)"
    rf"{_SPAN}|{_SPAN}(alive|atrisk|observed|(of|under)observation|(in|on)study)|lenfol"
)
_STAY = (
    rf"{_WARD}?({_SPAN}(of)?)?{_WARD}?(stay|los){_WARD}?{_SPAN}?|[sh]los|{_WARD}{_SPAN}"
    rf"|{_SPAN}(in|of|at)?{_WARD}|{_SPAN}(to|until)discharge|verweildauer|liegedauer|estancia"
)
_BARE = rf"t|{_SPAN}|zeit|tiempo|temps|tempo|dias|días|jours"
_KINDS = {"follow-up time": _FOLLOW_UP, "length of stay": _STAY, "": _BARE}


def follow_up_findings(
    source: SourceTable,
    names: list[str],
    outcome_name: str,
    event: np.ndarray,
    keep: list[str],
    timed: bool,
) -> list[Finding]:
    """`timed` says that the study has a time column of its own."""
    findings = []
    for name in names:
        kind, column = _named_kind(name, outcome_name), source.frame[name]
        if kind is None or not holds_numbers(column) or column.nunique() < 3:
            continue
        recorded = column.notna().to_numpy()
        times, ended = column.to_numpy()[recorded], event[recorded]
        auc, p_value = roc_auc(times, ended)
        if kind:
            # Patients who die may leave both sooner and later than the rest.
            related = min(p_value, _shape_p_value(times, ended)) < 0.01
        else:
            related = p_value < 0.001 and auc >= 0.6 and times[ended].mean() < times[~ended].mean()
        if not related:
            continue
        kind = kind or "follow-up time"
        fact = (
            f"{name!r} looks like {kind}, by its name and since it differs with the outcome "
            f"(ROC-AUC {auc:.2f})."
        )
        where = (name, len(times), example_rows(source, np.flatnonzero(recorded & event)))
        if name in keep:
            findings.append(Finding("follow_up", "info", fact, KEPT, *where))
        else:
            message = f"{fact} It is not known at the start, so it leaks."
            if kind != "follow-up time":
                message += (
                    " It is a predictor only if the stay has ended when the risk is asked for."
                )
            elif not timed:
                options = shlex.join(["--outcome", outcome_name, "--time", name])
                message += (
                    " Data in which follow-up differs need a time-to-event study of the risk by a "
                    f"time N (heart init FILE {options} --horizon N)."
                )
            findings.append(column_error("follow_up", message, *where))
    return findings


def _named_kind(name: str, outcome_name: str) -> str | None:
    """Empty for a name such as `time`, which does not say of what."""
    compact, outcome = (words_of(each).replace(" ", "") for each in (name, outcome_name))
    if outcome and re.fullmatch(rf"{_SPAN}(to|until)?{outcome}|{outcome}{_SPAN}", compact):
        return "follow-up time"
    for kind, pattern in _KINDS.items():
        whole = rf"(total|n|num|no|number(of)?|log)?({pattern})((in)?({_UNIT}|[dmy]))?"
        if re.fullmatch(whole if kind else rf"({pattern})((in)?{_UNIT})?", compact):
            return kind
    return None


def _shape_p_value(times: np.ndarray, event: np.ndarray) -> float:
    """Of the Kolmogorov–Smirnov test between the classes, by its large-sample form."""
    first, second = np.sort(times[event]), np.sort(times[~event])
    if min(len(first), len(second)) < 5:
        return 1.0
    shares = [np.searchsorted(part, times, "right") / len(part) for part in (first, second)]
    size = len(first) * len(second) / len(times)
    return float(kolmogorov(np.sqrt(size) * np.abs(shares[0] - shares[1]).max()))
